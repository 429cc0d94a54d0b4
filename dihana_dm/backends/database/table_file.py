"""Reading a CSV file or a workbook into a table, and the checks that every table gets."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from sys import intern
from typing import Any

import msgspec

from dihana_dm.backends.database.cells import is_name
from dihana_dm.backends.database.memory_table import MemoryTable
from dihana_dm.backends.database.spreadsheet_formats import convert_column, has_total_row
from dihana_dm.backends.database.table_archive import is_archive, read_archived_tables
from dihana_dm.errors import InputError
from dihana_dm.utils.files import translate_file_errors
from dihana_dm.utils.tables import read_tables

MAX_FILE_BYTES = 2**29


@lru_cache(maxsize=4096)
def normalize_column_name(name: str) -> str:
    """Return `name` without letter case, spaces and punctuation: `Price Range` is `pricerange`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def validate_columns(columns: Iterable[str], location: str) -> None:
    """Raise `InputError` at `location` if two of `columns` have the same normalized name."""
    columns_by_name: dict[str, str] = {}
    for column in columns:
        if (name := normalize_column_name(column)) in columns_by_name:
            raise InputError(
                f"{location}: duplicate columns {columns_by_name[name]!r} and {column!r}; "
                "each column needs its own name"
            )
        columns_by_name[name] = column


def read_table_file(path: Path, sheet: str | None = None) -> MemoryTable:
    """Read a table. Titles, comments, empty rows, a total row and unnamed columns are skipped.

    Args:
        path: A workbook, a delimited text file, a JSON list of objects, or an archive of those.
        sheet: The name of the workbook's sheet or the archive's table, if there are several.

    Raises:
        InputError: If the file is unreadable, too large or malformed, or has no header or rows.
    """
    if is_archive(path):
        members = read_archived_tables(path)
        member, data = members[select_table_name(list(members), sheet, str(path))]
        path, sheet = Path(f"{path}/{member}"), None
        _validate_size(path, len(data))
    else:
        with translate_file_errors(path):
            _validate_size(path, path.stat().st_size)
            data = path.read_bytes()
    if path.suffix.lower() == ".json":
        return _parse_json_table(data, str(path))
    tables = {
        table.sheet or path.stem: table
        for table in read_tables(data, str(path), is_comment=_is_comment)
    }
    table = tables[select_table_name(list(tables), sheet, str(path))]
    columns = list(filter(None, table.columns))
    if (value := next((name for name in columns if not is_name(name)), None)) is not None:
        raise InputError(
            f"{table.location}: the table has no header; its first row must name the columns, "
            f"but has the value {value!r}"
        )
    validate_columns(columns, table.location)
    rows = [[intern(cells[name].strip()) for name in columns] for _, cells in table.rows]
    if not rows:
        raise InputError(f"{table.location}: the table has a header but no rows")
    for index, column in enumerate(columns):
        location = f"{table.location}, column {column!r}"
        if conversions := convert_column([row[index] for row in rows], location):
            for row in rows:
                row[index] = conversions.get(row[index], row[index])
    return MemoryTable(columns, rows[:-1] if has_total_row(rows) else rows)


def select_table_name(names: Sequence[str], requested: str | None, location: str) -> str:
    """Return the entry of `names` that is `requested` in any letter case, or else the only one.

    Raises:
        InputError: If there is no such entry. The message starts with `location`.
    """
    matches = [name for name in names if not requested or name.casefold() == requested.casefold()]
    if len(matches) == 1:
        return matches[0]
    cause = f"no table is named {requested!r}" if requested else "table (--table) must be given"
    raise InputError(f"{location}: {cause}; the tables are: {', '.join(names) or 'none'}")


def _validate_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: a table file may have at most {MAX_FILE_BYTES >> 20} MB, "
            f"got {size >> 20:,} MB; load it into SQLite or PostgreSQL"
        )


def _parse_json_table(data: bytes, location: str) -> MemoryTable:
    """Return the table for a JSON list of objects. Nested values and "?" are empty cells."""
    try:
        records = msgspec.json.decode(data, type=list[dict[str, Any]])
    except msgspec.DecodeError as error:
        raise InputError(f"{location}: a JSON table must be a list of objects: {error}") from error
    rows = [
        {
            key: str(cell).strip()
            for key, cell in record.items()
            if isinstance(cell, str | int | float) and cell != "?"
        }
        for record in records
    ]
    if not (columns := list(dict.fromkeys(key for row in rows for key in row))):
        raise InputError(f"{location}: the table has no rows")
    validate_columns(columns, location)
    return MemoryTable(columns, [[intern(row.get(key, "")) for key in columns] for row in rows])


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ")
