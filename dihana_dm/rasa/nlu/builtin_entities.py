"""Replaces Duckling: amounts, numbers, times and a few patterns."""

import re
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from dihana_dm.nlu.entities import Entity as TypedEntity
from dihana_dm.nlu.entities import find_entities
from dihana_dm.nlu.tokens import have_overlap
from dihana_dm.rasa.domain import Entity

PATTERNS = {
    "email": r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    "url": r"\b(?:https?://|www\.)\S*[\w/]",
    "phone-number": r"(?<![\w+])\+?\(?\d(?:[ ().-]{0,2}\d){6,14}\b",
}
DIMENSIONS = (*PATTERNS, "amount-of-money", "number", "time")
_CURRENCY = re.compile(r"[$€£]|\b(?:d[oó]ll?ar|buck|euro|pound|usd|eur|gbp)", re.IGNORECASE)
_MINUS = re.compile(
    r"(?:^|[^\d\s]\s+|^\s+)(?:[-\N{MINUS SIGN}]|minus |negative )[$€£]?$", re.IGNORECASE
)
"""A sign before a number. After another number, it is part of a range or a code."""
_MINUS_LENGTH = 32
_MAX_CONNECTOR_LENGTH = len(" a las ")


class Span(NamedTuple):
    """An entity, and the offsets of its first character and of the character after it."""

    start: int
    end: int
    entity: Entity


def find_builtin_entities(
    text: str, dimensions: Collection[str], language: str, today: date, expected: Collection[str]
) -> list[Span]:
    """Return the entities of the Duckling `dimensions` in `text`.

    A number or an amount is its digits. A time is `2027-01-08`, `20:00` or `2027-01-08 20:00`.

    Args:
        text, language: The message and its language.
        dimensions: Members of `DIMENSIONS`.
        today: The date from which "tomorrow" counts.
        expected: The entities that a form has asked for. They decide what a bare "8" is.
    """
    spans = [
        Span(*match.span(), Entity(name, match[0]))
        for name, pattern in PATTERNS.items()
        if name in dimensions
        for match in re.finditer(pattern, text)
    ]
    if not set(dimensions) - PATTERNS.keys():
        return spans
    typed_entities = [each for each in find_entities(text, language, today) if each.values]
    for found in sorted(typed_entities, key=lambda each: (each.start, each.type == "number")):
        names = [name for name in _list_dimensions(found, text, expected) if name in dimensions]
        if not names:
            continue
        value = found.values[0]
        if found.type == "number" and _MINUS.search(text[: found.start][-_MINUS_LENGTH:]):
            value = f"-{value}"
        span = Span(found.start, found.end, Entity(names[0], value))
        if any(have_overlap(span, other) for other in spans) and names[0] != "number":
            continue
        if names[0] == "time" and spans and (merged := _merge_times(spans[-1], span)):
            spans[-1] = merged
        elif "number" in expected or not any(have_overlap(span, other) for other in spans):
            spans += [span._replace(entity=Entity(name, value)) for name in names]
    return spans


def _list_dimensions(found: TypedEntity, text: str, expected: Collection[str]) -> list[str]:
    if found.type != "number":
        return ["time"] if "time" in expected or not found.is_weak else []
    has_currency = _CURRENCY.search(found.text) or _CURRENCY.match(text[found.end :].lstrip())
    is_amount = has_currency or "amount-of-money" in expected
    return ["amount-of-money", "number"] if is_amount else ["number"]


def _merge_times(first: Span, second: Span) -> Span | None:
    """Return one span for an adjacent date and time of day, in either order."""
    values = sorted((first.entity.value or "", second.entity.value or ""), key=len, reverse=True)
    is_adjacent = 0 <= second.start - first.end <= _MAX_CONNECTOR_LENGTH
    if first.entity.name == "time" and is_adjacent and ":" not in values[0] and ":" in values[1]:
        return Span(first.start, second.end, Entity("time", " ".join(values)))
    return None
