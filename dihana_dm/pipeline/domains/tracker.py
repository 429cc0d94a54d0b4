"""The tracking of the active domain, around any tracker."""

from typing import override

from dihana_dm.dialog.field_mask import FieldMask, get_lowest_bit
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.pipeline.domains.carry_over import resolve_references
from dihana_dm.pipeline.domains.routing import add_implied_request, find_turn_domain
from dihana_dm.tracking import confirmation
from dihana_dm.tracking.belief_tracker import is_restart
from dihana_dm.tracking.protocol import Tracker


class DomainTracker(Tracker):
    """Shows `tracker` the active domain's fields, and keeps the others in `suspended_register`.

    There, a sure concept is a request that still awaits its answer, and a default concept is the
    one that its domain answered last.
    """

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    @override
    def update_state(self, task: Task, situation: Situation, turn: UserTurn) -> Situation:
        turn, ignored_names = task.normalize_turn(turn)
        if is_restart(task, turn):
            situation = situation._replace(
                register=situation.initial_register, domain="", suspended_register=None
            )
        turn = resolve_references(task, situation, add_implied_request(task, situation, turn))
        if (domain := find_turn_domain(task, situation, turn)) != situation.domain:
            situation = _enter_domain(task, _leave_domain(task, situation, turn), domain)
        updated = self._tracker.update_state(task, situation, turn)._replace(
            ignored_names=ignored_names,
            domain=domain,
            suspended_register=situation.suspended_register,
        )
        return _suspend_fields(task, updated, updated.mentioned_mask)

    @override
    def commit_answer(self, task: Task, situation: Situation, answer: ResolvedAnswer) -> Situation:
        suspended = situation.suspended_register
        return self._tracker.commit_answer(task, situation, answer)._replace(
            domain=situation.domain,
            suspended_register=suspended and suspended.clear_fields(answer.fulfilled_mask),
        )


def _leave_domain(task: Task, situation: Situation, turn: UserTurn) -> Situation:
    """Apply the yes or no in `turn`, and keep only a request that is interrupted."""
    pending, concept_mask = task.resolve_answer(situation.pending_answer), task.concept_mask
    register = confirmation.apply_confirmation(task, situation.register, pending, turn.acts, 0)
    is_interrupted = pending.primary_role in (Role.ASKS, Role.CONFIRMS)
    active_mask = register.filled_mask & concept_mask
    register = register.clear_fields(concept_mask)
    if is_interrupted and active_mask and not confirmation.is_negation(turn.acts):
        register = register.activate_concepts(active_mask & ~situation.register.unsure_mask)
    else:
        register = register.activate_concepts(situation.last_concept_mask, is_default=True)
    # The caller has withdrawn the request, so a later one must not start from denied values.
    return situation._replace(register=register.clear_fields(register.denied_mask))


def _enter_domain(task: Task, situation: Situation, domain: str) -> Situation:
    register = situation.full_register
    concept_mask = task.domain_masks.get(domain, 0) & task.concept_mask
    last_mask = register.default_mask & concept_mask
    register = register.clear_fields(last_mask)
    if register.filled_mask & concept_mask:
        last_mask = 0
    elif not last_mask and domain and (name := task.domains[domain].default_concept):
        last_mask = 1 << task.concept_indices[name]
    entered = situation._replace(
        register=register,
        last_concept_mask=get_lowest_bit(last_mask),
        domain=domain,
        suspended_register=None,
    )
    return _suspend_fields(task, entered)


def _suspend_fields(task: Task, situation: Situation, mentioned_mask: FieldMask = 0) -> Situation:
    """Move the other domains' fields out of the register. Those in `mentioned_mask` are new."""
    register, inactive_mask = situation.register, task.get_inactive_mask(situation.domain)
    if not (moved_mask := (register.filled_mask | mentioned_mask) & inactive_mask):
        return situation
    suspended = situation.suspended_register or Register.create_empty(len(task.fields))
    suspended = suspended.copy_fields(register, moved_mask)
    return situation._replace(
        register=register.clear_fields(moved_mask),
        suspended_register=suspended.clear_fields(suspended.unsure_mask & task.concept_mask),
        mentioned_mask=situation.mentioned_mask & ~inactive_mask,
        added_mask=situation.added_mask & ~inactive_mask,
        changed_mask=situation.changed_mask & ~inactive_mask,
        promoted_mask=situation.promoted_mask & ~inactive_mask,
        runner_ups=tuple(x for x in situation.runner_ups if not inactive_mask >> x.field_index & 1),
        evidence=tuple(x for x in situation.evidence if not inactive_mask >> x.field_index & 1),
    )
