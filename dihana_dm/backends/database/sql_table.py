"""A table or view of an SQL database, queried through SQLAlchemy with bound parameters."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import DBAPIError

from dihana_dm.backends.database import sql_connection
from dihana_dm.backends.database.cells import (
    compute_key,
    compute_magnitude,
    format_cell,
    is_name,
    is_number,
)
from dihana_dm.backends.database.conditions import Conditions, Interval, Ordering
from dihana_dm.backends.database.sql_statements import (
    Filter,
    Operator,
    SortKey,
    StatementBuilder,
    name_parameters,
)
from dihana_dm.backends.database.table_file import select_table_name, validate_columns
from dihana_dm.errors import BackendError

MAX_CACHED_CELLS = 50_000
"""The number of distinct cells that is kept for one column, which bounds the memory use."""
MAX_RANKED_CELLS = 10_000
"""The number of distinct cells up to which a non-numeric column supports ranges and sorting."""
VOCABULARY_TTL_SECONDS = 30
_MAX_BOUND = 1e300  # replaces an infinite bound, which not every database accepts

type _Comparison = tuple[Operator, *tuple[object, ...]]
"""An operator, and the values of its parameters."""


@dataclass(frozen=True)
class _Vocabulary:
    cells_by_key: dict[str, list[Any]]
    is_complete: bool
    expiry_time: float
    data_version: object

    @cached_property
    def magnitudes(self) -> tuple[tuple[Any, float], ...]:
        return tuple(
            (cell, magnitude)
            for key, cells in self.cells_by_key.items()
            if (magnitude := compute_magnitude(key)) is not None
            for cell in cells
        )


class SqlTable:
    """Implements `Table`. Rows are read on every query; only distinct text cells are cached.

    Args:
        url: The result of `parse_url`.
        name: The table or view, optionally as `schema.name`. It is required if there are several.

    Raises:
        InputError: If the table is missing or has duplicate columns.
        BackendError: If the database cannot be read, here or in any method.
    """

    def __init__(self, url: sql.URL, name: str | None = None) -> None:
        self._location = sql_connection.format_url(url)
        self._engine = sql_connection.create_read_only_engine(url)
        schema, _, local_name = (name or "").rpartition(".")
        with sql_connection.translate_sql_errors(self._location):
            inspector = sql.inspect(self._engine)
            names = inspector.get_table_names(schema or None) + inspector.get_view_names(
                schema or None
            )
            local_name = select_table_name(names, local_name, self._location)
            descriptions = inspector.get_columns(local_name, schema or None)
            primary_key = inspector.get_pk_constraint(local_name, schema or None)
        self.name = f"{schema}.{local_name}" if schema else local_name
        self.columns = tuple(column["name"] for column in descriptions)
        validate_columns(self.columns, f"{self._location}, table {self.name}")
        self._statements = StatementBuilder(
            name=local_name,
            schema=schema or None,
            types={column["name"]: column["type"] for column in descriptions},
            primary_key=primary_key["constrained_columns"],
            dialect=self._engine.name,
        )
        self._vocabularies: dict[str, _Vocabulary] = {}

    def select_rows(
        self, conditions: Conditions, ordering: Ordering | None, limit: int
    ) -> tuple[Sequence[Sequence[str]], int]:
        """Return the first `limit` matching rows and the match count; see `Table.select_rows`."""
        filters, values = self._translate_conditions(conditions)
        sort_key = ordering and self._translate_ordering(ordering)
        statement = self._statements.build_selection(filters, sort_key, limit)
        rows = self._fetch_rows(statement, name_parameters(values, ordering and ordering.target))
        match_count = len(rows)
        if match_count == limit:
            statement = self._statements.build_count(filters)
            match_count = self._fetch_rows(statement, name_parameters(values))[0][0]
        return [list(map(format_cell, row)) for row in rows], match_count

    def has_rows(self, conditions: Conditions) -> bool:
        """Return whether any row satisfies `conditions`."""
        filters, values = self._translate_conditions(conditions)
        return bool(
            self._fetch_rows(self._statements.build_probe(filters), name_parameters(values))
        )

    def get_distinct_cells(self, column: str) -> list[str]:
        """Return up to `MAX_CACHED_CELLS` different non-empty cells of a text `column`."""
        if self._statements.is_numeric(column):
            return []
        cells_by_key = self._get_vocabulary(column).cells_by_key
        return [format_cell(cells[0]) for key, cells in cells_by_key.items() if key]

    def close(self) -> None:
        """Close the pooled connections. A later query opens a new one."""
        self._engine.dispose()

    def _fetch_rows(
        self,
        statement: sql.Executable,
        parameters: Mapping[str, object] | None = None,
        may_retry: bool = True,
    ) -> Sequence[Any]:
        with sql_connection.translate_sql_errors(self._location):
            try:
                with self._engine.connect() as connection:
                    return connection.execute(statement, parameters).all()
            except DBAPIError as error:
                # A pooled connection is stale after a restart of the server.
                if not (may_retry and error.connection_invalidated):
                    raise
        return self._fetch_rows(statement, parameters, may_retry=False)

    def _get_vocabulary(self, name: str, required_key: str | None = None) -> _Vocabulary:
        """Return the cells of column `name`, read again if they are old or lack `required_key`."""
        cached, now = self._vocabularies.get(name), time.monotonic()
        if cached and now < cached.expiry_time:
            is_missing = required_key is not None and required_key not in cached.cells_by_key
            if (
                not (is_missing and cached.is_complete)
                or cached.data_version == self._fetch_data_version()
            ):
                return cached
        data_version = self._fetch_data_version()
        rows = self._fetch_rows(self._statements.build_distinct_selection(name, MAX_CACHED_CELLS))
        cells_by_key: dict[str, list[Any]] = {}
        for (cell,) in rows:
            cells_by_key.setdefault(compute_key(format_cell(cell)), []).append(cell)
        is_complete = len(rows) < MAX_CACHED_CELLS
        expiry_time = now + VOCABULARY_TTL_SECONDS if is_complete else math.inf
        self._vocabularies[name] = _Vocabulary(cells_by_key, is_complete, expiry_time, data_version)
        return self._vocabularies[name]

    def _fetch_data_version(self) -> object:
        with sql_connection.translate_sql_errors(self._location):
            return sql_connection.fetch_data_version(self._engine)

    def _get_magnitudes(self, name: str) -> tuple[tuple[Any, float], ...]:
        """Return the magnitude of each cell of a column that SQL cannot compare as numbers."""
        vocabulary = self._get_vocabulary(name)
        if len(vocabulary.cells_by_key) > MAX_RANKED_CELLS:
            raise BackendError(
                f"{self._location}: column {name!r} needs a numeric type for ranges and sorting, "
                f"because it has more than {MAX_RANKED_CELLS:,} different values"
            )
        return vocabulary.magnitudes

    def _translate_conditions(
        self, conditions: Conditions
    ) -> tuple[tuple[Filter, ...], list[object]]:
        """Return the filters for `conditions`, and the values of their parameters."""
        filters, values = [], []
        for name, condition in conditions.items():
            comparisons = [self._translate_equality(name, key) for key in condition.keys]
            comparisons += [self._translate_range(name, each) for each in condition.intervals]
            operators = []
            for operator, *operands in comparisons:
                operators.append(operator)
                values += operands
            filters.append(Filter(name, tuple(operators), condition.is_negated))
        return tuple(filters), values

    def _translate_equality(self, name: str, key: str) -> _Comparison:
        if self._statements.is_numeric(name):
            if not is_number(key):
                return (Operator.FALSE,)
            return Operator.NUMBER_EQUALS, float(key) if "." in key else int(key)
        vocabulary = self._get_vocabulary(name, key)
        if vocabulary.is_complete or "\0" in key:
            # Comparing with the stored spellings lets the database use a plain index.
            return _translate_membership(vocabulary.cells_by_key.get(key, []))
        if self._engine.name == "sqlite" and not (key.isascii() and is_name(key)):
            return Operator.KEY_EQUALS, key
        return Operator.LOWERCASE_EQUALS, key

    def _translate_range(self, name: str, interval: Interval) -> _Comparison:
        low, high = interval.low, interval.high
        if self._statements.is_numeric(name):
            return Operator.NUMBER_BETWEEN, max(low, -_MAX_BOUND), min(high, _MAX_BOUND)
        magnitudes = self._get_magnitudes(name)
        return _translate_membership([cell for cell, each in magnitudes if low <= each <= high])

    def _translate_ordering(self, ordering: Ordering) -> SortKey:
        name, target = ordering.column, ordering.target
        return SortKey(
            column=name,
            direction=0 if math.isfinite(target) else -1 if target > 0 else 1,
            magnitudes=None if self._statements.is_numeric(name) else self._get_magnitudes(name),
        )


def _translate_membership(cells: list[Any]) -> _Comparison:
    if len(cells) == 1:
        return Operator.EQUALS, cells[0]
    return (Operator.IN, cells) if cells else (Operator.FALSE,)
