"""Stochastic gradient descent for the sparse linear models."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dihana_dm.nlu.statistical.linear import BIAS_FEATURE, Weights, index_names
from dihana_dm.nlu.statistical.training.masking import MASK_CHARACTER

type Indices = NDArray[np.intp]
type Gradient = Callable[[Weights, Indices], Weights]
"""Maps the scores of some rows, and their indices, to the loss gradient of those scores."""

_BATCH_SIZE = 64
_MAX_BATCH_SIZE = 256
_MIN_STEPS, _PREFERRED_STEPS, _MAX_STEPS = 100, 160, 800
_STEPS_PER_CHUNK = 50


class Schedule(NamedTuple):
    """The hyperparameters of one model.

    Attributes:
        learning_rate: The initial rate, which falls linearly to zero.
        dropout: The probability with which each feature of a row is dropped.
        epochs: The passes over a corpus of moderate size.
        association_gain: How much faster a feature that correlates with an output is learned.
    """

    learning_rate: float
    dropout: float
    epochs: int
    association_gain: float = 0.0


class FeatureMatrix(NamedTuple):
    """Feature lists as a sparse matrix.

    Attributes:
        rows: Shape (rows, features), 1 where the row has the feature.
        feature_indices: The column of each feature.
        scales: The input value of each feature in training.
        dialog_indices: The dialog that each row came from.
        is_marginal: For each feature, whether it would be dropped with one dialog fewer.
    """

    rows: csr_array
    feature_indices: Mapping[str, int]
    scales: Weights
    dialog_indices: Indices
    is_marginal: NDArray[np.bool_]


def build_feature_matrix(
    rows: Iterable[Iterable[str]],
    dialog_indices: Sequence[int],
    min_dialog_count: int,
    task_features: Iterable[str] = (),
    scales: Mapping[str, float] | None = None,
) -> FeatureMatrix:
    """Return the matrix of the features that occur in at least `min_dialog_count` dialogs.

    Args:
        rows: The features of each row.
        dialog_indices: The dialog of each row.
        min_dialog_count: The privacy threshold.
        task_features: Features that do not come from the logs, which are kept at any count.
        scales: The input value of a feature by its prefix before the colon. The default is 1.
    """
    identifiers: dict[str, int] = defaultdict(count().__next__)
    exempt = [identifiers[name] for name in (BIAS_FEATURE, *task_features)]
    columns, row_ends = array("i"), [0]
    for features in rows:
        columns.extend(map(identifiers.__getitem__, features))
        row_ends.append(len(columns))
    shape = len(dialog_indices), len(identifiers)
    matrix = csr_array((np.ones(len(columns), np.float32), columns, row_ends), shape)
    dialogs = np.asarray(dialog_indices, np.intp)
    grouping = csr_array(
        (np.ones(len(dialogs), np.float32), (dialogs, np.arange(len(dialogs)))),
        (dialogs.max(initial=0) + 1, len(dialogs)),
    )
    surplus = np.bincount((grouping @ matrix).indices, minlength=shape[1]) - min_dialog_count
    surplus[exempt] = 1
    # Sorted, so that the order of a model's features says nothing about the order of the logs.
    names = sorted(
        name
        for name, is_kept in zip(identifiers, (surplus >= 0).tolist(), strict=True)
        if is_kept and MASK_CHARACTER not in name
    )
    kept_columns = [identifiers[name] for name in names]
    feature_scales = [(scales or {}).get(name.partition(":")[0], 1) for name in names]
    return FeatureMatrix(
        rows=matrix[:, kept_columns],
        feature_indices=index_names(names),
        scales=np.array(feature_scales, np.float32),
        dialog_indices=dialogs,
        is_marginal=surplus[kept_columns] == 0,
    )


def minimize_loss(
    matrix: FeatureMatrix,
    row_indices: Indices,
    targets: Weights,
    compute_gradient: Gradient,
    initial_weights: Weights,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Weights:
    """Return the weights that minimize a loss on the rows `row_indices` of `matrix`.

    Args:
        matrix: The features.
        row_indices: The rows to train on.
        targets: Shape (rows, outputs), used to find the features that correlate with an output.
        compute_gradient: The gradient of the loss.
        initial_weights: Shape (features, outputs), the prior knowledge.
        schedule: The hyperparameters.
        rng: The source of the row order and the dropout.
    """
    weights, row_count = initial_weights.copy(), len(row_indices)
    if not row_count:
        return weights
    sample_count = schedule.epochs * row_count
    batch_size = int(np.clip(sample_count / _PREFERRED_STEPS, _BATCH_SIZE, _MAX_BATCH_SIZE))
    step_count = int(np.clip(sample_count / batch_size, _MIN_STEPS, _MAX_STEPS))
    rates = _compute_rates(matrix, row_indices, targets, batch_size, schedule)
    epoch_count = ceil(step_count * batch_size / row_count)
    order = np.concatenate([rng.permutation(row_indices) for _ in range(epoch_count)])
    for step in range(step_count):
        if not (position := step % _STEPS_PER_CHUNK * batch_size):
            chunk_indices = order[step * batch_size : (step + _STEPS_PER_CHUNK) * batch_size]
            chunk = matrix.rows[chunk_indices]
            is_kept = rng.random(chunk.nnz, np.float32) >= schedule.dropout
            chunk.data *= is_kept / np.float32(1 - schedule.dropout)
        row_ends = chunk.indptr[position : position + batch_size + 1]
        entries = slice(row_ends[0], row_ends[-1])
        batch = csr_array(
            (chunk.data[entries], chunk.indices[entries], row_ends - row_ends[0]),
            (batch_size, len(weights)),
        )
        gradient = compute_gradient(batch @ weights, chunk_indices[position:][:batch_size])
        update = batch.T @ (gradient * np.float32(1 - step / step_count))
        update *= rates
        weights -= update
    return weights


def _compute_rates(
    matrix: FeatureMatrix,
    row_indices: Indices,
    targets: Weights,
    batch_size: int,
    schedule: Schedule,
) -> Weights:
    """Return the learning rate of each weight, of shape (features, outputs)."""
    rows, targets = matrix.rows[row_indices], targets[row_indices]
    counts = rows.sum(axis=0)[:, None]
    # Scaling an input by s is the same as scaling its rate by s squared.
    squared_scales = matrix.scales[:, None] ** 2
    rates = squared_scales / np.sqrt(1 + squared_scales * counts * (batch_size / len(row_indices)))
    # The log-count ratio of Wang and Manning (2012) lets a rare label find its keywords.
    base_rates = (targets.sum(axis=0) + 0.5) / (len(row_indices) + 1)
    shares = ((rows.T @ targets + 2 * base_rates) / (counts + 2)).clip(1e-6, 1 - 1e-6)
    association = np.abs(np.log(shares / (1 - shares)) - np.log(base_rates / (1 - base_rates)))
    rates = rates * (1 + schedule.association_gain * association) * schedule.learning_rate
    return np.asarray(rates * (_BATCH_SIZE / batch_size) ** 0.5, np.float32)
