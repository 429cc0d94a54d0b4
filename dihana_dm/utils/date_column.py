"""Dates in the spellings that logs and spreadsheets use, with their whole column as context."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value

_MONTHS = "jan|ene feb mar apr|abr may jun jul aug|ago sep oct nov dec|dic".split()  # noqa: SIM905
_MONTH_NUMBERS = {
    name: number for number, names in enumerate(_MONTHS, 1) for name in names.split("|")
}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d(?!:))(?!\d)"
_GAP = r"(?: de |[-./, ]{1,3})"
_UNAMBIGUOUS_PATTERNS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"^(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)(?!\d)",
    rf"(?<![\d.]){_DAY}\.(?P<month>\d\d?)\.{_YEAR}",
    rf"\b{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}",
    rf"\b{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}",
)
_NUMERIC_DATE = re.compile(rf"\b(\d\d?)[-/](\d\d?)[-/]{_YEAR}")
_SPREADSHEET_SERIAL = re.compile(r"([3-5]\d{4})(?:\.\d+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3}|\.\d+)?")


class DateColumn:
    """Parses the dates in `cells`, any of which may show the order of day and month."""

    def __init__(self, cells: Iterable[str]) -> None:
        matches = [match for cell in cells if (match := _NUMERIC_DATE.search(cell))]
        day_groups = {group for match in matches for group in (1, 2) if int(match[group]) > 12}
        self._day_group = day_groups.pop() if len(day_groups) == 1 else None

    def parse_date(self, cell: str, location: str) -> date | None:
        """Return the date in `cell`, or None if it has none.

        Raises:
            InputError: At `location`, if the date is impossible or ambiguous.
        """
        try:
            return self._search_date(cell.casefold())
        except ValueError as error:
            raise InputError(
                f"{location}: cannot read the date {format_value(cell)}: {error}; "
                "write the dates as YYYY-MM-DD"
            ) from error

    def _search_date(self, text: str) -> date | None:
        if match := _SPREADSHEET_SERIAL.fullmatch(text):
            return _SPREADSHEET_EPOCH + timedelta(days=int(match[1]))
        if match := _UNIX_TIME.fullmatch(text):
            return datetime.fromtimestamp(int(match[1]), UTC).date()
        for pattern in _UNAMBIGUOUS_PATTERNS:
            if match := re.search(pattern, text):
                month = _MONTH_NUMBERS.get(match["month"]) or int(match["month"])
                return date(_parse_year(match["year"]), month, int(match["day"]))
        if not (match := _NUMERIC_DATE.search(text)):
            return None
        if self._day_group is None and int(match[1]) != int(match[2]):
            raise ValueError("the order of day and month is ambiguous")
        day, month = map(int, match.group(2, 1) if self._day_group == 2 else match.group(1, 2))
        return date(_parse_year(match["year"]), month, day)


def is_plain_date(cell: str) -> bool:
    """Return whether `cell` is only a date with a full year, so that it cannot be an identifier."""
    patterns = (*_UNAMBIGUOUS_PATTERNS, _NUMERIC_DATE)
    is_date = any(re.fullmatch(pattern, cell.casefold()) for pattern in patterns)
    return is_date and bool(re.search(r"\b(?:19|20)\d\d\b", cell))


def _parse_year(digits: str) -> int:
    return int(digits) + 2000 * (len(digits) == 2)
