"""Finds the candidate values of an utterance and gives them their canonical form."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from dihana_dm.nlu.digit_strings import DIGITS, add_digit_strings
from dihana_dm.nlu.entities import find_chart_entities
from dihana_dm.nlu.lexicon import load_lexicon
from dihana_dm.nlu.lexicon.matcher import Chart
from dihana_dm.nlu.statistical.candidates import Candidate, Utterance, find_candidates
from dihana_dm.nlu.statistical.cues import find_cues
from dihana_dm.nlu.statistical.linear import Weights
from dihana_dm.nlu.statistical.similarity import rank_similar_values
from dihana_dm.nlu.statistical.span_features import build_span_features
from dihana_dm.nlu.statistical.turn_context import TurnContext
from dihana_dm.nlu.statistical.value_index import (
    ValueEntry,
    ValueIndex,
    split_identifier,
    split_phrase,
)
from dihana_dm.nlu.statistical.value_types import TEXT, AttributeFormat
from dihana_dm.nlu.tokens import find_tokens

_EXCLUDED_SCORE = -100


class Reading(NamedTuple):
    """A canonical value of a span.

    Attributes:
        value: The canonical value.
        probability: Its probability among the readings of the span.
        source: `entity`, `listed`, `partial` (some words of a listed value), `misspelt` or
            `verbatim`.
    """

    value: str
    probability: float
    source: str


class Analysis(NamedTuple):
    """An utterance with its candidates, ready for the span model.

    Attributes:
        utterance: The utterance.
        candidates: Its candidate spans.
        features: The features of each candidate.
        offsets: Shape (candidates, attributes + 2), very negative where the types do not match.
        indexes: The value lists that were searched.
    """

    utterance: Utterance
    candidates: Sequence[Candidate]
    features: Sequence[Sequence[str]]
    offsets: Sequence[Weights]
    indexes: Sequence[ValueIndex]


@dataclass(frozen=True)
class ValueFinder:
    """What training found out about the values of a task.

    Attributes:
        language: The language of the entity patterns.
        formats: The format of each attribute that a span can give, in the span model's order.
        entity_types: The entity types to search for.
        index: The listed values and their synonyms.
        word_value_shares: For each common word, the share of its occurrences inside a value.
    """

    language: str
    formats: Mapping[str, AttributeFormat]
    entity_types: Sequence[str]
    index: ValueIndex
    word_value_shares: Mapping[str, float]

    @cached_property
    def text_attributes(self) -> frozenset[str]:
        """The attributes that have no entity type."""
        return frozenset(name for name, each in self.formats.items() if each.type == TEXT)

    @cached_property
    def attribute_kinds(self) -> dict[str, str]:
        """The entity type of each attribute that shares it with another one."""
        counts = Counter(each.type for each in self.formats.values() if each.type != TEXT)
        return {
            name: f"<{each.type}>" for name, each in self.formats.items() if counts[each.type] > 1
        }

    @cached_property
    def attribute_nouns(self) -> dict[str, list[str]]:
        """For each word that occurs in the name of exactly one attribute, that attribute."""
        nouns: dict[str, list[str]] = {}
        for name in self.formats:
            for word in split_identifier(name):
                nouns.setdefault(word, []).append(name)
        return {word: names for word, names in nouns.items() if len(names) == 1}

    def build_utterance(self, text: str, context: TurnContext) -> Utterance:
        """Return `text` with its tokens and entities."""
        tokens, lexicon = find_tokens(text), load_lexicon(self.language)
        chart = Chart(lexicon.rule_set, tokens, self.word_value_shares)
        types = [name for name in self.entity_types if name != DIGITS]
        entities = find_chart_entities(text, chart, lexicon, context.today, types)
        if DIGITS in self.entity_types:
            entities = add_digit_strings(text, entities)
        return Utterance(
            text=text,
            tokens=tokens,
            words=[token.text for token in tokens],
            chart=chart,
            entities=entities,
            cues=find_cues(chart, lexicon),
            context=context,
        )

    def analyze_utterance(self, utterance: Utterance, backend_index: ValueIndex) -> Analysis:
        """Return the candidates of `utterance`. `backend_index` holds the database's values."""
        indexes, shares = (self.index, backend_index), self.word_value_shares
        candidates = find_candidates(
            utterance, indexes, self.text_attributes, shares, self._splits_entities
        )
        features = []
        if candidates:
            features = build_span_features(utterance, candidates, indexes, self.formats, shares)
        offsets = list(map(self._get_score_offsets, candidates))
        return Analysis(utterance, candidates, features, offsets, indexes)

    def list_readings(
        self, analysis: Analysis, candidate: Candidate, attribute: str
    ) -> list[Reading]:
        """Return the values that `candidate` may give `attribute`, the likeliest first."""
        attribute_format, utterance = self.formats[attribute], analysis.utterance
        if (entity := candidate.entities.get(attribute_format.type)) and entity.values:
            weighted = attribute_format.weigh_readings(entity.values)
            return [Reading(value, probability, "entity") for value, probability in weighted]
        known_values = candidate.listed_values | candidate.context_values
        if attribute in known_values:
            return [Reading(known_values[attribute], 1.0, "listed")]
        phrase = tuple(utterance.words[candidate.start : candidate.end])
        for name, value in known_values.items():  # a city that was only ever logged as an origin
            if name in self.text_attributes:
                return [Reading(value, 1.0, "listed")]
        if not candidate.entities or len(phrase) > 1:
            stated_value = utterance.context.stated_values.get(attribute, "")
            similar = rank_similar_values(
                phrase, [ValueEntry(attribute, stated_value, stated_value)]
            ) or rank_similar_values(
                phrase,
                (
                    entry
                    for index in analysis.indexes
                    for entry in index.find_similar_entries(phrase)
                    if entry.attribute == attribute
                ),
            )
            if similar:
                return [
                    Reading(
                        value,
                        share,
                        "partial" if set(phrase) <= set(split_phrase(value)) else "misspelt",
                    )
                    for value, share in similar
                ]
        return [Reading(utterance.get_span_text(candidate.start, candidate.end), 1.0, "verbatim")]

    def to_data(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        return {
            "language": self.language,
            "formats": {name: each._asdict() for name, each in self.formats.items()},
            "entity_types": list(self.entity_types),
            "values": [list(entry) for entry in self.index.entries],
            "word_value_shares": dict(self.word_value_shares),
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Return the finder whose `to_data` is `data`."""
        return cls(
            language=data["language"],
            formats={name: AttributeFormat(**each) for name, each in data["formats"].items()},
            entity_types=data["entity_types"],
            index=ValueIndex(ValueEntry(*entry) for entry in data["values"]),
            word_value_shares=data["word_value_shares"],
        )

    @cached_property
    def _splits_entities(self) -> bool:
        return any(self.formats[name].quotes_entities for name in self.text_attributes)

    @cached_property
    def _offset_cache(self) -> dict[Hashable, Weights]:
        return {}

    def _get_score_offsets(self, candidate: Candidate) -> Weights:
        types = tuple([name for name, entity in candidate.entities.items() if entity.values])
        is_entity = any(not entity.is_weak for entity in candidate.entities.values())
        listed = (*candidate.listed_values, *candidate.context_values)
        key = types, listed, is_entity
        if (offsets := self._offset_cache.get(key)) is None:
            is_allowed = [
                each.type in types
                or name in listed
                or (each.type == TEXT and (each.quotes_entities or not is_entity))
                for name, each in self.formats.items()
            ]
            offsets = np.where([*is_allowed, True, True], 0, _EXCLUDED_SCORE).astype(np.float32)
            self._offset_cache[key] = offsets
        return offsets
