"""Nearest-neighbour classification, the method that preceded the paper's classifiers."""

import numpy as np

from dihana_dm.policies.coverage.protocol import Classifier, Samples
from dihana_dm.policies.protocol import Data, Probabilities
from dihana_dm.policies.variables import Row, Variables
from dihana_dm.utils.parameters import Configurable


class Nearest(Configurable, Classifier):
    """Pools the class counts of the training rows at the smallest Hamming distance.

    Only rows with the same last answer are compared, unless training has none.
    """

    name = "nearest"

    def fit(self, variables: Variables, samples: Samples) -> None:
        """Store `samples`, whose columns `variables` describes, sorted by last answer."""
        order = np.argsort(samples.rows[:, 0], kind="stable")
        data = {
            "rows": samples.rows[order],
            "classes": samples.classes[order],
            "weights": samples.weights[order],
        }
        self.restore(variables, data)

    def probabilities(self, row: Row) -> Probabilities:
        """Return the class frequencies among the neighbours of `row`, shape (classes,)."""
        columns, classes, weights = self._samples_by_last_answer[row[0]]
        mismatches = columns != np.array(row, columns.dtype)[:, None]
        distances = np.add.reduce(mismatches.view(np.uint8), 0, self._distance_dtype)
        neighbours = (distances == distances[distances.argmin()]).nonzero()[0]
        weights = weights[neighbours]
        return np.bincount(classes[neighbours], weights, self._class_count) / sum(weights.tolist())

    def to_data(self) -> Data:
        """Return the training rows, with their classes and weights."""
        return self._data

    def restore(self, variables: Variables, data: Data) -> None:
        """Load `data`, the result of `to_data` for `variables`."""
        self._data = data
        rows = data["rows"]
        classes, weights = data["classes"].astype(np.intp), data["weights"].astype(float)
        self._class_count = int(classes.max()) + 1
        # The narrowest dtypes let one SIMD instruction compare the most rows.
        self._distance_dtype = np.min_scalar_type(len(variables.sizes))
        columns = rows.T.astype(np.min_scalar_type(max(variables.sizes)), order="C")
        starts = np.searchsorted(rows[:, 0], range(variables.sizes[0] + 1))
        spans = [*map(slice, starts, starts[1:], strict=False), slice(None)]
        self._samples_by_last_answer = [
            (np.ascontiguousarray(columns[:, span]), classes[span], weights[span]) for span in spans
        ]
