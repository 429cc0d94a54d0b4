"""A user turn as a flat list of items: the unit that users produce and the error model corrupts."""

from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.turn import UserTurn, Value

_EMPTY_TURN = UserTurn()


class ItemKind(StrEnum):
    """The field of a `UserTurn` that an item belongs to."""

    CONCEPT = auto()
    ATTRIBUTE = auto()
    ACT = auto()


class Item(NamedTuple):
    """One concept, attribute or act of a user turn."""

    kind: ItemKind
    name: str
    value: str = ""
    """The value of an attribute. Empty for the other kinds."""


type ScoredItem = tuple[Item, float]
"""An item and its confidence."""


def iter_items(turn: UserTurn) -> Iterator[ScoredItem]:
    """Yield the concepts, attributes and acts of `turn`, each with its confidence."""
    for name, confidence in turn.concepts.items():
        yield Item(ItemKind.CONCEPT, name), confidence
    for name, (value, confidence) in turn.attributes.items():
        yield Item(ItemKind.ATTRIBUTE, name, value), confidence
    for name, confidence in turn.acts.items():
        yield Item(ItemKind.ACT, name), confidence


def build_turn(scored_items: Iterable[ScoredItem]) -> UserTurn:
    """Return the user turn that consists of `scored_items`. A later duplicate name wins."""
    concepts: dict[str, float] = {}
    attributes: dict[str, Value] = {}
    acts: dict[str, float] = {}
    for item, confidence in scored_items:
        if item.kind is ItemKind.ATTRIBUTE:
            attributes[item.name] = Value(item.value, confidence)
        else:
            (concepts if item.kind is ItemKind.CONCEPT else acts)[item.name] = confidence
    # `_replace` skips validation: the names and values come from a validated task.
    return _EMPTY_TURN._replace(
        concepts=freeze_mapping(concepts),
        attributes=freeze_mapping(attributes),
        acts=freeze_mapping(acts),
    )
