"""The lexicon rules that a grammar can refer to as `builtin:NAME`."""

from typing import Any

from dihana_dm.dialog.constraints import format_number_bound
from dihana_dm.nlu.lexicon.matcher import Parts

BUILTIN_RULES = {
    "date": "date_phrase",
    "time": "time",
    "time_point": "time_point",
    "number": "number_entity",
    "number_range": "number_range",
    "clock": "clock",
    "today_part": "today_part",
    "day_part": "day_part_after_date",
    "replies": "reply",
}
"""The lexicon rule behind each name."""


def get_builtin_value(parts: Parts) -> Any:
    """Return the value that a tag sees for a match: an integer, a number's text, or `parts`."""
    if "value" not in parts:
        return dict(parts)
    if isinstance(parts["value"], int) and "bound" not in parts:
        return parts["value"]
    return format_number_bound(parts.get("bound"), parts["value"])
