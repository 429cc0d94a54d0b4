"""The network that ranks the candidate values of a field, in numpy alone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dihana_dm.dialog.belief import MAX_CANDIDATES
from dihana_dm.tracking.learned.evidence import CANDIDATE_FEATURE_COUNT, EncodedField
from dihana_dm.tracking.learned.lexicon import FieldValue

type FloatArray = NDArray[np.float32]

ROW_COUNT = 1 + MAX_CANDIDATES
"""Row 0 of a field is for "no value, or none of these"."""
NO_VALUE_ID, RARE_VALUE_ID, FIRST_VALUE_ID = 0, 1, 2
_MASKED_LOGIT = -30


class Batch(NamedTuple):
    """Encoded fields, each padded to `ROW_COUNT` rows."""

    candidates: FloatArray
    """Shape (fields, rows, candidate features)."""
    value_ids: NDArray[np.intp]
    """Shape (fields, rows)."""
    mask: NDArray[np.bool_]
    """Shape (fields, rows): false for padding."""
    contexts: FloatArray
    """Shape (fields, context features)."""
    field_indices: NDArray[np.intp]
    """Shape (fields,)."""

    @classmethod
    def from_fields(
        cls, fields: Sequence[EncodedField], value_ids: Mapping[FieldValue, int]
    ) -> Batch:
        """Return the arrays for the non-empty `fields`, given the id of each frequent value."""
        row_counts = np.array([1 + len(field.evidence) for field in fields])
        mask = np.arange(ROW_COUNT) < row_counts[:, None]
        candidate_mask = mask & (np.arange(ROW_COUNT) > 0)
        candidates = np.zeros((*mask.shape, CANDIDATE_FEATURE_COUNT), np.float32)
        candidates[candidate_mask] = [row for field in fields for row in field.candidate_features]
        ids = np.full(mask.shape, NO_VALUE_ID)
        ids[candidate_mask] = [
            value_ids.get((item.field_index, item.value.casefold()), RARE_VALUE_ID)
            for field in fields
            for item in field.evidence
        ]
        return cls(
            candidates=candidates,
            value_ids=ids,
            mask=mask,
            contexts=np.array([field.context_features for field in fields], np.float32),
            field_indices=np.array([field.field_index for field in fields]),
        )

    def select_fields(self, selector: NDArray[np.intp] | NDArray[np.bool_]) -> Batch:
        """Return the fields that the indices or the mask `selector` selects."""
        return Batch._make(array[selector] for array in self)


class Activations(NamedTuple):
    """The result of a forward pass, with the intermediate values that training needs."""

    first: FloatArray
    pooled: FloatArray
    second: FloatArray
    probabilities: FloatArray
    """Shape (fields, rows). Each field's sum is 1."""


class RankingNetwork(NamedTuple):
    """Scores each candidate with shared weights, so it also ranks values that it never saw.

    first = relu(candidate @ W + context @ C + the embeddings of the field and the value)
    second = relu(first @ H + sum(first of the field's rows) @ P + bias)
    probabilities = softmax(second @ output)
    """

    candidate_weights: FloatArray
    context_weights: FloatArray
    field_embeddings: FloatArray
    value_embeddings: FloatArray
    hidden_weights: FloatArray
    pooled_weights: FloatArray
    bias: FloatArray
    output_weights: FloatArray

    def compute_activations(self, batch: Batch) -> Activations:
        """Return the probability of each row of `batch`, and the hidden layers."""
        shared = batch.contexts @ self.context_weights + self.field_embeddings[batch.field_indices]
        first = multiply_rows(batch.candidates, self.candidate_weights)
        first += self.value_embeddings[batch.value_ids] + shared[:, None]
        first = np.maximum(first, 0) * batch.mask[..., None]
        pooled = first.sum(axis=1)
        second = multiply_rows(first, self.hidden_weights)
        second = np.maximum(second + (pooled @ self.pooled_weights + self.bias)[:, None], 0)
        logits = np.where(batch.mask, second @ self.output_weights, -np.inf)
        weights = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), _MASKED_LOGIT))
        return Activations(first, pooled, second, weights / weights.sum(axis=1, keepdims=True))


def multiply_rows(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """Return `rows @ weights` for three-dimensional `rows`, as one BLAS product."""
    return (rows.reshape(-1, rows.shape[-1]) @ weights).reshape(*rows.shape[:-1], -1)
