"""What the `<meta>` elements of a grammar declare about the task's attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

type NameLists = Mapping[str, Sequence[str]]


@dataclass(frozen=True, slots=True)
class Declarations:
    """The parsed meta elements, which docs/grammars.md describes.

    Attributes:
        groups: The attributes of each group.
        lapses: For each attribute, the items whose change makes it stale.
        nouns: The words that name each attribute or group.
        order: The attributes that hold a list position.
        round_trip: The origin, the destination and the attributes of a leg; None if undeclared.
    """

    groups: NameLists
    lapses: NameLists
    nouns: NameLists
    order: Sequence[str]
    round_trip: Sequence[str] | None


def parse_declarations(meta: NameLists) -> Declarations:
    """Return the declarations in `meta`, which maps each meta name to its content's words."""

    def select_entries(prefix: str) -> NameLists:
        return {name.removeprefix(prefix): meta[name] for name in meta if name.startswith(prefix)}

    return Declarations(
        groups=select_entries("group:"),
        lapses=select_entries("lapses:"),
        nouns=select_entries("nouns:"),
        order=meta.get("order", ()),
        round_trip=meta.get("round-trip"),
    )
