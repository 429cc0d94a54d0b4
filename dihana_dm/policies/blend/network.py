"""A network with one hidden layer over binary features.

Inference is hand-written so that serving needs only numpy.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dihana_dm.policies.protocol import Data, Probabilities
from dihana_dm.utils.arrays import get_ones

MAX_CLASS_COUNT = 1000
"""The most outputs of a class network. With more labels, the last stands for all rarer ones."""

_ZERO = np.zeros((), np.float32)  # numpy would convert a Python number on every call

type FloatArray = NDArray[np.float32]


class FeedForwardNetwork(NamedTuple):
    """logits = relu(sum of the active features' embeddings) @ output_weights + bias."""

    embeddings: FloatArray
    """Shape (features, hidden size)."""
    output_weights: FloatArray
    """Shape (hidden size, classes)."""
    bias: FloatArray
    """Shape (classes,)."""

    @classmethod
    def from_data(cls, data: Data) -> FeedForwardNetwork:
        """Return the network that `to_data` serialized as `data`."""
        return cls(embeddings=data["embeddings"], output_weights=data["output"], bias=data["bias"])

    def to_data(self) -> Data:
        """Return the three weight arrays."""
        return {"embeddings": self.embeddings, "output": self.output_weights, "bias": self.bias}

    def compute_logits(self, feature_indices: Sequence[int]) -> FloatArray:
        """Return the logits, shape (classes,), of a turn with these active features."""
        hidden = get_ones(len(feature_indices)).dot(self.embeddings.take(feature_indices, 0))
        logits: FloatArray = np.maximum(hidden, _ZERO).dot(self.output_weights)
        logits += self.bias
        return logits

    def compute_batch_logits(self, inputs: Any) -> FloatArray:
        """Return the logits, shape (turns, classes), of a sparse matrix (turns, features)."""
        logits: FloatArray = np.maximum(inputs @ self.embeddings, 0) @ self.output_weights
        return logits + self.bias


def expand_class_probabilities(probabilities: Probabilities, label_count: int) -> Probabilities:
    """Return `probabilities` with one entry for each label, and 0 for a label with no output."""
    if len(probabilities) == label_count:
        return probabilities
    expanded = np.zeros(label_count, probabilities.dtype)
    expanded[: len(probabilities) - 1] = probabilities[:-1]
    return expanded


def merge_networks(
    networks: Sequence[FeedForwardNetwork], weights: Sequence[float]
) -> FeedForwardNetwork:
    """Return one wide network whose logits are the sum of those of `networks`, times `weights`."""
    members = [
        (network, np.float32(weight))
        for network, weight in zip(networks, weights, strict=True)
        if weight
    ]
    return FeedForwardNetwork(
        embeddings=np.hstack([network.embeddings for network, _ in members]),
        output_weights=np.vstack([network.output_weights * weight for network, weight in members]),
        bias=np.sum([network.bias * weight for network, weight in members], axis=0),
    )
