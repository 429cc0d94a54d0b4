"""Gradient descent for the ranking network."""

import numpy as np
from numpy.typing import NDArray

from dihana_dm.tracking.learned.network import Batch, FloatArray, RankingNetwork, multiply_rows

HIDDEN_SIZE = 32
BATCH_SIZE = 128
MIN_STEP_COUNT, MAX_STEP_COUNT = 300, 2000
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.3


def train_network(
    data: Batch, targets: NDArray[np.intp], field_count: int, value_count: int, epoch_count: int
) -> RankingNetwork:
    """Minimize the cross-entropy with AdamW and a linearly decaying learning rate.

    Args:
        data: The training fields.
        targets: Shape (fields,): the row of each field's true value.
        field_count: The number of fields in the task.
        value_count: The number of value ids.
        epoch_count: The number of passes over `data`, within the limits on the step count.

    Returns:
        The trained network. The same arguments give the same one.
    """
    rng = np.random.default_rng(0)

    def sample_weights(*shape: int, scale: float = 1.0) -> FloatArray:
        return rng.standard_normal(shape, np.float32) * np.float32(scale / shape[0] ** 0.5)

    network = RankingNetwork(
        candidate_weights=sample_weights(data.candidates.shape[-1], HIDDEN_SIZE),
        context_weights=sample_weights(data.contexts.shape[-1], HIDDEN_SIZE, scale=0.3),
        field_embeddings=sample_weights(field_count, HIDDEN_SIZE, scale=0),
        value_embeddings=sample_weights(value_count, HIDDEN_SIZE, scale=0.1),
        hidden_weights=sample_weights(HIDDEN_SIZE, HIDDEN_SIZE),
        pooled_weights=sample_weights(HIDDEN_SIZE, HIDDEN_SIZE, scale=0.3),
        bias=sample_weights(HIDDEN_SIZE, scale=0),
        output_weights=sample_weights(HIDDEN_SIZE),
    )
    moments = [(np.zeros_like(weights), np.zeros_like(weights)) for weights in network]
    step_count = int(
        np.clip(epoch_count * len(targets) / BATCH_SIZE, MIN_STEP_COUNT, MAX_STEP_COUNT)
    )
    order = np.resize(rng.permutation(len(targets)), (step_count, BATCH_SIZE))
    for step, rows in enumerate(order, 1):
        gradients = compute_gradients(network, data.select_fields(rows), targets[rows])
        rate = LEARNING_RATE * (1 - (step - 1) / step_count)
        correction = (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for weights, gradient, (mean, square) in zip(network, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            weights -= rate * (
                correction * mean / (np.sqrt(square) + 1e-4) + WEIGHT_DECAY * weights
            )
    return network


def compute_gradients(
    network: RankingNetwork, batch: Batch, targets: NDArray[np.intp]
) -> RankingNetwork:
    """Return the gradient of the mean cross-entropy on `batch`, in the shape of `network`."""
    first, pooled, second, logit_gradients = network.compute_activations(batch)
    logit_gradients[np.arange(len(targets)), targets] -= 1
    logit_gradients *= batch.mask / np.float32(len(targets))
    second_gradients = logit_gradients[..., None] * network.output_weights * (second > 0)
    shared_gradients = second_gradients.sum(axis=1)
    first_gradients = multiply_rows(second_gradients, network.hidden_weights.T)
    first_gradients += (shared_gradients @ network.pooled_weights.T)[:, None]
    first_gradients *= first > 0
    context_gradients = first_gradients.sum(axis=1)
    return RankingNetwork(
        candidate_weights=_flatten_rows(batch.candidates).T @ _flatten_rows(first_gradients),
        context_weights=batch.contexts.T @ context_gradients,
        field_embeddings=_sum_by_index(
            context_gradients, batch.field_indices, len(network.field_embeddings)
        ),
        value_embeddings=_sum_by_index(
            _flatten_rows(first_gradients), batch.value_ids.ravel(), len(network.value_embeddings)
        ),
        hidden_weights=_flatten_rows(first).T @ _flatten_rows(second_gradients),
        pooled_weights=pooled.T @ shared_gradients,
        bias=shared_gradients.sum(axis=0),
        output_weights=logit_gradients.ravel() @ _flatten_rows(second),
    )


def _flatten_rows(array: FloatArray) -> FloatArray:
    return array.reshape(-1, array.shape[-1])


def _sum_by_index(rows: FloatArray, indices: NDArray[np.intp], size: int) -> FloatArray:
    one_hot = (np.arange(size)[:, None] == indices).astype(np.float32)  # faster than np.add.at
    sums: FloatArray = one_hot @ rows
    return sums
