"""Sparse linear models: inference, which needs only numpy."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type Weights = NDArray[np.floating]

BIAS_FEATURE = "bias"
"""A feature that every model has."""
_MIN_LOG_WEIGHT = np.array(-30, np.float32)  # numpy converts a Python number on every call


class LinearModel:
    """A weight for each feature and output. Features that it lacks are ignored.

    Args:
        feature_indices: The row of `weights` for each feature name.
        weights: An array of shape (features, outputs).
    """

    def __init__(self, feature_indices: Mapping[str, int], weights: Weights) -> None:
        self.feature_indices, self.weights = feature_indices, weights

    def find_indices(self, features: Iterable[str]) -> list[int]:
        """Return the row of `weights` for each of `features` that the model has."""
        return [index for index in map(self.feature_indices.get, features) if index is not None]

    def compute_scores(self, rows: Iterable[Collection[int]]) -> Weights:
        """Return the summed weights, of shape (rows, outputs), for results of `find_indices`.

        The last row must not be empty, so it should have `BIAS_FEATURE`. An empty row scores zero.
        """
        indices: list[int] = []
        row_starts, empty_rows = [], []
        for row_index, row in enumerate(rows):
            row_starts.append(len(indices))
            indices += row
            if not row:
                empty_rows.append(row_index)
        selected = self.weights.take(indices, 0)
        scores: Weights = np.add.reduceat(selected, row_starts)
        if empty_rows:  # `reduceat` returns an element for an empty range
            scores[empty_rows] = 0
        return scores

    def to_data(self) -> dict[str, Any]:
        """Return the feature names and the weights, for a model file."""
        return {"features": list(self.feature_indices), "weights": self.weights}

    @classmethod
    def from_data(cls, data: Mapping[str, Any], output_count: int) -> Self:
        """Return the model whose `to_data` is `data`.

        Raises:
            ValueError: If the weights do not have the shape (features, `output_count`).
        """
        weights = np.asarray(data["weights"], np.float32)
        if weights.shape != (expected_shape := (len(data["features"]), output_count)):
            raise ValueError(f"weights must have shape {expected_shape}, got {weights.shape}")
        return cls(index_names(data["features"]), weights)


def index_names(names: Sequence[str]) -> dict[str, int]:
    """Return the index of each of `names`."""
    return {name: index for index, name in enumerate(names)}


def compute_softmax(scores: Weights) -> Weights:
    """Return the probabilities for `scores`, normalized along the last axis."""
    # The lower bound avoids subnormal numbers, which are slow to multiply.
    weights: Weights = scores - np.maximum.reduce(scores, -1, keepdims=True)
    np.exp(np.maximum(weights, _MIN_LOG_WEIGHT, out=weights), out=weights)
    weights /= np.add.reduce(weights, -1, keepdims=True)
    return weights
