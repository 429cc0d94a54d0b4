"""Converts the evidence for an item to the probability that the item is right."""

from collections.abc import Mapping
from math import exp, log

from dihana_dm.nlu.statistical.frame_model import Label
from dihana_dm.nlu.statistical.parse import Evidence, Familiarity

type CalibrationWeights = Mapping[str, float]

LOG_ODDS_FEATURE = "log-odds"
"""The feature whose weight is 1 in a model that is already calibrated."""
_MIN_PROBABILITY = 1e-3
_MAX_SUPPORT = 6.0


def build_calibration_features(
    label: Label, evidence: Evidence, familiarity: Familiarity
) -> dict[str, float]:
    """Return the inputs of the logistic regression that calibrates `label`."""
    probability = min(max(evidence.probability, _MIN_PROBABILITY), 1 - _MIN_PROBABILITY)
    log_odds, source = log(probability / (1 - probability)), evidence.source
    group = "span" if evidence.span else "frame"
    return {
        LOG_ODDS_FEATURE: log_odds,
        f"log-odds:{source}": log_odds,
        f"source:{source}": 1.0,
        f"item:{source}|{label.kind}|{label.name}": 1.0,
        f"unknown-words:{group}": 4 * familiarity.unknown_word_share,
        f"unknown-bigrams:{group}": 4 * familiarity.unknown_bigram_share,
        f"support:{source}": min(evidence.support, _MAX_SUPPORT) / 2,
        "no-keyword": 2.0 * (not evidence.has_keyword),
    }


def compute_confidence(weights: CalibrationWeights, features: Mapping[str, float]) -> float:
    """Return the probability that the logistic regression with `weights` gives `features`."""
    score = sum([weights.get(name, 0) * value for name, value in features.items()])
    return 1 / (1 + exp(min(-score, 50)))
