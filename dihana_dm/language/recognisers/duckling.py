"""The entities of Duckling, as Rasa reports them."""

import re
from collections.abc import Mapping
from datetime import datetime, time, timedelta
from typing import Any

from dihana_dm.language.recognisers.recognition import Slot

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d")
_TIME_GRAINS = ("hour", "minute", "second")
_ONE_DAY, _ONE_HOUR, _ONE_MINUTE = timedelta(days=1), timedelta(hours=1), timedelta(minutes=1)
_AMBIGUOUS_DATE_CONFIDENCE = 0.5
"""For the first day of a period such as "next week", so that the caller is asked to confirm it."""


def read_entity_value(slot: Slot, entity: Mapping[str, Any]) -> Slot:
    """Return `slot` with the value of `entity`, and for a timestamp its `date` and `time`.

    Raises:
        AttributeError, KeyError, TypeError, ValueError: If `entity` is malformed.
    """
    value = entity["value"]
    start, end = _get_bounds(value)
    if not _TIMESTAMP.match(str(start or end)):
        is_interval = isinstance(value, Mapping)
        return slot._replace(value=_format_number_range(start, end) if is_interval else str(value))
    start, end = _parse_timestamp(start), _parse_timestamp(end)
    details = entity.get("additional_info") or {}
    grain = (details.get("to") or details.get("from") or details).get("grain")
    spans_days = bool(start and end and end - start > _ONE_DAY)
    day = (start or end).date().isoformat()
    if grain not in _TIME_GRAINS or spans_days:
        if spans_days or not (start and end) or grain not in ("day", None):
            slot = slot._replace(confidence=min(slot.confidence, _AMBIGUOUS_DATE_CONFIDENCE))
        return slot._replace(value=day, date=day)
    if not (start and end):
        hours = f"after {start:%H:%M}" if start else f"before {_format_end(end)}"
    elif start == end:
        hours = f"{start:%H:%M}"
    else:
        inclusive_end = _get_inclusive_end(end, grain, entity.get("text") or "")
        hours = f"{start:%H:%M}-{_format_end(inclusive_end)}"
    # Duckling adds a date to "5 pm" too, but then lists the next days as further candidates.
    days = [_parse_timestamp(_get_first_bound(entry)) for entry in details.get("values") or ()]
    is_daily = len(days) > 1 and days[1].date() - days[0].date() == _ONE_DAY
    return slot._replace(
        value=hours, date="" if is_daily else day, time=hours, is_date_stated=bool(days)
    )


def _get_bounds(value: object) -> tuple[Any, Any]:
    return (value.get("from"), value.get("to")) if isinstance(value, Mapping) else (value, value)


def _get_first_bound(candidate: Mapping[str, Any]) -> Any:
    return (candidate.get("from") or candidate.get("to") or candidate)["value"]


def _parse_timestamp(text: str | None) -> Any:
    return text and datetime.fromisoformat(text).replace(tzinfo=None)


def _get_inclusive_end(end: datetime, grain: str, text: str) -> datetime:
    """Duckling ends "2 to 6 pm" one `grain` late, at 19:00, but "the morning" at 12:00."""
    if grain != "hour":
        return end - _ONE_MINUTE * (grain == "minute" and end.minute % 5 != 0)
    last_hour = (end - _ONE_HOUR).hour
    numbers = set(map(int, re.findall(r"\b\d{1,2}(?!\d)", text)))
    return end - _ONE_HOUR * bool(numbers & {last_hour, last_hour % 12 or 12})


def _format_end(end: datetime) -> str:
    return "24:00" if end.time() == time.min else f"{end:%H:%M}"


def _format_number_range(start: object, end: object) -> str:
    if start is None and end is None:
        raise ValueError("an interval needs `from` or `to`")
    return (
        f"at most {end}"
        if start is None
        else f"at least {start}"
        if end is None
        else f"{start}-{end}"
    )
