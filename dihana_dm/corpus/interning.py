"""Deduplication of equal mappings, which reduces the memory use of a large corpus."""

from functools import lru_cache
from typing import Any

from dihana_dm.dialog.frozen import FrozenDict
from dihana_dm.dialog.turn import UserTurn


def intern_turn(turn: UserTurn) -> UserTurn:
    """Return a turn equal to `turn` that shares its item mappings with recent equal ones."""
    return turn._replace(
        concepts=turn.concepts and _intern_mapping(*turn.concepts.items()),
        attributes=turn.attributes and _intern_mapping(*turn.attributes.items()),
        acts=turn.acts and _intern_mapping(*turn.acts.items()),
    )


def intern_values(values: FrozenDict[str]) -> FrozenDict[str]:
    """Return `values`, or a recent equal mapping."""
    return values and _intern_mapping(*values.items())


@lru_cache(maxsize=2**14)
def _intern_mapping(*items: tuple[str, Any]) -> FrozenDict[Any]:
    return FrozenDict(items)
