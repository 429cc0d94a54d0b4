"""The check that a transaction is about a row that the table has."""

from dihana_dm.backends.database.cells import is_name
from dihana_dm.backends.protocol import Lookup
from dihana_dm.dialog.constraints import is_constraint
from dihana_dm.dialog.situation import Situation
from dihana_dm.pipeline.offers.schema import TableSchema

UNLISTED_NAMES = "unlisted_names"
"""The fact that holds the attributes whose value was refused."""


def reject_unlisted_names(
    schema: TableSchema, situation: Situation
) -> tuple[Situation, Lookup | None]:
    """Remove each name that an active transaction takes and that no row has.

    The transaction then lacks an argument, so no policy or rule can read it back.

    Args:
        schema: The task and its table.
        situation: The situation after the tracker has received the turn.

    Returns:
        The situation without those names, and the lookup that reports them, or None if all exist.

    Raises:
        BackendError: If the database cannot be read.
    """
    task, register = schema.task, situation.register
    unlisted_values = {
        name: value
        for concept in task.get_field_names(register.filled_mask & schema.transaction_mask)
        for name in schema.get_input_attributes(concept)
        if name in schema.row_names
        and (value := register.values[task.attribute_indices[name]])
        and is_name(value)
        and not is_constraint(value)
        and not schema.has_value(name, value)
    }
    if not unlisted_values:
        return situation, None
    mask = sum(1 << task.attribute_indices[name] for name in unlisted_values)
    facts = {
        "concept": schema.searches[0] if schema.searches else "",
        "count": 0,
        "failed_attributes": unlisted_values,
        "nearest_rows": [],
        "nearest_values": {},
        UNLISTED_NAMES: list(unlisted_values),
    }
    return situation._replace(register=register.clear_fields(mask)), Lookup([], facts=facts)
