"""The translation of attribute values to conditions on columns."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

from dihana_dm.backends.database.cells import compute_key, compute_magnitude
from dihana_dm.dialog.constraints import parse_exclusion
from dihana_dm.dialog.turn import ANY

LOWEST, HIGHEST = "lowest", "highest"
"""The values that sort by their attribute instead of filtering."""

_DONT_CARE_KEYS = frozenset((ANY, "dontcare", "don't care", "dont care", "do n't care"))
_BOUND = re.compile(r"(under|over|at most|at least|before|after) (.+)")
_TIME_INTERVAL = re.compile(r"(\d?\d:\d\d)-(\d?\d:\d\d)")
_TIME = re.compile(r"\d?\d:\d\d")
_BOUND_NAME = re.compile(
    r"(?:(?P<after>(?:leave|depart).?(?:at|after))|(?P<before>arrive.?by))$", re.IGNORECASE
)
_STRICT_MARGIN = 1e-9  # Makes a bound exclusive. It is far below the precision of real data.


class Interval(NamedTuple):
    """The magnitudes from `low` to `high`, both included."""

    low: float = -math.inf
    high: float = math.inf


class Condition(NamedTuple):
    """A cell satisfies it if it has one of `keys` or lies in one of `intervals`, unless negated."""

    keys: tuple[str, ...] = ()
    intervals: tuple[Interval, ...] = ()
    is_negated: bool = False

    @property
    def target(self) -> float | None:
        """The magnitude to which the nearest cell is closest, or None for a name or exclusion."""
        if self.is_negated:
            return None
        if self.keys:
            return compute_magnitude(self.keys[0])
        ends = [end for end in self.intervals[0] if math.isfinite(end)]
        return sum(ends) / len(ends)

    def matches_cell(self, cell: str) -> bool:
        """Return whether the text `cell` satisfies the condition."""
        key = compute_key(cell)
        magnitude = compute_magnitude(key) if self.intervals else None
        is_inside = magnitude is not None and any(
            interval.low <= magnitude <= interval.high for interval in self.intervals
        )
        return (is_inside or key in self.keys) != self.is_negated


class Ordering(NamedTuple):
    """Ascending distance of a column's magnitudes from `target`, which may be infinite."""

    column: str
    target: float


type Conditions = Mapping[str, Condition]
"""The condition on each column, all of which a row must satisfy."""


class Table(Protocol):
    """Rows of text cells. Threads may share it.

    Attributes:
        columns: The column names, in the order of each row's cells.
    """

    columns: tuple[str, ...]

    def select_rows(
        self, conditions: Conditions, ordering: Ordering | None, limit: int
    ) -> tuple[Sequence[Sequence[str]], int]:
        """Return the first `limit` rows that satisfy `conditions`, and the number of all of them.

        Rows follow `ordering`, with cells that have no magnitude last, and then the table's order.
        """

    def has_rows(self, conditions: Conditions) -> bool:
        """Return whether any row satisfies `conditions`."""

    def close(self) -> None:
        """Release any connections. The table remains usable."""

    def get_distinct_cells(self, column: str) -> Collection[str]:
        """Return the different non-empty cells of `column`."""


@lru_cache(maxsize=1024)
def parse_condition(value: str) -> Condition | None:
    """Return the condition that the attribute `value` denotes, or None if it filters nothing.

    >>> parse_condition("at least 4"), parse_condition("dontcare")
    (Condition(keys=(), intervals=(Interval(low=4.0, high=inf),), is_negated=False), None)
    """
    if value.casefold() in _DONT_CARE_KEYS or value in (LOWEST, HIGHEST):
        return None
    excluded_values = parse_exclusion(value)
    keys: list[str] = []
    intervals: list[Interval] = []
    for item in excluded_values or (value,):
        if item_intervals := _parse_intervals(item):
            intervals += item_intervals
        else:
            keys.append(compute_key(item))
    return Condition(tuple(keys), tuple(intervals), is_negated=bool(excluded_values))


def add_implied_bound(attribute: str, value: str) -> str:
    """Return `value`, as a bound if it is a time and the name of `attribute` says that it is one.

    >>> add_implied_bound("train.arriveBy", "10:15"), add_implied_bound("time", "10:15")
    ('before 10:15', '10:15')
    """
    match = _TIME.fullmatch(value) and _BOUND_NAME.search(attribute)
    return f"{match.lastgroup} {value}" if match else value


def find_implied_order(values: Mapping[str, str]) -> dict[str, str]:
    """Return the sort that puts the row first which is closest to an implied bound in `values`."""
    return {
        name: HIGHEST if match["before"] else LOWEST
        for name, value in values.items()
        if value.startswith(("before ", "after ")) and (match := _BOUND_NAME.search(name))
    }


def satisfies_value(cell: str | None, value: str) -> bool:
    """Return whether `cell`, which is None if it is empty, satisfies the attribute `value`."""
    condition = parse_condition(value)
    return condition is None or condition.matches_cell(cell or "")


def is_ordered_value(value: str) -> bool:
    """Return whether cells can be nearer to or further from the attribute `value`."""
    condition = parse_condition(value)
    return condition is not None and condition.target is not None


def _parse_intervals(value: str) -> list[Interval]:
    if times := _TIME_INTERVAL.fullmatch(value):
        start, end = (compute_magnitude(compute_key(time)) for time in times.groups())
        if start is None or end is None:
            return []
        crosses_midnight = start > end
        return (
            [Interval(low=start), Interval(high=end)]
            if crosses_midnight
            else [Interval(start, end)]
        )
    if not (bound := _BOUND.fullmatch(value)):
        return []
    if (magnitude := compute_magnitude(compute_key(bound[2]))) is None:
        return []
    # "Before 16:00" includes 16:00, but "before 2027-01-08" does not include that day.
    is_strict = bound[1] in ("under", "over") or (" " not in bound[1] and ":" not in bound[2])
    margin = _STRICT_MARGIN * max(abs(magnitude), 1) if is_strict else 0
    if bound[1] in ("under", "at most", "before"):
        return [Interval(high=magnitude - margin)]
    return [Interval(low=magnitude + margin)]
