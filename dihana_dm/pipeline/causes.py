"""The cause of an answer in terms of the call, as opposed to the policy's evidence for it."""

from dihana_dm.dialog.field_mask import FieldMask, get_field_indices, merge_masks
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import Task


def describe_cause(
    task: Task, situation: Situation, answer: ResolvedAnswer, implicit_mask: FieldMask
) -> str:
    """Return the facts of `situation` that call for `answer` in `task`, or "" if none does.

    `implicit_mask` has the unsure fields that the answer states instead of asking about them.
    """
    register = situation.register
    asked_mask = merge_masks(answer.question_masks)
    causes = []
    if situation.event == Event.EMPTY:
        causes.append("nothing in the turn was understood with enough confidence")
    elif situation.event == Event.FINISHED:
        causes.append("the caller has no further request")
    concepts = _join_names(task, answer.fulfilled_mask or register.filled_mask & task.concept_mask)
    if answer.primary_role == Role.FULFILS and concepts:
        given_mask = register.filled_mask & ~(
            task.concept_mask | register.unsure_mask | register.default_mask
        )
        given = f", and the caller gave {_join_names(task, given_mask)}" if given_mask else ""
        causes.append(f"the request is for {concepts}{given}")
    elif answer.primary_role == Role.REJECTS and situation.turn.context:
        facts = ", ".join(f"{name}={value}" for name, value in situation.turn.context.items())
        causes.append(f"the backend reported {facts}")
    if situation.promoted_mask:
        denied = _join_names(task, situation.promoted_mask)
        causes.append(f"the caller denied {denied}, so the runner-up replaces it")
    causes += [
        f"{cause}, so the answer states it"
        for cause in _describe_unsure_fields(task, situation, implicit_mask)
    ]
    unsure_mask = (answer.confirmed_mask | asked_mask) & register.unsure_mask
    causes += _describe_unsure_fields(task, situation, unsure_mask)
    if answer.primary_role == Role.CONFIRMS and answer.confirmed_mask and not unsure_mask:
        read_back = _join_names(task, answer.confirmed_mask)
        causes.append(f"the caller is asked to check {read_back}, although none of it is unsure")
    if missing_mask := asked_mask & ~register.filled_mask:
        purpose = f" for {concepts}" if concepts else ""
        causes.append(f"the caller has not given {_join_names(task, missing_mask)}{purpose}")
    elif answer.primary_role in (Role.ASKS, Role.INVITES) and not concepts:
        causes.append("the caller has no open request")
    return "; ".join(causes)


def _describe_unsure_fields(task: Task, situation: Situation, mask: FieldMask) -> list[str]:
    """Describe the heard fields of `mask`, the least sure first, and then the assumed ones."""
    register = situation.register
    heard_indices = get_field_indices(mask & ~register.default_mask)
    causes = [
        f"{task.fields[index]} was heard at {register.confidences[index]:.2f}, "
        + (
            f"below the threshold of {task.threshold:.2f}"
            if register.confidences[index] < task.threshold
            else "but is still unconfirmed"
        )
        for index in sorted(heard_indices, key=register.confidences.__getitem__)
    ]
    return causes + [
        f"{task.fields[index]} is only assumed to be {register.values[index] or 'the request'}"
        for index in get_field_indices(mask & register.default_mask)
    ]


def _join_names(task: Task, mask: FieldMask) -> str:
    names = [task.fields[index] for index in get_field_indices(mask)]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
