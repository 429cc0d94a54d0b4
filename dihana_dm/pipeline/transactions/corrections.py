"""A caller's changes of mind about a transaction that has not been executed."""

from dihana_dm.dialog.answer import OPENING
from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.register import Register, is_same_value
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.language.stated_values import STATED_VALUE_PREFIX
from dihana_dm.pipeline.state import State

ABANDONMENT_ACT = "Abandon"
"""The user act that ends the active transaction. A task need not define it."""


def is_abandonment(task: Task, turn: UserTurn) -> bool:
    """Return whether `turn` has `ABANDONMENT_ACT` at the threshold of `task`."""
    return turn.acts.get(ABANDONMENT_ACT, 0) >= task.threshold


def abandon_transaction(task: Task, name: str, situation: Situation) -> Situation:
    """Return `situation` without the transaction `name`, its arguments and its pending question."""
    mask = task.argument_masks[name] | 1 << task.concept_indices[name]
    register = situation.register.clear_fields(mask)
    return situation._replace(
        register=register.copy_fields(situation.initial_register, mask & ~task.concept_mask),
        pending_answer=OPENING,
        runner_ups=tuple(each for each in situation.runner_ups if not mask >> each.field_index & 1),
    )


def apply_correction(task: Task, name: str, before: Register, state: State) -> State:
    """Return the observed `state` after its turn's corrections to the arguments of `name`.

    A value in `before` that was replaced is neither a runner-up nor a stated value, so that a later
    no or yes cannot restore it. The correction also explains an earlier no, so the other arguments
    wait for the next read-back.
    """
    situation = state.situation
    argument_mask, register = task.argument_masks[name], situation.register
    if not (mask := situation.changed_mask & argument_mask):
        return state
    excused_mask = register.denied_mask & (argument_mask | 1 << task.concept_indices[name]) & ~mask
    runner_ups = tuple(
        each
        for each in situation.runner_ups
        if not (mask >> each.field_index & 1 and each.probability)
        or not is_same_value(before.values[each.field_index], each.value)
    )
    register = register.confirm_fields(excused_mask)
    stale_names = {STATED_VALUE_PREFIX + key for key in task.get_field_names(mask)}
    variables = {key: text for key, text in state.nlu_context.items() if key not in stale_names}
    return state._replace(
        situation=situation._replace(register=register, runner_ups=runner_ups),
        nlu_context=freeze_mapping(variables),
    )
