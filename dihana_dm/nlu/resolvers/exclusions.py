"""Decides what a negated value does to its attribute."""

from collections.abc import Sequence

from dihana_dm.dialog.constraints import format_exclusion, parse_exclusion, satisfies_constraint
from dihana_dm.dialog.turn import ANY
from dihana_dm.language.dates import as_date


def resolve_exclusion(
    negated_values: Sequence[str], current_value: str | None, is_exception: bool, is_required: bool
) -> str:
    """Return the value of an attribute after the caller has ruled out `negated_values`.

    Args:
        negated_values: The canonical values that were negated.
        current_value: The attribute's value before the turn, if it has one.
        is_exception: Whether every other value was accepted, as in "any day but Monday".
        is_required: Whether an answer needs the attribute.

    Returns:
        `current_value`, if the caller only ruled out others. Otherwise an exclusion; or `ANY`,
        which withdraws the attribute, if it is required and the caller must still choose.

    >>> resolve_exclusion(["Talgo"], "except AVE", is_exception=False, is_required=False)
    'except AVE|Talgo'
    """
    already_excluded = parse_exclusion(current_value)
    exclusion = format_exclusion([*already_excluded, *negated_values])
    leaves_choice = is_exception or bool(already_excluded)
    if current_value and not leaves_choice and satisfies_constraint(current_value, exclusion):
        return current_value
    if is_required and not (leaves_choice and all(map(as_date, negated_values))):
        return ANY
    return exclusion
