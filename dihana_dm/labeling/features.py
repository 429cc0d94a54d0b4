"""Feature matrices."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Features = sparse.csr_matrix
type Scores = NDArray[np.float32]


def build_index[Key](keys: Iterable[Key]) -> dict[Key, int]:
    """Return the index of each distinct one of `keys`, in order of first occurrence."""
    return {key: index for index, key in enumerate(dict.fromkeys(keys))}


def encode_features[Key](rows: Sequence[Iterable[Key]], columns: Mapping[Key, int]) -> Features:
    """Return a binary matrix of the features in `rows`, without those that `columns` lacks."""
    indices: list[int] = []
    offsets = [0]
    for row in rows:
        indices += sorted({columns[key] for key in row if key in columns})
        offsets.append(len(indices))
    values = np.ones(len(indices), np.float32)
    return sparse.csr_matrix((values, indices, offsets), shape=(len(rows), len(columns)))


def encode_dense[Key](rows: Sequence[Iterable[Key]], columns: Mapping[Key, int]) -> Scores:
    """Return `encode_features(rows, columns)` as an array."""
    return np.asarray(encode_features(rows, columns).toarray())
