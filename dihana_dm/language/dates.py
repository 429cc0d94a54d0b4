"""Resolves the parts of a spoken date to a calendar day.

No library does this: the parts depend on the day under discussion, and always point forward.
"""

import calendar
from collections.abc import Mapping
from datetime import date, timedelta

DATE_PARTS = frozenset(
    {"day", "month", "year", "weekday", "nth", "days", "weeks", "months", "years", "later", "next"}
    | {"offset_days", "offset_weeks", "offset_months", "after_weekday", "before_weekday"}
)
_MAX_MONTHS_AHEAD = 12 * 8  # the longest interval between two 29ths of February


def resolve_date(
    parts: Mapping[str, int], today: date, current_date: date | None = None
) -> date | None:
    """Return the day that `parts` denote, or None if there is no such day.

    Args:
        parts: Values for keys of `DATE_PARTS`.
        today: The day from which relative dates count.
        current_date: The day under discussion. After 9 April, "the 12th" is in April.

    >>> resolve_date({"weekday": 5, "next": 1, "offset_weeks": 1}, date(2027, 1, 4))
    datetime.date(2027, 1, 15)
    """
    current_date = current_date if current_date and current_date >= today else None
    try:
        base_date = _resolve_base_date(parts, today, current_date)
        return base_date and _apply_offsets(parts, base_date)
    except OverflowError, ValueError:  # beyond the calendar's last year
        return None


def _resolve_base_date(
    parts: Mapping[str, int], today: date, current_date: date | None
) -> date | None:
    if "day" in parts or "nth" in parts:
        return _resolve_day_of_month(parts, today, current_date)
    if "days" in parts:
        return today + timedelta(parts["days"])
    if "weekday" in parts and "month" not in parts:
        return _resolve_weekday(parts, today, current_date)
    if "weeks" in parts:
        return max(today, _get_monday(today) + timedelta(weeks=parts["weeks"]))
    if "later" in parts:
        return (current_date or today) + timedelta(parts["later"])
    if "weekday" in parts:
        return _resolve_day_of_month({**parts, "nth": 1}, today, current_date)
    return None


def _apply_offsets(parts: Mapping[str, int], day: date) -> date:
    if "offset_months" in parts:
        year, month_index = divmod(day.year * 12 + day.month - 1 + parts["offset_months"], 12)
        _, day_count = calendar.monthrange(year, month_index + 1)
        day = date(year, month_index + 1, min(day.day, day_count))
    day += timedelta(parts.get("offset_days", 0), weeks=parts.get("offset_weeks", 0))
    if "after_weekday" in parts:
        day += timedelta((parts["after_weekday"] - day.isoweekday()) % 7 or 7)
    if "before_weekday" in parts:
        day -= timedelta((day.isoweekday() - parts["before_weekday"]) % 7 or 7)
    return day


def _resolve_day_of_month(
    parts: Mapping[str, int], today: date, current_date: date | None
) -> date | None:
    if "years" in parts:
        parts = {**parts, "year": today.year + parts["years"]}
    has_month = "month" in parts or "months" in parts
    first_day = current_date if current_date and not has_month else today
    start = first_day.year * 12 + first_day.month - 1 + parts.get("months", 0)
    if "year" in parts:
        start = max(start, parts["year"] * 12) if "month" not in parts else parts["year"] * 12
    for month_count in range(start, start + _MAX_MONTHS_AHEAD + 1):
        year, month = month_count // 12, month_count % 12 + 1
        if month == parts.get("month", month) and year == parts.get("year", year):
            day = _find_day_in_month(parts, year, month)
            if day and (day >= today or "year" in parts):
                return day
    return None


def _find_day_in_month(parts: Mapping[str, int], year: int, month: int) -> date | None:
    first_weekday, day_count = calendar.monthrange(year, month)
    if "day" in parts:
        days, rank = range(1, day_count + 1), parts["day"]
    else:
        first_match = (parts.get("weekday", 1) - 1 - first_weekday) % 7 + 1
        days, rank = range(first_match, day_count + 1, 7), parts["nth"]
    if not 0 < abs(rank) <= len(days):
        return None
    return date(year, month, days[rank - (rank > 0)])  # rank -1 is the last


def _resolve_weekday(parts: Mapping[str, int], today: date, current_date: date | None) -> date:
    if "weeks" in parts:
        day = _get_monday(today) + timedelta(parts["weekday"] - 1, weeks=parts["weeks"])
        return day if day >= today else day + timedelta(weeks=1)
    if "later" in parts:  # "the Monday after"
        first_day = (current_date or today) + timedelta(1)
    elif "next" in parts:  # 1 for "next Friday", 0 for "this Friday"
        first_day = today + timedelta(parts["next"])
    else:
        first_day = max(today, _get_monday(current_date or today))
    return first_day + timedelta((parts["weekday"] - first_day.isoweekday()) % 7)


def _get_monday(day: date) -> date:
    return day - timedelta(day.weekday())


def list_date_readings(
    parts: Mapping[str, int], today: date, current_date: date | None = None
) -> list[date]:
    """Return every day that `parts` can denote, starting with the result of `resolve_date`.

    "Next Friday" may also be the Friday of next week, and with the part `transposable`, the day
    and the month may be swapped. The arguments are those of `resolve_date`.
    """
    readings = [resolve_date(parts, today, current_date), resolve_date(parts, today)]
    if parts.get("next") == 1:
        readings.append(resolve_date({**parts, "weeks": 1}, today))
    elif parts.keys() == {"weekday"}:  # said on a Friday, "Friday" may be a week away
        readings.append(resolve_date({**parts, "next": 1}, today))
    if "transposable" in parts:
        swapped_parts = {**parts, "day": parts["month"], "month": parts["day"]}
        readings.append(resolve_date(swapped_parts, today))
    return list(dict.fromkeys(filter(None, readings)))


def as_date(value: object) -> date | None:
    """Return the date that `value` spells in ISO format, or None if it is anything else."""
    try:
        return date.fromisoformat(value) if isinstance(value, str) and "-" in value else None
    except ValueError:
        return None
