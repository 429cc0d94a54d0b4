"""Reading and writing delimited tables, compatible with spreadsheet applications."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from io import TextIOWrapper
from typing import IO

from dihana_dm.corpus.files import CorpusFile
from dihana_dm.utils.tables import MissingColumnsError, Table, read_tables
from dihana_dm.utils.workbooks import WORKBOOK_SUFFIXES

SEPARATOR_BY_SUFFIX = {".csv": ",", ".tsv": "\t"}
"""The separator that is written for each file suffix."""

# A spreadsheet evaluates a cell that starts like a formula, and may split a cell at a separator
# other than the file's. An apostrophe escapes such text, and also text with leading whitespace.
_FORMULA_START = r"""(?:^|(?<=[;\t\r\n])){0}(?='*[ "]*[-+=@－＋＝＠])|^{0}(?='*\s)"""
_ESCAPE_POSITION, _ESCAPE_PREFIX = (
    re.compile(_FORMULA_START.format("")),
    re.compile(_FORMULA_START.format("'")),
)
_JSON_START = re.compile(r'\s*(\{|\[\s*([][{"]|$))')


def has_columns(file: CorpusFile, required: Collection[str], max_missing: int = 0) -> bool:
    """Return whether `file` has a header that lacks at most `max_missing` `required` columns."""
    # The search for a header costs as much as parsing a small JSON file.
    if _JSON_START.match(file.head):
        return False
    is_workbook = file.name.lower().endswith(WORKBOOK_SUFFIXES)
    data = file.read_bytes() if is_workbook else file.read_head_bytes()
    try:
        read_tables(data, file.location, required, normalize_name=_normalize_column_name)
    except MissingColumnsError as error:
        return error.missing_count <= max_missing
    return True


def read_corpus_tables(file: CorpusFile, required: Collection[str]) -> list[Table]:
    """Return the result of `read_tables` for `file`, without comments and formula escapes.

    Args:
        file: A delimited table or a workbook.
        required: The snake case column names that identify the header.

    Raises:
        InputError: The header is missing or has a duplicate column.
    """
    tables = read_tables(
        file.read_bytes(),
        file.location,
        required,
        normalize_name=_normalize_column_name,
        is_comment=_is_comment,
    )
    return [table._replace(rows=_unescape_rows(table.rows)) for table in tables]


def write_rows(file: IO[bytes], table: Iterable[Sequence[object]], separator: str = ",") -> None:
    """Write `table` to `file` with `separator`, escaped formulas and the BOM that Excel needs."""
    text = TextIOWrapper(file, "utf-8-sig", errors="backslashreplace", newline="")
    try:
        csv.writer(text, delimiter=separator).writerows(map(escape_cells, table))
    finally:
        text.detach()


def escape_cells(row: Sequence[object]) -> list[object]:
    """Return `row` with each string escaped, so that no spreadsheet evaluates it as a formula."""
    return [_ESCAPE_POSITION.sub("'", cell) if isinstance(cell, str) else cell for cell in row]


def _unescape_rows(
    rows: Iterable[tuple[int, dict[str, str]]],
) -> Iterator[tuple[int, dict[str, str]]]:
    for line, row in rows:
        yield (
            line,
            {
                name: _ESCAPE_PREFIX.sub("", cell) if "'" in cell else cell
                for name, cell in row.items()
            },
        )


def _normalize_column_name(cell: str) -> str:
    name = re.sub(r"[\W_]+", "_", cell.casefold()).strip("_").replace("dialogue", "dialog")
    return "dialog" if name == "dialog_id" else name


def _is_comment(cells: list[str]) -> bool:
    """Return whether a row starts with "#" and has no turn, as that of dialog "#1" has."""
    return cells[0].startswith("#") and not any(cell.lstrip().startswith("(") for cell in cells[1:])
