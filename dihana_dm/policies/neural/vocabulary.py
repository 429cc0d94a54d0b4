"""Token ids and their initial embeddings."""

from collections.abc import Container, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dihana_dm.dialog.words import words
from dihana_dm.errors import InputError
from dihana_dm.policies.protocol import build_index
from dihana_dm.utils.files import StrPath, translate_file_errors

RESERVED_ID_COUNT = 3
PADDING, UNKNOWN, BOUNDARY = range(RESERVED_ID_COUNT)
MAX_UTTERANCE_LENGTH = 64
"""A longer turn is truncated to its last words, which bounds its latency."""

type Utterance = tuple[int, ...]
type WordVectors = dict[int, Tensor]


class Vocabulary:
    """Maps words to token ids, which follow the reserved ids.

    Args:
        tokens: The distinct words, in id order.
    """

    def __init__(self, tokens: Iterable[str]) -> None:
        self.token_ids = build_index(tokens, RESERVED_ID_COUNT)

    def anonymize_words(self, private_words: Container[str]) -> Vocabulary:
        """Return a vocabulary with the same ids, in which `private_words` are unknown."""
        items = self.token_ids.items()
        return Vocabulary(f"#{index}" if word in private_words else word for word, index in items)

    def __len__(self) -> int:
        return RESERVED_ID_COUNT + len(self.token_ids)

    def encode_text(self, text: str) -> Utterance:
        """Return the token ids of the last `MAX_UTTERANCE_LENGTH` words of `text`."""
        tokens = words(text)[-MAX_UTTERANCE_LENGTH:]
        return tuple(self.token_ids.get(token, UNKNOWN) for token in tokens)

    def read_vectors(self, path: StrPath | None) -> WordVectors:
        """Return this vocabulary's vectors in the GloVe-format file `path`, by token id.

        Raises:
            InputError: The file is unreadable or malformed, or has none of the words.
        """
        if path is None:
            return {}
        with (
            translate_file_errors(path),
            open(path, encoding="utf-8-sig", errors="replace") as lines,
        ):
            vectors = self._parse_vectors(lines, path)
        if not vectors:
            raise InputError(f"{path}: no line starts with a word of the training text")
        return vectors

    def _parse_vectors(self, lines: Iterable[str], path: StrPath) -> WordVectors:
        vectors: WordVectors = {}
        dimension = None
        for line_number, line in enumerate(lines, 1):
            columns = line.split(None, 1)
            tokens = words(columns[0]) if len(columns) == 2 else []
            token_id = self.token_ids.get(tokens[0]) if len(tokens) == 1 else None
            # Files are sorted by descending frequency, so "the" wins over "The" and "the.".
            if token_id is None or token_id in vectors:
                continue
            values = columns[1].split()
            if line_number == 1 and len(values) == 1:  # word2vec's header: count and dimension
                continue
            dimension = dimension or len(values)
            try:
                vector = np.array(values, dtype=np.float32).reshape(dimension)
                vectors[token_id] = torch.from_numpy(np.asarray_chkfinite(vector))
            except ValueError:
                raise InputError(
                    f"{path}, line {line_number}: expected a word and {dimension} numbers"
                ) from None
        return vectors


def build_embedding(vocabulary_size: int, default_size: int, vectors: WordVectors) -> nn.Embedding:
    """Return a trainable embedding, initialized from `vectors` and with zeros for `UNKNOWN`.

    Its dimension is that of `vectors`, or `default_size` if there are none.
    """
    dimension = next(map(len, vectors.values()), default_size)
    embedding = nn.Embedding(vocabulary_size, dimension, padding_idx=PADDING)
    with torch.no_grad():
        embedding.weight.mul_(0.4)  # GloVe's standard deviation, for the words without a vector
        embedding.weight[UNKNOWN] = 0
        for token_id, vector in vectors.items():
            embedding.weight[token_id] = vector
    return embedding


def pad_utterances(utterances: Sequence[Utterance], device: torch.device) -> Tensor:
    """Return `utterances` on `device`, shape (utterances, max(1, maximum length))."""
    length = max(1, *map(len, utterances))
    rows = [utterance + (PADDING,) * (length - len(utterance)) for utterance in utterances]
    return torch.from_numpy(np.array(rows, dtype=np.int64)).to(device)
