"""Adapts a scikit-learn classifier or pipeline to the coverage classifier interface."""

from typing import Any

import numpy as np

from dihana_dm.errors import InputError
from dihana_dm.policies.coverage.protocol import (
    Classifier,
    IntArray,
    Samples,
    quantize_log_probabilities,
)
from dihana_dm.policies.coverage.scikit_storage import dump_estimators, load_estimators
from dihana_dm.policies.protocol import Data, Probabilities, softmax
from dihana_dm.policies.variables import Row, Variables
from dihana_dm.utils.parameters import Configurable
from dihana_dm.utils.validation import format_value


class ScikitClassifier(Configurable, Classifier):
    """Passes the estimator a one-hot encoding of the row, which is the paper's vector x.

    Columns that are constant in training are dropped, so the estimator gets no unseen category.

    Args:
        estimator: A scikit-learn classifier or pipeline. The default is logistic regression.

    Raises:
        InputError: `estimator` is not a classifier.
    """

    name = "sklearn"

    def __init__(self, estimator: Any = None) -> None:
        from sklearn.base import is_classifier
        from sklearn.linear_model import LogisticRegression

        self.estimator = LogisticRegression(max_iter=1000) if estimator is None else estimator
        if not is_classifier(self.estimator):
            raise InputError(f"estimator must be a classifier, got {format_value(self.estimator)}")

    def fit(self, variables: Variables, samples: Samples) -> None:
        """Fit a clone of the estimator to `samples`. An unset `random_state` gets their seed.

        Raises:
            InputError: The estimator raises `ValueError` on these samples.
        """
        from sklearn.base import clone
        from sklearn.dummy import DummyClassifier

        indicators = [
            (variable_index, value)
            for variable_index, column in enumerate(samples.rows.T)
            if len(values := np.unique(column)) > 1
            for value in values
        ]
        # Shape (2, one-hot columns): the variable index and the value of each column.
        self._indicators = np.array(indicators, np.int64).reshape(-1, 2).T.copy()
        self._class_count = len(samples.labels)
        # Many estimators raise an error for a single class or for zero features.
        is_trainable = indicators and self._class_count > 1
        estimator = clone(self.estimator) if is_trainable else DummyClassifier()
        unset_seeds = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unset_seeds, samples.seed % 2**32))
        # Samples are repeated, because not every estimator accepts sample_weight.
        rows = samples.rows.repeat(samples.weights, 0)
        classes = samples.classes.repeat(samples.weights)
        try:
            self._set_fitted_estimator(estimator.fit(self._encode_one_hot(rows), classes))
            self.probabilities(tuple(rows[0]))  # some estimators fail only on prediction
        except ValueError as error:
            raise InputError(
                f"{format_value(estimator)} cannot be fitted to this corpus: {error}"
            ) from error

    def probabilities(self, row: Row) -> Probabilities:
        """Return P(class | row), shape (classes,). It is uncalibrated without `predict_proba`."""
        if self._linear_parameters is not None:
            weights, bias = self._linear_parameters
            variable_indices, values = self._indicators
            active_columns = (np.array(row).take(variable_indices) == values).nonzero()[0]
            return softmax(np.add.reduce(weights.take(active_columns, 0)) + bias)
        vector, estimator = self._encode_one_hot(np.array([row])), self.fitted_estimator
        probabilities: Probabilities = np.zeros(self._class_count)
        if hasattr(estimator, "predict_proba"):
            probabilities[estimator.classes_] = estimator.predict_proba(vector)[0]
            return probabilities
        if hasattr(estimator, "decision_function"):
            margins = estimator.decision_function(vector)[0]
            if np.shape(margins) == probabilities.shape:  # otherwise they are one-vs-one
                probabilities = softmax(margins.astype(float))
        # The predicted class gets at least 0.5; the margins only rank the others.
        probabilities[estimator.predict(vector)[0]] += 1
        probabilities /= probabilities.sum()
        return probabilities

    def to_data(self) -> Data:
        """Return the one-hot columns and the serialized estimators.

        Raises:
            ModelError: The estimator contains an untrusted type.
        """
        estimators = dump_estimators([self.estimator, self.fitted_estimator])
        return {"bits": self._indicators, "classes": self._class_count, "estimators": estimators}

    def restore(self, variables: Variables, data: Data) -> None:
        """Load `data`, the result of `to_data` for `variables`.

        Raises:
            InputError: The stored estimator contains an untrusted type.
        """
        self._indicators, self._class_count = data["bits"], data["classes"]
        self.estimator, fitted_estimator = load_estimators(data["estimators"])
        self._set_fitted_estimator(fitted_estimator)

    def _set_fitted_estimator(self, estimator: Any) -> None:
        self.fitted_estimator = estimator
        self._linear_parameters = _extract_linear_parameters(estimator)

    def _encode_one_hot(self, rows: IntArray) -> Probabilities:
        variable_indices, values = self._indicators
        vectors: Probabilities = (rows[:, variable_indices] == values).astype(float)
        return vectors


def _extract_linear_parameters(estimator: Any) -> tuple[Probabilities, Probabilities] | None:
    """Return a multinomial logistic regression's weights and bias, or None for another model.

    Summing the weights is much faster than `predict_proba` for one row.
    """
    from sklearn.linear_model import LogisticRegression

    if type(estimator) is not LogisticRegression or len(estimator.classes_) < 3:
        return None
    weights = quantize_log_probabilities(estimator.coef_.T.copy())
    bias = quantize_log_probabilities(estimator.intercept_)
    # Some solvers fit one-vs-rest, and then the probabilities are not this softmax.
    expected = estimator.predict_proba(np.eye(1, len(weights)))[0]
    return (weights, bias) if np.allclose(expected, softmax(weights[0] + bias)) else None
