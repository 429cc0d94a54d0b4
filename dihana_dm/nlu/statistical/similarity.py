"""How well a shortened or misspelt name matches a canonical value."""

from collections.abc import Iterable
from functools import lru_cache

from dihana_dm.nlu.statistical.value_index import Phrase, ValueEntry, join_initials, split_phrase

MIN_SIMILARITY = 0.6
_MIN_WORD_SIMILARITY = 0.7
_MIN_STEM_LENGTH = 4
_ABBREVIATION_SIMILARITY = 0.85
_INITIALS_SIMILARITY = 0.8
_RECALL_WEIGHT = 0.3
"""Callers omit words of a name far more often than they add some."""
_SHARPNESS = 20


@lru_cache(maxsize=16384)
def compute_similarity(spoken: Phrase, name: Phrase) -> float:
    """Return a score from 0 to 1 for `spoken` as a way to say `name`.

    >>> compute_similarity(("san", "fran"), ("san", "francisco")) > MIN_SIMILARITY
    True
    """
    if not spoken or not name:
        return 0.0
    if "".join(spoken) == "".join(name):
        return 1.0
    if len(name) > 1 and "".join(spoken) == join_initials(name):
        return _INITIALS_SIMILARITY
    scores = [[_compare_words(word, other) for other in name] for word in spoken]
    if any(len(word) > 3 and not max(row) for word, row in zip(spoken, scores, strict=True)):
        return 0.0  # "Lark Theater" is not "Roxie Theater"
    precision = _average_by_length(spoken, map(max, scores))
    recall = _average_by_length(name, map(max, zip(*scores, strict=True)))
    return (1 - _RECALL_WEIGHT) * precision + _RECALL_WEIGHT * recall


def rank_similar_values(spoken: Phrase, entries: Iterable[ValueEntry]) -> list[tuple[str, float]]:
    """Return the values of `entries` that resemble `spoken`, the best first, with their shares."""
    scores: dict[str, float] = {}
    for entry in entries:
        score = compute_similarity(spoken, split_phrase(entry.text))
        if score >= max(MIN_SIMILARITY, scores.get(entry.value, 0)):
            scores[entry.value] = score
    total = sum(score**_SHARPNESS for score in scores.values())
    ranked = sorted(scores, key=lambda value: -scores[value])
    return [(value, scores[value] ** _SHARPNESS / total) for value in ranked]


def _compare_words(word: str, other: str) -> float:
    if word == other:
        return 1.0
    if word.isdigit():
        return 0.0
    stem = word[: max(_MIN_STEM_LENGTH, len(word) - 2)]
    if _MIN_STEM_LENGTH <= len(word) <= len(other) and other.startswith(stem):  # "Fran", "Philly"
        return _ABBREVIATION_SIMILARITY
    from rapidfuzz.distance import OSA  # only an unlisted name loads it

    score = OSA.normalized_similarity(word, other)
    return score if score >= _MIN_WORD_SIMILARITY else 0.0


def _average_by_length(phrase: Phrase, scores: Iterable[float]) -> float:
    lengths = list(map(len, phrase))
    return sum(n * score for n, score in zip(lengths, scores, strict=True)) / sum(lengths)
