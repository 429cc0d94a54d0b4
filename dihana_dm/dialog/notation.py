"""The notation of user turns: `(Affirmation)(Hour@0.9)(Destination=Granada@0.4)`."""

import re
from collections.abc import Iterable
from sys import intern

from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value

MAX_LENGTH = 10_000

Item = tuple[str, str, float]
"""A name, a value (empty for a concept or an act) and a confidence."""

_TEXT = r"[^\\()@=]*(?:\\.[^\\()@=]*)*"
# The last group matches text that is not an item, so that it is reported and not skipped.
_ITEM_PATTERN = re.compile(rf"\(({_TEXT})(={_TEXT})?(@[^()]*)?\)|(\S.*)", re.DOTALL)
_ESCAPE_PATTERN = re.compile(r"\\(.)", re.DOTALL)
_SPECIAL_CHARACTER_PATTERN = re.compile(r"[\\()@=]")


def parse_items(source: str) -> list[Item]:
    """Return the items of the notation `source`, in order.

    Raises:
        InputError: If `source` is malformed or longer than `MAX_LENGTH`.
    """
    if len(source) > MAX_LENGTH:
        raise InputError(
            f"a user turn may have at most {MAX_LENGTH:,} characters, got {len(source):,}"
        )
    has_escapes = "\\" in source
    items = []
    for name, assignment, suffix, remainder in _ITEM_PATTERN.findall(source):
        if has_escapes:
            name, assignment = _unescape_text(name), _unescape_text(assignment)
        name, value = name.strip(), assignment[1:].strip()
        if not name or (assignment and not value):
            raise InputError(
                f"malformed user turn at {format_value(remainder or source)}: write items as "
                r"(Name), (Name=value) or (Name=value@0.8), with \ before any ( ) @ = inside them"
            )
        items.append((intern(name), value, _parse_confidence(suffix[1:], name) if suffix else 1.0))
    return items


def format_items(items: Iterable[Item]) -> str:
    """Return the notation of `items`. A confidence of 1 is omitted."""
    return "".join(
        f"({_escape_text(name)}{value and '='}{_escape_text(value)}"
        f"{f'@{confidence}' if confidence < 1 else ''})"
        for name, value, confidence in items
    )


def create_confidence_error(confidence: object, name: str) -> InputError:
    """Return the error for an invalid `confidence` of the item `name`."""
    return InputError(
        f"the confidence of {name!r} must be a number from 0 to 1, not {format_value(confidence)}"
    )


def _escape_text(text: str) -> str:
    return _SPECIAL_CHARACTER_PATTERN.sub(r"\\\g<0>", text)


def _unescape_text(text: str) -> str:
    return _ESCAPE_PATTERN.sub(r"\1", text)


def _parse_confidence(text: str, name: str) -> float:
    try:
        confidence = float(text.replace(",", "."))
    except ValueError:
        raise create_confidence_error(text, name) from None
    if not 0 <= confidence <= 1:
        raise create_confidence_error(confidence, name)
    return confidence
