"""The searches and property requests that a turn implies, whatever concept the NLU found.

A lookup has no side effect and its answer states its values, so a wrong one costs the caller no
more than a confirmation would.
"""

from dihana_dm.backends.database.cells import is_name
from dihana_dm.dialog.constraints import is_constraint
from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.turn import ANY, NEGATION
from dihana_dm.pipeline.offers.frame import Frame
from dihana_dm.pipeline.offers.schema import TableSchema

MIN_LOOKUP_CONFIDENCE = 0.5
"""The confidence from which a lookup is more likely requested than not."""


def reassign_listed_values(schema: TableSchema, frame: Frame) -> None:
    """Move each unsure value in `frame` that only another column lists to that column's attribute.

    An NLU favours the attribute that was asked for, also if the caller answers with another.
    """
    for name, item in list(frame.attributes.items()):
        is_candidate = name in schema.column_names and item.confidence < schema.task.threshold
        if not is_candidate or not is_name(item.value) or is_constraint(item.value):
            continue
        if schema.has_value(name, item.value):
            continue
        names = (schema.column_names & schema.input_attributes) - frame.attributes.keys()
        matches = [other for other in names if schema.has_value(other, item.value)]
        if len(matches) == 1:
            frame.attributes[matches[0]] = frame.attributes.pop(name)


def add_implied_requests(schema: TableSchema, previous: Situation, frame: Frame) -> None:
    """Add to `frame` the search that its values imply, and accept its likely property requests.

    Args:
        schema: The task and its table.
        previous: The situation before the turn.
        frame: The turn's items.
    """
    task = schema.task
    for name in schema.properties.intersection(frame.concepts):
        if frame.concepts[name] >= MIN_LOOKUP_CONFIDENCE:
            frame.concepts[name] = max(frame.concepts[name], task.threshold)
    if len(schema.searches) != 1 or frame.selection or frame.concepts.keys() - schema.searches:
        return
    (search,) = schema.searches
    names = set(schema.get_input_attributes(search))
    if search not in frame.concepts:
        other_mask = task.concept_mask & ~(schema.search_mask | schema.property_mask)
        for concept in task.get_field_names(previous.register.filled_mask & other_mask):
            if not frame.attributes.keys().isdisjoint(schema.get_input_attributes(concept)):
                return  # the values continue that request
        if not frame.attributes.keys().isdisjoint(schema.row_names):
            return  # the caller names a row
    if any(name in names and item.value != ANY for name, item in frame.attributes.items()):
        frame.concepts[search] = max(frame.concepts.get(search, 0), task.threshold)


def suspend_transactions(schema: TableSchema, previous: Situation, frame: Frame) -> Situation:
    """Return `previous` without its active transactions if `frame` requests a search instead.

    Their arguments stay, so that the caller can resume with the row that the search finds.
    """
    task, register = schema.task, previous.register
    transaction_mask = register.filled_mask & schema.transaction_mask
    is_search = any(frame.concepts.get(name, 0) >= task.threshold for name in schema.searches)
    if not (transaction_mask and is_search and frame.concepts.keys().isdisjoint(task.transactions)):
        return previous
    if task.resolve_answer(previous.pending_answer).primary_role == Role.CONFIRMS:
        frame.acts.pop(NEGATION, None)  # it declines the transaction, and denies none of its values
    # The read-back will check the arguments, so their doubt need not delay the search.
    search_names = {name for each in schema.searches for name in schema.get_input_attributes(each)}
    argument_mask = merge_masks(
        1 << task.attribute_indices[name]
        for concept in task.get_field_names(transaction_mask)
        for name in set(schema.get_input_attributes(concept)) - search_names
    )
    register = register.confirm_fields(argument_mask & register.unsure_mask)
    return previous._replace(register=register.clear_fields(transaction_mask))
