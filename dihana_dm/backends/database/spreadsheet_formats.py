"""Conversion of what a spreadsheet displays to canonical cells, using a whole column as context."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

from dihana_dm.backends.database.cells import compute_key, is_number
from dihana_dm.utils.date_column import DateColumn, is_plain_date

_EXPONENT_NUMBER = re.compile(r"-?\d(?:[.,]\d+)?[Ee][+-]\d\d")
_DECIMAL_COMMA_NUMBER = re.compile(r"[-$€£¥ ]*(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?\s?[$€£¥]?")
_DECIMAL_COMMA_EVIDENCE = re.compile(r",(?!\d{3}\b)|\.\d{3},")
_MILLIONS = re.compile(r"\.\d{3}\.")
_HUNDREDS = re.compile(r"\D*[1-9]\d\d\D*")
_UNGROUPED_THOUSANDS = re.compile(r"\d{4}")
_AMBIGUOUS_SEPARATOR = re.compile(r"[.,]\d{3}\b")
_TOTAL_LABEL = re.compile(r"(?:grand |sub)?total(?:s|es)?:?|suma?:?", re.IGNORECASE)


def convert_column(cells: Sequence[str], location: str) -> dict[str, str]:
    """Return the canonical text of each date or number in `cells` that needs one.

    >>> convert_column(["1.250", "15,5"], "prices.csv")
    {'1.250': '1250'}

    Raises:
        InputError: At `location`, if a date is impossible or ambiguous.
    """
    distinct_cells = list(dict.fromkeys(filter(None, cells)))
    return (
        _convert_dates(distinct_cells, location)
        or _convert_decimal_commas(distinct_cells)
        or {
            cell: format(Decimal(cell.replace(",", ".")).normalize(), "f")
            for cell in filter(_EXPONENT_NUMBER.fullmatch, distinct_cells)
        }
    )


def has_total_row(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the last of `rows` is labelled as a total, and sums one of the columns."""
    *data_rows, last_row = rows
    labels = [cell for cell in last_row if cell and not is_number(cell)]
    if len(labels) != 1 or not _TOTAL_LABEL.fullmatch(labels[0]):
        return False
    return any(
        math.isclose(
            float(compute_key(total)),
            sum(float(compute_key(row[index])) for row in data_rows if is_number(row[index])),
            rel_tol=0.001,  # The displayed cells may be rounded.
        )
        for index, total in enumerate(last_row)
        if is_number(total) and data_rows
    )


def _convert_dates(cells: list[str], location: str) -> dict[str, str]:
    """Return the ISO dates of `cells`, if all are dates such as 25/01/2027 or 25 Jan 2027."""
    if not all(map(is_plain_date, cells)):
        return {}
    column = DateColumn(cells)
    return {cell: str(column.parse_date(cell, location)) for cell in cells}


def _has_grouping_points(cells: list[str]) -> bool:
    """Return whether `cells` are integers with grouped thousands, such as 900 and 1.250."""
    if any("," in cell or _UNGROUPED_THOUSANDS.search(cell) for cell in cells):
        return False
    return any(_MILLIONS.search(cell) or _HUNDREDS.fullmatch(cell) for cell in cells)


def _convert_decimal_commas(cells: list[str]) -> dict[str, str]:
    """Return numbers such as 1.250 and 1,250, if other cells show that points group digits."""
    if not all(map(_DECIMAL_COMMA_NUMBER.fullmatch, cells)):
        return {}
    if not any(map(_DECIMAL_COMMA_EVIDENCE.search, cells)) and not _has_grouping_points(cells):
        return {}
    return {
        cell: cell.replace(".", "").replace(",", ".")
        for cell in filter(_AMBIGUOUS_SEPARATOR.search, cells)
    }
