"""Finds the words that spell each logged value. Logs have canonical values and no spans."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dihana_dm.nlu.statistical.candidates import Utterance, find_phrase_spans
from dihana_dm.nlu.statistical.similarity import MIN_SIMILARITY, compute_similarity
from dihana_dm.nlu.statistical.training.examples import TrainingExample
from dihana_dm.nlu.statistical.value_index import Phrase, ValueEntry, join_initials, split_phrase
from dihana_dm.nlu.statistical.value_types import TEXT, AttributeFormat, is_symbolic
from dihana_dm.utils.privacy import contains_identifier

type Span = tuple[int, int]
type Alignment = dict[str, list[Span]]
"""The spans that may spell the value of each attribute. A value with no span is absent."""

_MIN_SYNONYM_PRECISION = 0.7
_MAX_SYNONYM_LENGTH = 3
_LENGTH_PENALTY = 0.001
_MIN_GENERIC_BALANCE = 5


class AlignedExample(NamedTuple):
    """An example, its tokens, and the spans of its values."""

    example: TrainingExample
    utterance: Utterance
    alignment: Alignment

    def list_unaligned_values(self) -> list[tuple[str, str]]:
        """Return each attribute that has no span, with its value."""
        attributes = self.example.turn.attributes
        return [(name, attributes[name].value) for name in attributes if name not in self.alignment]


def find_generic_words(
    examples: Sequence[TrainingExample], utterances: Sequence[Utterance]
) -> set[str]:
    """Return the words, such as "apartment", that are mostly said without a value that has them."""
    balances = Counter[str]()
    for example, utterance in zip(examples, utterances, strict=True):
        prefixes = {
            word[:3]
            for name, (value, _) in example.turn.attributes.items()
            if value != utterance.context.stated_values.get(name)
            for word in (*split_phrase(value), join_initials(split_phrase(value)))
        }
        stated_words = {
            word for v in utterance.context.stated_values.values() for word in split_phrase(v)
        }
        for word in utterance.words:
            balances[word] += -1 if word[:3] in prefixes else 0 if word in stated_words else 1
    return {word for word, balance in balances.items() if balance >= _MIN_GENERIC_BALANCE}


def align_values(
    example: TrainingExample,
    utterance: Utterance,
    formats: dict[str, AttributeFormat],
    generic_words: set[str],
) -> AlignedExample:
    """Return `example` with the spans of the values that its text spells, exactly or nearly."""
    alignment: Alignment = {}
    values = {name: each.value for name, each in example.turn.attributes.items()}
    for name, value in values.items():
        if name in example.spans:
            alignment[name] = [utterance.find_token_span(*example.spans[name])]
        elif spans := _find_exact_spans(utterance, value, formats[name]):
            alignment[name] = spans
    _drop_nested_spans(alignment)
    for name, value in values.items():
        if name not in alignment and not is_symbolic(value):
            used = {i for spans in alignment.values() for span in spans for i in range(*span)}
            if formats[name].type == TEXT:
                spans = _find_similar_span(utterance, value, used, generic_words)
            elif value != utterance.context.stated_values.get(name):
                spans = _find_entity_spans(utterance, formats[name].type, used)
            else:
                spans = []
            if len(spans) == 1:
                alignment[name] = spans
    return AlignedExample(example, utterance, alignment)


def align_synonyms(examples: Sequence[AlignedExample], min_dialog_count: int) -> list[ValueEntry]:
    """Return the phrases that predict a value which is not spelt, and add their spans.

    A phrase such as "NYC" qualifies if it occurs in `min_dialog_count` dialogs and most turns
    with it have the value.
    """
    dialogs: dict[tuple[str, str, Phrase], set[int]] = defaultdict(set)
    for each in examples:
        for name, value in _list_unexplained_values(each):
            for phrase, _ in _list_free_phrases(each):
                dialogs[name, value, phrase].add(each.example.dialog_index)
    supports = {key: len(found) for key, found in dialogs.items() if len(found) >= min_dialog_count}
    if not supports:
        return []
    values_by_phrase: dict[Phrase, set[str]] = defaultdict(set)
    for _, value, phrase in supports:
        values_by_phrase[phrase].add(value)
    totals, hits = Counter[Phrase](), Counter[tuple[Phrase, str]]()
    for each in examples:
        for phrase, _ in _list_free_phrases(each):
            if phrase in values_by_phrase:
                totals[phrase] += 1
                hits.update({(phrase, value) for value, _ in each.example.turn.attributes.values()})
    scores = {
        (name, value, phrase): (hits[phrase, value] * precision, -len(phrase))
        for name, value, phrase in supports
        if (precision := hits[phrase, value] / totals[phrase]) >= _MIN_SYNONYM_PRECISION
    }
    synonyms = []
    for each in examples:
        for name, value in _list_unexplained_values(each):
            matches = [
                (scores[name, value, phrase], phrase, span)
                for phrase, span in _list_free_phrases(each)
                if (name, value, phrase) in scores
            ]
            if matches:
                _, phrase, span = max(matches)
                each.alignment[name] = [span]
                synonyms.append(ValueEntry(name, value, " ".join(phrase)))
    return synonyms


def _find_exact_spans(
    utterance: Utterance, value: str, attribute_format: AttributeFormat
) -> list[Span]:
    if is_symbolic(value):
        return []
    if attribute_format.type == TEXT:
        return find_phrase_spans(utterance.words, split_phrase(value))
    entities = [
        entity
        for entity in utterance.entities
        if entity.type == attribute_format.type
        and value in map(attribute_format.format_value, entity.values)
    ]
    entities = [entity for entity in entities if not entity.is_weak] or entities
    return [utterance.find_token_span(entity.start, entity.end) for entity in entities]


def _drop_nested_spans(alignment: Alignment) -> None:
    """Remove each span that lies inside a longer one, such as a city in a theatre's name."""
    all_spans = [span for spans in alignment.values() for span in spans]
    for name, spans in list(alignment.items()):
        alignment[name] = [
            (start, end)
            for start, end in spans
            if start < end
            and not any(a <= start and end <= b and b - a > end - start for a, b in all_spans)
        ]
        if not alignment[name]:
            del alignment[name]


def _find_similar_span(
    utterance: Utterance, value: str, used_indices: set[int], generic_words: set[str]
) -> list[Span]:
    name, words = split_phrase(value), utterance.words
    related = [
        index
        for index, word in enumerate(words)
        if index not in used_indices and compute_similarity((word,), name) > 0
    ]
    best_score, best_spans = MIN_SIMILARITY, []
    for start in related:
        for last in related:
            if 0 <= last - start <= len(name) + 1:
                phrase = tuple(words[start : last + 1])
                is_distinctive = not generic_words.issuperset(phrase)
                score = compute_similarity(phrase, name) - _LENGTH_PENALTY * len(phrase)
                if is_distinctive and score > best_score:
                    best_score, best_spans = score, [(start, last + 1)]
    return best_spans


def _find_entity_spans(
    utterance: Utterance, entity_type: str, used_indices: set[int]
) -> list[Span]:
    spans = [
        utterance.find_token_span(entity.start, entity.end)
        for entity in utterance.entities
        if entity.type == entity_type and entity.values and not entity.is_weak
    ]
    return [span for span in spans if used_indices.isdisjoint(range(*span))]


def _list_unexplained_values(aligned: AlignedExample) -> list[tuple[str, str]]:
    stated_values = aligned.utterance.context.stated_values
    return [
        (name, value)
        for name, value in aligned.list_unaligned_values()
        if not is_symbolic(value)
        and value != stated_values.get(name)
        and not value[:4].isdigit()
        and not contains_identifier(value)
    ]


def _list_free_phrases(aligned: AlignedExample) -> Iterator[tuple[Phrase, Span]]:
    """Yield the short phrases, with their spans, that have no digit and no aligned word."""
    words = aligned.utterance.words
    used = {i for spans in aligned.alignment.values() for span in spans for i in range(*span)}
    for start in range(len(words)):
        for end in range(start + 1, min(start + _MAX_SYNONYM_LENGTH, len(words)) + 1):
            if end - 1 in used or words[end - 1].isdigit():
                break
            yield tuple(words[start:end]), (start, end)
