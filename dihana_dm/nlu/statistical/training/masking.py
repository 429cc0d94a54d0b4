"""Replaces words by an unknown one: for privacy, and to synthesize examples that logs lack."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from copy import replace
from itertools import product

import numpy as np

from dihana_dm.dialog.task import Task
from dihana_dm.nlu.statistical.candidates import Utterance
from dihana_dm.nlu.statistical.frame_model import Label
from dihana_dm.nlu.statistical.training.alignment import AlignedExample
from dihana_dm.nlu.statistical.value_finder import ValueFinder
from dihana_dm.utils.privacy import find_identifiers

MASK_CHARACTER = "\N{LATIN CAPITAL LETTER ETH}"
"""Replaces a masked word. It is a letter, and no token contains it, as tokens are lower case."""
_NEGATIVE_SHARE = 0.08
_MIN_KEYWORD_LIFT = 1.5
_MASKED_SHARE = 0.7
_LOWER_CASE_SHARE = 0.3
_MASKED_WORD_SHARE = 0.75


def mask_identifiers(aligned: AlignedExample) -> AlignedExample:
    """Return `aligned` without the words of its phone numbers, e-mail addresses and the like."""
    utterance = aligned.utterance
    indices = {
        index
        for offsets in find_identifiers(utterance.text)
        for index in range(*utterance.find_token_span(*offsets))
        if not utterance.words[index].isdigit()  # no feature contains digits
    }
    return aligned._replace(utterance=_mask_words(utterance, indices)) if indices else aligned


def overlaps_identifier(utterance: Utterance, start: int, end: int) -> bool:
    """Return whether the tokens from `start` up to `end` are part of a caller's identifier."""
    if not any(word.isdigit() or word == MASK_CHARACTER for word in utterance.words[start:end]):
        return False  # `mask_identifiers` has masked every other word of an identifier
    first, last = utterance.tokens[start].start, utterance.tokens[end - 1].end
    return any(a < last and first < b for a, b in find_identifiers(utterance.text))


def mask_names(
    examples: Sequence[AlignedExample], task: Task, finder: ValueFinder, rng: np.random.Generator
) -> Iterator[AlignedExample]:
    """Yield copies of some `examples` in which the words of the names are unknown.

    Without them, a model whose logs repeat a few names would never learn to find a new one.
    """
    open_attributes = {
        name
        for each in examples
        for name in each.alignment.keys() & finder.text_attributes
        if each.example.turn.attributes[name].value not in task.values.get(name, ())
    }
    for each in examples:
        utterance = each.utterance
        spans = [
            spans[0]
            for name, spans in each.alignment.items()
            if name in open_attributes
            and each.example.turn.attributes[name].value
            != utterance.context.stated_values.get(name)
        ]
        if not spans or rng.random() >= _MASKED_SHARE:
            continue
        indices = {int(rng.integers(start, end)) for start, end in spans}
        edges = sorted({index for start, end in spans for index in (start, end - 1)})
        indices.update(index for index in edges if rng.random() < _MASKED_WORD_SHARE)
        utterance = _mask_words(utterance, indices)
        if rng.random() < _LOWER_CASE_SHARE:
            utterance = remove_capitals(utterance)
        yield each._replace(utterance=utterance)


def mask_keywords(
    examples: Sequence[AlignedExample],
    label_lists: Sequence[Sequence[Label]],
    rng: np.random.Generator,
) -> Iterator[AlignedExample]:
    """Yield copies of some `examples` in which every word that indicates a label is unknown.

    They show the calibration turns with no item. Logs have few, so without them any words after
    a read-back would count as a sure yes.
    """
    word_counts, label_counts = Counter[str](), Counter[Label]()
    pair_counts = Counter[tuple[str, Label]]()
    for each, labels in zip(examples, label_lists, strict=True):
        words = set(each.utterance.words)
        word_counts.update(words)
        label_counts.update(labels)
        pair_counts.update(product(words, labels))

    def is_keyword(word: str, label: Label) -> bool:
        expected_count = word_counts[word] * label_counts[label] / len(examples)
        return pair_counts[word, label] > _MIN_KEYWORD_LIFT * expected_count

    for each, labels in zip(examples, label_lists, strict=True):
        if labels and not each.alignment and rng.random() < _NEGATIVE_SHARE:
            indices = {
                index
                for index, word in enumerate(each.utterance.words)
                if any(is_keyword(word, label) for label in labels)
            }
            if indices:
                utterance = replace(_mask_words(each.utterance, indices), cues=())
                yield each._replace(utterance=utterance)


def remove_capitals(utterance: Utterance) -> Utterance:
    """Return `utterance` as if it were typed in lower case."""
    tokens = [
        replace(token, is_capitalized=False) if token.is_capitalized else token
        for token in utterance.tokens
    ]
    return replace(utterance, tokens=tokens)


def _mask_words(utterance: Utterance, indices: Container[int]) -> Utterance:
    tokens = [
        replace(token, text=MASK_CHARACTER) if index in indices else token
        for index, token in enumerate(utterance.tokens)
    ]
    return replace(utterance, tokens=tokens, words=[token.text for token in tokens])
