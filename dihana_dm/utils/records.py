"""Fast construction of the named tuples that every turn creates."""

from collections.abc import Callable
from types import MethodType


def get_constructor[**Fields, Record](
    record_type: Callable[Fields, Record],
) -> Callable[Fields, Record]:
    """Return a function that is equivalent to calling the `NamedTuple` class `record_type`.

    It skips the generic `type.__call__`, which adds half to the cost of a call with positional
    arguments and triples that of a call with keywords.
    """
    return MethodType(record_type.__new__, record_type)
