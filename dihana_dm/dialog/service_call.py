"""A logged request to the application's service, and the value mappings that logs hold."""

import json
from collections.abc import Mapping
from sys import intern
from typing import Any, NamedTuple

from dihana_dm.dialog.frozen import EMPTY_MAPPING, FrozenDict, freeze_mapping
from dihana_dm.dialog.turn import MAX_ITEMS, validate_text
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value, validate_keys


class ServiceCall(NamedTuple):
    """A query or a transaction that the logged system executed before it answered.

    Attributes:
        name: The concept that was requested, such as `ReserveRestaurant`.
        arguments: The attribute values that were sent.
        results: The returned rows. After an error they are the proposed alternatives.
        error: The cause of the failure, or "" if the call succeeded.
    """

    name: str
    arguments: FrozenDict[str] = EMPTY_MAPPING
    results: tuple[FrozenDict[str], ...] = ()
    error: str = ""

    @classmethod
    def from_json(cls, data: object) -> ServiceCall:
        """Return the call for the JSON object `data`, or raise `InputError`.

        `results` is a list of objects, or one object.
        """
        fields = validate_keys(data, cls._fields, "a service call")
        if not (name := validate_text(fields.get("name", ""), "a service call's name").strip()):
            raise InputError('a service call needs a "name"')
        results = fields.get("results") or ()
        rows = results if isinstance(results, list | tuple) else [results]
        return cls(
            name=intern(name),
            arguments=parse_values(fields.get("arguments") or {}, "a service call's arguments"),
            results=tuple(parse_values(row, "a service call's result") for row in rows),
            error=validate_text(fields.get("error") or "", "a service call's error"),
        )

    def to_json(self) -> dict[str, Any]:
        """Return the call as JSON values, which `from_json` accepts."""
        data: dict[str, Any] = {"name": self.name, "arguments": dict(self.arguments)}
        if self.results or not self.error:
            data["results"] = list(map(dict, self.results))
        return data | {"error": self.error} if self.error else data


def parse_values(data: object, description: str) -> FrozenDict[str]:
    """Convert a JSON object to a mapping from names to text.

    Args:
        data: The object. Null and empty values are omitted, and nested values become JSON text.
        description: The name of `data` in error messages.

    Raises:
        InputError: If `data` is not an object, or exceeds `MAX_ITEMS` or `MAX_TEXT_LENGTH`.
    """
    if not isinstance(data, dict | Mapping):
        raise InputError(
            f"{description} must be an object with names as keys, not {format_value(data)}"
        )
    if len(data) > MAX_ITEMS:
        raise InputError(f"{description} may have at most {MAX_ITEMS:,} keys, got {len(data):,}")
    values = {}
    for name, value in data.items():
        is_nested = isinstance(value, dict | list)
        text = json.dumps(value, ensure_ascii=False) if is_nested else str(value).strip()
        if text and value is not None:
            values[intern(str(name).strip())] = intern(validate_text(text, description))
    return freeze_mapping(values)
