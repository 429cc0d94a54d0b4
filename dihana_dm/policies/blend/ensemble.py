"""Trains the ensemble, and selects its hyperparameters by cross-validation.

The dialogs are split into folds. For each fold, two networks train on the other folds: one on the
frame features only, and one on the content features too. Their held-out predictions select the
weight of the content networks, the inverse temperature and the smoothing. All the networks are
then averaged, so every dialog also contributes to training.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from dihana_dm.policies.blend.dataset import Dataset
from dihana_dm.policies.blend.network import (
    MAX_CLASS_COUNT,
    FeedForwardNetwork,
    FloatArray,
    merge_networks,
)
from dihana_dm.policies.blend.training import (
    DEFAULT_REGULARIZATION,
    STRONG_REGULARIZATION,
    Regularization,
    apply_row_softmax,
    build_component_matrix,
    compute_init_scale,
    train_network,
)

# The first value of each grid is the default, and wins a tie.
CONTENT_SHARE_GRID = (0.5, 0.25, 0.75, 0.0, 1.0)
INVERSE_TEMPERATURE_GRID = (1.0, 0.9, 1.1, 0.8, 1.25, 0.7, 1.5, 0.6)
SMOOTHING_GRID = (100.0, 30.0, 300.0, 10.0, 1e3, 3.0, 1e4, 1e6)

_MIN_DIALOGS_FOR_VALIDATION = 20
_MAX_VALIDATION_TURNS = 2000
_OTHER_LABEL = "(Other:Nil)"


class EnsembleFold(NamedTuple):
    """One division of the dataset's rows, and the predictions for those that were held out."""

    training_rows: NDArray[np.intp]
    validation_rows: NDArray[np.intp]
    """In random order. Empty if the corpus is too small to hold any out."""
    probabilities: FloatArray
    """Shape (validation rows, outputs): from the fold's own networks, without the table."""


class Ensemble(NamedTuple):
    """The fitted parameters of `blend`."""

    network: FeedForwardNetwork
    content_share: float
    """The weight, from 0 to 1, of the networks that use values and words."""
    smoothing: float
    """The number of pseudo-counts that the network's distribution adds to the table."""
    table: csr_array
    """Shape (state keys, classes): counts."""
    folds: list[EnsembleFold]


class _ValidationPredictions(NamedTuple):
    frame_logits: FloatArray
    content_logits: FloatArray
    classes: NDArray[np.intc]
    state_counts: NDArray[np.int64]
    """For each turn, the number of training turns with its state key."""
    class_counts: NDArray[np.int64]
    """For each turn, the number of training turns with its state key and its class."""

    def compute_probabilities(self, content_share: float, inverse_temperature: float) -> FloatArray:
        logits = (1 - content_share) * self.frame_logits + content_share * self.content_logits
        return apply_row_softmax((inverse_temperature * logits).astype(np.float32))


def train_ensemble(dataset: Dataset, labels: list[str], fold_count: int, seed: int) -> Ensemble:
    """Return an ensemble of `2 * fold_count` networks that classify `dataset` into `labels`.

    The result is a deterministic function of the arguments.
    """
    rng = np.random.default_rng(seed)
    table = _build_count_table(dataset, np.arange(len(dataset.classes)), len(labels))
    has_sparse_labels = dataset.has_sparse_labels
    if len(labels) > MAX_CLASS_COUNT:  # `labels` are in descending order of frequency
        labels = [*labels[: MAX_CLASS_COUNT - 1], _OTHER_LABEL]
        dataset = dataset._replace(classes=np.minimum(dataset.classes, MAX_CLASS_COUNT - 1))
    components, dialog_count = build_component_matrix(labels), int(dataset.dialog_indices[-1]) + 1
    row_folds = (rng.permutation(dialog_count) % fold_count)[dataset.dialog_indices]
    if dialog_count < max(fold_count, _MIN_DIALOGS_FOR_VALIDATION):
        row_folds[:] = -1
    init_scale = compute_init_scale(dataset)
    feature_masks = ~dataset.is_content, np.ones_like(dataset.is_content)
    networks, predictions, folds = [], [], []
    with threadpool_limits(1):  # threads slow down such small products, and change their rounding
        regularization = DEFAULT_REGULARIZATION
        if has_sparse_labels and (row_folds == 0).any():
            regularization = _select_regularization(dataset, row_folds == 0, components, rng)
        for fold in range(fold_count):
            training_rows = np.flatnonzero(row_folds != fold)
            validation_rows = np.flatnonzero(row_folds == fold)
            fold_networks = [
                train_network(
                    dataset, training_rows, mask, init_scale, components, regularization, rng
                )
                for mask in feature_masks
            ]
            networks += fold_networks
            if len(validation_rows):
                validation_rows = rng.permutation(validation_rows)[:_MAX_VALIDATION_TURNS]
                predictions.append(
                    _predict_validation_fold(dataset, fold_networks, training_rows, validation_rows)
                )
            folds.append(EnsembleFold(training_rows, validation_rows, np.empty(0, np.float32)))
    content_share, inverse_temperature, smoothing = _select_hyperparameters(predictions)
    for fold, turns in enumerate(predictions):
        probabilities = turns.compute_probabilities(content_share, inverse_temperature)
        folds[fold] = folds[fold]._replace(probabilities=probabilities)
    shares = [1 - content_share, content_share] * fold_count
    weights = [inverse_temperature * share / fold_count for share in shares]
    return Ensemble(
        network=merge_networks(networks, weights),
        content_share=content_share,
        smoothing=smoothing,
        table=table,
        folds=folds,
    )


def _select_regularization(
    dataset: Dataset,
    is_held_out: NDArray[np.bool_],
    components: csr_array,
    rng: np.random.Generator,
) -> Regularization:
    """Return the regularization whose trial network gives the held-out rows most likelihood."""
    training_rows, init_scale = np.flatnonzero(~is_held_out), compute_init_scale(dataset)
    rows = np.flatnonzero(is_held_out)[:_MAX_VALIDATION_TURNS]
    inputs, mask = dataset.inputs[rows].astype(np.float32), np.ones_like(dataset.is_content)

    def compute_log_likelihood(regularization: Regularization) -> float:
        network = train_network(
            dataset, training_rows, mask, init_scale, components, regularization, rng
        )
        probabilities = apply_row_softmax(network.compute_batch_logits(inputs))
        return _sum_log_probabilities(probabilities[np.arange(len(rows)), dataset.classes[rows]])

    return max(DEFAULT_REGULARIZATION, STRONG_REGULARIZATION, key=compute_log_likelihood)


def _build_count_table(dataset: Dataset, rows: NDArray[np.intp], class_count: int) -> csr_array:
    cells = dataset.state_indices[rows], dataset.classes[rows]
    return csr_array((np.ones(len(rows), np.int64), cells), (len(dataset.state_keys), class_count))


def _predict_validation_fold(
    dataset: Dataset,
    networks: list[FeedForwardNetwork],
    training_rows: NDArray[np.intp],
    validation_rows: NDArray[np.intp],
) -> _ValidationPredictions:
    inputs = dataset.inputs[validation_rows].astype(np.float32)
    classes, states = dataset.classes[validation_rows], dataset.state_indices[validation_rows]
    frame_logits, content_logits = (network.compute_batch_logits(inputs) for network in networks)
    table = _build_count_table(dataset, training_rows, frame_logits.shape[1])
    return _ValidationPredictions(
        frame_logits=frame_logits,
        content_logits=content_logits,
        classes=classes,
        state_counts=table.sum(axis=1)[states],
        class_counts=table[states, classes],
    )


def _select_hyperparameters(folds: list[_ValidationPredictions]) -> tuple[float, float, float]:
    """Return the content share, inverse temperature and smoothing, by greedy maximum likelihood."""
    if not folds:
        return CONTENT_SHARE_GRID[0], INVERSE_TEMPERATURE_GRID[0], SMOOTHING_GRID[0]
    turns = _ValidationPredictions._make(map(np.concatenate, zip(*folds, strict=True)))

    def predict_true_class(share: float, inverse_temperature: float) -> FloatArray:
        probabilities = turns.compute_probabilities(share, inverse_temperature)
        return probabilities[np.arange(len(probabilities)), turns.classes]

    content_share = max(
        CONTENT_SHARE_GRID, key=lambda share: _sum_log_probabilities(predict_true_class(share, 1.0))
    )
    inverse_temperature = max(
        INVERSE_TEMPERATURE_GRID,
        key=lambda value: _sum_log_probabilities(predict_true_class(content_share, value)),
    )
    prior = predict_true_class(content_share, inverse_temperature)
    smoothing = max(
        SMOOTHING_GRID,
        key=lambda k: _sum_log_probabilities(
            (turns.class_counts + k * prior) / (turns.state_counts + k)
        ),
    )
    return content_share, inverse_temperature, smoothing


def _sum_log_probabilities(probabilities: NDArray[np.floating]) -> float:
    # The offset bounds the loss of a class that is absent from the training folds.
    return float(np.log(probabilities + 1e-3).sum())
