"""Converts the mention of an attribute to the text that the register holds."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from dihana_dm.dialog.turn import ANY, Value
from dihana_dm.errors import InputError
from dihana_dm.language.dates import DATE_PARTS, as_date, resolve_date
from dihana_dm.language.hours import HOUR_PARTS, Hours, resolve_hours
from dihana_dm.nlu.interpretation import Mention
from dihana_dm.nlu.interpretation.utterance import DOUBT
from dihana_dm.utils.validation import format_value

PARTS = DATE_PARTS | HOUR_PARTS | {"step"}
_PART_TYPES: dict[str, tuple[type, str]] = {"bound": (str, "text"), "until": (dict, "hours")}


def resolve_values(
    mentions: Mapping[str, Mention],
    current_values: Mapping[str, str],
    now: date,
    earliest_date: date | None = None,
) -> dict[str, Value]:
    """Return the value of each attribute, except those that denote nothing, such as 31 June.

    Args:
        mentions: The mention of each attribute.
        current_values: The register's values, from which "later" and "the 12th" count.
        now: The date, or the datetime, of the call.
        earliest_date: The day before which no weekday falls.

    Raises:
        InputError: If a part of a date or a time has the wrong type.
    """
    values = {}
    for name, mention in mentions.items():
        if text := resolve_value(name, mention.value, current_values, now, earliest_date):
            values[name] = Value(text, round(mention.confidence, 6))
            if day := as_date(text):
                if _contradicts_weekday(mention.value, day):
                    values[name] = Value(text, min(values[name].confidence, DOUBT))
                # "Leave on the 14th and arrive the same day" counts from the new date.
                others = {other: each for other, each in current_values.items() if other != name}
                current_values = {name: text} | others
    return values


def resolve_value(
    name: str,
    value: Any,
    current_values: Mapping[str, str],
    now: date,
    earliest_date: date | None = None,
) -> str | None:
    """Return the text of `value` for attribute `name`, or None. See `resolve_values`."""
    if not isinstance(value, dict):
        return ANY if value is None else "NaN" if isinstance(value, float) else str(value)
    _validate_parts(name, value)
    if "step" in value:
        return _step_position(current_values.get(name, "1"), value["step"])
    if value.keys() <= DATE_PARTS:
        day = _resolve_day(value, current_values, now, earliest_date)
        return day.isoformat() if day else None
    minutes = now.hour * 60 + now.minute if isinstance(now, datetime) else None
    hours = resolve_hours(value, minutes, Hours.parse(current_values.get(name, "")))
    return str(hours) if hours else None


def is_impossible_date(value: Any, now: date) -> bool:
    """Return whether `value` is the parts of a day that its month lacks, such as 30 February."""
    has_day = isinstance(value, dict) and {"day", "month"} <= value.keys() <= DATE_PARTS
    return has_day and resolve_value("a date", value, {}, now) is None


def find_first_date(values: Mapping[str, str]) -> date | None:
    """Return the first of `values` that is a date, or None."""
    return next(filter(None, map(as_date, values.values())), None)


def split_position(position: str) -> tuple[str, int]:
    """Return the anchor and the offset of a list position.

    >>> split_position("last-1"), split_position("2")
    (('last', -1), ('', 2))
    """
    match = re.fullmatch(r"(\D*?)([+-]?\d{1,9})", position)
    return (match[1], int(match[2])) if match else (position, 0)


def _validate_parts(name: str, value: object) -> None:
    """A tag's value may come from another rule, so its type is known only once words match."""
    for key, part in value.items() if isinstance(value, dict) else ():
        expected_type, description = _PART_TYPES.get(key, (int, "a whole number"))
        is_valid = isinstance(part, expected_type) and not (
            isinstance(part, dict) and "hour" not in part
        )
        if key in PARTS and not is_valid:
            raise InputError(
                f"the grammar gave {format_value(part)} as the {key} of {name}, not {description}"
            )
        _validate_parts(name, part)


def _contradicts_weekday(parts: Any, day: date) -> bool:
    if not isinstance(parts, dict) or parts.keys().isdisjoint(("day", "days")):
        return False
    return bool(parts.get("weekday", day.isoweekday()) != day.isoweekday())


def _resolve_day(
    parts: dict[str, int], current_values: Mapping[str, str], now: date, earliest_date: date | None
) -> date | None:
    today = now.date() if isinstance(now, datetime) else now
    day = resolve_date(parts, today, earliest_date or find_first_date(current_values))
    if day and earliest_date and day < earliest_date and "days" not in parts:
        return resolve_date(parts, earliest_date)
    return day


def _step_position(position: str, step: int) -> str:
    anchor, offset = split_position(position)
    offset += step
    return f"{anchor}{offset:+}" if anchor and offset else anchor or str(offset)
