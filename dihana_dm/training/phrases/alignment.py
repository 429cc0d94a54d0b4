"""Alignment of canonical values, such as `18:30`, to the words that express them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from dihana_dm.nlg.value_formatter import BOOLEAN_VALUES
from dihana_dm.nlu.entities import Entity
from dihana_dm.nlu.tokens import find_tokens, have_overlap, split_tokens

NUMBER_PATTERN = re.compile(r"\d+(?:\.\d+)?")
_WRITTEN_NUMBER_PATTERN = re.compile(r"\d(?:[\d,.]*\d)?")


class Span(NamedTuple):
    """The character offsets of a value in a text. `end` is exclusive."""

    start: int
    end: int


def align_values(
    text: str, values: Mapping[str, str], entities: Sequence[Entity]
) -> dict[str, Span]:
    """Locate `values` in `text`.

    Args:
        text: An utterance.
        values: The canonical values that it states, by name.
        entities: The dates, times and numbers in `text`.

    Returns:
        The span of each value that occurs exactly once, in words that express no other value.
    """
    candidates = {name: set(_iter_spans(text, value, entities)) for name, value in values.items()}
    all_spans = [(name, span) for name, spans in candidates.items() for span in spans]

    def find_rival_lengths(name: str, span: Span) -> Iterator[int]:
        for other_name, other in all_spans:
            if other_name != name and have_overlap(other, span):
                yield other.end - other.start

    aligned = {}
    for name, spans in candidates.items():
        # The longer span wins, so that a number inside an address does not count as a number.
        remaining = [
            span
            for span in spans
            if max(find_rival_lengths(name, span), default=0) < span.end - span.start
        ]
        if len(remaining) == 1:
            aligned[name] = remaining[0]
    return aligned


def _iter_spans(text: str, value: str, entities: Sequence[Entity]) -> Iterator[Span]:
    if value.casefold() in BOOLEAN_VALUES:
        return
    if NUMBER_PATTERN.fullmatch(value):
        for entity in entities:
            if entity.type == "number" and Decimal(value) in map(Decimal, entity.values):
                # A currency sign or unit stays in the text, outside the span.
                digits = _WRITTEN_NUMBER_PATTERN.search(text, entity.start, entity.end)
                yield Span(*digits.span()) if digits else Span(entity.start, entity.end)
        return
    matches = [entity for entity in entities if value in entity.values]
    if matches := [entity for entity in matches if not entity.is_weak] or matches:
        yield from (Span(entity.start, entity.end) for entity in matches)
    else:
        yield from _iter_literal_spans(text, value)


def _iter_literal_spans(text: str, value: str) -> Iterator[Span]:
    """Yield the occurrences of `value`, ignoring letter case, accents and punctuation."""
    if exact := list(re.finditer(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.IGNORECASE)):
        yield from (Span(*match.span()) for match in exact)
    elif expected := split_tokens(value):
        tokens = find_tokens(text)
        words = [token.text for token in tokens]
        for index in range(len(words) - len(expected) + 1):
            if words[index : index + len(expected)] == expected:
                yield Span(tokens[index].start, tokens[index + len(expected) - 1].end)
