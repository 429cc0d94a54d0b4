"""Validation of the single values in task data, with the key path of each error."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value, suggest_name


class Schema(NamedTuple):
    """The type of a setting. Loading a model checks these, so they need no library's import.

    Attributes:
        description: The constraint that an error message states.
        types: The accepted types, which never include `bool`.
        is_valid: A further condition on a value of those types.
    """

    description: str
    types: type | tuple[type, ...]
    is_valid: Callable[[Any], bool] = lambda value: True


TEXT = Schema("text", str)
TABLE = Schema("a table", Mapping, lambda table: all(isinstance(key, str) for key in table))
_LIST = Schema("a list", (list, tuple, set, frozenset))


class TaskError(InputError):
    """An error in task data."""

    keys: tuple[str, ...] = ()
    """The key path of the invalid value."""


def validate_name(value: Any) -> str:
    """Return `value`, the name of a field, act or label, without surrounding whitespace.

    Raises:
        InputError: If `value` is not a string, is empty or contains one of `( ) : ,`.
    """
    name: str = validate_type(value, TEXT).strip()
    if not name or set(name) & set("():,"):
        raise InputError(
            f"{format_value(value)} cannot be a name: it is empty or contains one of ( ) : ,"
        )
    return name


@contextmanager
def locate_errors(*keys: str) -> Iterator[None]:
    """Re-raise an `InputError` as a `TaskError` at the key path `keys`."""
    try:
        yield
    except InputError as cause:
        error = TaskError(f"{'.'.join(keys)}: {cause}" if keys else cause)
        error.keys = keys
        raise error from cause


def validate_type(value: Any, schema: Schema) -> Any:
    """Return `value`, or raise `InputError` with the description of `schema` if it does not fit."""
    if isinstance(value, bool) or not (isinstance(value, schema.types) and schema.is_valid(value)):
        raise InputError(f"expected {schema.description}, got {format_value(value)}")
    return value


def convert_list(value: Any) -> list[Any]:
    """Return the list `value`. A string is shorthand for a list of one item."""
    return [value] if isinstance(value, str) else list(validate_type(value, _LIST))


def resolve_name(value: Any, known_names: Collection[str], kind: str) -> str:
    """Return the entry of `known_names` that equals `value`, preferring the same letter case."""
    name = validate_name(value)
    for known_name in (name,) if name in known_names else known_names:
        if known_name.casefold() == name.casefold():
            return known_name
    raise InputError(f"unknown {kind} {format_value(name)}{suggest_name(name, known_names)}")


def convert_transaction_table(value: Any) -> dict[str, Any]:
    """Return the table `value`. A list of names is shorthand for entries without settings."""
    if isinstance(value, dict):
        return value
    return {validate_name(name): {} for name in convert_list(value)}
