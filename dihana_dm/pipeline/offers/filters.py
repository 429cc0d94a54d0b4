"""The register values that restrict a search."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from dihana_dm.backends.database.conditions import (
    add_implied_bound,
    is_ordered_value,
    parse_condition,
)
from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.situation import Situation
from dihana_dm.pipeline.offers.memory import OfferMemory, OfferStatus
from dihana_dm.pipeline.offers.schema import TableSchema

_LOCATION_NAME = re.compile("city|town|area|location|where|ciudad|zona", re.IGNORECASE)


class Filters(NamedTuple):
    """The values of a search.

    Attributes:
        values: The caller's values, in descending order of importance.
        default_values: The values that the call started with.
    """

    values: Mapping[str, str]
    default_values: Mapping[str, str]


def update_non_filters(
    schema: TableSchema, situation: Situation, memory: OfferMemory
) -> OfferMemory:
    """Return `memory` after the values in the turn of `situation` are classified by purpose."""
    task, turn = schema.task, situation.turn
    if not turn.attributes:
        return memory
    values = dict(memory.non_filter_values)
    other_concept_mask = task.concept_mask & ~(schema.search_mask | schema.property_mask)
    if not turn.concepts.keys().isdisjoint(schema.searches):
        if memory.status != OfferStatus.CLOSED:
            values = {name: values[name] for name in values if name not in turn.attributes}
    elif situation.register.filled_mask & other_concept_mask:
        values |= {name: item.value for name, item in turn.attributes.items()}
    return memory._replace(non_filter_values=freeze_mapping(values))


def get_filters(
    schema: TableSchema, situation: Situation, memory: OfferMemory, concept: str
) -> Filters:
    """Return the values in `situation` and `memory` that restrict the search `concept`."""
    task, register = schema.task, situation.register
    required_names = schema.get_input_attributes(concept)
    default_names = task.get_field_names(register.default_mask & ~task.concept_mask)
    values = memory.column_values | {
        name: add_implied_bound(name, value)
        for name, value in task.get_values(register).items()
        if name in schema.column_names
        and (name in required_names or memory.non_filter_values.get(name) != value)
    }

    def rank_filter(name: str) -> tuple[bool, ...]:
        # A near number or time is more useful than the exact one in another city.
        is_ordered, is_location = is_ordered_value(values[name]), _LOCATION_NAME.search(name)
        is_new = name in situation.turn.attributes
        return is_ordered, name not in required_names, not is_location, is_new

    names = sorted(values, key=rank_filter)
    return Filters(
        values={name: values[name] for name in names if name not in default_names},
        default_values={name: values[name] for name in names if name in default_names},
    )


def find_unsupported_values(schema: TableSchema, situation: Situation) -> dict[str, str]:
    """Return the values in the turn of `situation` that can only be filters, but have no column."""
    return {
        name: item.value
        for name, item in situation.turn.attributes.items()
        if name not in schema.column_names
        and name not in schema.input_attributes
        and name not in schema.task.defaults
        and parse_condition(item.value)
        and not schema.is_declared_without_column(name)
    }
