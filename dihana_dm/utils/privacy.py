"""The rule for what a model may store from the logs.

A word, value or sentence is public if it occurs in at least `min_dialog_count` different dialogs,
or if the owner declared it. A caller's identifier, which is a card, phone or account number or an
e-mail address, is never public.
"""

import re
from collections import Counter
from collections.abc import Container, Hashable, Iterable

DEFAULT_MIN_DIALOG_COUNT = 3

_DIGIT_WORDS = (
    "zero|oh|one|two|three|four|five|six|seven|eight|nine|double|triple"
    "|cero|uno|dos|tres|cuatro|cinco|seis|siete|ocho|nueve"
)
_NUMBER_CUES = "account|acct|card|pin|cvv|cvc|phone|extension|cuenta|tarjeta|tel[eé]fono"
_CUE_CONNECTIVES = "number|no|code|is|ending|ends|in|with|n[uú]mero|es|la|el|termina|en"
# `re` compiles these patterns on first use, which answering never needs. Each alternative starts
# at a token boundary, which keeps the search linear in the text's length.
_IDENTIFIER_PATTERN = rf"""(?ix)
    (?P<date>\b(?:\d{{4}}[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./]\d{{4}})(?![-./]?\d))
    | (?<![\w.+%'-])[\w.+%'-]++\ ?@\ ?[\w-]+(?:\.[\w-]+)*            # e-mail address
    | (?<![\w.])[\w.]++(?:\ (?:dot|punto|underscore)\ \w+){{0,3}}    # spoken e-mail address
      \ (?:at|arroba)\ \w+(?:\ (?:dot|punto)\ \w+)+
    | \b[a-z]{{2}}\d\d\ ?[a-z]{{4}}(?:\ ?\d){{7,}}\w*                # IBAN with a bank code
    | \b[^\W\d]*+\d(?:[-\ .()/]{{0,3}}\d){{6,}}\w*                   # seven or more digits
    | \b(?:(?:{_DIGIT_WORDS})[-\ ,]{{1,2}}){{6,}}(?:{_DIGIT_WORDS})\b  # the same, spoken
    | \b(?:{_NUMBER_CUES})(?:\W{{1,3}}(?:{_CUE_CONNECTIVES})){{0,4}}\W{{1,3}}
      (?P<cued>[^\W\d]{{0,4}}\d(?:[-\ .()/]{{0,3}}\d){{2,}}\w*)      # a shorter, named number
    """
# Every identifier has one of these, and this search is several times faster than the full one.
_IDENTIFIER_HINT_PATTERN = rf"(?i)[\d@]| (?:dot|punto) |\b(?:(?:{_DIGIT_WORDS})[- ,]{{1,2}}){{2}}"


def find_identifiers(text: str) -> list[tuple[int, int]]:
    """Return the start and end index of each identifier in `text`.

    >>> find_identifiers("on 2027-01-06 call 555-0102")
    [(19, 27)]
    """
    if not re.search(_IDENTIFIER_HINT_PATTERN, text):
        return []
    return [
        match.span("cued" if match["cued"] else 0)
        for match in re.finditer(_IDENTIFIER_PATTERN, text)
        if not match["date"]
    ]


def contains_identifier(text: str) -> bool:
    """Return whether `text` has a card, phone or account number or an e-mail address."""
    return bool(find_identifiers(text))


def redact_identifiers(text: str, replacement: str = " ") -> str:
    """Return `text` with `replacement` instead of each identifier.

    Apply it before tokenizing, because the tokens of an identifier look like ordinary words.

    >>> redact_identifiers("card 4111 1111 1111 1111, ana@example.org", "#")
    'card #, #'
    """
    for start, end in reversed(find_identifiers(text)):
        text = text[:start] + replacement + text[end:]
    return text


def select_public_items[Item: Hashable](
    items_by_dialog: Iterable[Iterable[Item]], min_dialog_count: int, declared: Container[Item] = ()
) -> set[Item]:
    """Return the logged items that a model may store.

    Args:
        items_by_dialog: The words, values, sentences or features of each dialog. A string, or a
            tuple with a string, that contains an identifier is public only if it is declared.
        min_dialog_count: The number of dialogs in which an item must occur, normally
            `Task.min_dialog_count`.
        declared: The items that come from the task or the database, which are public at any count.
    """
    counts = Counter(item for items in items_by_dialog for item in set(items))
    return {
        item
        for item, count in counts.items()
        if item in declared or (count >= min_dialog_count and not _has_identifier_part(item))
    }


def _has_identifier_part(item: object) -> bool:
    if isinstance(item, tuple):
        return any(map(_has_identifier_part, item))
    return isinstance(item, str) and contains_identifier(item)
