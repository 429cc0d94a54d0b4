"""Trains a network with one sigmoid output for each act."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import logit

from dihana_dm.dialog.answer import Act
from dihana_dm.dialog.domain import get_local_name, get_prefix
from dihana_dm.policies.blend import training
from dihana_dm.policies.blend.composition.skip_layer import IndexArray, SkipLayer, expand_rows
from dihana_dm.policies.blend.dataset import Dataset
from dihana_dm.policies.blend.network import FeedForwardNetwork

HIDDEN_SIZE = 64
REGULARIZATION = training.Regularization(epoch_count=12, feature_dropout=0.55, embedding_rate=1.5)
OUTPUT_LEARNING_RATE = 0.01
SKIP_LEARNING_RATE = 0.02
COMPONENT_WEIGHT = 0.6
MAX_DENSE_ACTS = 512
"""With more acts, each step trains about this many, so that its cost is bounded."""


def build_act_components(acts: Sequence[Act]) -> csr_array:
    """Return the weights of shape (acts, components) by which similar acts share parameters."""
    columns: dict[tuple[str, ...], int] = {}
    entries = {}
    for row, act in enumerate(acts):
        domain = get_prefix(act.topic)
        for component in (
            ("act", act.label),
            ("kind", act.kind),
            ("local act", act.kind, get_local_name(act.topic)),
            ("domain", domain),
            ("kind in domain", act.kind, domain),
        ):
            entries[row, columns.setdefault(component, len(columns))] = COMPONENT_WEIGHT
    return csr_array((list(entries.values()), tuple(zip(*entries, strict=True))), dtype=np.float32)


def train_act_network(
    dataset: Dataset,
    rows: NDArray[np.intp],
    label_acts: csr_array,
    components: csr_array,
    skip_layer: SkipLayer,
    rng: np.random.Generator,
) -> tuple[FeedForwardNetwork, SkipLayer]:
    """Minimize the binary cross-entropy of each act, with the optimizers of `train_network`.

    Args:
        dataset: The encoded turns.
        rows: The indices of the turns to train on.
        label_acts: Shape (labels, acts), binary: the acts of each class.
        components: The result of `build_act_components`.
        skip_layer: The untrained skip connections.
        rng: The source of the initial weights, the batch order, the dropout and the sampled acts.

    Returns:
        The network and the skip layer, whose logits add up to each act's log-odds.
    """
    batch_size, step_count = training.compute_schedule(len(rows), REGULARIZATION.epoch_count)
    batch_size = min(batch_size, len(rows))
    feature_mask = np.ones_like(dataset.is_content)
    embeddings = rng.standard_normal((len(feature_mask), HIDDEN_SIZE), np.float32)
    embeddings *= (training.EMBEDDING_INIT_STD * training.compute_init_scale(dataset))[:, None]
    act_counts = np.bincount(dataset.classes[rows], minlength=label_acts.shape[0]) @ label_acts
    frequencies = (act_counts + 0.01) / (len(rows) + 0.02)
    bias = training.AdamParameter(logit(frequencies).astype(np.float32))
    weights = training.AdamParameter(
        0.03 * rng.standard_normal((components.shape[1], HIDDEN_SIZE), np.float32)
    )
    skip_weights = training.AdamParameter(skip_layer.weights.copy())
    sampler = _ActSampler(label_acts, components, frequencies, batch_size)

    batches = training.iter_batches(
        dataset, rows, feature_mask, batch_size, step_count, rng, REGULARIZATION.feature_dropout
    )
    for step, (inputs, transposed_inputs, turn_rows) in enumerate(batches, 1):
        hidden, hidden_mask = training.compute_hidden_layer(inputs, embeddings, rng)
        acts, targets, used_components, mixing = sampler.sample_acts(
            dataset.classes[turn_rows], rng
        )
        output_weights = mixing @ weights.value[used_components]
        logits = hidden @ output_weights.T + (bias.value[acts] + sampler.logit_offsets[acts])
        cells, weight_indices = _find_skip_cells(
            skip_layer, dataset.inputs, turn_rows, acts, len(frequencies)
        )
        np.add.at(logits.ravel(), cells, skip_weights.value[weight_indices])
        # The bound avoids subnormal numbers, which are very slow to multiply.
        gradients = (1 / (1 + np.exp(-logits.clip(-30, 30))) - targets) / batch_size

        rate_scale = training.compute_rate_scale(step, step_count)
        embedding_rate = rate_scale * REGULARIZATION.embedding_rate
        output_rate = rate_scale * OUTPUT_LEARNING_RATE
        hidden_gradients = gradients @ output_weights * hidden_mask
        embeddings -= transposed_inputs @ (hidden_gradients * embedding_rate)
        weights.apply_gradient(mixing.T @ (gradients.T @ hidden), output_rate, used_components)
        bias.apply_gradient(gradients.sum(axis=0), output_rate, acts)
        skip_gradients = np.zeros_like(skip_weights.value)
        np.add.at(skip_gradients, weight_indices, gradients.take(cells))
        skip_weights.apply_gradient(skip_gradients, rate_scale * SKIP_LEARNING_RATE)
    network = FeedForwardNetwork(
        embeddings=embeddings,
        output_weights=np.ascontiguousarray((components @ weights.value).T),
        bias=bias.value,
    )
    return network, skip_layer._replace(weights=skip_weights.value)


def _find_skip_cells(
    layer: SkipLayer,
    inputs: csr_array,
    rows: NDArray[np.intp],
    acts: training.RowIndex,
    act_count: int,
) -> tuple[NDArray[np.intp], IndexArray]:
    """Return the flat logit index, in shape (rows, acts), and the weight of each connection.

    The features have no dropout here, because the tied weights are too few to overfit.
    """
    entries, feature_counts = expand_rows(inputs.indptr, rows)
    connections, connection_counts = expand_rows(layer.offsets, inputs.indices[entries])
    batch_rows = np.arange(len(rows)).repeat(feature_counts).repeat(connection_counts)
    positions = np.full(act_count, -1)
    column_count = len(positions[acts])
    positions[acts] = np.arange(column_count)
    columns = positions[layer.act_indices[connections]]
    is_sampled = columns >= 0
    cells = batch_rows * column_count + columns
    return cells[is_sampled], layer.weight_indices[connections[is_sampled]]


class _ActSampler:
    """Selects the outputs of a step: all, or else those of the batch and a uniform sample."""

    def __init__(
        self,
        label_acts: csr_array,
        components: csr_array,
        frequencies: NDArray[np.float64],
        batch_size: int,
    ) -> None:
        self._label_acts, self._components = label_acts, components
        self._sample_rate = min(MAX_DENSE_ACTS / len(frequencies), 1)
        omission_rates = (1 - self._sample_rate) * (1 - frequencies) ** (batch_size - 1)
        # Omitting negatives raises an act's odds by this much, which training must not learn.
        self.logit_offsets = -np.log1p(-omission_rates).astype(np.float32)

    def sample_acts(
        self, classes: NDArray[np.intc], rng: np.random.Generator
    ) -> tuple[training.RowIndex, NDArray[np.float32], training.RowIndex, csr_array]:
        """Return the acts, their targets for `classes`, their components and those weights."""
        entries, act_counts = expand_rows(self._label_acts.indptr, classes)
        rows, true_acts = (
            np.arange(len(classes)).repeat(act_counts),
            self._label_acts.indices[entries],
        )
        act_count = self._label_acts.shape[1]
        if self._sample_rate == 1:
            targets = np.zeros((len(classes), act_count), np.float32)
            targets[rows, true_acts] = 1
            return slice(None), targets, slice(None), self._components
        acts = np.union1d(true_acts, rng.choice(act_count, MAX_DENSE_ACTS, replace=False))
        targets = np.zeros((len(classes), len(acts)), np.float32)
        targets[rows, acts.searchsorted(true_acts)] = 1
        mixing = self._components[acts]
        used_components = np.unique(mixing.indices)
        return acts, targets, used_components, mixing[:, used_components]
