"""The paper's multinomial naive Bayes classifier."""

import numpy as np

from dihana_dm.errors import InputError
from dihana_dm.policies.coverage.protocol import Classifier, Samples, quantize_log_probabilities
from dihana_dm.policies.protocol import Data, Probabilities, softmax
from dihana_dm.policies.variables import Row, Variables
from dihana_dm.utils.parameters import Configurable


class NaiveBayes(Configurable, Classifier):
    """P(c | x) is proportional to P(c) times the product over the variables i of

        P(x_i = d | c) = (N(x_i = d, c) + alpha) / (N(c) + alpha * sizes[i])

    A last answer or context value that does not occur in training is omitted from the product.

    Args:
        alpha: The additive smoothing. The paper has none, so one unseen value excludes a class.

    Raises:
        InputError: `alpha` is not a finite number above 0.
    """

    name = "nb"

    def __init__(self, alpha: float = 0.1) -> None:
        if not 0 < alpha < np.inf:
            raise InputError(f"alpha must be a finite number above 0, got {alpha}")
        self.alpha = alpha

    def fit(self, variables: Variables, samples: Samples) -> None:
        """Estimate the prior and the likelihoods of `variables` from `samples`."""
        class_counts = np.bincount(samples.classes, samples.weights)
        blocks = []
        for column, size in zip(samples.rows.T, variables.sizes, strict=True):
            counts = np.full((size, len(class_counts)), self.alpha, float)
            np.add.at(counts, (column, samples.classes), samples.weights)
            blocks += [
                np.log(counts / (class_counts + self.alpha * size)),
                np.zeros_like(counts[:1]),  # the unseen value
            ]
        data = {
            "alpha": self.alpha,
            "log_prior": quantize_log_probabilities(np.log(class_counts / class_counts.sum())),
            "log_likelihoods": quantize_log_probabilities(np.concatenate(blocks)),
        }
        self.restore(variables, data)

    def probabilities(self, row: Row) -> Probabilities:
        """Return P(class | row), shape (classes,)."""
        terms = self._log_likelihoods.take(self._offsets + row, axis=0)
        return softmax(np.add.reduce(terms) + self._log_prior)

    def to_data(self) -> Data:
        """Return `alpha`, the log prior and the log-likelihoods."""
        return {
            "alpha": self.alpha,
            "log_prior": self._log_prior,
            "log_likelihoods": self._log_likelihoods,
        }

    def restore(self, variables: Variables, data: Data) -> None:
        """Load `data`, the result of `to_data` for `variables`."""
        self.alpha = data["alpha"]
        self._log_prior = data["log_prior"]  # (classes,)
        self._log_likelihoods = data["log_likelihoods"]  # (values of all variables, classes)
        self._offsets = np.cumsum([0, *(size + 1 for size in variables.sizes[:-1])])
