"""The spans of an utterance that may be attribute values."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from dihana_dm.nlu.entities import Entity
from dihana_dm.nlu.lexicon.matcher import Chart
from dihana_dm.nlu.statistical.cues import Cue
from dihana_dm.nlu.statistical.turn_context import TurnContext
from dihana_dm.nlu.statistical.value_index import ValueIndex, split_phrase
from dihana_dm.nlu.statistical.value_types import is_symbolic
from dihana_dm.nlu.tokens import Token

MAX_SPAN_LENGTH = 8
_MAX_GAP_LENGTH = 2
"""The most consecutive common words inside an unlisted name: "Bank of the West"."""
MIN_VALUE_SHARE = 0.15
"""The share of its occurrences inside a value above which a word may start or end a name."""
_get_start = attrgetter("start")


@dataclass(slots=True)
class Candidate:
    """A span of tokens, and what is known about it.

    Attributes:
        start: Index of the first token.
        end: Index after the last token.
        entities: The entities with exactly this span, by type.
        listed_values: The value that the span spells, for each attribute that lists it.
        context_values: The same for the values that the system stated or the register holds.
    """

    start: int
    end: int
    entities: dict[str, Entity] = field(default_factory=dict)
    listed_values: dict[str, str] = field(default_factory=dict)
    context_values: dict[str, str] = field(default_factory=dict)

    @property
    def is_known(self) -> bool:
        """Whether the span is a listed value, a value of this call or a definite entity."""
        if self.listed_values or self.context_values:
            return True
        return bool(self.entities) and not all(each.is_weak for each in self.entities.values())


@dataclass(slots=True)
class Utterance:
    """A tokenized utterance in its context.

    Attributes:
        text: What the caller said.
        tokens: Its tokens.
        words: The normalized text of each token.
        chart: The matches of the language's patterns in it.
        entities: Its dates, times and numbers.
        cues: Its stock phrases, such as a yes, a goodbye or a "don't care".
        context: The dialog state before it.
    """

    text: str
    tokens: Sequence[Token]
    words: Sequence[str]
    chart: Chart
    entities: Sequence[Entity]
    cues: Sequence[Cue]
    context: TurnContext

    def get_span_text(self, start: int, end: int) -> str:
        """Return the characters from token `start` up to, but excluding, token `end`."""
        return self.text[self.tokens[start].start : self.tokens[end - 1].end]

    def find_token_span(self, start_offset: int, end_offset: int) -> tuple[int, int]:
        """Return the indices of the tokens that start between two character offsets."""
        start = bisect_left(self.tokens, start_offset, key=_get_start)
        return start, bisect_left(self.tokens, end_offset, start, key=_get_start)


def find_candidates(
    utterance: Utterance,
    indexes: Sequence[ValueIndex],
    text_attributes: Collection[str],
    word_value_shares: Mapping[str, float],
    splits_entities: bool,
) -> list[Candidate]:
    """Return the candidates of `utterance`, ordered by their span.

    Args:
        utterance: The utterance.
        indexes: The lists of known values.
        text_attributes: The attributes that have no entity type.
        word_value_shares: For each common word, the share of its occurrences inside a value.
        splits_entities: Whether a text value may be part of an entity: "Friday" in "next Friday".
    """
    candidates: dict[tuple[int, int], Candidate] = {}

    def get_candidate(start: int, end: int) -> Candidate:
        if (start, end) not in candidates:
            candidates[start, end] = Candidate(start, end)
        return candidates[start, end]

    words, context = utterance.words, utterance.context
    for entity in utterance.entities:
        span = utterance.find_token_span(entity.start, entity.end)
        get_candidate(*span).entities[entity.type] = entity
    for index in indexes:
        for start, end, values in index.find_phrases(words):
            get_candidate(start, end).listed_values.update(values)
    for values_by_attribute in (context.held_values, context.stated_values):
        for attribute, value in values_by_attribute.items():
            if attribute in text_attributes:
                for start, end in find_phrase_spans(words, split_phrase(value)):
                    if not is_symbolic(value):
                        get_candidate(start, end).context_values[attribute] = value
    if text_attributes:
        # An unlisted name may contain a known span, but does not start or end inside one.
        inner_boundaries = {
            boundary
            for candidate in candidates.values()
            if candidate.is_known and not (splits_entities and candidate.entities)
            for boundary in range(candidate.start + 1, candidate.end)
        }
        for start, end in _find_unlisted_spans(utterance, word_value_shares):
            if start not in inner_boundaries and end not in inner_boundaries:
                get_candidate(start, end)
    return [candidates[span] for span in sorted(candidates)]


def find_phrase_spans(words: Sequence[str], phrase: Sequence[str]) -> list[tuple[int, int]]:
    """Return the start and end of each occurrence of `phrase` in `words`."""
    if not phrase or phrase[0] not in words:
        return []
    spans = ((start, start + len(phrase)) for start, word in enumerate(words) if word == phrase[0])
    return [(start, end) for start, end in spans if tuple(words[start:end]) == phrase]


def _find_unlisted_spans(
    utterance: Utterance, word_value_shares: Mapping[str, float]
) -> Iterator[tuple[int, int]]:
    """Yield the spans that start and end with a word that could be part of a name."""
    tokens = utterance.tokens
    function_words = utterance.chart.rule_set.vocabulary
    indices = [
        index
        for index, token in enumerate(tokens)
        if word_value_shares.get(token.text, token.text not in function_words) > MIN_VALUE_SHARE
        or (token.is_capitalized and index and not token.follows_pause and len(token.text) > 1)
    ]
    for position, start in enumerate(indices):
        previous = start
        for last in indices[position : position + MAX_SPAN_LENGTH]:
            if last - previous > _MAX_GAP_LENGTH + 1 or last - start >= MAX_SPAN_LENGTH:
                break
            if any(token.follows_pause for token in tokens[previous + 1 : last]):
                break
            yield start, last + 1
            previous = last
