"""The backend protocol."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.turn import ContextValue


class Lookup(NamedTuple):
    """The result of a backend query.

    Attributes:
        results: The application's own data, which is returned as `Decision.results`.
        context: The features of the result that the policy sees, such as `{"matches": "many"}`.
        facts: Further values for the NLG, which the policy does not see.
    """

    results: Any = None
    context: Mapping[str, ContextValue] = EMPTY_MAPPING
    facts: Mapping[str, Any] = EMPTY_MAPPING


EMPTY_LOOKUP = Lookup()

type Backend = Callable[[tuple[str, ...], Mapping[str, str]], tuple[Any, ...]]
"""Takes the target concepts and the register's values; returns a `Lookup` or `(results, context)`.

It is called on every turn, also before a confirmation and again after a race between servers, so
it must not have side effects. Its optional attribute `names` holds `NameLists`.
"""

type NameLists = Mapping[str, Mapping[str, str]]
"""For each list name, such as `stations`: the canonical value of each spoken name."""


def get_name_lists(backend: Backend | None) -> NameLists:
    """Return the name lists that `backend` offers to the NLU, which may be none."""
    names = getattr(backend, "names", None)
    return names if isinstance(names, Mapping) else EMPTY_MAPPING
