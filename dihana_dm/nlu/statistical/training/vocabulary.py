"""Learns the attribute formats, value lists and word statistics, under the privacy threshold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import replace
from typing import NamedTuple

from dihana_dm.dialog.constraints import is_constraint
from dihana_dm.dialog.task import Task
from dihana_dm.nlu.lexicon import LANGUAGES, load_lexicon
from dihana_dm.nlu.statistical.candidates import Utterance
from dihana_dm.nlu.statistical.training.alignment import (
    AlignedExample,
    align_synonyms,
    align_values,
    find_generic_words,
)
from dihana_dm.nlu.statistical.training.examples import TrainingExample
from dihana_dm.nlu.statistical.training.masking import (
    MASK_CHARACTER,
    mask_identifiers,
    overlaps_identifier,
)
from dihana_dm.nlu.statistical.value_finder import ValueFinder
from dihana_dm.nlu.statistical.value_index import ValueEntry, ValueIndex, split_phrase
from dihana_dm.nlu.statistical.value_types import TEXT, infer_attribute_format, is_symbolic
from dihana_dm.nlu.tokens import split_tokens
from dihana_dm.utils.privacy import contains_identifier

_BASIC_ENTITY_TYPES = ("date", "time", "number")
_LANGUAGE_SAMPLE_SIZE = 500
_MAX_CLOSED_VALUE_COUNT = 8
_MAX_NEW_VALUE_PROBABILITY = 0.05


class Vocabulary(NamedTuple):
    """The result of `learn_vocabulary`.

    Attributes:
        finder: The finder for new utterances.
        training_finder: The finder for the training examples. It requires one more dialog for
            each word and value, so an example does not find its value only by its own count.
        examples: The examples with the spans of their values.
    """

    finder: ValueFinder
    training_finder: ValueFinder
    examples: list[AlignedExample]


def learn_vocabulary(
    task: Task,
    examples: Sequence[TrainingExample],
    value_counts: Mapping[tuple[str, str], int],
    declared_entries: Sequence[ValueEntry],
    language: str | None,
) -> Vocabulary:
    """Return the value finders for `examples`, and the aligned examples.

    Args:
        task: Supplies the declared values and the privacy threshold.
        examples: The labelled utterances.
        value_counts: If `examples` are a sample, each value's number of dialogs in the corpus.
        declared_entries: Values and synonyms that the owner wrote, which are kept at any count.
        language: The language of the entity patterns, or None to detect it.
    """
    min_dialog_count = task.min_dialog_count
    logged_values: dict[str, list[str]] = defaultdict(list)
    for example in examples:
        for name, attribute in example.turn.attributes.items():
            logged_values[name].append(attribute.value)
    formats = {name: infer_attribute_format(values) for name, values in logged_values.items()}
    for name in formats.keys() & task.types.keys():
        if formats[name].type not in (TEXT, task.types[name]):  # a declared type may add ranges
            formats[name] = formats[name]._replace(type=task.types[name])
    entity_types = {each.type for each in formats.values()} - {TEXT}
    finder = ValueFinder(
        language=language or detect_language(example.turn.text for example in examples),
        formats=formats,
        entity_types=sorted({*entity_types, *_BASIC_ENTITY_TYPES}),
        index=ValueIndex(()),
        word_value_shares={},
    )
    utterances = _build_utterances(finder, examples)
    generic_words = find_generic_words(examples, utterances)
    aligned = [
        mask_identifiers(align_values(example, utterance, formats, generic_words))
        for example, utterance in zip(examples, utterances, strict=True)
    ]
    synonyms = align_synonyms(aligned, min_dialog_count)
    spelt = {name for each in aligned for name in each.alignment}
    quoting = {name for each in aligned for name in _find_quoted_entities(each)}
    closed = {x for x in spelt if formats[x].type == TEXT and _is_closed_set(x, aligned)}
    formats = {
        name: formats[name]._replace(quotes_entities=name in quoting, is_closed=name in closed)
        for name in sorted(spelt)
    }
    finder = replace(finder, formats=formats)
    declared = [*declared_entries, *(x for x in synonyms if MASK_CHARACTER not in x.text)]
    for name in sorted(finder.text_attributes):
        values = task.values.get(name, ())
        declared += [ValueEntry(name, value, value) for value in values if not is_symbolic(value)]
    entry_counts = _count_entries(aligned, finder.text_attributes)
    for (name, value), count in value_counts.items():
        is_listed = name in finder.text_attributes and count >= min_dialog_count
        if is_listed and not (is_symbolic(value) or contains_identifier(value)):
            entry = ValueEntry(name, value, value)
            entry_counts[entry] = max(entry_counts[entry], count)
    word_counts, shares = _count_words(aligned)

    def apply_threshold(threshold: int) -> ValueFinder:
        entries = sorted(
            (entry for entry, count in entry_counts.items() if count >= threshold),
            key=lambda entry: (-entry_counts[entry], entry),
        )
        common = {word: shares[word] for word in sorted(shares) if word_counts[word] >= threshold}
        return replace(finder, index=ValueIndex([*declared, *entries]), word_value_shares=common)

    return Vocabulary(
        apply_threshold(min_dialog_count), apply_threshold(min_dialog_count + 1), aligned
    )


def detect_language(texts: Iterable[str]) -> str:
    """Return the language whose lexicon has the most words of `texts`."""
    words = [
        word
        for _, text in zip(range(_LANGUAGE_SAMPLE_SIZE), texts, strict=False)
        for word in split_tokens(text)
    ]

    def count_known_words(language: str) -> int:
        return sum(map(load_lexicon(language).rule_set.vocabulary.__contains__, words))

    return max(LANGUAGES, key=count_known_words)


def _build_utterances(finder: ValueFinder, examples: Sequence[TrainingExample]) -> list[Utterance]:
    """Return the utterance of each example. Logs repeat short turns, which are parsed once."""
    utterances, first_by_text = [], dict[str, Utterance]()
    for example in examples:
        first = first_by_text.get(example.turn.text)
        if first and (not first.entities or first.context.today == example.context.today):
            utterances.append(replace(first, context=example.context))
        else:
            utterances.append(finder.build_utterance(example.turn.text, example.context))
            first_by_text[example.turn.text] = utterances[-1]
    return utterances


def _find_quoted_entities(aligned: AlignedExample) -> list[str]:
    """Return the attributes whose span in `aligned` lies in a date, a time or a number."""
    utterance = aligned.utterance
    spans = [utterance.find_token_span(x.start, x.end) for x in utterance.entities if not x.is_weak]
    return [
        name
        for name, found in aligned.alignment.items()
        if any(start <= found[0][0] and found[0][1] <= end for start, end in spans)
    ]


def _is_closed_set(attribute: str, examples: Sequence[AlignedExample]) -> bool:
    """Return whether `attribute` has few values, and a new one is improbable by Good-Turing.

    Proper names are never a closed set: logs with five cities do not rule out a sixth.
    """
    counts, name_count = Counter[str](), 0
    for example, utterance, alignment in examples:
        if attribute in alignment:
            value = example.turn.attributes[attribute].value
            if not is_constraint(value):
                counts[value] += 1
                first_token = utterance.tokens[alignment[attribute][0][0]]
                is_cased = not utterance.text.islower()
                name_count += first_token.is_capitalized if is_cased else not value.islower()
    singleton_count = list(counts.values()).count(1)
    return (
        len(counts) <= _MAX_CLOSED_VALUE_COUNT
        and singleton_count + 1 <= _MAX_NEW_VALUE_PROBABILITY * counts.total()
        and 2 * name_count < counts.total()
    )


def _count_entries(
    examples: Sequence[AlignedExample], text_attributes: frozenset[str]
) -> Counter[ValueEntry]:
    """Return the number of dialogs with each value, and with each way to say it."""
    pairs: set[tuple[int, ValueEntry]] = set()
    for example, utterance, alignment in examples:
        values = {name: attribute.value for name, attribute in example.turn.attributes.items()}
        private_names = {
            name for name, spans in alignment.items() if overlaps_identifier(utterance, *spans[0])
        }
        entries = [
            ValueEntry(name, value, value)
            for name, value in (*values.items(), *example.system_values)
            if name in text_attributes and not is_symbolic(value) and name not in private_names
        ]
        for name in (alignment.keys() & text_attributes) - private_names:
            phrase = tuple(utterance.words[slice(*alignment[name][0])])
            if phrase != split_phrase(values[name]):
                entries.append(ValueEntry(name, values[name], " ".join(phrase)))
        pairs.update((example.dialog_index, entry) for entry in entries)
    counts = Counter(entry for _, entry in pairs)
    return Counter(
        {entry: n for entry, n in counts.items() if not contains_identifier(entry.value)}
    )


def _count_words(examples: Sequence[AlignedExample]) -> tuple[Counter[str], dict[str, float]]:
    """Return each word's number of dialogs, and its share of occurrences inside a name."""
    pairs: set[tuple[int, str]] = set()
    totals, inside_counts = Counter[str](), Counter[str]()
    for example, utterance, alignment in examples:
        words = [word for word in utterance.words if not word.isdigit() and word != MASK_CHARACTER]
        pairs.update((example.dialog_index, word) for word in words)
        totals.update(words)
        for name, spans in alignment.items():
            if infer_attribute_format([example.turn.attributes[name].value]).type == TEXT:
                inside_counts.update(utterance.words[slice(*spans[0])])
    shares = {word: round(inside_counts[word] / total, 2) for word, total in totals.items()}
    return Counter(word for _, word in pairs), shares
