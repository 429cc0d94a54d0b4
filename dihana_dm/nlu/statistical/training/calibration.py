"""Fits the calibration of item confidences to held-out predictions."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from dihana_dm.dialog.register import is_same_value
from dihana_dm.language.dates import as_date
from dihana_dm.nlu.statistical.calibration import LOG_ODDS_FEATURE, build_calibration_features
from dihana_dm.nlu.statistical.frame_model import Label
from dihana_dm.nlu.statistical.linear import index_names
from dihana_dm.nlu.statistical.parse import Parse
from dihana_dm.nlu.statistical.training.examples import TrainingExample

_PRIOR_PRECISION = 2.0
_NEWTON_STEPS = 12
_MAX_STEP_SIZE = 0.5


def fit_calibration(predictions: Iterable[tuple[Parse, TrainingExample]]) -> dict[str, float]:
    """Return the calibration weights for `predictions`, each a parse and its example.

    A Gaussian prior keeps the weights near the identity, which is the result with no prediction.
    """
    rows, outcomes = [], []
    for parse, example in predictions:
        for label in parse.hypotheses[0][0]:
            evidence = parse.evidence[label]
            rows.append(build_calibration_features(label, evidence, parse.familiarity))
            outcomes.append(_is_logged(label, example))
    columns = index_names(sorted({LOG_ODDS_FEATURE, *(name for row in rows for name in row)}))
    inputs = np.zeros((len(rows), len(columns)))
    for index, row in enumerate(rows):
        inputs[index, [columns[name] for name in row]] = list(row.values())
    prior_mean = np.array([name == LOG_ODDS_FEATURE for name in columns], float)
    weights = prior_mean / 2 if rows else prior_mean
    for _ in range(_NEWTON_STEPS):
        probabilities = expit(inputs @ weights)
        gradient = inputs.T @ (probabilities - outcomes) + _PRIOR_PRECISION * (weights - prior_mean)
        hessian = (inputs.T * (probabilities * (1 - probabilities))) @ inputs
        step = np.linalg.solve(hessian + _PRIOR_PRECISION * np.eye(len(columns)), gradient)
        weights = weights - step / max(1, np.abs(step).max() / _MAX_STEP_SIZE)
    return dict(zip(columns, weights.round(4).tolist(), strict=True))


def _is_logged(label: Label, example: TrainingExample) -> bool:
    if not label.value:
        return label.name in getattr(example.turn, label.kind)
    if (logged := example.turn.attributes.get(label.name)) is None:
        return False
    # Without the day of the call, "tomorrow" has another reading now than it had then.
    is_undecidable = (
        example.context.today is None and as_date(label.value) and as_date(logged.value)
    )
    return bool(is_undecidable) or is_same_value(logged.value, label.value)
