"""Phone, account and card numbers, which are sequences of digits and not quantities."""

import re
from collections.abc import Sequence

from dihana_dm.nlu.entities import Entity
from dihana_dm.utils.privacy import find_identifiers

DIGITS = "digits"
"""The entity type of a digit string."""
_DATE = r"(?:[0-9]{4}(?:[-./][0-9]{1,2}){2}|(?:[0-9]{1,2}[-./]){2}[0-9]{4})$"
DIGITS_PATTERN = re.compile(rf"(?!{_DATE})\+?(?:[-( )./]{{0,3}}[0-9]){{7,}}")

_DIGIT_BY_WORD = {"oh": "0"} | {
    word: str(digit)
    for words in (
        "zero one two three four five six seven eight nine",
        "cero uno dos tres cuatro cinco seis siete ocho nueve",
    )
    for digit, word in enumerate(words.split())
}
_REPEAT_COUNTS = {"double": 2, "triple": 3}


def add_digit_strings(text: str, entities: Sequence[Entity]) -> list[Entity]:
    """Return the `entities` of `text`, with each digit string instead of the entities inside it.

    A digit string has at least seven digits. Its value is as written, unless it is dictated one
    digit at a time.

    >>> [each.values for each in add_digit_strings("+44 7700 900123, or 5 5 5 0 1 0 2", [])]
    [('+44 7700 900123',), ('5550102',)]
    """
    result = list(entities)
    for start, end in find_identifiers(text):
        start = len(text[:start].rstrip("+("))
        start += text[start] == "(" and ")" not in text[start:end]
        value = _join_dictated_digits(text[start:end])
        overlapping = [each for each in result if each.start < end and start < each.end]
        has_date_or_time = any(  # as in "10.30-11.30", or "9 10 2027 5 pm"
            each.type.startswith(("date", "time"))
            and not each.is_weak
            and ("." in each.text or each.end > end)
            for each in overlapping
        )
        if DIGITS_PATTERN.fullmatch(value) and not has_date_or_time:
            result = [each for each in result if each not in overlapping]
            result.append(Entity(DIGITS, start, end, text[start:end], (value,), is_weak=False))
    return sorted(result, key=lambda each: each.start)


def _join_dictated_digits(text: str) -> str:
    """Return the digits of `text` if each word is one digit, and otherwise `text`."""
    digits, repeat_count = "", 1
    for word in re.split(r"[-, ]+", text.lower()):
        if word in _REPEAT_COUNTS:
            repeat_count = _REPEAT_COUNTS[word]
        elif len(digit := _DIGIT_BY_WORD.get(word, word)) == 1:
            digits, repeat_count = digits + digit * repeat_count, 1
        else:
            return text
    return digits
