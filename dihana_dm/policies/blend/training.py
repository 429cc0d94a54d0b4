"""Trains one network. The loop is hand-written for its sparse embedding updates without torch."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from dihana_dm.dialog.answer import Act, ActionLabel
from dihana_dm.dialog.domain import get_local_name
from dihana_dm.policies.blend.dataset import Dataset, count_features
from dihana_dm.policies.blend.network import FeedForwardNetwork, FloatArray

HIDDEN_SIZE = 32
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 128, 512
MIN_STEP_COUNT, MAX_STEP_COUNT = 200, 2000
HIDDEN_DROPOUT = 0.15
TEXT_DROPOUT = 0.1
"""The probability that a turn loses all its words, since a live turn may have no text."""
OUTPUT_LEARNING_RATE = 0.015
CLASS_COMPONENT_WEIGHT = 0.7
LOCAL_COMPONENT_WEIGHT = 0.7
EMBEDDING_INIT_STD = 0.1
_WARMUP_FRACTION = 0.1
_BATCHES_PER_CHUNK = 32
_FULL_INIT_FREQUENCY = 50
_ALL_ROWS = slice(None)

type RowIndex = slice | NDArray[np.intp]


class Regularization(NamedTuple):
    """The settings that decide how closely a network fits its training turns."""

    epoch_count: int
    feature_dropout: float
    embedding_rate: float


DEFAULT_REGULARIZATION = Regularization(epoch_count=20, feature_dropout=0.2, embedding_rate=4.0)
STRONG_REGULARIZATION = Regularization(epoch_count=10, feature_dropout=0.5, embedding_rate=1.0)
"""For logs in which equal situations get very different answers, as human operators give."""


class Batch(NamedTuple):
    """The turns of one training step, after feature dropout."""

    inputs: csr_array
    """Shape (turns, features)."""
    transposed_inputs: csc_array
    rows: NDArray[np.intp]
    """Shape (turns,): indices into the dataset."""


def build_component_matrix(labels: Sequence[str]) -> csr_array:
    """Return the weight of each component in each of `labels`, shape (classes, components).

    A class's components are itself, its acts and their kinds. Its output weights are the weighted
    sum of theirs, so rare classes share parameters with frequent ones. A class with domain prefixes
    also has its acts and itself without them, which the other domains share.
    """
    columns: dict[object, int] = {}
    entries = {}
    for row, label in enumerate(labels):
        entries[row, columns.setdefault(label, len(columns))] = CLASS_COMPONENT_WEIGHT
        acts = ActionLabel(label).acts
        for act in acts:
            for component in act, act.kind:
                entries[row, columns.setdefault(component, len(columns))] = 1.0
        local_acts = [Act(act.kind, get_local_name(act.topic)) for act in acts]
        if tuple(local_acts) != acts:
            for key in *local_acts, frozenset(local_acts):
                column = columns.setdefault(("local", key), len(columns))
                entries[row, column] = LOCAL_COMPONENT_WEIGHT
    return csr_array((list(entries.values()), tuple(zip(*entries, strict=True))), dtype=np.float32)


def train_network(
    dataset: Dataset,
    rows: NDArray[np.intp],
    feature_mask: NDArray[np.bool_],
    init_scale: FloatArray,
    components: csr_array,
    regularization: Regularization,
    rng: np.random.Generator,
) -> FeedForwardNetwork:
    """Minimize the cross-entropy.

    The embeddings use SGD, whose total update is proportional to a feature's frequency. Adam
    normalizes the updates, and would overfit rare words and values.

    Args:
        dataset: The encoded turns.
        rows: The indices of the turns to train on.
        feature_mask: Shape (features,): the features that the network may use.
        init_scale: Shape (features,): a factor on each embedding's initial standard deviation.
        components: The result of `build_component_matrix`.
        regularization: The number of epochs, the dropout and the embeddings' learning rate.
        rng: The source of the initial weights, the batch order and the dropout.

    Returns:
        The trained network.
    """
    batch_size, step_count = compute_schedule(len(rows), regularization.epoch_count)
    embeddings = rng.standard_normal((len(feature_mask), HIDDEN_SIZE), np.float32)
    embeddings *= (EMBEDDING_INIT_STD * init_scale * feature_mask)[:, None]
    class_count, component_count = components.shape
    class_counts = np.bincount(dataset.classes[rows], minlength=class_count)
    bias = AdamParameter(0.5 * np.log(class_counts + 0.01).astype(np.float32))
    component_weights = AdamParameter(
        0.03 * rng.standard_normal((component_count, HIDDEN_SIZE), np.float32)
    )
    components_transposed = components.T.tocsr()

    batch_rows = np.arange(batch_size)
    batches = iter_batches(
        dataset, rows, feature_mask, batch_size, step_count, rng, regularization.feature_dropout
    )
    for step, (inputs, transposed_inputs, turn_rows) in enumerate(batches, 1):
        hidden, hidden_mask = compute_hidden_layer(inputs, embeddings, rng)
        output_weights = components @ component_weights.value
        logit_gradients = apply_row_softmax(hidden @ output_weights.T + bias.value)
        logit_gradients[batch_rows, dataset.classes[turn_rows]] -= 1
        logit_gradients /= batch_size

        learning_rate_scale = compute_rate_scale(step, step_count)
        embedding_rate = learning_rate_scale * regularization.embedding_rate
        output_rate = learning_rate_scale * OUTPUT_LEARNING_RATE
        hidden_gradients = logit_gradients @ output_weights * hidden_mask
        embeddings -= transposed_inputs @ (hidden_gradients * embedding_rate)
        component_gradients = components_transposed @ (logit_gradients.T @ hidden)
        component_weights.apply_gradient(component_gradients, output_rate)
        bias.apply_gradient(logit_gradients.sum(axis=0), output_rate)
    return FeedForwardNetwork(
        embeddings=embeddings,
        output_weights=np.ascontiguousarray((components @ component_weights.value).T),
        bias=bias.value,
    )


def compute_schedule(row_count: int, epoch_count: int) -> tuple[int, int]:
    """Return the batch size and the number of steps for `epoch_count` passes over `row_count`."""
    sample_count = epoch_count * row_count
    batch_size = int(np.clip(sample_count / MAX_STEP_COUNT, MIN_BATCH_SIZE, MAX_BATCH_SIZE))
    return batch_size, int(np.clip(sample_count / batch_size, MIN_STEP_COUNT, MAX_STEP_COUNT))


def compute_rate_scale(step: int, step_count: int) -> float:
    """Return the learning rate's factor at `step`, from 1: a linear warm-up, then linear decay."""
    return min(
        step / (_WARMUP_FRACTION * step_count),
        (step_count - step + 1) / ((1 - _WARMUP_FRACTION) * step_count),
    )


def compute_init_scale(dataset: Dataset) -> FloatArray:
    """Return a factor for each feature's initialization: small if it gets few updates."""
    relative_frequencies = count_features(dataset.inputs) / _FULL_INIT_FREQUENCY
    return np.sqrt(np.minimum(relative_frequencies, 1), dtype=np.float32)


def compute_hidden_layer(
    inputs: csr_array, embeddings: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Return the activations of a batch after ReLU and dropout, and their derivatives."""
    hidden = inputs @ embeddings
    is_kept = rng.random(hidden.shape, np.float32) >= HIDDEN_DROPOUT
    derivatives = (is_kept & (hidden > 0)).astype(np.float32)
    derivatives *= np.float32(1 / (1 - HIDDEN_DROPOUT))
    hidden *= derivatives
    return hidden, derivatives


def apply_row_softmax(logits: FloatArray) -> FloatArray:
    """Return the softmax of each row of `logits`, shape (turns, classes)."""
    weights: FloatArray = logits - logits.max(axis=1, keepdims=True)
    # The lower bound keeps exp from returning subnormal numbers, which are very slow to multiply.
    np.exp(weights.clip(-30, 0, out=weights), out=weights)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


class AdamParameter:
    """An array that Adam updates in place, with beta1 = 0.9, beta2 = 0.99 and epsilon = 1e-3."""

    def __init__(self, value: FloatArray) -> None:
        self.value, self._step_count = value, 0
        self._first_moment, self._second_moment = np.zeros_like(value), np.zeros_like(value)

    def apply_gradient(
        self, gradient: FloatArray, learning_rate: float, rows: RowIndex = _ALL_ROWS
    ) -> None:
        """Take one step on `rows` of the value, whose shape `gradient` has."""
        self._step_count += 1
        first_moment, second_moment = self._first_moment[rows], self._second_moment[rows]
        first_moment += 0.1 * (gradient - first_moment)
        second_moment += 0.01 * (gradient * gradient - second_moment)
        self._first_moment[rows], self._second_moment[rows] = first_moment, second_moment
        learning_rate *= (1 - 0.99**self._step_count) ** 0.5 / (1 - 0.9**self._step_count)
        self.value[rows] -= learning_rate * first_moment / (np.sqrt(second_moment) + 1e-3)


def iter_batches(
    dataset: Dataset,
    rows: NDArray[np.intp],
    feature_mask: NDArray[np.bool_],
    batch_size: int,
    step_count: int,
    rng: np.random.Generator,
    dropout: float,
) -> Iterator[Batch]:
    """Yield `step_count` shuffled batches of `rows`. Each overwrites the previous one's matrices.

    Constructing or indexing a sparse matrix costs as much as a product with it. The rows are
    therefore indexed in chunks, and the same two matrices receive the arrays of every batch.
    """
    sample_count, chunk_size = batch_size * step_count, batch_size * _BATCHES_PER_CHUNK
    epochs = [rng.permutation(rows) for _ in range(ceil(sample_count / len(rows)))]
    order = np.concatenate(epochs)[:sample_count]
    inputs = csr_array((batch_size, len(feature_mask)), dtype=np.float32)
    transposed_inputs = inputs.T
    # 0 for a masked feature, 1 for a word, which is kept only if its turn's text is, and else 2.
    keep_levels = (feature_mask * (2 - dataset.is_word)).astype(np.uint8)
    for chunk_start in range(0, sample_count, chunk_size):
        chunk_rows = order[chunk_start : chunk_start + chunk_size]
        chunk = dataset.inputs[chunk_rows]
        drops_text = np.repeat(rng.random(len(chunk_rows)) < TEXT_DROPOUT, np.diff(chunk.indptr))
        is_kept = rng.random(chunk.nnz, np.float32) >= dropout
        is_kept &= keep_levels.take(chunk.indices) > drops_text
        kept_entries = np.flatnonzero(is_kept)  # an explicit zero would cost a full multiplication
        columns = chunk.indices.take(kept_entries)
        offsets = kept_entries.searchsorted(chunk.indptr).astype(columns.dtype)
        values = np.full(len(columns), 1 / (1 - dropout), np.float32)
        for start in range(0, len(chunk_rows), batch_size):
            stop = start + batch_size
            low, high = offsets[start], offsets[stop]
            arrays = values[low:high], columns[low:high], offsets[start : stop + 1] - low
            for matrix in inputs, transposed_inputs:
                matrix.data, matrix.indices, matrix.indptr = arrays
            yield Batch(inputs, transposed_inputs, chunk_rows[start:stop])
