"""The selection of the row under discussion."""

from collections.abc import Mapping, Sequence
from typing import Any

from dihana_dm.backends.database.cells import is_name
from dihana_dm.backends.database.conditions import (
    find_implied_order,
    is_ordered_value,
    parse_condition,
    satisfies_value,
)
from dihana_dm.backends.database.database import MAX_RESULTS, format_match_count
from dihana_dm.backends.protocol import Lookup
from dihana_dm.dialog.frozen import EMPTY_MAPPING, FrozenDict
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.pipeline.offers.filters import find_unsupported_values, get_filters
from dihana_dm.pipeline.offers.memory import OfferMemory, OfferStatus
from dihana_dm.pipeline.offers.references import ResolvedTurn
from dihana_dm.pipeline.offers.schema import TableSchema

MAX_SCANNED_ROWS = 5_120
"""The number of matches that is searched for a row that was not offered yet."""

type _Row = FrozenDict[str]


def search_table(schema: TableSchema, situation: Situation, resolved: ResolvedTurn) -> Lookup:
    """Query the table for a tracked turn.

    Args:
        schema: The task and its table.
        situation: The situation after the tracker has received the turn.
        resolved: The turn's references, and the memory.

    Returns:
        The lookup, whose first result is the row under discussion. docs/database.md lists its
        facts.

    Raises:
        BackendError: If the database cannot be read.
    """
    memory, current = resolved.memory, resolved.memory.current_offer
    concept = _find_search_concept(schema, situation, memory)
    if concept is None:
        return _look_up_properties(schema, situation, memory)
    values, default_values = get_filters(schema, situation, memory, concept)
    query = _Query(schema, memory, concept, {**default_values, **values})
    if default_values and not query.match_count:  # The caller did not ask for the defaults.
        query = _Query(schema, memory, concept, values)
    unsupported_values = {
        **find_unsupported_values(schema, situation),
        **resolved.unsupported_values,
    }
    if unsupported_values or not query.match_count:
        return query.describe_failure(unsupported_values)
    is_declined = memory.status == OfferStatus.DECLINED
    if resolved.sort_order:
        return query.build_lookup(query.rows[0])
    if current and not is_declined and query.matches_row(current.row):
        return query.build_lookup(current.row)
    row = query.find_new_row()
    has_new_filter = (situation.added_mask | situation.changed_mask) & ~schema.task.concept_mask
    if row is None and (has_new_filter or not is_declined):  # An earlier offer is the only answer.
        declined_row = current.row if current and is_declined else None
        row = next((each for each in query.rows if each != declined_row), None)
    return query.build_lookup(row)


def _find_search_concept(
    schema: TableSchema, situation: Situation, memory: OfferMemory
) -> str | None:
    """Return the concept to search for, "" if the task has none, or None if there is no search."""
    task, register = schema.task, situation.register
    if not schema.searches:
        return ""
    active_searches = task.get_field_names(register.filled_mask & schema.search_mask)
    if requested := [name for name in active_searches if name in situation.turn.concepts]:
        return requested[0]
    if situation.event == Event.REPEAT:
        pending = task.resolve_answer(situation.pending_answer)
        if pending.primary_role == Role.REJECTS or memory.status == OfferStatus.OPEN:
            return next(
                (act.topic for act in pending.answer.acts if act.topic in schema.searches), None
            )
    other_concept_mask = task.concept_mask & ~schema.search_mask & ~register.default_mask
    if register.filled_mask & other_concept_mask and memory.current_offer:
        return None
    if schema.find_rowless_transaction(register):
        return schema.searches[0]
    return next(iter(active_searches), None)


def _look_up_properties(schema: TableSchema, situation: Situation, memory: OfferMemory) -> Lookup:
    """Return the current row, or else the row that the caller has named."""
    if current := memory.current_offer:
        return Lookup([current.row], facts={"concept": current.concept})
    task, register = schema.task, situation.register
    default_names = task.get_field_names(register.default_mask)
    values = {
        name: value
        for name, value in task.get_values(register).items()
        if name in schema.column_names
        and name not in default_names
        and is_name(value)
        and parse_condition(value)
    }
    if not (values and register.filled_mask & schema.property_mask):
        return Lookup([])
    query = _Query(schema, memory, schema.searches[0], values)
    return query.build_lookup(query.rows[0]) if query.rows else query.describe_failure()


class _Query:
    def __init__(
        self, schema: TableSchema, memory: OfferMemory, concept: str, values: Mapping[str, str]
    ) -> None:
        self._schema, self._memory, self._concept, self._values = schema, memory, concept, values
        self.rows, self.match_count = self._fetch_rows(MAX_RESULTS)

    def matches_row(self, row: _Row) -> bool:
        return all(satisfies_value(row.get(name), value) for name, value in self._values.items())

    def find_new_row(self) -> _Row | None:
        rows, limit = self.rows, MAX_RESULTS
        while (row := self._select_new_row(rows)) is None:
            if limit >= min(self.match_count, MAX_SCANNED_ROWS):
                return None
            limit *= 4
            rows, _ = self._fetch_rows(limit)
        return row

    def build_lookup(self, row: _Row | None) -> Lookup:
        """Return the lookup that discusses `row`, which is None if every match was offered."""
        facts = self._get_facts(self.match_count)
        if row is None:
            return Lookup([], {"matches": format_match_count(0)}, facts | {"exhausted": True})
        schema = self._schema
        offer_acts = schema.offer_acts or schema.naming_acts
        if not (offer_acts if schema.searches else schema.default_offer_act):
            facts["offer_values"] = row
        context = {"matches": format_match_count(self.match_count)}
        return Lookup(_move_to_front(row, self.rows), context, facts)

    def describe_failure(self, unsupported_values: Mapping[str, str] = EMPTY_MAPPING) -> Lookup:
        """Return the lookup for no match, with the failed constraints and the nearest rows."""
        schema, values = self._schema, self._values
        nearest = schema.database.find_nearest_rows(values, sort_values=self._memory.sort_values)
        rows = list(map(schema.rename_cells, nearest.rows))
        failed_values = {name: values[name] for name in nearest.failed_attributes}
        is_ordered = any(map(is_ordered_value, failed_values.values()))
        has_kept_value = any(
            parse_condition(values[name]) for name in values if name not in failed_values
        )
        nearest_values = {}
        # A row that satisfies nothing is not near, unless it has the closest number or time.
        if rows and (is_ordered or has_kept_value or not failed_values):
            current = self._memory.current_offer
            if current and self._memory.status == OfferStatus.DECLINED:
                row = self._select_new_row(rows) or rows[0]
            else:
                row = current.row if current and current.row in rows and not is_ordered else rows[0]
            rows = _move_to_front(row, rows)
            names = (*self._find_row_name(row), *failed_values)
            nearest_values = {name: row[name] for name in names if name in row}
        facts = self._get_facts(0) | {
            "failed_attributes": {**failed_values, **unsupported_values},
            "nearest_rows": rows if nearest_values else [],
            "nearest_values": nearest_values,
        }
        return Lookup([], {"matches": format_match_count(0)}, facts)

    def _get_facts(self, match_count: int) -> dict[str, Any]:
        return {"concept": self._concept, "count": match_count, "filters": self._values}

    def _find_row_name(self, row: _Row) -> list[str]:
        """Return the one key by which `row` is best named, if any."""
        act = self._schema.offer_acts.get(self._concept)
        naming_topics = [each.topic for each in self._schema.naming_acts]
        names = [
            name
            for name in (act.details if act else naming_topics or row)
            if name in row and name not in self._values
        ]
        return sorted(names, key=lambda name: (not is_name(row[name]), "name" not in name.lower()))[
            :1
        ]

    def _select_new_row(self, rows: Sequence[_Row]) -> _Row | None:
        return next((row for row in rows if not self._memory.has_offered(self._concept, row)), None)

    def _fetch_rows(self, limit: int) -> tuple[list[_Row], int]:
        database = self._schema.database
        sort_values = self._memory.sort_values or find_implied_order(self._values)
        rows, match_count = database.find_rows(self._values, limit, sort_values)
        return list(map(self._schema.rename_cells, rows)), match_count


def _move_to_front(row: _Row, rows: Sequence[_Row]) -> list[_Row]:
    return [row, *(each for each in rows if each != row)][:MAX_RESULTS]
