"""Error recovery after the user denies a summary without correcting it.

The denial makes every field of the summary unsure. Confirming the fields in register order would
take one turn for each, starting with the field that is least likely to be wrong.
"""

from typing import NamedTuple

from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.answers.strategy import get_target_concepts
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.field_mask import FieldMask, get_lowest_bit, has_multiple_bits, merge_masks
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import Task
from dihana_dm.selection.attempts import Attempt, AttemptHistory

_QUESTION_REASON = "the caller refused the summary, and this was the unsure part of it"
_SUMMARY_REASON = "the caller has put a refused summary right, so it is read back again"


class Repair(NamedTuple):
    """A recovery step, and the reason that `Decision.explain` shows."""

    answer: Answer
    reason: str


def find_repair(
    builder: AnswerBuilder, situation: Situation, attempt_history: AttemptHistory
) -> Repair | None:
    """Find a recovery step that is better than confirming one field at a time.

    Args:
        builder: The answer builder of the task.
        situation: The current situation.
        attempt_history: The previous answers of the conversation.

    Returns:
        A question about the field that is most likely wrong, a new summary once that field has
        been corrected, or None.
    """
    task, register, attempts = builder.task, situation.register, attempt_history.attempts
    if not (attempts and situation.event == Event.ORDINARY and register.denied_mask):
        return None
    if not task.options.repair_denied_summary:
        return None
    if updated_mask := situation.added_mask | situation.changed_mask:
        if updated_mask & register.unsure_mask:
            return None
        summary = builder.build_mixed_confirmation(register)
        return Repair(summary, _SUMMARY_REASON) if summary else None
    if error_mask := _find_likely_errors(task, situation, attempts[-1]):
        return Repair(builder.build_question(get_lowest_bit(error_mask)), _QUESTION_REASON)
    return None


def _find_likely_errors(task: Task, situation: Situation, last_attempt: Attempt) -> FieldMask:
    """Return the required attributes that were unsure before the summary was denied.

    Optional attributes are excluded, because they may be insertion errors of the recognizer.
    """
    summary = task.resolve_answer(situation.pending_answer)
    denied_mask = summary.confirmed_mask & situation.register.denied_mask
    error_mask = denied_mask & last_attempt.unsure_mask
    if (
        summary.primary_role != Role.CONFIRMS
        or not has_multiple_bits(denied_mask)
        or situation.mentioned_mask
        or error_mask & task.concept_mask
    ):
        return 0
    required_groups = task.find_missing_attributes(get_target_concepts(task, situation), 0)
    return error_mask & merge_masks(required_groups)
