"""A coverage classifier in a package of its own. Installing the package registers it."""

import numpy as np

from dihana_dm.policies.coverage.protocol import Classifier


class ByLastAnswer(Classifier):
    """Predicts the answer from the last answer alone, ignoring the register."""

    name = "by-last-answer"

    def fit(self, variables, samples):
        """Count the classes of `samples` for each last answer, which is column 0 of a row."""
        # The extra row is for a last answer that does not occur in the training data.
        counts = np.full((variables.sizes[0] + 1, len(samples.labels)), 0.01)
        np.add.at(counts, (samples.rows[:, 0], samples.classes), samples.weights)
        self.distributions = counts / counts.sum(axis=1, keepdims=True)

    def probabilities(self, row):
        """Return the class distribution for the last answer in `row`."""
        return self.distributions[row[0]]

    def to_data(self):
        """Return the fitted parameters."""
        return {"shares": self.distributions}

    def restore(self, variables, data):
        """Load the fitted parameters from `data`, a result of `to_data`."""
        self.distributions = data["shares"]
