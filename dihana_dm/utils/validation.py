"""Validation of mappings, and the parts of error messages that quote a value."""

import reprlib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from dihana_dm.errors import InputError

_MAX_COMPARED_LENGTH = 200
_TRUNCATING_REPR = reprlib.Repr(maxstring=80)


def format_value(value: object) -> str:
    """Return the `repr` of `value` for an error message, truncated if it is long."""
    return _TRUNCATING_REPR.repr(value)


def suggest_name(name: object, known_names: Iterable[str]) -> str:
    """Return a message suffix with the entry of `known_names` most similar to `name`, or ""."""
    from difflib import get_close_matches

    canonical_names = {known.casefold(): known for known in known_names}
    matches = get_close_matches(
        str(name)[:_MAX_COMPARED_LENGTH].casefold(), canonical_names, n=1, cutoff=0
    )
    return f"; the nearest known one is {canonical_names[matches[0]]!r}" if matches else ""


def validate_keys(data: object, keys: Collection[str], description: str) -> Mapping[str, Any]:
    """Validate the keys of a mapping, ignoring letter case and surrounding whitespace.

    Args:
        data: The value to validate.
        keys: The allowed keys, in lowercase.
        description: The name of `data` in error messages.

    Returns:
        `data`, with its keys normalized.

    Raises:
        InputError: If `data` is not a mapping, or has an unknown or duplicate key.
    """
    if not isinstance(data, dict | Mapping):
        raise InputError(
            f"{description} must be an object with named keys, not {format_value(data)}"
        )
    for key in data:
        if key not in keys:
            break
    else:
        return data
    normalized = {str(key).strip().lower(): value for key, value in data.items()}
    for key in normalized:
        if key not in keys:
            raise InputError(
                f"unknown key {format_value(key)} in {description}{suggest_name(key, keys)}"
            )
    if len(normalized) < len(data):
        raise InputError(f"{description} has the same key twice, in different letter case")
    return normalized
