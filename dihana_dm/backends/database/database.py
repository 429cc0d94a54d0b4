"""A backend that searches a table."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, SupportsIndex

from dihana_dm.backends.database.cells import is_name
from dihana_dm.backends.database.conditions import (
    HIGHEST,
    LOWEST,
    Condition,
    Ordering,
    Table,
    parse_condition,
)
from dihana_dm.backends.database.memory_table import MemoryTable
from dihana_dm.backends.database.table_file import normalize_column_name, read_table_file
from dihana_dm.backends.protocol import Lookup, NameLists
from dihana_dm.backends.reference import FileReference
from dihana_dm.dialog.domain import get_local_name
from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.errors import InputError, import_optional
from dihana_dm.utils.files import StrPath
from dihana_dm.utils.validation import format_value, suggest_name

MAX_RESULTS = 20
_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_SORT_TARGETS = {LOWEST: -math.inf, HIGHEST: math.inf}

type Row = dict[str, str]
"""The non-empty cells of a row, by attribute name if `columns` maps one, else by column name."""


class Search(NamedTuple):
    """The result of `Database.find_nearest_rows`.

    Attributes:
        rows: The nearest rows, best first.
        failed_attributes: The attributes whose values were given up to find them.
    """

    rows: list[Row]
    failed_attributes: tuple[str, ...]


class Database:
    """A read-only backend over one table. docs/database.md describes its use in a call.

    Args:
        source: A CSV or JSON file, a workbook, an SQLite file or an SQLAlchemy URL. A file other
            than SQLite is read once, into memory.
        table: The SQL table or view, or the workbook's sheet. It is required if there are several.
        columns: The column of each attribute that is not named like one, ignoring letter case,
            spaces and punctuation. None declares that an attribute does not filter.

    Raises:
        InputError: If the table is missing or malformed, or `columns` names an unknown column.
        BackendError: If the SQL database cannot be read, here or in any query.
    """

    command_line_option = "--database"

    def __init__(
        self,
        source: StrPath,
        table: str | None = None,
        columns: Mapping[str, str | None] | None = None,
    ) -> None:
        self._table_name, self.column_mapping = table, dict(columns or {})
        self._table: Table
        self._file: FileReference | None = None
        location = self._source = os.fspath(source)
        if "://" in location or location.lower().endswith(_SQLITE_SUFFIXES):
            import_optional("sqlalchemy", "sql")
            from dihana_dm.backends.database.sql_connection import format_url, parse_url
            from dihana_dm.backends.database.sql_table import SqlTable

            url = parse_url(location if "://" in location else Path(location))
            self._table = sql_table = SqlTable(url, table)
            self._table_name, self.location = sql_table.name, format_url(url)
            self._is_sqlite = url.get_backend_name() == "sqlite"
            self._file = FileReference(url.database or "") if self._is_sqlite else None
        else:
            self._table, self.location = read_table_file(Path(location), table), location
            self._is_sqlite, self._file = False, FileReference(location)
        if self._file and "://" not in location:
            self._source = str(self._file.path)
        self._column_by_name: dict[str, str | None] = {
            normalize_column_name(column): column for column in self._table.columns
        }
        mapped_columns = {
            attribute: column and self._require_column(column)
            for attribute, column in self.column_mapping.items()
        }
        for attribute, column in mapped_columns.items():
            self._column_by_name[normalize_column_name(attribute)] = column
        attribute_by_column = {column: name for name, column in reversed(mapped_columns.items())}
        self._row_keys = [attribute_by_column.get(name, name) for name in self._table.columns]

    @property
    def columns(self) -> tuple[str, ...]:
        """The table's column names."""
        return self._table.columns

    @cached_property
    def names(self) -> NameLists:
        """The names in each text column, for the NLU. A list is read when it is requested."""
        return _NameLists(self, self._table, self._row_keys)

    @property
    def is_in_memory(self) -> bool:
        """Whether the table has been read into memory, so that a query never waits."""
        return isinstance(self._table, MemoryTable)

    def find_column(self, attribute: str) -> str | None:
        """Return the column that holds `attribute`, with or without its domain, or None."""
        if (name := normalize_column_name(attribute)) not in self._column_by_name:
            name = normalize_column_name(get_local_name(attribute))
        return self._column_by_name.get(name)

    def find_row_key(self, attribute: str) -> str | None:
        """Return the key under which a `Row` holds `attribute`, or None if it has no column."""
        column = self.find_column(attribute)
        return column and self._row_keys[self.columns.index(column)]

    def find_rows(
        self,
        values: Mapping[str, str],
        limit: int = MAX_RESULTS,
        sort_values: Mapping[str, str] = EMPTY_MAPPING,
    ) -> tuple[list[Row], int]:
        """Search the table.

        Args:
            values: A value, a range, an exclusion, `dontcare`, `lowest` or `highest` for each
                attribute. Attributes without a column are ignored.
            limit: The maximum number of rows to return.
            sort_values: `lowest` or `highest` for an attribute that `values` may also filter.

        Returns:
            The first matching rows, and the number of all of them.
        """
        conditions = dict(self._parse_conditions(values).values())
        ordering = self._find_ordering(values) or self._find_ordering(sort_values)
        rows, match_count = self._table.select_rows(conditions, ordering, limit)
        return list(map(self._build_row, rows)), match_count

    def find_nearest_rows(
        self,
        values: Mapping[str, str],
        limit: int = MAX_RESULTS,
        sort_values: Mapping[str, str] = EMPTY_MAPPING,
    ) -> Search:
        """Find the rows that satisfy as many of `values` as possible.

        Args:
            values: As for `find_rows`, in descending order of importance. A value is given up only
                if no row satisfies it together with the earlier ones that were kept.
            limit: The maximum number of rows to return.
            sort_values: As for `find_rows`.

        Returns:
            The rows, closest first if a failed value is a number, a time or a date.
        """
        conditions: dict[str, Condition] = {}
        failed_attributes, ordering = [], None
        for attribute, (column, condition) in self._parse_conditions(values).items():
            if self._table.has_rows(conditions | {column: condition}):
                conditions[column] = condition
                continue
            failed_attributes.append(attribute)
            if ordering is None and condition.target is not None:
                ordering = Ordering(column, condition.target)
        ordering = ordering or self._find_ordering(values) or self._find_ordering(sort_values)
        rows, _ = self._table.select_rows(conditions, ordering, limit)
        return Search(list(map(self._build_row, rows)), tuple(failed_attributes))

    def close(self) -> None:
        """Close the connections to an SQL database. A later query opens a new one."""
        self._table.close()

    def __call__(self, concepts: Sequence[str], values: Mapping[str, str]) -> Lookup:
        """Search for `values`, without the memory of a call. `concepts` is unused.

        Returns:
            The first `MAX_RESULTS` matching rows and the fact `count`. Without a match, the facts
            also have `failed_attributes` and `nearest_rows`.
        """
        rows, match_count = self.find_rows(values)
        facts: dict[str, Any] = {"count": match_count}
        if not rows:
            nearest = self.find_nearest_rows(values)
            facts["failed_attributes"] = {name: values[name] for name in nearest.failed_attributes}
            facts["nearest_rows"] = nearest.rows
        return Lookup(rows, {"matches": format_match_count(match_count)}, facts)

    @property
    def source_paths(self) -> list[StrPath]:
        """The table's file, or the URL of its server."""
        return [self._file.path if self._file else self.location]

    def to_reference(self, model_path: Path) -> dict[str, Any]:
        """Return how the model at `model_path` finds this table again. It has no password."""
        data = {"table": self._table_name, "columns": self.column_mapping}
        if self._file is None:
            return data | {"url": self.location}
        return data | {"file": self._file.to_data(model_path), "is_sqlite": self._is_sqlite}

    @classmethod
    def from_reference(cls, data: Mapping[str, Any], model_path: Path) -> Database:
        """Open the table that `to_reference` described as `data`; see `Database` for the errors."""
        source = data.get("url") or str(FileReference.find_file(data["file"], model_path))
        if data.get("is_sqlite") and not source.lower().endswith(_SQLITE_SUFFIXES):
            source = f"sqlite:///{source}"
        return cls(source, data["table"], data["columns"])

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        if self.is_in_memory:  # a worker on another machine lacks the file
            return super().__reduce_ex__(protocol)
        # A connection pool cannot be pickled, so another process opens the source again.
        return Database, (self._source, self._table_name, self.column_mapping)

    def __repr__(self) -> str:
        return f"Database({self.location!r})"

    def _require_column(self, name: str) -> str:
        if column := self.find_column(name):
            return column
        hint = suggest_name(name, self.columns)
        raise InputError(f"{self.location}: the table has no column {format_value(name)}{hint}")

    def _parse_conditions(self, values: Mapping[str, str]) -> dict[str, tuple[str, Condition]]:
        return {
            attribute: (column, condition)
            for attribute, value in values.items()
            if (column := self.find_column(attribute))
            and (condition := parse_condition(str(value)))
        }

    def _find_ordering(self, values: Mapping[str, str]) -> Ordering | None:
        orderings = (
            Ordering(column, _SORT_TARGETS[value])
            for attribute, value in reversed(list(values.items()))
            if value in _SORT_TARGETS and (column := self.find_column(attribute))
        )
        return next(orderings, None)

    def _build_row(self, cells: Sequence[str]) -> Row:
        return {key: cell for key, cell in zip(self._row_keys, cells, strict=True) if cell}


def format_match_count(match_count: int) -> str:
    """Return `match_count` as the policy's context feature: "none", "one" or "many"."""
    return ("none", "one", "many")[min(match_count, 2)]


class _NameLists(Mapping[str, Mapping[str, str]]):
    def __init__(self, database: Database, table: Table, keys: Sequence[str]) -> None:
        self._database, self._table, self._keys = database, table, keys
        self._lists: dict[str, dict[str, str]] = {}

    def __getitem__(self, attribute: str) -> Mapping[str, str]:
        if (column := self._database.find_column(attribute)) is None:
            raise KeyError(attribute)
        if column not in self._lists:
            cells = self._table.get_distinct_cells(column)
            self._lists[column] = {cell: cell for cell in cells if is_name(cell)}
        return self._lists[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)
