"""Which domain a user turn is about."""

import re
from copy import replace

from dihana_dm.dialog.answer import NIL
from dihana_dm.dialog.field_mask import FieldMask, get_lowest_bit
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, UserTurn
from dihana_dm.tracking import confirmation

_THANKS_PATTERN = re.compile("thank.*", re.IGNORECASE)


def find_turn_domain(task: Task, situation: Situation, turn: UserTurn) -> str:
    """Return the domain that is active after `turn`, or "" if the call has named none.

    A sure concept outweighs a sure value, and the active domain wins a tie. A yes to a
    confirmation keeps the domain, so that "yes, and a taxi too" first completes the booking.
    """
    active = situation.domain
    ranks = [
        (confidence >= task.threshold, is_concept, domain == active, confidence, domain)
        for is_concept, name, confidence in (
            *((True, name, confidence) for name, confidence in turn.concepts.items()),
            *((False, name, item.confidence) for name, item in turn.attributes.items()),
        )
        if (domain := task.find_domain(name))
    ]
    if not ranks:
        return active
    is_confirming = task.resolve_answer(situation.pending_answer).primary_role == Role.CONFIRMS
    is_affirmed = AFFIRMATION in turn.acts and not confirmation.is_negation(turn.acts)
    if active and is_confirming and is_affirmed:
        return active
    return max(ranks, key=lambda rank: rank[:-1])[-1]


def add_implied_request(task: Task, situation: Situation, turn: UserTurn) -> UserTurn:
    """Return `turn` with the concept that it requests by acts alone, given `situation`."""
    if turn.concepts or turn.attributes or not turn.acts:
        return turn
    return _accept_suggestion(task, situation, turn) or _resume_request(task, situation, turn)


def _accept_suggestion(task: Task, situation: Situation, turn: UserTurn) -> UserTurn | None:
    """Return a sure yes to "shall I book it?" as the request for that transaction, or None."""
    if turn.acts.get(AFFIRMATION, 0) < task.threshold or confirmation.is_negation(turn.acts):
        return None
    names = [name for name in task.transactions if task.find_domain(name) == situation.domain]
    for act in situation.pending_answer.acts:
        is_suggestion = task.all_roles.get(act.kind) == Role.INVITES and task.find_domain(act.topic)
        if is_suggestion and (act.topic in names or len(names) == 1):
            name = act.topic if act.topic in names else names[0]
            return replace(turn, concepts={name: turn.acts[AFFIRMATION]}, hypotheses=())
    return None


def _resume_request(task: Task, situation: Situation, turn: UserTurn) -> UserTurn:
    """Return `turn` as a request for a suspended concept, if it only ends the active domain's.

    That is a thanks, a yes to "anything else?", or a no to a misheard change of domain.
    """
    suspended = situation.suspended_register
    if not (waiting_mask := suspended and _get_requested_concepts(task, suspended)):
        return turn
    pending = task.resolve_answer(situation.pending_answer)
    register = confirmation.apply_confirmation(task, situation.register, pending, turn.acts, 0)
    is_invited = any(
        act.topic == NIL and task.all_roles.get(act.kind) == Role.INVITES
        for act in pending.answer.acts
    )
    allowed_act = AFFIRMATION if is_invited else pending.primary_role == Role.CONFIRMS and NEGATION
    is_open = _get_requested_concepts(task, register) and pending.primary_role != Role.REJECTS
    if is_open or not all(
        (act == allowed_act or _THANKS_PATTERN.fullmatch(act)) and confidence >= task.threshold
        for act, confidence in turn.acts.items()
    ):
        return turn
    acts = {NEGATION: turn.acts[NEGATION]} if NEGATION in turn.acts else {}
    concepts = task.get_field_names(get_lowest_bit(waiting_mask))
    return replace(turn, concepts=concepts, acts=acts, hypotheses=())


def _get_requested_concepts(task: Task, register: Register) -> FieldMask:
    return register.filled_mask & ~register.default_mask & task.concept_mask
