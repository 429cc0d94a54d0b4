"""Coherence rules for answers, which %correct counts and the guard enforces."""

from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

from dihana_dm.answers.strategy import can_answer, follows_strategy
from dihana_dm.dialog import roles
from dihana_dm.dialog.field_mask import FieldMask
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import FAILURE_EVENTS, NOT_UNDERSTOOD_EVENTS, Event, Situation
from dihana_dm.dialog.task import Task


class CoherenceRule(NamedTuple):
    """A condition on an answer in a situation."""

    is_satisfied: Callable[[Task, Situation, ResolvedAnswer], bool]
    violation_message: str
    """A verb phrase that describes a violating answer. Reports prefix it with "it"."""
    primary_roles: Collection[Role] = roles.ROLES
    """An answer with any other primary role satisfies the rule."""


def _confirms_open_fields(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    register = situation.register
    open_mask = register.unsure_mask | situation.mentioned_mask
    if situation.event in NOT_UNDERSTOOD_EVENTS:  # a pending confirmation remains open
        pending = task.resolve_answer(situation.pending_answer)
        open_mask |= pending.confirmed_mask if pending.primary_role == Role.CONFIRMS else 0
    for item in resolved.confirmations:  # a loop is faster than `all` on this hot path
        if not (item.subject_mask & register.filled_mask and item.field_mask & open_mask):
            return False
    return True


def _requests_unknown_fields(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    sure_mask = situation.register.filled_mask & ~situation.register.unsure_mask
    requested_mask = 0
    for mask in resolved.question_masks:
        requested_mask |= mask or task.concept_mask
    return not requested_mask & sure_mask


def _has_user_fields(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    return bool(situation.register.filled_mask & ~situation.register.default_mask)


def _follows_unclear_turn(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    turn = situation.turn
    attribute_confidences = (value.confidence for value in turn.attributes.values())
    confidences = (*turn.concepts.values(), *turn.acts.values(), *attribute_confidences)
    return situation.event in NOT_UNDERSTOOD_EVENTS or min(confidences, default=0) < task.threshold


def _can_transfer(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    return situation.event == Event.TRANSFER or situation.event in FAILURE_EVENTS


def _follows_restart(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    return situation.event == Event.RESTART


def _is_user_finished(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    return situation.event == Event.FINISHED


def _has_no_pending_concept(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    return not situation.register.filled_mask & task.concept_mask


def _makes_progress(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    return resolved.primary_role != Role.IDLES


def _keeps_pending_answer(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    is_clarification = resolved.primary_role == Role.CLARIFIES
    return is_clarification or resolved.answer.label == situation.pending_answer.label


def _closes_dialog(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    return Role.CLOSES in resolved.roles


RULES = {
    Role.FULFILS: CoherenceRule(
        can_answer, "answers what was not asked or lacks a minimum attribute"
    ),
    Role.REJECTS: CoherenceRule(_has_user_fields, "rejects when nothing was asked"),
    Role.TRANSFERS: CoherenceRule(_can_transfer, "transfers a call that is going well"),
    Role.CLOSES: CoherenceRule(_is_user_finished, "closes before the caller has finished"),
    Role.CONFIRMS: CoherenceRule(
        _confirms_open_fields,
        "confirms what is neither unsure nor just given",
        primary_roles={Role.CONFIRMS},  # implicit confirmations are unrestricted
    ),
    Role.ASKS: CoherenceRule(_requests_unknown_fields, "asks for what is already sure"),
    Role.INVITES: CoherenceRule(
        _has_no_pending_concept,
        "invites a new query while one is pending",
        primary_roles=set(Role) - {Role.FULFILS, Role.REJECTS},
    ),
    Role.CLARIFIES: CoherenceRule(_follows_unclear_turn, "does not understand a clear turn"),
    Role.OPENS: CoherenceRule(_follows_restart, "opens a call that is under way"),
    roles.PROGRESS: CoherenceRule(_makes_progress, "moves nothing on", primary_roles={Role.IDLES}),
    roles.EMPTY: CoherenceRule(
        _keeps_pending_answer, "drops the pending question after an empty turn"
    ),
    roles.FINISHED: CoherenceRule(_closes_dialog, "goes on although the caller has finished"),
}
MEASURED_RULES = frozenset(RULES) - {roles.EMPTY, roles.FINISHED}
"""The rules that %correct counts. The other two only restrict the guard's choice."""

_RULE_BY_EVENT = {
    Event.FINISHED: roles.FINISHED,
    **dict.fromkeys(NOT_UNDERSTOOD_EVENTS, roles.EMPTY),
}


def get_relevant_rules(situation: Situation, resolved: ResolvedAnswer) -> tuple[str, ...]:
    """Return the keys of `RULES` that apply to the answer `resolved` in `situation`."""
    return _select_rules(resolved.roles, situation.event)


@cache
def _select_rules(answer_roles: tuple[str, ...], event: Event) -> tuple[str, ...]:
    role_rules = (role for role in answer_roles if role in RULES)
    if event_rule := _RULE_BY_EVENT.get(event):
        return (*role_rules, roles.PROGRESS, event_rule)
    return (*role_rules, roles.PROGRESS)


@cache
def _select_violable_rules(answer_roles: tuple[Role, ...], event: Event) -> tuple[str, ...]:
    names = _select_rules(answer_roles, event)
    return tuple(name for name in names if answer_roles[0] in RULES[name].primary_roles)


def find_violated_rule(
    task: Task,
    situation: Situation,
    resolved: ResolvedAnswer,
    rule_names: Collection[str] = MEASURED_RULES,
) -> str | None:
    """Check the coherence of an answer.

    Args:
        task: The task of the dialog.
        situation: The situation that the answer responds to.
        resolved: The answer.
        rule_names: The keys of `RULES` to check.

    Returns:
        The name of the first violated rule, or None. An answer that follows the strategy
        violates no rule.
    """
    for name in _select_violable_rules(resolved.roles, situation.event):
        if name in rule_names and not RULES[name].is_satisfied(task, situation, resolved):
            return None if follows_strategy(task, situation, resolved) else name
    return None


def find_unconfirmed_fields(
    task: Task, situation: Situation, resolved: ResolvedAnswer
) -> FieldMask:
    """Return the unsure, user-provided fields of `situation` that `resolved` depends on.

    Only a fulfilment or a rejection depends on fields; the result is 0 for other answers.
    """
    register = situation.register
    if not register.unsure_mask or resolved.primary_role not in (Role.FULFILS, Role.REJECTS):
        return 0
    has_explicit_concepts = resolved.fulfilled_mask and not resolved.fulfils_any
    unrelated_mask = task.concept_mask & ~resolved.fulfilled_mask if has_explicit_concepts else 0
    return register.unsure_mask & ~register.default_mask & ~unrelated_mask
