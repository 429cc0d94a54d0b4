"""Encodes a row of variables as a string of symbols."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from dihana_dm.errors import InputError
from dihana_dm.policies.protocol import build_index
from dihana_dm.policies.variables import Row, Variables
from dihana_dm.utils.validation import format_value

EPSILON = "<eps>"
UNKNOWN = "<unk>"
"""The symbol of a last answer or a context value that does not occur in training."""

# Symbol ids start at 1, as OpenFst requires. No arc has either of these two.
START = -1
END = 0

type History = tuple[int, ...]


class Symbol(NamedTuple):
    """The argument of a renaming function."""

    text: str
    """The last answer's class, or the digit of a field or an act."""
    variable: str
    """`"last answer"`, or the name of the field or the act."""
    position: int | None
    """The field's 1-based position in the register, or None for another variable."""


type Renaming = Callable[[Symbol], str]


def build_symbol_names(variables: Variables, renaming: Renaming) -> list[list[str]]:
    """Return the symbol name of each value of each of `variables`.

    Raises:
        InputError: `renaming` returns something other than a non-empty string, or `<eps>`.
    """
    symbol_names = []
    for column, (name, values) in enumerate(zip(variables.names, variables.values, strict=True)):
        if column in variables.context_columns:
            symbol_names.append([f"{name}={value}" for value in (*values, UNKNOWN)])
        else:
            position = column if column in variables.register_columns else None
            symbols = (Symbol(text=value, variable=name, position=position) for value in values)
            renamed = [_validate_symbol_name(renaming(symbol)) for symbol in symbols]
            symbol_names.append(renamed if column else [*renamed, UNKNOWN])
    return symbol_names


class Alphabet:
    """Assigns ids to symbols, and defines the n-gram histories.

    Args:
        symbol_names: The result of `build_symbol_names`.
        context_columns: The indices of the context variables.
        order: The n of the n-gram model.

    Attributes:
        symbols: The name of each symbol id.
        ids_by_variable: For each variable, the symbol id of each value.
    """

    def __init__(
        self, symbol_names: Sequence[Sequence[str]], context_columns: range, order: int
    ) -> None:
        self.symbols = list(dict.fromkeys(chain([EPSILON], *symbol_names)))
        ids = build_index(self.symbols)
        self.ids_by_variable = [tuple(ids[name] for name in names) for names in symbol_names]
        self._context_ids = {
            symbol for column in context_columns for symbol in self.ids_by_variable[column]
        }
        self._order = order

    def encode_row(self, row: Row) -> list[int]:
        """Return the symbol id of each value in `row`."""
        return [ids[value] for ids, value in zip(self.ids_by_variable, row, strict=True)]

    def extend_history(self, history: History, symbol: int) -> History:
        """Return the last `order - 1` ids of `history` followed by `symbol`.

        A context symbol resets the history: context names are unordered, and the number of
        pairs of their values is unbounded.
        """
        return () if symbol in self._context_ids else (*history, symbol)[1 - self._order :]


def _validate_symbol_name(name: object) -> str:
    if not isinstance(name, str) or name in ("", EPSILON):
        raise InputError(
            f"a renaming function must return a non-empty string other than {EPSILON!r}, "
            f"got {format_value(name)}"
        )
    return name
