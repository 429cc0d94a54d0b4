"""How cells and callers' values compare: equality by key, and order by magnitude."""

import re
from datetime import date, datetime, time
from functools import lru_cache
from unicodedata import normalize

_CURRENCY = "[$€£¥]"
_CURLY_APOSTROPHE = "\N{RIGHT SINGLE QUOTATION MARK}"
_INTEGER = r"-?(?:[1-9]\d{0,2}(?:[, ]\d{3}){1,4}|\d{1,15})"
_NUMBER = re.compile(rf"{_CURRENCY}? ?({_INTEGER})(?:[.,](\d{{1,17}}))? ?{_CURRENCY}?")
_TIME = re.compile(r"(\d?\d)(?::([0-5]\d)(?::00)?)?(?: ?([ap])\.?m\.?)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_BOOLEAN_KEYS = {"true": "1", "yes": "1", "sí": "1", "false": "0", "no": "0"}
_PRICE_LEVELS = (
    "free",
    "$|cheap|inexpensive|barato",
    "$$|moderate|moderado",
    "$$$|expensive|pricey|caro",
    "$$$$|very expensive|ultra high-end|muy caro",
)
_LEVEL_BY_WORD = {
    word: float(level) for level, words in enumerate(_PRICE_LEVELS) for word in words.split("|")
}


def format_cell(value: object) -> str:
    """Return a typed cell of a workbook or an SQL table as canonical text. Null becomes ""."""
    match value:
        case str():
            return value.strip()
        case None:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case datetime():
            is_date = value.time() == time.min
            return value.date().isoformat() if is_date else value.isoformat(timespec="minutes")
        case time():
            return value.isoformat("minutes")
    return str(value)


def compute_key(text: str) -> str:
    """Return the text that is equal for all spellings of the value `text`.

    >>> [compute_key(text) for text in ("LEÓN", "$1,200.50", "4,30", "8 pm", "Yes")]
    ['león', '1200.5', '4.3', '20:00', '1']
    """
    key = normalize("NFC", " ".join(text.split())).casefold().replace(_CURLY_APOSTROPHE, "'")
    if not (key[:1].isdigit() or key[-1:].isdigit()):  # Most cells need no pattern.
        return _BOOLEAN_KEYS.get(key, key)
    if number := _NUMBER.fullmatch(key):
        integer, fraction = int(re.sub("[, ]", "", number[1])), (number[2] or "").rstrip("0")
        sign = "-" if number[1].startswith("-") else ""
        return f"{sign}{abs(integer)}.{fraction}" if fraction else str(integer)
    if clock := _TIME.fullmatch(key):
        hour = int(clock[1]) % 12 + 12 * (clock[3] == "p") if clock[3] else int(clock[1])
        return f"{hour:02}:{clock[2] or '00'}"
    return key


def compute_magnitude(key: str) -> float | None:
    """Return the position of `key`, a result of `compute_key`, on its scale, or None.

    A number is itself, a time is its minutes, a date is its ordinal, and a price level such as
    "cheap" is its rank.
    """
    if _NUMBER.fullmatch(key):
        return float(key)
    if (clock := _TIME.fullmatch(key)) and clock[2]:
        return 60.0 * int(clock[1]) + int(clock[2])
    if _ISO_DATE.fullmatch(key):
        try:
            return float(date.fromisoformat(key).toordinal())
        except ValueError:
            return None
    return _LEVEL_BY_WORD.get(key)


def is_number(text: str) -> bool:
    """Return whether `text` is a number, with or without a currency symbol."""
    return bool(_NUMBER.fullmatch(text))


@lru_cache(maxsize=1024)  # the stages of a turn test the same few values many times
def is_name(text: str) -> bool:
    """Return whether `text` is neither a number, a time, a date, a phone number nor a boolean."""
    return any(map(str.isalpha, compute_key(text)))
