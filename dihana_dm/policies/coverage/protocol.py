"""The interface between `TablePolicy` and a coverage classifier."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dihana_dm.policies.protocol import Data, Probabilities
from dihana_dm.policies.variables import Row, Variables

type IntArray = NDArray[np.integer[Any]]


class Samples(NamedTuple):
    """The training turns, with one sample for each distinct pair of a row and a class."""

    rows: IntArray
    """Shape (samples, variables)."""
    classes: IntArray
    """Shape (samples,): indices into `labels`. Every label occurs."""
    weights: IntArray
    """Shape (samples,): the number of turns with this row and class."""
    labels: Sequence[str]
    """The classes, in the order that `Classifier.probabilities` must keep."""
    seed: int = 0
    """The seed for a classifier whose training is random."""


@runtime_checkable
class Classifier(Protocol):
    """Classifies rows. It is shared between threads, so `probabilities` must not mutate it."""

    name: str
    """The registry name, which a saved model uses to find the class."""

    def fit(self, variables: Variables, samples: Samples) -> None:
        """Train on `samples`, whose columns `variables` describes, discarding any earlier fit."""

    def probabilities(self, row: Row) -> Probabilities:
        """Return P(class | row) in the order of `Samples.labels`. Ties go to the lowest index."""

    def to_data(self) -> Data:
        """Return the fitted parameters, for `restore`."""

    def restore(self, variables: Variables, data: Data) -> None:
        """Load `data`, the result of `to_data` on a classifier that was fitted for `variables`."""


def quantize_log_probabilities(log_probabilities: Probabilities) -> Probabilities:
    """Return the values rounded to multiples of 2**-30, so that sums and ties are exact."""
    quantized: Probabilities = np.round(log_probabilities * 2**30) / 2**30
    return quantized
