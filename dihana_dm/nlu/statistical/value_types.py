"""The entity type of an attribute, and the choice among an entity's readings."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from dihana_dm.dialog.turn import ANY
from dihana_dm.nlu.digit_strings import DIGITS, DIGITS_PATTERN

TEXT = "text"
DONT_CARE_VALUES = frozenset((ANY, "dontcare"))
_BOOLEAN_VALUES = frozenset(("true", "false", "yes", "no"))
_MIN_TYPE_SHARE = 0.8
_NUMBER = r"(0|[1-9][0-9]{0,6})(\.[0-9]+)?"  # longer digit sequences are identifiers
_TIME = r"[0-9]{2}:[0-9]{2}"
_TYPE_PATTERNS = {
    "date": re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}"),
    "time": re.compile(_TIME),
    "number": re.compile(_NUMBER),
    "time_range": re.compile(rf"(before |after |{_TIME}-)?{_TIME}"),
    "number_range": re.compile(rf"(under |over |at most |at least )?{_NUMBER}"),
    DIGITS: DIGITS_PATTERN,
}


class AttributeFormat(NamedTuple):
    """How the canonical values of an attribute are written.

    Attributes:
        type: An entity type, or `TEXT`.
        decimal_places: The digits after the point that every fractional number has, or 0.
        hour_counts: For a time, the number of logged values in each hour of the day.
        quotes_entities: For text, whether logged values include dates, times or numbers as spoken.
        is_closed: For text, whether the listed values are all that there are, as for a price range.
    """

    type: str = TEXT
    decimal_places: int = 0
    hour_counts: Sequence[int] = ()
    quotes_entities: bool = False
    is_closed: bool = False

    def format_value(self, value: str) -> str:
        """Return the entity reading `value` as the logs write it: 4.3 may become 4.30."""
        is_too_short = len(value.partition(".")[2]) < self.decimal_places
        if is_too_short and _TYPE_PATTERNS["number"].fullmatch(value):
            return f"{Decimal(value):.{self.decimal_places}f}"
        return value

    def weigh_readings(self, readings: Sequence[str]) -> list[tuple[str, float]]:
        """Return each of `readings` with its probability, the likeliest first."""
        if len(readings) == 1:
            return [(self.format_value(readings[0]), 1.0)]
        weights = {
            self.format_value(value): self._count_similar(value) * self._rank_weight**rank
            for rank, value in enumerate(readings)
        }
        total = sum(weights.values())
        return sorted(((value, w / total) for value, w in weights.items()), key=lambda p: -p[1])

    @property
    def _rank_weight(self) -> float:
        return 0.8 if self.hour_counts else 0.1

    def _count_similar(self, value: str) -> float:
        if self.hour_counts and (match := _TYPE_PATTERNS["time"].search(value)):
            return self.hour_counts[int(match[0][:2]) % 24] + 0.5
        return 1.0


def is_symbolic(value: str) -> bool:
    """Return whether `value` is a truth value or "don't care", which callers never spell out."""
    return value in DONT_CARE_VALUES or value.lower() in _BOOLEAN_VALUES


def infer_attribute_format(values: Iterable[str]) -> AttributeFormat:
    """Return the format that most of the logged `values` of one attribute have."""
    counts = Counter(value for value in values if not is_symbolic(value))
    for entity_type, pattern in _TYPE_PATTERNS.items():
        matching = Counter({value: n for value, n in counts.items() if pattern.fullmatch(value)})
        if counts and matching.total() >= _MIN_TYPE_SHARE * counts.total():
            return _describe_values(entity_type, matching)
    return AttributeFormat()


def _describe_values(entity_type: str, counts: Mapping[str, int]) -> AttributeFormat:
    if entity_type.startswith("time"):
        hours = Counter[int]()
        for value, count in counts.items():
            hours[int(value[-5:-3])] += count
        return AttributeFormat(entity_type, hour_counts=[hours[hour] for hour in range(24)])
    lengths = {len(value.partition(".")[2]) for value in counts}
    return AttributeFormat(entity_type, decimal_places=lengths.pop() if len(lengths) == 1 else 0)
