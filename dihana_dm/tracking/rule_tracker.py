"""The register tracker of Griol et al.: one value for each field, updated by rules."""

from collections.abc import Mapping
from copy import replace
from typing import Any

from dihana_dm.dialog.answer import OPENING
from dihana_dm.dialog.field_mask import get_lowest_bit
from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.register import ACTIVE_CONCEPT, Register, is_same_value
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import ANY, NO_TURN, RESTART, UserTurn
from dihana_dm.tracking import confirmation
from dihana_dm.tracking.protocol import Tracker
from dihana_dm.utils.records import get_constructor

_FILLER_ROLES = frozenset((Role.CLARIFIES, Role.IDLES))
_create_situation = get_constructor(Situation)


class RuleTracker(Tracker):
    """Tracks the best hypothesis of each turn. A new value replaces the field's old one."""

    name = "register"

    def update_state(self, task: Task, situation: Situation, turn: UserTurn) -> Situation:
        """Return `situation` after the user `turn`; see `Tracker.update_state`."""
        turn, ignored_names = task.normalize_turn(turn)
        acts, threshold = turn.acts, task.threshold
        previous = situation if situation.turn is NO_TURN else _expire_answered_question(situation)
        if RESTART in acts and acts[RESTART] >= threshold:
            previous = previous._replace(
                register=previous.initial_register,
                last=OPENING,
                pending_answer=OPENING,
                last_concept_mask=0,
            )
        pending = task.resolve_answer(previous.pending_answer)
        event = confirmation.classify_control_event(turn, threshold)
        is_repeated = previous.last != previous.pending_answer
        if acts and confirmation.is_unsure_reply(task, turn, pending, is_repeated):
            event, acts = Event.EMPTY, EMPTY_MAPPING
        register, mentioned_mask, added_mask, changed_mask = previous.register, 0, 0, 0
        if event is None:
            is_finished = confirmation.has_finished(turn, pending, threshold)
            event = Event.FINISHED if is_finished else Event.ORDINARY
            register, mentioned_mask, added_mask, changed_mask = _update_register(
                task, previous, pending, turn, is_finished
            )
        return _create_situation(
            register=register,
            initial_register=previous.initial_register,
            last=previous.last,
            pending_answer=previous.pending_answer,
            last_concept_mask=previous.last_concept_mask,
            after_out_of_domain=previous.after_out_of_domain,
            turn=turn,
            event=event,
            act_codes=_encode_acts(task, acts),
            mentioned_mask=mentioned_mask,
            added_mask=added_mask,
            changed_mask=changed_mask,
            ignored_names=ignored_names,
        )

    def commit_answer(self, task: Task, situation: Situation, answer: ResolvedAnswer) -> Situation:
        """Return `situation` as it is after the caller has heard `answer`."""
        register, last_concept_mask = situation.register, situation.last_concept_mask
        is_out_of_domain = situation.event == Event.OUT_OF_DOMAIN
        last = pending_answer = answer.answer
        # A question stays pending through "I did not understand", unless the turn invalidated it.
        if answer.primary_role in _FILLER_ROLES and not _invalidates_pending_answer(
            task, situation
        ):
            pending_answer = situation.pending_answer
            last = situation.last if is_out_of_domain else last
        if answer.primary_role is Role.FULFILS and situation.event != Event.REPEAT:
            fulfilled_mask = answer.fulfilled_mask
            if answer.fulfils_any:
                fulfilled_mask = register.filled_mask & task.concept_mask
            register = register.clear_fields(fulfilled_mask)
            last_concept_mask = get_lowest_bit(fulfilled_mask) or last_concept_mask
        return _create_situation(
            register=register,
            initial_register=situation.initial_register,
            last=last,
            pending_answer=pending_answer,
            last_concept_mask=last_concept_mask,
            after_out_of_domain=is_out_of_domain,
            act_codes="0" * len(situation.act_codes),
            runner_ups=situation.runner_ups,
            evidence=situation.evidence,
        )


def create_situation(task: Task, defaults: Mapping[str, Any] | None = None) -> Situation:
    """Return the situation after the opening of a call.

    Args:
        task: The task, whose defaults fill the register.
        defaults: Replacements for the task's defaults. A bare value has the confidence of the
            task's own default, and None removes that default.

    Raises:
        InputError: If `defaults` has a name that is not an attribute of the task.
    """
    values = dict(task.defaults)
    for name, default in (defaults or {}).items():
        declared_task = replace(task, inferred=False)  # a misspelt default must not be ignored
        turn = UserTurn(attributes={name: ANY if default is None else default})
        ((attribute, value),) = declared_task.normalize_turn(turn)[0].attributes.items()
        if attribute in values and not isinstance(default, Mapping | tuple):
            value = value._replace(confidence=values[attribute].confidence)
        values[attribute] = value
    updates = [
        (task.attribute_indices[name], value, confidence)
        for name, (value, confidence) in values.items()
        if value != ANY
    ]
    register = Register.create_empty(len(task.fields)).update_fields(updates, task.threshold, True)
    return Situation(
        register=register,
        initial_register=register,
        last=OPENING,
        pending_answer=OPENING,
        last_concept_mask=0,
        act_codes=_encode_acts(task, {}),
    )


def skip_out_of_domain_turn(previous: Situation, turn: UserTurn) -> Situation:
    """Return the situation `previous` after the out-of-domain `turn`, which changes no field."""
    return _expire_answered_question(previous)._replace(
        turn=turn,
        event=Event.OUT_OF_DOMAIN,
        act_codes="0" * len(previous.act_codes),
        mentioned_mask=0,
        added_mask=0,
        changed_mask=0,
        ignored_names=(),
        promoted_mask=0,
    )


def _update_register(
    task: Task, previous: Situation, pending: ResolvedAnswer, turn: UserTurn, is_finished: bool
) -> tuple[Register, int, int, int]:
    """Return the register after `turn`, and the masks of mentioned, added and changed fields."""
    register, concept_mask = previous.register, task.concept_mask
    if not (turn.concepts or turn.attributes):
        return confirmation.apply_confirmation(task, register, pending, turn.acts, 0), 0, 0, 0
    updates, mentioned_mask, changed_mask, withdrawn_mask = [], 0, 0, 0
    for name, confidence in turn.concepts.items():
        index = task.concept_indices[name]
        updates.append((index, ACTIVE_CONCEPT, confidence))
        mentioned_mask |= 1 << index
    for name, item in turn.attributes.items():
        index, value = task.attribute_indices[name], item.value
        updates.append((index, value, item.confidence))
        mentioned_mask |= 1 << index
        if (old_value := register.values[index]) and not is_same_value(old_value, value):
            changed_mask |= 1 << index
        if value == ANY:
            withdrawn_mask |= 1 << index
    added_mask = mentioned_mask & ~(register.filled_mask & ~register.default_mask)
    had_concept = register.filled_mask & concept_mask

    register = confirmation.apply_confirmation(task, register, pending, turn.acts, mentioned_mask)
    mentions_concept = mentioned_mask & concept_mask
    if mentions_concept and register.default_mask & concept_mask:  # it replaces a default one
        register = register.clear_fields(register.default_mask & concept_mask & ~mentioned_mask)
    register = register.update_fields(updates, task.threshold)
    if withdrawn_mask:
        register = register.clear_fields(withdrawn_mask)
    if not (mentions_concept or is_finished):
        # The turn continues the last concept, unless it has just denied that concept.
        has_concept = had_concept or register.filled_mask & concept_mask
        if pending.primary_role is Role.FULFILS or not has_concept:
            follow_up_mask = previous.last_concept_mask or task.default_concept_mask
            register = register.activate_concepts(follow_up_mask & ~register.filled_mask, True)
        mentioned_mask |= register.default_mask & concept_mask
    return register, mentioned_mask, added_mask, changed_mask


def _invalidates_pending_answer(task: Task, situation: Situation) -> bool:
    """Return whether the turn corrected or denied a field that the pending answer confirms."""
    confirmed_mask = task.resolve_answer(situation.pending_answer).confirmed_mask
    if not confirmed_mask or situation.event != Event.ORDINARY:
        return False
    updated_mask = situation.changed_mask | situation.added_mask
    return bool(confirmed_mask & updated_mask) or confirmation.is_negation(situation.turn.acts)


def _expire_answered_question(previous: Situation) -> Situation:
    turn = previous.turn
    if turn.has_items and previous.event == Event.ORDINARY:
        # The previous turn replied to the question and no answer was committed, so none is pending.
        return previous._replace(pending_answer=OPENING)
    return previous


def _encode_acts(task: Task, acts: Mapping[str, float]) -> str:
    if not acts:
        return "0" * len(task.coded_acts)
    threshold = task.threshold
    codes = [
        "0" if act not in acts else "1" if acts[act] >= threshold else "2"
        for act in task.coded_acts
    ]
    return "".join(codes)
