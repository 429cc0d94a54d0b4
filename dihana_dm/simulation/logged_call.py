"""The part of a logged call that the caller decided: the queries, and the unprompted turns."""

from collections.abc import Sequence
from typing import NamedTuple

from dihana_dm.dialog.example import Example
from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import ANY, CLOSING, NEGATION, RESTART, TRANSFER
from dihana_dm.simulation.items import Item, ItemKind, iter_items
from dihana_dm.simulation.prompt import Prompt, build_prompt

_QUERY_ROLES = (Role.ASKS, Role.CONFIRMS, Role.FULFILS, Role.REJECTS)
_DISRUPTIVE_ACTS = (CLOSING, NEGATION, RESTART, TRANSFER)

type Script = tuple[tuple[Item, ...], ...]
"""Consecutive user turns that reply to no question."""


class LoggedQuery(NamedTuple):
    """One query that got a result."""

    concepts: tuple[str, ...]
    changes: dict[str, str]
    """The values that differ from those of the previous query. `ANY` removes a value."""
    script: Script = ()
    """The turns from the previous result up to the request, such as a thank-you or a selection."""


class LoggedCall(NamedTuple):
    """The queries of one dialog, and its end."""

    queries: tuple[LoggedQuery, ...]
    closing_script: Script
    """The acts of the turns after the last result."""
    is_closed: bool
    """Whether the system closed the call. If not, the caller left."""


def extract_call(task: Task, examples: Sequence[Example], keeps_empty_turns: bool) -> LoggedCall:
    """Return the complete queries of `task` that got a result in one dialog's `examples`.

    The scripts have turns without any item only if `keeps_empty_turns`.
    """
    queries: list[LoggedQuery] = []
    known_values = {name: default.value for name, default in task.defaults.items()}
    executed_values = []
    segment: list[tuple[Example, Prompt]] = []
    role = ""
    for example in examples:
        register = example.situation.register
        resolved = task.resolve_answer(example.answer or example.situation.last)
        prompt, role = build_prompt(task, resolved, register), resolved.primary_role
        if keeps_empty_turns or example.situation.turn.has_items:
            segment.append((example, prompt))
        values = task.get_values(register)
        concept_mask = merge_masks(1 << task.concept_indices[name] for name in prompt.concepts)
        if (
            not prompt.is_result
            or not (prompt.concepts or (values and not task.default_concept))
            or task.find_missing_attributes(concept_mask, register.filled_mask)
            or not any(each.situation.mentioned_mask for each, _ in segment)
        ):
            continue
        transactions = tuple(name for name in prompt.concepts if name in task.transactions)
        lookups = tuple(name for name in prompt.concepts if name not in transactions)
        if not transactions or (transactions, values) not in executed_values:
            executed_values.append((transactions, values))
            changes = {
                name: values.get(name, ANY)
                for name in values | known_values
                if values.get(name) != known_values.get(name)
            }
            queries.append(_create_query(task, transactions or lookups, changes, segment))
            if transactions and lookups:  # they depend on the transaction's result
                queries.append(LoggedQuery(concepts=lookups, changes={}))
            known_values = values
        segment = []
    closing_turns = (
        tuple(Item(ItemKind.ACT, name) for name in each.situation.turn.acts) for each, _ in segment
    )
    return LoggedCall(
        queries=tuple(queries),
        closing_script=tuple(filter(None, closing_turns)),
        is_closed=role == Role.CLOSES,
    )


def _create_query(
    task: Task,
    concepts: tuple[str, ...],
    changes: dict[str, str],
    segment: Sequence[tuple[Example, Prompt]],
) -> LoggedQuery:
    """Return the query that the turns in `segment` led to."""
    script = []
    for example, prompt in segment:
        turn = example.situation.turn
        items = (item for item, _ in iter_items(turn))
        kept_items = tuple(item for item in items if item.name not in _DISRUPTIVE_ACTS)
        if kept_items or not turn.has_items:
            script.append(kept_items)
        if (turn.concepts or turn.attributes) and prompt.role in _QUERY_ROLES:
            break
    # An optional value that only a question elicited is no goal: another manager may not ask.
    elicited_names = {name for _, each in segment for group in each.questions for name in group}
    elicited_names -= {item.name for turn_items in script for item in turn_items}
    elicited_names -= {name for each in concepts for group in task.concepts[each] for name in group}
    return LoggedQuery(
        concepts=concepts,
        changes={name: value for name, value in changes.items() if name not in elicited_names},
        script=tuple(script),
    )
