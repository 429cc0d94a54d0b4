"""The effect of a turn's acts, given the pending answer that they reply to."""

from collections.abc import Mapping

from dihana_dm.dialog.field_mask import FieldMask, has_multiple_bits
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import (
    AFFIRMATION,
    CLOSING,
    NEGATION,
    NO_INPUT,
    NOT_UNDERSTOOD,
    RESTART,
    TRANSFER,
    UserTurn,
)

_REPEATED_REPLY_THRESHOLD = 0.5
_CONTROL_ACTS = frozenset((NO_INPUT, RESTART, TRANSFER))


def classify_control_event(turn: UserTurn, threshold: float) -> Event | None:
    """Return the event of a `turn` that updates no field, or None for any other turn.

    A Transfer or a Restart is irreversible, so below `threshold` it counts as not understood.
    """
    acts = turn.acts
    if TRANSFER in acts and acts[TRANSFER] >= threshold:
        return Event.TRANSFER
    if turn.concepts or turn.attributes:
        return None
    if acts.get(RESTART, 0) >= threshold:
        return Event.RESTART
    if NOT_UNDERSTOOD in acts and CLOSING not in acts:
        return Event.REPEAT
    if not _CONTROL_ACTS.issuperset(acts):
        return None
    return Event.SILENT if NO_INPUT in acts else Event.EMPTY


def is_unsure_reply(task: Task, turn: UserTurn, pending: ResolvedAnswer, is_repeated: bool) -> bool:
    """Return whether `turn` is a bare yes or no to a confirmation, with too low a confidence.

    Such a reply would decide every field that `pending` confirms, so it is requested again.
    If the confirmation `is_repeated`, a reply that is more likely right than wrong is accepted.
    """
    if (
        pending.primary_role is not Role.CONFIRMS
        or turn.concepts
        or turn.attributes
        or not turn.acts
    ):
        return False
    if not task.options.require_sure_reply or not turn.acts.keys() <= {AFFIRMATION, NEGATION}:
        return False
    threshold = min(task.threshold, _REPEATED_REPLY_THRESHOLD) if is_repeated else task.threshold
    return max(turn.acts.values()) < threshold


def is_negation(acts: Mapping[str, float]) -> bool:
    """Return whether `acts` has a Negation that is at least as confident as any Affirmation."""
    return NEGATION in acts and acts[NEGATION] >= acts.get(AFFIRMATION, 0)


def apply_confirmation(
    task: Task,
    register: Register,
    pending: ResolvedAnswer,
    acts: Mapping[str, float],
    mentioned_mask: FieldMask,
) -> Register:
    """Apply a yes or a no to the fields that the pending answer read back.

    Args:
        task: The task that defines the fields.
        register: The register before the turn.
        pending: The answer that the turn replies to.
        acts: The turn's acts, with their confidences.
        mentioned_mask: The fields that the turn mentions.

    Returns:
        The register with those fields confirmed, denied or cleared.
    """
    if (accepted_mask := pending.restated_mask & register.unsure_mask) and not is_negation(acts):
        register = register.confirm_fields(accepted_mask)
    if not pending.confirmed_mask:
        return register
    concept_mask, confirmed_mask = task.concept_mask, pending.confirmed_mask & register.filled_mask
    if Role.INVITES in pending.roles:  # the yes or no replies to "anything else?"
        return register.confirm_fields(confirmed_mask & ~concept_mask)
    if is_negation(acts):
        replaced_mask = mentioned_mask | (concept_mask if mentioned_mask & concept_mask else 0)
        if corrected_mask := confirmed_mask & replaced_mask:
            return register.clear_fields(corrected_mask)
        if has_multiple_bits(confirmed_mask):
            return register.deny_fields(confirmed_mask)
        return register.clear_fields(confirmed_mask)
    if AFFIRMATION not in acts:
        return register
    if mentioned_mask and acts[AFFIRMATION] < task.threshold and task.options.require_sure_reply:
        return register  # an unsure yes before new items may have been a no before corrections
    suggested_mask = pending.confirmed_mask & concept_mask & ~register.filled_mask
    if (
        suggested_mask and pending.primary_role is not Role.FULFILS
    ):  # "Do you want timetables?" "Yes."
        register = register.clear_fields(register.default_mask & concept_mask & ~confirmed_mask)
        register = register.activate_concepts(suggested_mask)
    return register.confirm_fields(confirmed_mask)


def has_finished(turn: UserTurn, pending: ResolvedAnswer, threshold: float) -> bool:
    """Return whether `turn` ends the call: a Closing at `threshold`, or a declined invitation."""
    if not (acts := turn.acts):
        return False
    is_invited = Role.INVITES in pending.roles
    if acts.get(CLOSING, 0) >= threshold:
        if AFFIRMATION in acts and pending.confirmed_mask and not is_invited:
            return False  # "Yes, that's all" still needs its answer
        confidences = [value.confidence for value in turn.attributes.values()]
        return all(confidence < threshold for confidence in (*turn.concepts.values(), *confidences))
    is_declined = is_invited and (CLOSING in acts or is_negation(acts))
    return is_declined and not (turn.concepts or turn.attributes)
