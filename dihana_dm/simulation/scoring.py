"""The comparison of a result with the user's goal."""

from collections.abc import Mapping

from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.transaction import TODAY_DEFAULT
from dihana_dm.simulation.goals import Query
from dihana_dm.simulation.prompt import Prompt


def clear_accepted_defaults(task: Task, register: Register, query: Query) -> Register:
    """Return `register` without the transactions' defaults that `query` has no value for."""
    field_mask = merge_masks(
        1 << task.attribute_indices[name]
        for transaction in task.transactions.values()
        for name, value in transaction.defaults.items()
        if name not in query.values
        and value in (TODAY_DEFAULT, register.values[task.attribute_indices[name]])
    )
    return register.clear_fields(field_mask)


def restrict_to_action(
    task: Task, name: str, query: Query, prompt: Prompt, values: Mapping[str, str]
) -> tuple[Prompt, dict[str, str]]:
    """Return `prompt` and `values` without errors that cannot affect the transaction `name`."""
    argument_names = task.get_field_names(task.argument_masks[name])
    concepts = tuple(each for each in prompt.concepts if each in query.concepts and each != name)
    restricted_values = {
        key: item for key, item in query.values.items() if key not in argument_names
    }
    restricted_values |= {key: values[key] for key in argument_names if key in values}
    return prompt._replace(concepts=(name, *concepts)), restricted_values


def is_correct_result(query: Query, prompt: Prompt, values: Mapping[str, str]) -> bool:
    """Return whether `prompt` answers only concepts of `query`, with its exact `values`."""
    return (
        set(prompt.concepts) <= set(query.concepts)
        and bool(prompt.concepts) == bool(query.concepts)
        and values == query.values
    )
