"""The wizard's strategy (Griol et al.) as a predicate on answers, which %strategy counts."""

from dihana_dm.dialog.field_mask import (
    FieldMask,
    get_field_indices,
    get_lowest_bit,
    has_multiple_bits,
    merge_masks,
)
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import NOT_UNDERSTOOD_EVENTS, Event, Situation
from dihana_dm.dialog.task import Task

REQUIRED_ROLE_BY_EVENT = {
    Event.FINISHED: Role.CLOSES,
    Event.TRANSFER: Role.TRANSFERS,
    Event.RESTART: Role.OPENS,
    **dict.fromkeys(NOT_UNDERSTOOD_EVENTS, Role.CLARIFIES),
}
"""The primary role that the strategy prescribes after each of these events."""

_ALLOWED_ROLES_BY_PRIMARY_ROLE: dict[str, set[Role]] = {
    Role.FULFILS: {Role.FULFILS, Role.REJECTS, Role.CONFIRMS, Role.INVITES, Role.IDLES},
    Role.REJECTS: {Role.REJECTS, Role.CONFIRMS, Role.ASKS, Role.INVITES, Role.IDLES},
    Role.CONFIRMS: {Role.CONFIRMS, Role.IDLES},
    Role.ASKS: {Role.ASKS, Role.IDLES},
    Role.INVITES: {Role.INVITES, Role.IDLES},
}


def follows_strategy(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    """Return whether the strategy for `task` allows the answer `resolved` in `situation`."""
    register, role = situation.register, resolved.primary_role
    if situation.event == Event.REPEAT:
        return resolved.answer.label == situation.pending_answer.label
    if situation.event != Event.ORDINARY:
        return role == REQUIRED_ROLE_BY_EVENT[situation.event]
    allowed_roles = _ALLOWED_ROLES_BY_PRIMARY_ROLE.get(role)
    if not (allowed_roles and allowed_roles.issuperset(resolved.roles)):
        return False
    filled_mask = register.filled_mask
    if role == Role.CONFIRMS:
        for confirmation in resolved.confirmations:
            if not confirmation.subject_mask & filled_mask:
                return False
        confirmed_mask = resolved.confirmed_mask & filled_mask
        if has_multiple_bits(confirmed_mask):
            return bool(confirmed_mask & (register.unsure_mask or situation.mentioned_mask))
        return confirmed_mask == get_lowest_bit(register.unsure_mask)
    if register.unsure_mask:
        return False
    active_concepts = filled_mask & task.concept_mask
    if role == Role.INVITES:
        return not active_concepts
    if role == Role.ASKS:
        target_concepts = get_target_concepts(task, situation)
        missing_mask = merge_masks(task.find_missing_attributes(target_concepts, filled_mask))
        return all(
            mask & missing_mask if mask & ~task.concept_mask else not active_concepts
            for mask in resolved.question_masks
        )
    return can_answer(task, situation, resolved)


def get_target_concepts(task: Task, situation: Situation) -> FieldMask:
    """Return the active concepts of `situation`, else its last concept, else the task's default."""
    active_concepts = situation.register.filled_mask & task.concept_mask
    return active_concepts or situation.last_concept_mask or task.default_concept_mask


def can_answer(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    """Return whether `resolved` fulfils concepts that are active and complete in `situation`."""
    filled_mask, fulfilled_mask = situation.register.filled_mask, resolved.fulfilled_mask
    active_concepts = filled_mask & task.concept_mask
    if fulfilled_mask and not resolved.fulfils_any:
        if fulfilled_mask & ~active_concepts:
            return False
        return not task.find_missing_attributes(fulfilled_mask, filled_mask)
    if not active_concepts:  # a task that is a single search has no concept for it
        return task.default_concept is None
    for index in get_field_indices(active_concepts):
        if not task.find_missing_attributes(1 << index, filled_mask):
            return True
    return False
