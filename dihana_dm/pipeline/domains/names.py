"""What the words of a name say: which domain an utterance mentions, and which fields are alike."""

import re
from collections.abc import Iterable
from functools import lru_cache

from dihana_dm.dialog.domain import get_local_name

ORIGIN_WORDS = frozenset(("from", "origin", "origen", "departure"))
DESTINATION_WORDS = frozenset(("to", "destination", "destino"))
LOCATION_WORDS = frozenset(
    {"city", "town", "area", "location", "place", "part", "where", "ciudad", "zona", "sitio"}
    | ORIGIN_WORDS - {"from"}
    | DESTINATION_WORDS - {"to"}
)
PRICE_WORDS = frozenset(("price", "pricerange", "fare", "cost", "rent", "entrancefee", "precio"))
SYNONYM_SETS = (
    PRICE_WORDS,  # first, as `price_per_night` is no date
    frozenset(("day", "date", "night", "evening", "día", "fecha")),
    frozenset(("time", "hora")),
    LOCATION_WORDS,
    frozenset(("people", "group", "party", "travelers", "seats", "personas")),
)


@lru_cache(maxsize=4096)
def split_name(name: str) -> frozenset[str]:
    """Return the words of `name`, also in the singular: `RentalCars_1` has `car`."""
    words = {word.casefold() for word in re.findall(r"[A-Z]?[^\W\d_A-Z]+", name)}
    return frozenset(word.removesuffix(suffix) for word in words for suffix in ("", "s", "es"))


def find_kind(field: str) -> frozenset[str] | None:
    """Return the first of `SYNONYM_SETS` that has a word of the local name of `field`, or None."""
    words = split_name(get_local_name(field))
    return next((synonyms for synonyms in SYNONYM_SETS if words & synonyms), None)


def find_like_fields(field: str, candidates: Iterable[str]) -> list[str]:
    """Return the `candidates` that have the local name of `field`, or else those of its kind."""
    names, local_name, kind = list(candidates), get_local_name(field), find_kind(field)
    return [name for name in names if get_local_name(name) == local_name] or [
        name for name in names if kind and find_kind(name) is kind
    ]
