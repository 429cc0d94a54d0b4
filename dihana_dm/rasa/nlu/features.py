"""Features of messages and tokens, and the linear classifier over them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np

from dihana_dm.nlu.statistical.linear import BIAS_FEATURE, LinearModel, Weights
from dihana_dm.nlu.tokens import Token, split_tokens

_DIGITS = re.compile(r"\d+")
_CHARACTER_NGRAM_LENGTHS = 2, 3, 4


class Classifier:
    """A linear model with one output for each of `labels`, over unit-length binary features."""

    def __init__(self, labels: Sequence[str], model: LinearModel) -> None:
        self.labels, self.model = list(labels), model

    def compute_margins(self, rows: Sequence[Sequence[str]]) -> Weights:
        """Return the margins, of shape (rows, labels). Unknown features shrink a row's margins."""
        sums = self.model.compute_scores(map(self.model.find_indices, [*rows, [BIAS_FEATURE]]))
        norms = np.sqrt([[len(row) or 1] for row in rows])
        margins: Weights = sums[:-1] / norms + sums[-1]
        return margins

    def to_data(self) -> dict[str, Any]:
        """Return the labels and the weights, for a model file."""
        return {"labels": self.labels, **self.model.to_data()}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """Return the classifier whose `to_data` is `data`, or raise `ValueError`."""
        return cls(data["labels"], LinearModel.from_data(data, len(data["labels"])))


def list_message_features(text: str) -> list[str]:
    """Return the distinct word and character n-grams of `text`, with each number as 0."""
    words = split_tokens(_DIGITS.sub("0", text)) or text.split()  # an emoji is not a token
    features = [f"w {word}" for word in words] + [f"s {word[:5]}" for word in words]
    features += [f"b {left} {right}" for left, right in pairwise(("^", *words, "$"))]
    features += [f"p {symbol}" for symbol in "@$€£" if symbol in text]
    for word in map("<{}>".format, words):
        for length in _CHARACTER_NGRAM_LENGTHS:
            features += [f"c {word[i : i + length]}" for i in range(len(word) - length + 1)]
    return list(dict.fromkeys(features))


def list_token_features(
    tokens: Sequence[Token], intent: str, masked_indices: frozenset[int] = frozenset()
) -> list[list[str]]:
    """Return the features of each of `tokens`, as if those at `masked_indices` were new words."""
    words = [
        f"#{len(token.text)}"
        if token.text.isdigit()
        else "?"
        if i in masked_indices
        else token.text
        for i, token in enumerate(tokens)
    ]
    padded, rows = ["^", "^", *words, "$", "$"], []
    for index, token in enumerate(tokens):
        far_left, left, word, right, far_right = padded[index : index + 5]
        is_capitalized = token.is_capitalized and index > 0
        is_joined = index > 0 and " " not in token.separator
        shape = "digit" if token.text.isdigit() else "upper" if is_capitalized else "lower"
        features = {
            "word": word,
            "word-intent": f"{word} {intent}",
            "word-right": f"{word} {right}",
            "left-word": f"{left} {word}",
            "left": left,
            "left-2": f"{far_left} {left}",
            "right": right,
            "right-2": f"{right} {far_right}",
            "around": f"{left} {right}",
            "shape": f"{shape} {is_joined}",
            "shape-intent": f"{shape} {intent}",
            "left-intent": f"{left} {intent}",
        }
        rows.append([f"{name} {value}" for name, value in features.items()])
    return rows
