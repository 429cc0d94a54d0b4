"""The moment from which relative dates and times are counted."""

from collections.abc import Mapping
from datetime import date, datetime

from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value

TODAY = "today"
"""The conversation variable that holds the reference date, or datetime, in ISO format."""


def parse_reference_time(today: date | str) -> date:
    """Return `today` as a date, or as a datetime if it has a time of day.

    Raises:
        InputError: If `today` is not in ISO format.
    """
    text = str(today).replace(" ", "T")
    try:
        return (datetime if "T" in text else date).fromisoformat(text)
    except ValueError:
        message = f"today must be a date such as 2027-03-24, got {format_value(today)}"
        raise InputError(message) from None


def get_reference_time(variables: Mapping[str, str]) -> date:
    """Return the reference time in a conversation's `variables`, or else the current time."""
    return parse_reference_time(today) if (today := variables.get(TODAY)) else datetime.now()
