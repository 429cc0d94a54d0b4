"""The arguments of a transaction, given a state."""

from dihana_dm.dialog.constraints import is_constraint
from dihana_dm.dialog.field_mask import FieldMask, get_field_indices, merge_masks
from dihana_dm.dialog.frozen import FrozenDict
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.transaction import TODAY_DEFAULT
from dihana_dm.language.reference_time import get_reference_time
from dihana_dm.pipeline.state import State

_DONT_CARE = "dontcare"


def get_arguments(task: Task, name: str, register: Register) -> FrozenDict[str]:
    """Return the values in `register` that the transaction `name` would be executed with."""
    return FrozenDict(
        {
            task.fields[index]: value
            for index in get_field_indices(task.argument_masks[name] & register.filled_mask)
            if (value := register.values[index]) and value != _DONT_CARE
        }
    )


def find_unusable_arguments(task: Task, name: str, register: Register) -> list[FieldMask]:
    """Return the required groups that lack a value, then the arguments that are not one value.

    A range or an exclusion, such as `after 19:00`, can filter a search but cannot be booked.
    """
    indices, arguments = task.attribute_indices, get_arguments(task, name, register)
    filled_mask = merge_masks([1 << indices[key] for key in arguments])
    missing_groups = task.find_missing_attributes(1 << task.concept_indices[name], filled_mask)
    return missing_groups + [
        1 << indices[key] for key in arguments if is_constraint(arguments[key])
    ]


def apply_defaults(task: Task, name: str, state: State) -> State:
    """Return `state` with the defaults of the transaction `name` in its register.

    They replace the task's own defaults, but not the caller's values or the call's defaults.
    """
    register, updates = state.situation.register, []
    for attribute, default in task.transactions[name].defaults.items():
        index, task_default = task.attribute_indices[attribute], task.defaults.get(attribute)
        value, is_default = register.values[index], register.default_mask >> index & 1
        if value in (None, _DONT_CARE) or (
            is_default and task_default and value == task_default.value
        ):
            if default == TODAY_DEFAULT:
                default = f"{get_reference_time(state.nlu_context):%Y-%m-%d}"
            updates.append((index, default, 1.0))
    if not updates:
        return state
    return replace_register(state, register.update_fields(updates, task.threshold, is_default=True))


def replace_register(state: State, register: Register) -> State:
    """Return `state` with `register`."""
    return state._replace(situation=state.situation._replace(register=register))


def find_active_queries(task: Task, register: Register) -> FieldMask:
    """Return the active concepts that a confirmation of attributes could be about."""
    indices = get_field_indices(register.filled_mask & task.concept_mask)
    return merge_masks(
        1 << index
        for index in indices
        if task.required_attributes[index] or task.fields[index] in task.transactions
    )


def find_active_transaction(task: Task, state: State) -> str | None:
    """Return the transaction that `state` is about, preferring one that the turn mentions."""
    situation, read_back = state.situation, state.transactions.replied_read_back
    active_names = task.get_field_names(situation.register.filled_mask & task.concept_mask)
    for name in (*situation.turn.concepts, *([read_back.name] if read_back else ()), *active_names):
        if name in task.transactions:
            return name
    return None
