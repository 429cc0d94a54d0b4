"""The fields that the result of a query depends on."""

from enum import StrEnum, auto
from typing import NamedTuple

from dihana_dm.dialog.field_mask import FieldMask, merge_masks
from dihana_dm.dialog.task import Task


class QueryKind(StrEnum):
    """What the active concepts request."""

    SEARCH = auto()
    PROPERTY = auto()
    """A property of an earlier result, such as its address: no concept requires an attribute."""
    TRANSACTION = auto()


class QueryScope(NamedTuple):
    """The kind of a query, and the fields that its summary always states."""

    kind: QueryKind
    field_mask: FieldMask


class QueryScopes:
    """Finds the scopes of the queries of `task`."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._transaction_masks = {
            1 << task.concept_indices[name]: merge_masks(
                1 << task.attribute_indices[attribute] for attribute in transaction.optional
            )
            | merge_masks(task.required_attributes[task.concept_indices[name]])
            for name, transaction in task.transactions.items()
        }
        self._scopes: dict[FieldMask, QueryScope] = {}

    def get_scope(self, concept_mask: FieldMask) -> QueryScope:
        """Return the scope of the query whose concepts are `concept_mask`."""
        if concept_mask.bit_count() > 1:  # not stored, so that the cache is bounded
            return self._compute_scope(concept_mask)
        if concept_mask not in self._scopes:
            self._scopes[concept_mask] = self._compute_scope(concept_mask)
        return self._scopes[concept_mask]

    def _compute_scope(self, concept_mask: FieldMask) -> QueryScope:
        task = self._task
        for concept_bit, argument_mask in self._transaction_masks.items():
            if concept_bit & concept_mask:
                return QueryScope(QueryKind.TRANSACTION, concept_bit | argument_mask)
        required_mask = merge_masks(task.find_missing_attributes(concept_mask, 0))
        if concept_mask and not required_mask:
            return QueryScope(QueryKind.PROPERTY, concept_mask)
        argument_mask = merge_masks(self._transaction_masks.values())
        all_mask = (1 << len(task.fields)) - 1
        return QueryScope(QueryKind.SEARCH, all_mask & ~argument_mask | required_mask)
