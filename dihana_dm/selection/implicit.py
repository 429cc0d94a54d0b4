"""Implicit confirmation: a lookup states an unsure value, where the caller can correct it."""

from dihana_dm.answers.coherence import find_unconfirmed_fields
from dihana_dm.answers.conventions import get_result_kinds
from dihana_dm.dialog.answer import NIL, Answer
from dihana_dm.dialog.field_mask import FieldMask
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.selection.candidate import Candidate, SelectionContext


def confirm_implicitly(candidate: Candidate, context: SelectionContext) -> None:
    """Make `candidate` state the unsure values that it depends on, if `context` permits it.

    The values are added to the third level, so the label does not change. The candidate is left
    as it is, for the guard to reject, if the logged system never gave such a lookup on an unsure
    value, if the caller has denied a value, or if the response would omit one.
    """
    task, situation, resolved = context.task, context.situation, candidate.resolved
    unsure_mask = find_unconfirmed_fields(task, situation, resolved)
    if not unsure_mask or unsure_mask & situation.register.denied_mask:
        return
    kinds = get_result_kinds(task, resolved)
    if Role.CLOSES in resolved.roles or not kinds <= context.conventions.implicit_kinds:
        return
    has_topic = any(act.kind in kinds and act.topic != NIL for act in resolved.answer.acts)
    if unsure_mask & task.concept_mask and not has_topic:
        return  # the caller would not hear which request was understood
    attribute_mask = unsure_mask & ~task.concept_mask
    if omitted_mask := attribute_mask & ~resolved.stated_mask:
        resolved = task.resolve_answer(_add_details(resolved, omitted_mask, kinds, context))
    states_values = context.states_values
    if not attribute_mask or not states_values or states_values(resolved.answer, attribute_mask):
        candidate.resolved, candidate.implicit_mask = resolved, unsure_mask


def _add_details(
    resolved: ResolvedAnswer, fields: FieldMask, kinds: set[str], context: SelectionContext
) -> Answer:
    if resolved.confirmations:
        return context.builder.add_confirmed_fields(resolved.answer, fields)
    acts = list(resolved.answer.acts)
    index = next(index for index, act in enumerate(acts) if act.kind in kinds)
    details = (*acts[index].details, *context.task.get_field_names(fields))
    acts[index] = acts[index]._replace(details=details)
    return Answer.from_acts(acts)
