"""The risk of the active query, from the risk of each slot."""

from collections.abc import Sequence
from math import exp
from typing import NamedTuple

from dihana_dm.dialog.field_mask import FieldMask, get_field_indices, merge_masks
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.task import Task
from dihana_dm.policies.optimized.evidence import Slots
from dihana_dm.policies.optimized.scope import QueryKind, QueryScope
from dihana_dm.policies.optimized.settings import PlannerSettings

_PROPERTY_RISK_FACTOR = 3
"""A wrong property costs one answer, whereas a wrong value also spoils the queries after it."""


class Assessment(NamedTuple):
    """The risks and the gaps of the active query."""

    risks: dict[int, float]
    """The risk of each filled field that the result depends on, by field index."""
    query_risk: float
    missing_groups: list[FieldMask]
    needs_check: bool
    is_transaction: bool


def assess_query(
    task: Task,
    settings: PlannerSettings,
    scope: QueryScope,
    register: Register,
    slots: Slots,
    logits: Sequence[float],
) -> Assessment:
    """Assess the query in `register`, whose `slots` have the log-odds of an error in `logits`.

    A field outside `scope` counts only if it is unsure, or risky enough for `settings` by itself.
    """
    filled_mask = register.filled_mask
    concept_mask = filled_mask & task.concept_mask
    unsure_mask = register.unsure_mask & ~register.default_mask
    is_transaction = scope.kind is QueryKind.TRANSACTION
    risks = {}
    correct_probability = 1 / (1 + exp(logits[-1]))
    for index in get_field_indices(filled_mask):
        risk = 1 / (1 + exp(-logits[index]))
        is_suspect = risk >= settings.summary_risk or unsure_mask >> index & 1
        if scope.field_mask >> index & 1 or (is_suspect and not is_transaction):
            risks[index] = risk
            correct_probability *= 1 - risk
    missing_groups = task.find_missing_attributes(concept_mask, filled_mask)
    cleared_mask = slots.cleared_mask & scope.field_mask & ~merge_masks(missing_groups)
    for index in get_field_indices(cleared_mask):
        if 1 / (1 + exp(-logits[index])) >= settings.cleared_risk:
            missing_groups.append(1 << index)
    query_risk = 1 - correct_probability
    factor = _PROPERTY_RISK_FACTOR if scope.kind is QueryKind.PROPERTY else 1
    needs_check = query_risk >= factor * settings.summary_risk or bool(unsure_mask)
    return Assessment(risks, query_risk, missing_groups, needs_check, is_transaction)
