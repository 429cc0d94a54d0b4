"""The order of a dialog's rows in a turn table, which may have been sorted."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from dihana_dm.corpus.corpus import Turn
from dihana_dm.errors import InputError

_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[.,'\s](?=\d{3}(?!\d))")
_NUMBER_PATTERN = re.compile(r"(?:^-)?\d+(?:[.,]\d+)?")

type TurnNumber = tuple[Decimal, ...]
"""The numbers in a cell, such as "2", "2.0" or "turn 2". It is empty if the cell has none."""


def parse_turn_number(cell: str) -> TurnNumber:
    """Return the sort key of `cell`, a cell of the `turn` column."""
    # "2.000" may also be 2 with three decimals, but then every cell is scaled alike.
    texts = _NUMBER_PATTERN.findall(_THOUSANDS_SEPARATOR.sub("", cell.strip()))
    return tuple(Decimal(text.replace(",", ".")) for text in texts)


def find_first_number(numbers: Iterable[TurnNumber]) -> int:
    """Return 0 if the table with `numbers` counts turns from 0, and otherwise 1."""
    return 0 if (Decimal(0),) in numbers else 1


def sort_turns(
    turns: Sequence[Turn], numbers: Sequence[TurnNumber], first_number: int, location: str
) -> tuple[Turn, ...]:
    """Return the turns of one dialog in order.

    Args:
        turns: The turns, in the order of their rows.
        numbers: The number of each turn. One may be missing if the others leave exactly one gap.
            If all are, the order of the rows is kept.
        first_number: The result of `find_first_number` for the table.
        location: The table, for error messages.

    Raises:
        InputError: Two turns have one number, or a missing number is ambiguous.
    """
    if not any(numbers):
        return tuple(turns)
    expected = {(Decimal(first_number + index),) for index in range(len(turns))}
    gaps = expected.difference(numbers)
    turns_by_number: dict[TurnNumber, Turn] = {}
    for number, turn in zip(numbers, turns, strict=True):
        if not number and len(gaps) != 1:
            cause = "the column 'turn' has no number here, so the order of the dialog is unknown"
            raise InputError(f"{location}, line {turn.line}: {cause}")
        if (first := turns_by_number.setdefault(number or min(gaps), turn)) is not turn:
            cause = f"line {first.line} is turn {' '.join(map(str, number))} of this dialog too"
            raise InputError(f"{location}, line {turn.line}: {cause}")
    return tuple(turns_by_number[number] for number in sorted(turns_by_number))
