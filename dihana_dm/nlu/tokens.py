"""Tokenization that keeps character offsets and the punctuation between tokens."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from dihana_dm.dialog.words import words

_DIGITS_OR_LETTERS = re.compile(r"[0-9]+|[^0-9]+")
_LETTERS = r"(?:[^\W_0-9]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+"
_APOSTROPHE = r"(?: (?=n['’]t\b)| ['’] | ['’](?=(?:s|m|d|re|ve|ll)\b)|['’])"
_TOKEN = re.compile(rf"[0-9]+|{_LETTERS}(?:{_APOSTROPHE}{_LETTERS})*", re.IGNORECASE)
_CLAUSE_PUNCTUATION = re.compile(r"[;!?¿¡()…—]|[,.:]\s|\s[,.-]|\.\.")


class Span(Protocol):
    """A range of characters or of tokens, from `start` up to but excluding `end`."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


def have_overlap(first: Span, second: Span) -> bool:
    """Return whether the spans `first` and `second` have a position in common."""
    return first.start < second.end and second.start < first.end


@dataclass(slots=True)
class Token:
    """One normalized word or digit sequence.

    Attributes:
        text: The token without capitals, accents or apostrophes.
        start: Offset of its first character in the utterance.
        end: Offset after its last character.
        separator: The characters between the previous token and this one.
        is_capitalized: Whether the utterance spells it with an initial capital.
        follows_pause: Whether `separator` contains clause punctuation.
    """

    text: str
    start: int
    end: int
    separator: str
    is_capitalized: bool
    follows_pause: bool


def find_tokens(text: str) -> list[Token]:
    """Return the tokens of `text`. Their texts equal `split_tokens(text)`.

    >>> [(token.separator, token.text) for token in find_tokens("At 7:30pm")]
    [('', 'at'), (' ', '7'), (':', '30'), ('', 'pm')]
    """
    tokens, previous_end = [], 0
    for match in _TOKEN.finditer(text):
        start, end = match.span()
        word = match[0]
        for piece in (
            (word.lower(),) if word.isascii() and word.isalnum() else _normalize_word(word)
        ):
            separator = text[previous_end:start]
            follows_pause = separator != " " and bool(
                _CLAUSE_PUNCTUATION.search(separator) or (separator == "," and piece.isalpha())
            )
            tokens.append(Token(piece, start, end, separator, word[0].isupper(), follows_pause))
            previous_end = end
    return tokens


def split_tokens(text: str) -> list[str]:
    """Return the normalized words of `text`, with digits split from letters.

    >>> split_tokens("May 5th, 10:30am")
    ['may', '5', 'th', '10', '30', 'am']
    """
    return [piece for word in words(text) for piece in _DIGITS_OR_LETTERS.findall(word)]


_normalize_word = lru_cache(maxsize=4096)(split_tokens)
