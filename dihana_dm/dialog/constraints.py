"""Attribute values that constrain a field instead of naming one value.

| Form | Example |
|---|---|
| exclusion | `except AVE`, `except AVE|Talgo`, `except 2027-01-11`, `except 05:00-13:00` |
| number bound | `under 50`, `over 50`, `at most 50`, `at least 50` |
| time bound or interval | `before 16:00`, `after 16:00`, `10:00-11:00` |

They are strings like every other value, so registers, states and corpora store them unchanged.
"""

import operator
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decimal import Decimal

_EXCLUSION_PREFIX = "except "
_EXCLUSION_SEPARATOR = "|"
_BOUND_PREFIXES = {"under": "under", "over": "over", "maximum": "at most", "minimum": "at least"}
_COMPARISONS = {
    "under": operator.lt,
    "over": operator.gt,
    "at most": operator.le,
    "at least": operator.ge,
}
_OPPOSITE_BOUNDS = {"before": "after", "under": "at least", "over": "at most"}
_OPPOSITE_BOUNDS |= {opposite: bound for bound, opposite in _OPPOSITE_BOUNDS.items()}
_NUMBER_BOUND = re.compile(rf"({'|'.join(_COMPARISONS)}) (-?\d+(?:\.\d+)?)")
_CLOCK = r"(\d?\d:[0-5]\d)"
_TIME_BOUND = re.compile(rf"(before|after) {_CLOCK}")
_TIME_INTERVAL = re.compile(rf"{_CLOCK}-{_CLOCK}")


def format_exclusion(excluded_values: Iterable[str]) -> str:
    """Return the value that excludes each of `excluded_values`.

    >>> format_exclusion(["AVE", "Talgo"])
    'except AVE|Talgo'
    """
    return _EXCLUSION_PREFIX + _EXCLUSION_SEPARATOR.join(dict.fromkeys(excluded_values))


def parse_exclusion(value: object) -> tuple[str, ...]:
    """Return the values that `value` excludes. The tuple is empty if it is no exclusion."""
    if isinstance(value, str) and value.startswith(_EXCLUSION_PREFIX):
        return tuple(value.removeprefix(_EXCLUSION_PREFIX).split(_EXCLUSION_SEPARATOR))
    return ()


def split_exclusions(
    values: Mapping[str, str],
) -> tuple[dict[str, str], dict[str, tuple[str, ...]]]:
    """Return the entries of `values` that are not exclusions, and what each exclusion rules out.

    >>> split_exclusions({"Class": "turista", "Train-Type": "except AVE"})
    ({'Class': 'turista'}, {'Train-Type': ('AVE',)})
    """
    remaining_values, exclusions = dict(values), {}
    for name, value in values.items():
        if isinstance(value, str) and value.startswith(_EXCLUSION_PREFIX):
            exclusions[name] = parse_exclusion(remaining_values.pop(name))
    return remaining_values, exclusions


def format_number_bound(bound: str | None, number: int | Decimal) -> str:
    """Return `number` as a value. `bound` is None, `under`, `over`, `maximum` or `minimum`."""
    return f"{_BOUND_PREFIXES[bound]} {number}" if bound else str(number)


def negate_value(value: str) -> str:
    """Return the opposite bound of `value` if it is a bound, and otherwise its exclusion.

    >>> negate_value("before 17:00"), negate_value("over 50"), negate_value("AVE")
    ('after 17:00', 'at most 50', 'except AVE')
    """
    if bound := _TIME_BOUND.fullmatch(value) or _NUMBER_BOUND.fullmatch(value):
        return f"{_OPPOSITE_BOUNDS[bound[1]]} {bound[2]}"
    return format_exclusion([value])


def is_bound(value: str) -> bool:
    """Return whether `value` is a bound on a time or on a number."""
    return bool(_TIME_BOUND.fullmatch(value) or _NUMBER_BOUND.fullmatch(value))


def is_constraint(value: str) -> bool:
    """Return whether `value` is an exclusion, a bound or an interval."""
    return bool(parse_exclusion(value) or is_bound(value) or _TIME_INTERVAL.fullmatch(value))


def satisfies_constraint(candidate: str, constraint: str) -> bool:
    """Return whether the plain value `candidate` satisfies `constraint`.

    A `constraint` that is a plain value requires equality, in any letter case. Time bounds and
    intervals include their ends, and an interval may cross midnight.

    >>> satisfies_constraint("Talgo", "except AVE"), satisfies_constraint("50", "under 50")
    (True, False)
    """
    if excluded_values := parse_exclusion(constraint):
        return not any(satisfies_constraint(candidate, each) for each in excluded_values)
    if bound := _NUMBER_BOUND.fullmatch(constraint):
        from decimal import Decimal, InvalidOperation

        try:
            return bool(_COMPARISONS[bound[1]](Decimal(candidate), Decimal(bound[2])))
        except InvalidOperation:
            return False
    if re.fullmatch(_CLOCK, candidate):
        time = candidate.zfill(5)
        if bound := _TIME_BOUND.fullmatch(constraint):
            return time <= bound[2].zfill(5) if bound[1] == "before" else time >= bound[2].zfill(5)
        if interval := _TIME_INTERVAL.fullmatch(constraint):
            start, end = (each.zfill(5) for each in interval.groups())
            return start <= time <= end if start <= end else time >= start or time <= end
    return candidate.casefold() == constraint.casefold()
