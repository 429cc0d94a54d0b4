"""Remembers a month that was named without a day: after "in May", "the 5th" is in May."""

import copy
from collections.abc import Container, Mapping
from datetime import date

from dihana_dm.language.dates import DATE_PARTS
from dihana_dm.nlu.interpretation import Mention

MONTH_KEY = "month"


def apply_remembered_month(mentions: dict[str, Mention], variables: Mapping[str, str]) -> None:
    """Add the month in `variables` to each of `mentions` that names only a day, in place."""
    if variables.get(MONTH_KEY, "").isdecimal():
        for name, mention in mentions.items():
            if isinstance(mention.value, dict) and mention.value.keys() == {"day"}:
                parts = {**mention.value, "month": int(variables[MONTH_KEY])}
                mentions[name] = copy.replace(mention, value=parts)


def remember_month(
    mentions: Mapping[str, Mention], resolved_names: Container[str], now: date
) -> dict[str, str]:
    """Return the change to the variables. It is empty if `mentions` has no date.

    Args:
        mentions: The mention of each attribute.
        resolved_names: The attributes whose mentions gave a value.
        now: The date of the call.
    """
    changes = {}
    for name, mention in mentions.items():
        parts = mention.value
        if isinstance(parts, dict) and parts.keys() <= DATE_PARTS:
            month = (
                (now.month - 1 + parts["months"]) % 12 + 1
                if "months" in parts
                else parts.get("month", "")
            )
            changes[MONTH_KEY] = "" if name in resolved_names or "day" in parts else str(month)
    return changes
