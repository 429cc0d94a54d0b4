"""Reading tables as spreadsheet applications save them: delimited text and workbooks."""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from io import StringIO
from itertools import dropwhile, islice
from typing import NamedTuple
from unicodedata import normalize

from dihana_dm.errors import InputError
from dihana_dm.utils.files import decode_text
from dihana_dm.utils.workbooks import WORKBOOK_SUFFIXES, read_sheets

MAX_TITLE_LINES = 50
_SEPARATORS = ",;\t|"

type _Row = tuple[int, list[str]]


class Table(NamedTuple):
    """A table whose rows are parsed on iteration.

    Attributes:
        location: The file, and the sheet of a workbook, for error messages.
        columns: The normalized column names.
        rows: Each data row's 1-based line number and its cells by column name. Iterating raises
            `InputError` at a malformed row.
        sheet: The name of the workbook's sheet, or "" for a text file.
    """

    location: str
    columns: list[str]
    rows: Iterator[tuple[int, dict[str, str]]]
    sheet: str = ""


class MissingColumnsError(InputError):
    """No row of a table has all required columns."""

    missing_count = 0
    """The number of required columns that the most similar row lacks."""


class _Header(NamedTuple):
    line: int
    columns: list[str]
    separator: str = ""


def read_tables(
    data: bytes,
    location: str,
    required: Collection[str] = (),
    *,
    normalize_name: Callable[[str], str] = str.strip,
    is_comment: Callable[[list[str]], bool] = lambda cells: False,
) -> list[Table]:
    """Return the table in a text file, or the table in each visible sheet of a workbook.

    Title lines, empty rows, horizontal rules and repeated headers are skipped, and so are sheets
    without the header. The separator of a text file is that of its header.

    Args:
        data: The content of the file.
        location: The path of the file. Its suffix identifies a workbook.
        required: The normalized column names that identify the header. Without any, the header is
            the first row that is as wide as most rows.
        normalize_name: Converts a header cell to a column name.
        is_comment: Returns whether to skip a row.

    Raises:
        InputError: If the file is unreadable, or has no header or a duplicate column.
    """

    def parse_header(line: int, cells: list[str], separator: str = "") -> _Header:
        names = reversed([normalize_name(cell) for cell in cells])
        return _Header(line, list(dropwhile(lambda name: not name, names))[::-1], separator)

    def build_table(location: str, header: _Header, rows: Iterable[_Row]) -> Table:
        rows = (row for row in rows if _is_data_row(row[1], header.columns, normalize_name))
        rows = (row for row in rows if not is_comment(row[1]))
        return Table(location, header.columns, _name_cells(rows, header, location))

    if not location.lower().endswith(WORKBOOK_SUFFIXES):
        lines = StringIO(normalize("NFC", decode_text(data)), newline="").readlines()
        candidates = [
            parse_header(number, _split_line(line, separator), separator)
            for number, line in enumerate(lines[:MAX_TITLE_LINES], 1)
            for separator in _SEPARATORS
        ]
        header = _select_header(candidates, required, location)
        return [build_table(location, header, _parse_rows(lines, header, location))]
    tables, errors = [], []
    for name, sheet in read_sheets(data, location).items():
        sheet_location = f"{location}, sheet {name!r}"
        rows = list(enumerate(([normalize("NFC", cell) for cell in row] for row in sheet), 1))
        candidates = [parse_header(*row) for row in rows[:MAX_TITLE_LINES]]
        try:
            header = _select_header(candidates, required, sheet_location)
        except MissingColumnsError as error:
            errors.append(error)
        else:
            table = build_table(sheet_location, header, rows[header.line :])
            tables.append(table._replace(sheet=name))
    if not tables:
        no_sheet_error = InputError(f"{location}: the workbook has no visible sheet")
        raise min(errors, key=lambda error: error.missing_count) if errors else no_sheet_error
    return tables


def read_table(data: bytes, location: str, required: Collection[str] = ()) -> Table:
    """Return the only result of `read_tables`, or raise `InputError` if there are several."""
    table, *others = read_tables(data, location, required)
    if others:
        raise InputError(
            f"{table.location} and {others[0].location} both have a table; hide or remove one"
        )
    return table


def _split_line(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return []


def _select_header(candidates: list[_Header], required: Collection[str], location: str) -> _Header:
    def find_missing(header: _Header) -> list[str]:
        return [name for name in required if name not in header.columns]

    candidates = [header for header in candidates if any(map(str.isalnum, "".join(header.columns)))]
    if candidates and not required:
        candidates = _select_full_rows(candidates)
    header = min(candidates, key=lambda each: len(find_missing(each)), default=_Header(1, []))
    if (missing := find_missing(header)) or not header.columns:
        error = MissingColumnsError(
            f"{location}, line {header.line}: the header has no column "
            f"{', '.join(map(repr, missing))}; the required columns are {', '.join(required)}"
            if missing
            else f"{location}: the table is empty"
        )
        error.missing_count = len(missing)
        raise error
    if duplicates := [
        name for name, count in Counter(header.columns).items() if name and count > 1
    ]:
        raise InputError(
            f"{location}, line {header.line}: two columns are named {min(duplicates)!r}"
        )
    return header


def _select_full_rows(rows: list[_Header]) -> list[_Header]:
    """Return the rows that have the most frequent separator and at least its usual width."""
    shapes = Counter((row.separator, len(row.columns)) for row in rows if len(row.columns) > 1)
    separator, width = max(shapes, key=lambda shape: (shapes[shape], shape[1]), default=("\t", 1))
    return [row for row in rows if row.separator in ("", separator) and len(row.columns) >= width]


def _parse_rows(lines: list[str], header: _Header, location: str) -> Iterator[_Row]:
    data_lines = islice(lines, header.line, None)
    reader = csv.reader(data_lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        hint = 'look for a " that is unclosed or not doubled'
        raise InputError(f"{location}, line {line}: {error}; {hint}") from error


def _is_data_row(
    cells: list[str], columns: list[str], normalize_name: Callable[[str], str]
) -> bool:
    if not any(map(str.isalnum, "".join(cells))):
        return False
    return cells[0].isdigit() or any(
        normalize_name(cell) != name for cell, name in zip(cells, columns, strict=False)
    )


def _name_cells(
    rows: Iterable[_Row], header: _Header, location: str
) -> Iterator[tuple[int, dict[str, str]]]:
    width = len(header.columns)
    for line, cells in rows:
        if header.separator and any(map(str.strip, cells[width:])):
            raise InputError(
                f"{location}, line {line}: the row has more cells than the header; put a cell "
                f"that contains {header.separator!r} in double quotes"
            )
        yield line, dict(zip(header.columns, cells + [""] * (width - len(cells)), strict=False))
