"""Two-level logistic regression: which kinds a row has, and which labels within each kind.

A label is trained only on the rows that have its kind, so `Question:date` learns what separates it
from other questions. The model is additive, so labels that were accepted apart are also found
together in a longer utterance. The labels of one kind share the weights of their relations, so
`Question:time` profits from what `Question:date` has shown.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from dihana_dm.labeling.features import Features, Scores

_STEP_COUNT, _MOMENTUM = 40, 0.8
_LEARNING_RATES = (0.3, 0.3)  # of the feature weights and of the relation weights
_L1_PENALTY, _L2_PENALTY, _RELATION_PENALTY = 0.02, 0.04, 0.06
_OWN_RELATION_SCALE, _GLOBAL_RELATION_SCALE = 0.3, 0.5
_LABEL_OFFSET, _KIND_OFFSET = -1, -3
_MAX_LOGIT = 12


class Problem(NamedTuple):
    """The inputs of the classifier.

    Attributes:
        features: The features of each row, with the shape (rows, features).
        relations: How each label relates to each row, with the shape (labels, rows, relations).
        kinds: The one-hot kind of each label, with the shape (labels, kinds).
    """

    features: Features
    relations: Scores
    kinds: Scores


class Logits(NamedTuple):
    """The log-odds in each row of the `labels`, given their kind, and of the `kinds`."""

    labels: Scores
    kinds: Scores


def predict_logits(problem: Problem, rows: NDArray[np.intp], targets: Scores) -> Logits:
    """Fit the binary `targets` of `rows`, shaped (rows, labels), and return every row's logits."""
    kinds = problem.kinds
    label_count, kind_count = kinds.shape
    features = problem.features[:, np.flatnonzero(problem.features[rows].getnnz(axis=0))]
    kind_relations = [problem.relations[members > 0].max(axis=0) for members in kinds.T]
    relations = np.concatenate([problem.relations, kind_relations])
    has_kind = np.minimum(targets @ kinds, 1)
    offsets = np.repeat([_LABEL_OFFSET, _KIND_OFFSET], kinds.shape).astype(np.float32)
    weights = _fit_weights(
        features[rows],
        relations[:, rows],
        sharing=_build_sharing_matrix(kinds),
        offsets=offsets,
        targets=np.hstack([targets, has_kind]),
        mask=np.hstack([has_kind @ kinds.T, np.ones_like(has_kind)]),
    )
    logits = (_compute_scores(features, relations, *weights) + offsets).clip(
        -_MAX_LOGIT, _MAX_LOGIT
    )
    return Logits(logits[:, :label_count], logits[:, -kind_count:])


def _build_sharing_matrix(kinds: Scores) -> Scores:
    """Return the map from own, per-kind and global relation weights to those of each output."""
    own = np.diag(np.repeat([_OWN_RELATION_SCALE, 1], kinds.shape))
    by_kind = np.vstack([kinds, np.zeros((kinds.shape[1],) * 2)])
    return np.hstack([own, by_kind, np.full((len(own), 1), _GLOBAL_RELATION_SCALE)], dtype="f4")


def _compute_scores(
    features: Features, relations: Scores, feature_weights: Scores, relation_weights: Scores
) -> Scores:
    by_relations = (relations @ relation_weights[:, :, None])[..., 0].T
    return np.asarray(features @ feature_weights + by_relations)


def _fit_weights(
    features: Features,
    relations: Scores,
    *,
    sharing: Scores,
    offsets: Scores,
    targets: Scores,
    mask: Scores,
) -> tuple[Scores, Scores]:
    """Return the feature and relation weights after full-batch AdaGrad with momentum."""
    weights = np.zeros((features.shape[1], len(sharing)), np.float32)
    shared = np.zeros((sharing.shape[1], relations.shape[2]), np.float32)
    velocities = np.zeros_like(weights), np.zeros_like(shared)
    squares = np.ones_like(weights), np.ones_like(shared)
    transposed = features.T.tocsr()
    for _ in range(_STEP_COUNT):
        scores = _compute_scores(features, relations, weights, sharing @ shared)
        errors = (expit(scores + offsets) - targets) * mask
        # A negative weight costs double: a word for one item is no evidence against another.
        penalties = _L2_PENALTY * (weights + np.minimum(weights, 0)) + _L1_PENALTY * np.sign(
            weights
        )
        gradients = (
            transposed @ errors + penalties,
            sharing.T @ (errors.T[:, None, :] @ relations)[:, 0] + _RELATION_PENALTY * shared,
        )
        for parameter, gradient, velocity, square, rate in zip(
            (weights, shared), gradients, velocities, squares, _LEARNING_RATES, strict=True
        ):
            square += gradient * gradient
            velocity *= _MOMENTUM
            velocity += gradient / np.sqrt(square)
            parameter -= rate * velocity
    return weights, sharing @ shared
