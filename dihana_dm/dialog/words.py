"""Text normalization and tokenization, shared by all models."""

import re
import unicodedata
from functools import lru_cache

_ACCENT_PATTERN = re.compile("[\u0300-\u036f]")
# Tokenized corpora contain "don ' t" and "do n't"; a quotation mark has a space on one side only.
_APOSTROPHE_PATTERN = re.compile(r" (?=n['’]t\b)| ['’] | ['’](?=(?:s|m|d|re|ve|ll)\b)|['’]")
_CJK_RANGES = "\u3041-\u30fa\u30fc\u3400-\u9fff"  # Chinese and Japanese: one token per character
_VOWEL_SIGNS = "\u0900-\u0963\u0966-\u0dff"  # Indic marks, which \w does not match
# It takes milliseconds to compile, which Latin text never needs.
_WORD_PATTERN = rf"[{_CJK_RANGES}]|(?:[^\W_{_CJK_RANGES}]+|[{_VOWEL_SIGNS}])+"
# The characters that are ASCII once their accents are removed, and the Spanish opening marks.
_LATIN_TEXT_PATTERN = re.compile("[\0-\x7f¡¿À-ÅÇ-ÏÑ-ÖÙ-Ýà-åç-ïñ-öù-ý]*")
# Maps their Latin-1 codes to a lowercase ASCII letter or a digit, or else to a space.
_BASE_LETTERS = (unicodedata.normalize("NFKD", chr(code))[0].encode() for code in range(256))
_LATIN_TABLE = b"".join(letter.lower() if letter.isalnum() else b" " for letter in _BASE_LETTERS)


def words(text: str) -> list[str]:
    """Return the tokens of `text`, in lowercase and without accents or punctuation.

    >>> words("¿Sí? I DON'T care_much, 6:30")
    ['si', 'i', 'dont', 'care', 'much', '6', '30']
    """
    if "'" in text or "’" in text:
        text = _APOSTROPHE_PATTERN.sub("", text.lower())
    if text.isascii() or _LATIN_TEXT_PATTERN.fullmatch(text):
        return text.encode("latin-1").translate(_LATIN_TABLE).decode().split()
    text = _ACCENT_PATTERN.sub("", unicodedata.normalize("NFKD", text))
    return re.findall(_WORD_PATTERN, unicodedata.normalize("NFC", text).casefold())


@lru_cache(maxsize=8)
def tokenize_turn_text(text: str) -> tuple[str, ...]:
    """Return `words(text)`, computed once for the several stages that read the same turn."""
    return tuple(words(text))
