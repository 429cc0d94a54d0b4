"""The SQL statements of a table, apart from the values of their parameters.

Building a statement costs several times as much as executing it, so one is cached for each shape
of query.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import sqlalchemy as sql

from dihana_dm.backends.database.sql_connection import KEY_FUNCTION

_CACHE_SIZE = 256
_SORT_PARAMETER = "target"

type _Column = sql.ColumnElement[Any]


class Operator(Enum):
    """A comparison of a column with the next parameters of a statement."""

    FALSE = auto()  # no parameter
    EQUALS = auto()
    IN = auto()  # its parameter is a list
    NUMBER_EQUALS = auto()
    NUMBER_BETWEEN = auto()  # two parameters, both included
    KEY_EQUALS = auto()  # compares `compute_key` of the cell; only SQLite has it
    LOWERCASE_EQUALS = auto()


class Filter(NamedTuple):
    """A row passes if any of `operators` holds for its `column`, unless `is_negated`."""

    column: str
    operators: tuple[Operator, ...]
    is_negated: bool


class SortKey(NamedTuple):
    """An order by the magnitudes of a column, in which cells without one are last.

    Attributes:
        column: The column.
        direction: 1 for ascending, -1 for descending, 0 for the distance from a target.
        magnitudes: The magnitude of each cell, or None if the column is numeric.
    """

    column: str
    direction: int
    magnitudes: tuple[tuple[Any, float], ...] | None


def name_parameters(values: Sequence[object], target: float | None = None) -> dict[str, object]:
    """Return the parameters for `values`, in the operators' order, and a sort key's `target`."""
    parameters = {f"p{index}": value for index, value in enumerate(values)}
    return parameters if target is None else parameters | {_SORT_PARAMETER: target}


class StatementBuilder:
    """Builds and caches the statements of one table.

    Args:
        name, schema: The table or view.
        types: The type of each column.
        primary_key: The columns that order the rows.
        dialect: The name of the SQLAlchemy dialect.
    """

    def __init__(
        self,
        name: str,
        schema: str | None,
        types: Mapping[str, object],
        primary_key: Sequence[str],
        dialect: str,
    ) -> None:
        # The columns are untyped, so that cells reach `format_cell` as the driver returns them.
        self._table = sql.table(name, *map(sql.column, types), schema=schema)
        self._types, self._dialect = types, dialect
        self._primary_key = [self._table.c[key] for key in primary_key]
        self.build_selection = lru_cache(_CACHE_SIZE)(self._build_selection)
        self.build_count = lru_cache(_CACHE_SIZE)(self._build_count)
        self.build_probe = lru_cache(_CACHE_SIZE)(self._build_probe)

    def is_numeric(self, column: str) -> bool:
        """Return whether SQL compares the cells of `column` as numbers."""
        return isinstance(self._types[column], sql.Integer | sql.Numeric | sql.Float)

    def build_distinct_selection(self, column: str, limit: int) -> sql.Executable:
        """Return the query for up to `limit` different cells of `column` that are not null."""
        cells = self._table.c[column]
        return sql.select(cells).where(cells.is_not(None)).distinct().limit(limit)

    def _build_selection(
        self, filters: tuple[Filter, ...], sort_key: SortKey | None, limit: int
    ) -> sql.Executable:
        order = *(self._build_order(sort_key) if sort_key else ()), *self._primary_key
        clauses = self._build_clauses(filters)
        return sql.select(self._table).where(*clauses).order_by(*order).limit(limit)

    def _build_count(self, filters: tuple[Filter, ...]) -> sql.Executable:
        clauses = self._build_clauses(filters)
        return sql.select(sql.func.count()).select_from(self._table).where(*clauses)

    def _build_probe(self, filters: tuple[Filter, ...]) -> sql.Executable:
        clauses = self._build_clauses(filters)
        return sql.select(sql.literal_column("1")).select_from(self._table).where(*clauses).limit(1)

    def _build_clauses(self, filters: tuple[Filter, ...]) -> list[_Column]:
        clauses, names = [], (f"p{index}" for index in count())
        for column, operators, is_negated in filters:
            clause = sql.or_(*(self._build_comparison(column, each, names) for each in operators))
            is_null = self._table.c[column].is_(None)
            clauses.append(sql.or_(~clause, is_null) if is_negated else clause)
        return clauses

    def _build_comparison(self, name: str, operator: Operator, names: Iterator[str]) -> _Column:
        column = self._table.c[name]
        if operator is Operator.FALSE:
            return sql.false()
        parameter = _create_parameter(next(names), is_list=operator is Operator.IN)
        match operator:
            case Operator.IN:
                return column.in_(parameter)
            case Operator.NUMBER_EQUALS:
                return self._get_numbers(name) == parameter
            case Operator.NUMBER_BETWEEN:
                return self._get_numbers(name).between(parameter, _create_parameter(next(names)))
            case Operator.KEY_EQUALS:
                return sql.Function(KEY_FUNCTION, column) == parameter
            case Operator.LOWERCASE_EQUALS:
                is_text = isinstance(self._types[name], sql.String)
                text = column if is_text else sql.cast(column, sql.String)
                return sql.func.lower(text) == parameter
        return column == parameter

    def _build_order(self, sort_key: SortKey) -> list[_Column]:
        numbers = self._get_numbers(sort_key.column)
        if sort_key.magnitudes is not None:
            if not sort_key.magnitudes:
                return []
            numbers = sql.case(
                *[
                    (numbers == sql.bindparam(None, cell, sql.types.NullType()), magnitude)
                    for cell, magnitude in sort_key.magnitudes
                ]
            )
        elif self._dialect == "sqlite":  # An imported empty cell is text, above every number.
            numbers = sql.case((numbers < "", numbers))
        nulls_last = sql.case((numbers.is_(None), 1), else_=0)
        if not sort_key.direction:
            return [nulls_last, sql.func.abs(numbers - _create_parameter(_SORT_PARAMETER))]
        return [nulls_last, numbers.desc() if sort_key.direction < 0 else numbers]

    def _get_numbers(self, name: str) -> _Column:
        column = self._table.c[name]
        if isinstance(self._types[name], sql.REAL) and self._dialect == "postgresql":
            return sql.cast(column, sql.Numeric)  # The single-precision 4.3 exceeds the double.
        return column


def _create_parameter(name: str, is_list: bool = False) -> sql.BindParameter[Any]:
    """Return a parameter without a cast, so that it also compares with enum and UUID columns."""
    return sql.bindparam(name, type_=sql.types.NullType(), expanding=is_list)
