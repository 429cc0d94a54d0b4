"""The values that an answer states."""

from collections.abc import Mapping, Sequence
from typing import Any

from dihana_dm.backends.protocol import Lookup
from dihana_dm.dialog.answer import COUNT, Act
from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task

_STATING_ROLES = frozenset({Role.FULFILS, Role.CONFIRMS, Role.REJECTS})


def compute_answer_values(
    task: Task,
    resolved: ResolvedAnswer,
    register: Register,
    lookup: Lookup,
    action_values: Mapping[str, Any] = EMPTY_MAPPING,
) -> dict[str, str]:
    """Collect the value of each name that the acts of an answer refer to.

    Args:
        task: The task that defines the answer's labels.
        resolved: The answer.
        register: The register that was answered. Confirmations and rejections state its values.
        lookup: The backend's result. Fulfilling acts state the values of its first row.
        action_values: The result of a transaction, which takes precedence over that row.

    Returns:
        The values as text, by name. A name that no source has a value for is omitted.
    """
    if _STATING_ROLES.isdisjoint(resolved.roles):
        return {}
    register_values, facts = task.get_values(register), lookup.facts
    values: dict[str, Any] = {}
    for act in resolved.answer.acts:
        role = task.all_roles.get(act.kind)
        if role == Role.FULFILS:
            row = {**get_first_row(lookup.results), **action_values}
            values |= _select_values(task, act, register_values | row)
            if act.states_count and (count := _count_results(lookup)) is not None:
                values[COUNT] = count
            elif not any(name in row for name in act.details):
                values |= facts.get("offer_values", EMPTY_MAPPING)
        elif role in (Role.CONFIRMS, Role.REJECTS):
            values |= _select_values(task, act, register_values)
    if resolved.primary_role == Role.REJECTS:
        values |= facts.get("failed_attributes", EMPTY_MAPPING)
        nearest_values = facts.get("nearest_values", EMPTY_MAPPING)
        values |= {f"nearest_{name}": value for name, value in nearest_values.items()}
    return {name: str(value) for name, value in values.items() if value not in (None, "")}


def _select_values(task: Task, act: Act, source: Mapping[str, Any]) -> dict[str, Any]:
    names: list[str] = []
    for label in (*act.details, act.topic):
        names += [label] if label in source else task.labels.get(label, ())
    return {name: source[name] for name in names if name in source}


def get_first_row(results: object) -> Mapping[str, Any]:
    """Return the first row of a backend's `results`, or an empty mapping if there is none."""
    row = results[0] if isinstance(results, (list, Sequence)) and results else results
    return row if isinstance(row, (dict, Mapping)) else EMPTY_MAPPING


def _count_results(lookup: Lookup) -> int | None:
    row_count = len(lookup.results) if isinstance(lookup.results, list | tuple) else None
    count: int | None = lookup.facts.get(COUNT, row_count)
    return count
