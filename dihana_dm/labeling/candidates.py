"""The spans of an utterance that may be values, before any is accepted."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from dihana_dm.backends.database import Database
from dihana_dm.nlu.digit_strings import DIGITS, add_digit_strings
from dihana_dm.nlu.entities import Entity, find_entities
from dihana_dm.nlu.tokens import Token, find_tokens, split_tokens

_CAPITALIZED_WORD = r"(?:\d+[A-Z]|[A-ZÁÉÍÓÚÑ])(?:[\w-]|['’](?=\w)|\.(?=[A-Z]))*"
_CONNECTIVE = r"(?:of|the|and|at|by|on|for|de|del|la|&|-)"
_PATTERNS = {
    "name": re.compile(rf"\b(?!I\b){_CAPITALIZED_WORD}(?: (?!I\b){_CAPITALIZED_WORD})*"),
    "long name": re.compile(
        rf"\b(?!I\b){_CAPITALIZED_WORD}(?:(?: {_CONNECTIVE}){{0,2}} (?!I\b){_CAPITALIZED_WORD})+"
    ),
    "address": re.compile(rf"\b\d+(?: (?:{_CAPITALIZED_WORD}|\d+(?:st|nd|rd|th)|#\d+)){{2,}}"),
}
_MAX_PHONE_DIGIT_COUNT = 15  # a card number is longer
_SENTENCE_END = (".", "!", "?", "¿", "¡")
COLUMN_PREFIX = "column "

type Range = tuple[int, int]


class NameIndex:
    """Finds known names in tokenized text, in any letter case. `names` are token sequences."""

    def __init__(self, names: Iterable[tuple[str, ...]]) -> None:
        self._names = set(filter(None, names))
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for name in self._names:
            self._lengths[name[0]].add(len(name))

    def find_names(self, tokens: Sequence[Token]) -> Iterator[tuple[Range, tuple[str, ...]]]:
        """Yield the character range and the words of each name in `tokens`."""
        for index, token in enumerate(tokens):
            for length in self._lengths.get(token.text, ()):
                window = tokens[index : index + length]
                if (words := tuple(each.text for each in window)) in self._names:
                    yield (token.start, window[-1].end), words


class Analysis(NamedTuple):
    """What does not depend on labels.

    Attributes:
        text: The utterance.
        tokens: Its tokens.
        candidates: For each character range, the canonical readings by source. A source is an
            entity type, `column NAME` or the name of a pattern.
        template: Its words, with the type of a likely value instead of the value.
    """

    text: str
    tokens: list[Token]
    candidates: dict[Range, dict[str, tuple[str, ...]]]
    template: tuple[str, ...]


class CandidateFinder:
    """Proposes values from the entity types of `language` and the names in `database`."""

    def __init__(self, language: str = "en", database: Database | None = None) -> None:
        self.language = language
        self._cells: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
        self.column_names = list(database.names) if database else []
        for column, names in database.names.items() if database else ():
            for name in names:
                self._cells[tuple(split_tokens(name))][column] = name
        self._index = NameIndex(self._cells)

    def find_canonical_value(self, words: str, name: str, today: date) -> str:
        """Return the date, time, number or cell that `words` spell for `name`, or else `words`."""
        analysis = self.analyze_text(words, today)
        readings = analysis.candidates.get((0, len(words)), {})
        sources = sorted(
            readings, key=lambda each: (each.split()[-1] not in name.lower(), "weak" in each)
        )
        return readings[sources[0]][0] if sources else words

    def analyze_text(self, text: str, today: date) -> Analysis:
        """Return the candidates in `text`. Relative dates are counted from `today`."""
        tokens = find_tokens(text)
        candidates: dict[Range, dict[str, tuple[str, ...]]] = defaultdict(dict)
        for extent, words in self._index.find_names(tokens):
            for column, cell in self._cells[words].items():
                candidates[extent][COLUMN_PREFIX + column] = (cell,)
        for entity in add_digit_strings(text, find_entities(text, self.language, today)):
            if entity.values:
                candidates[entity.start, entity.end][_get_entity_source(entity)] = entity.values
        dates = [extent for extent, sources in candidates.items() if "date" in sources]
        for source, pattern in _PATTERNS.items():
            for match in pattern.finditer(text):
                if any(start < match.end() <= end for start, end in dates):
                    continue  # as in "Roma on Tuesday"
                before = text[max(match.start() - 3, 0) : match.start()].strip()
                is_initial = not before or before.endswith(_SENTENCE_END)
                if " " in match[0] or not is_initial:
                    candidates[match.span()][source] = (match[0],)
                # A sentence's first word is capitalized anyway, as in "In Petaluma".
                if is_initial and source == "name" and (rest := match[0].partition(" ")[2]):
                    candidates[match.end() - len(rest), match.end()][source] = (rest,)
        template = (*_build_template(tokens, candidates), *"?" * ("?" in text))
        return Analysis(text, tokens, dict(candidates), template)


def select_disjoint_ranges(ranges: Iterable[Range]) -> list[Range]:
    """Return those of `ranges` that overlap no earlier selected one."""
    selected: list[Range] = []
    for start, end in ranges:
        if all(end <= other_start or other_end <= start for other_start, other_end in selected):
            selected.append((start, end))
    return selected


def _get_entity_source(entity: Entity) -> str:
    """Return the entity's type, with a qualifier that tells a price or a rating from a count."""
    if entity.is_weak:
        return f"weak {entity.type}"
    if entity.type == DIGITS:
        is_phone = sum(map(str.isdigit, entity.values[0])) <= _MAX_PHONE_DIGIT_COUNT
        return "phone_number" if is_phone else DIGITS
    if entity.type == "number" and not entity.text[0].isalnum():
        return "currency number"
    is_decimal = entity.type == "number" and "." in entity.values[0] + entity.text
    return "decimal number" if is_decimal else entity.type


def _build_template(
    tokens: Sequence[Token], candidates: dict[Range, dict[str, tuple[str, ...]]]
) -> tuple[str, ...]:
    words = {token.start: token.text for token in tokens}
    longest_first = sorted(candidates, key=lambda extent: extent[0] - extent[1])
    for start, end in select_disjoint_ranges(longest_first):
        words = {offset: word for offset, word in words.items() if not start <= offset < end}
        source = min(candidates[start, end], key=lambda name: name.startswith("weak"))
        words[start] = f"<{source.removeprefix('long ')}>"
    return tuple(words[offset] for offset in sorted(words))
