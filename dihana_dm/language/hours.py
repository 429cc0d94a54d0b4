"""Times of day as callers give them: "16:00", "before 16:00", "after 16:00" or "10:00-11:00"."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

HOUR_PARTS = frozenset({"hour", "minute", "bound", "until", "from", "to", "now"})
DAY = 24 * 60
_SHIFT_MINUTES = 15  # "later" than 7:00 must leave out the 7:00 itself

_CLOCK = r"([01]?\d|2[0-4]):([0-5]\d)"
_VALUE = re.compile(rf"(?:(before|after) )?{_CLOCK}(?:-{_CLOCK})?")


class Hours(NamedTuple):
    """Minutes after midnight. A bound that is None is open; equal bounds mean "at about"."""

    start: int | None
    end: int | None

    @classmethod
    def parse(cls, value: str) -> Hours | None:
        """The hours that a register value holds, if it holds any."""
        if not (found := _VALUE.fullmatch(value)):
            return None
        first = int(found[2]) * 60 + int(found[3])
        if found[1]:
            return cls(None, first) if found[1] == "before" else cls(first, None)
        last = int(found[4]) * 60 + int(found[5]) if found[4] else first
        return cls(first, last + DAY * (last < first))

    def __str__(self) -> str:
        start, end = ("" if minutes is None else clock(minutes) for minutes in self)
        if start and end:
            return start if start == end else f"{start}-{end}"
        return f"after {start}" if start else f"before {end}"


def clock(minutes: int) -> str:
    """Minutes after midnight as HH:MM. The midnight that ends a day is 24:00."""
    hour, minute = divmod(minutes if minutes == DAY else minutes % DAY, 60)
    return f"{hour:02}:{minute:02}"


def resolve_hours(
    parts: Mapping[str, Any], now: int | None = None, current_hours: Hours | None = None
) -> Hours | None:
    """Return the hours that `parts` denote, or None if they denote none.

    Args:
        parts: Values for keys of `HOUR_PARTS`. `from` and `to` are a part of the day, in hours.
        now: The current time in minutes after midnight, if it is known.
        current_hours: The hours under discussion, from which "earlier" and "later" count.

    >>> str(resolve_hours({"hour": 4, "bound": "before"}))
    'before 16:00'
    """
    if "hour" not in parts:
        if "from" in parts and "to" in parts:
            return Hours(parts["from"] * 60, parts["to"] * 60)
        if "now" in parts:
            return None if now is None else Hours(now, None)
        if current_hours and "bound" in parts:
            return _shift_hours(current_hours, parts["bound"])
        return None
    start = _select_reading(parts, current_hours)
    if "until" in parts:
        end_parts = parts["until"]
        end = _select_reading(end_parts, None)
        if "from" not in end_parts:  # "from ten to two"
            end = min((each for each in _list_readings(end_parts) if each > start), default=end)
        elif "from" not in parts:  # "from seven to nine in the evening"
            start = max((each for each in _list_readings(parts) if each < end), default=start)
        return Hours(start, end + DAY * (end < start))
    return _apply_bound(start, parts.get("bound"))


def list_hour_readings(parts: Mapping[str, Any], now: int | None = None) -> list[Hours]:
    """Return every reading of `parts`, starting with the result of `resolve_hours`.

    >>> [str(hours) for hours in list_hour_readings({"hour": 8})]
    ['08:00', '20:00']
    """
    readings = [resolve_hours(parts, now)]
    if "hour" in parts and "from" not in parts and "from" not in parts.get("until", ()):
        readings += [resolve_hours({**parts, "from": hour, "to": hour + 11}) for hour in (0, 12)]
    return list(dict.fromkeys(filter(None, readings)))


def _apply_bound(minutes: int, bound: str | None) -> Hours:
    return Hours(None if bound == "before" else minutes, None if bound == "after" else minutes)


def _shift_hours(hours: Hours, bound: str) -> Hours:
    gap = _SHIFT_MINUTES * (hours.start == hours.end)
    if bound == "before":
        start = hours.end if hours.start is None else hours.start
        return Hours(None, max(0, (start or 0) - gap))
    return Hours((hours.end or hours.start or 0) + gap, None)


def _list_readings(parts: Mapping[str, Any]) -> list[int]:
    hour: int = parts["hour"]
    hours = [hour % 12, hour % 12 + 12, hour % 12 + 24] if 1 <= hour <= 12 else [hour]
    minutes = [each * 60 + parts.get("minute", 0) for each in hours]
    return [each + DAY * (each < 0) for each in minutes]


def _select_reading(parts: Mapping[str, Any], current_hours: Hours | None) -> int:
    """Return the reading nearest the part of the day, else in `current_hours`, else from 7:00."""
    readings, minute = _list_readings(parts), parts.get("minute", 0)
    if "from" in parts:
        middle = (parts["from"] + parts.get("to", parts["from"])) * 30
        return min(readings, key=lambda each: abs(each - minute - middle))
    if current_hours and "bound" not in parts:
        start, end = current_hours
        for reading in readings:
            if start is not None and end is not None and start <= reading <= end:
                return reading
    return next((each for each in readings if each >= 7 * 60 + min(0, minute)), readings[0])
