"""English and Spanish expressions about offers, which logs seldom label."""

import re
from typing import NamedTuple

from dihana_dm.backends.database.conditions import HIGHEST, LOWEST

LAST, PREVIOUS = -1, -2
"""Positions other than the 1-based ordinals."""

_POSITION_WORDS = {
    1: "first|1st|primer[oa]?",
    2: "second|2nd|segund[oa]",
    3: "third|3rd|tercer[oa]?",
    4: "fourth|4th|cuart[oa]",
    5: "fifth|5th|quint[oa]",
    LAST: "last|latter|[uú]ltim[oa]",
    PREVIOUS: "previous|earlier|former|anterior",
}
_NOUNS = "one|option|place|choice|offer|result|suggestion|opci[oó]n|sitio"
_CLAUSE_END = r"\s*(?:[.,!?]|$)|\s(?:please|then|instead|you|por favor)\b"
_NEGATION = re.compile(r"(?:\b(?:not|than|but|except|never|no quiero)\b|n't\b)[^,.;!?]*$", re.I)
_DATE_PREPOSITION = re.compile(r"\b(?:on|for|from|until|to|by|para|hasta)\s+$", re.I)
_ALTERNATIVE = re.compile(
    r"\b(?:another|a different|the next|any other|some other) (?:one|option|place|choice)s?\b"
    r"|\b(?:something|somewhere) (?:else|different)\b|\banother(?=\W*$)|\botr[oa](?=\W*$| opci)",
    re.I,
)
_ACCEPTANCE = re.compile(
    r"\W*(?:\b(?:yes|yeah|ok|okay|sure|fine|great|perfect|please|then|thanks|that one|that works|"
    r"that's fine|sounds good|i'll take (?:it|that one|that)|s[ií]|vale|es[ea])\b\W*)+",
    re.I,
)


class Quantity(NamedTuple):
    """What a caller may sort or bound without naming a column.

    Attributes:
        name: Its name in the answer, if the table has no such column.
        column_words: The words that identify its column, in order of preference.
        unit_pattern: Matches the words by which a number refers to it.
    """

    name: str
    column_words: tuple[str, ...]
    unit_pattern: str


class SortOrder(NamedTuple):
    """A superlative: a quantity, and `LOWEST` or `HIGHEST`."""

    quantity: Quantity
    direction: str


_PRICE = Quantity(
    name="price",
    column_words=("price", "cost", "fare", "rent", "total", "precio", "tarifa"),
    unit_pattern=r"[$€£]|\b(?:dollars?|bucks|euros?|pounds|d[oó]lares|price|costs?|rent)\b",
)
_RATING = Quantity(
    name="rating",
    column_words=("rating", "star", "score", "valoraci", "puntuaci"),
    unit_pattern=r"\b(?:rated|rating|stars?|estrellas)\b",
)
_TIME = Quantity(name="time", column_words=("time", "hour", "hora"), unit_pattern="")
_SORT_ORDERS = {
    r"cheapest|least expensive|lowest[ -](?:price|fare|rent|cost)d?": SortOrder(_PRICE, LOWEST),
    r"m[aá]s barat[oa]": SortOrder(_PRICE, LOWEST),
    r"most expensive|priciest|m[aá]s car[oa]": SortOrder(_PRICE, HIGHEST),
    r"(?:best|top|highest)[ -]rat(?:ed|ing)|mejor valorad[oa]": SortOrder(_RATING, HIGHEST),
    r"(?<!at the )earliest|m[aá]s temprano": SortOrder(_TIME, LOWEST),
}
_ANY_POSITION_WORD = "|".join(_POSITION_WORDS.values())
_EXPRESSIONS = (_ANY_POSITION_WORD, *_SORT_ORDERS, _ALTERNATIVE.pattern)
_ANY_EXPRESSION = re.compile(
    rf"[$€£]|(?<!\w)(?:{'|'.join((*_EXPRESSIONS, _PRICE.unit_pattern, _RATING.unit_pattern))})"
)


def may_have_expression(text: str) -> bool:
    """Return False if `text` has no position, superlative, unit or request for an alternative.

    Most utterances have none, and this one case-sensitive search is quicker than those for each.
    """
    return bool(_ANY_EXPRESSION.search(text.lower()))


def find_position_word(text: str, nouns: str, allows_bare_ordinal: bool) -> str | None:
    """Find a reference such as "the first one" that is not negated.

    Args:
        text: The utterance.
        nouns: A pattern for further nouns that may follow the ordinal.
        allows_bare_ordinal: Whether "the first" counts, although it may be a date.

    Returns:
        The word that `parse_position` accepts, or None.
    """
    noun = rf"\s(?:{_NOUNS}|{nouns or _NOUNS})\b"
    pattern = rf"(?:^|\b(?:the|that|el|la) )({_ANY_POSITION_WORD})(?:({noun})|(?={_CLAUSE_END}))"
    for match in re.finditer(pattern, text, re.I):
        prefix = text[: match.start()]
        is_position = match[2] or (allows_bare_ordinal and not _DATE_PREPOSITION.search(prefix))
        if is_position and not _NEGATION.search(prefix):
            return match[1]
    return None


def parse_position(value: str) -> int | None:
    """Return the 1-based position, `LAST` or `PREVIOUS` for a `value` such as "first" or "2"."""
    if re.fullmatch(r"[1-9][0-9]?", value):
        return int(value)
    matches = (key for key, words in _POSITION_WORDS.items() if re.fullmatch(words, value, re.I))
    return next(matches, None)


def find_superlative(text: str) -> tuple[str, SortOrder] | None:
    """Return the first superlative in `text` that is not negated, and its meaning."""
    for pattern, order in _SORT_ORDERS.items():
        if match := _search_affirmative(rf"\b(?:{pattern})\b", text):
            return match[0], order
    return None


def find_quantity(text: str) -> Quantity | None:
    """Return the only quantity whose unit occurs in `text`, or None."""
    quantities = [each for each in (_PRICE, _RATING) if re.search(each.unit_pattern, text, re.I)]
    return quantities[0] if len(quantities) == 1 else None


def requests_alternative(text: str) -> bool:
    """Return whether `text` has an expression such as "another one" that is not negated."""
    return bool(_search_affirmative(_ALTERNATIVE.pattern, text))


def is_acceptance(text: str) -> bool:
    """Return whether `text` consists only of expressions such as "ok, that one"."""
    return bool(_ACCEPTANCE.fullmatch(text))


def _search_affirmative(pattern: str, text: str) -> re.Match[str] | None:
    match = re.search(pattern, text, re.I)
    return None if not match or _NEGATION.search(text[: match.start()]) else match
