"""Proposes the values in each utterance, by classifying candidate spans."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from dihana_dm.labeling.calls import UtteranceId
from dihana_dm.labeling.candidates import COLUMN_PREFIX, select_disjoint_ranges
from dihana_dm.labeling.classifier import Problem, predict_logits
from dihana_dm.labeling.features import Scores, build_index, encode_dense, encode_features
from dihana_dm.labeling.labels import Span, split_item
from dihana_dm.labeling.pool import Pool, list_name_stems
from dihana_dm.labeling.value_candidates import (
    KNOWN_PREFIX,
    Candidate,
    SpansById,
    list_candidates,
)

_SELF_NAMING_SOURCES = ("date", "time", "address", "phone_number")
_NAMED_PREFIXES = (KNOWN_PREFIX, COLUMN_PREFIX)
_NO_VALUE = ""
_CONTEXT_SCALE = 0.3
_PASS_COUNT = 2
_INCOMPATIBLE_LOGIT = -30
_LENGTH_BONUS, _LISTED_BONUS = 0.02, 0.3  # per character, and for a known or database name

type ItemsById = Mapping[UtteranceId, tuple[str, ...]]


class ValueProposal(NamedTuple):
    """The `spans` of one utterance, and their `uncertainty` from 0 to 1."""

    spans: tuple[Span, ...]
    uncertainty: float


def propose_values(
    pool: Pool, accepted: SpansById, items: ItemsById
) -> dict[UtteranceId, ValueProposal]:
    """Return the values of each utterance of `pool`.

    Args:
        pool: The utterances.
        accepted: The spans that a person accepted, which are returned unchanged.
        items: The accepted or proposed items, which tell what values to expect.
    """
    candidates = list_candidates(pool, accepted)
    examples = {
        row: next(filter(each.matches_span, spans), None)
        for row, each in enumerate(candidates)
        if (spans := accepted.get(each.id)) is not None
    }
    # For each name, how often each source had the accepted value.
    source_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row, span in examples.items():
        if span:
            readings = candidates[row].readings
            source_counts[span.name].update(
                each for each in readings if span.value in readings[each]
            )
    predictions = _classify_candidates(candidates, examples, source_counts, items)
    # Until a source has an example, its own name is the best guess.
    trained_sources = {source for row in examples for source in candidates[row].readings}
    for row, candidate in enumerate(candidates):
        if name := _guess_name(candidate, trained_sources):
            predictions[row] = name, 0.5
    unambiguous_values = {
        (each.id.call_key, *values) for each in candidates for values in each.readings.values()
    }

    def build_span(candidate: Candidate, name: str) -> Span:
        start, end = candidate.extent
        readings, counts = candidate.readings, source_counts[name]
        source = max(
            readings,
            key=lambda each: (each.endswith(f" {name}"), counts[each], each in name),
            default=None,
        )
        values = readings[source] if source else (pool.analyses[candidate.id].text[start:end],)
        value = max(values, key=lambda each: (candidate.id.call_key, each) in unambiguous_values)
        return Span(start, end, name, value)

    proposals = dict.fromkeys(pool.analyses, ValueProposal((), 0))
    for key, group in groupby(range(len(candidates)), lambda row: candidates[row].id):
        entries = [(candidates[row], *predictions[row]) for row in group]
        entries.sort(key=lambda each: -each[2] - _compute_overlap_bonus(each[0]))
        named = {each.extent: (each, name) for each, name, _ in entries if name}
        spans = tuple(build_span(*named[each]) for each in sorted(select_disjoint_ranges(named)))
        proposals[key] = ValueProposal(spans, 1 - min(share for *_, share in entries))
    return proposals | {key: ValueProposal(spans, 0) for key, spans in accepted.items()}


def _compute_overlap_bonus(candidate: Candidate) -> float:
    """Return how much `candidate` is preferred to those that it overlaps."""
    start, end = candidate.extent
    is_listed = any(source.startswith(_NAMED_PREFIXES) for source in candidate.readings)
    return _LENGTH_BONUS * (end - start) + _LISTED_BONUS * is_listed


def _classify_candidates(
    candidates: Sequence[Candidate],
    examples: Mapping[int, Span | None],
    source_counts: Mapping[str, Counter[str]],
    items: ItemsById,
) -> list[tuple[str, float]]:
    """Return each candidate's likeliest name, or `_NO_VALUE`, with its probability."""
    if not (names := build_index(sorted(source_counts))):
        return [(_NO_VALUE, 0.5)] * len(candidates)
    rows = np.array(list(examples))
    targets = encode_dense([[span.name] if span else [] for span in examples.values()], names)
    features, relations = _build_inputs(candidates, rows.tolist(), names, items)
    is_compatible = _find_compatible_names(candidates, source_counts, names)
    is_compatible[rows] = np.maximum(is_compatible[rows], targets)
    mentions = [
        [(each.id.call_key, values[0].casefold()) for values in each.readings.values()][-1:]
        for each in candidates
    ]
    utterances = [[each.id] for each in candidates]
    groupings = [
        encode_features(keys, build_index(key for row in keys for key in row))
        for keys in (mentions, utterances)
    ]
    probabilities = np.zeros_like(is_compatible)
    for _ in range(_PASS_COUNT):
        # The names of the same value elsewhere in the call, and of the utterance's other values.
        others = [
            (each @ (each.T @ probabilities) - probabilities).clip(0, 1) for each in groupings
        ]
        stacked = np.stack([(each * is_compatible).T for each in (*relations, *others)], axis=2)
        problem = Problem(features, stacked, np.ones((len(names), 1), np.float32))
        logits = predict_logits(problem, rows, targets)
        scores = logits.labels + _INCOMPATIBLE_LOGIT * (1 - is_compatible)
        shares = softmax(scores, axis=1)
        probabilities = expit(logits.kinds) * shares * is_compatible
    totals = probabilities.sum(axis=1)
    best_names = np.array(list(names))[probabilities.argmax(axis=1)]
    # No example says anything about a candidate that is compatible with no name.
    confidences = np.where(totals > 0.5, probabilities.max(axis=1), 1 - totals)
    confidences[~is_compatible.any(axis=1)] = 0.9
    predicted = np.where(totals > 0.5, best_names, _NO_VALUE)
    return list(zip(predicted.tolist(), confidences.tolist(), strict=True))


def _build_inputs(
    candidates: Sequence[Candidate], rows: Sequence[int], names: Mapping[str, int], items: ItemsById
) -> tuple[sparse.csr_matrix, list[Scores]]:
    """Return the features that occur in `rows`, and the relations of each candidate to `names`."""
    evidence = list(map(_list_evidence, candidates))
    blocks = [
        scale * encode_features(block, build_index(name for row in rows for name in block[row]))
        for scale, block in ((1, evidence), (_CONTEXT_SCALE, [each.context for each in candidates]))
    ]
    utterances = build_index(each.id for each in candidates)
    utterance_rows = [utterances[each.id] for each in candidates]
    relations = [np.ones((len(candidates), len(names)), np.float32)]
    for offset in -1, 0, 1:
        keys = (key.add_offset(offset) for key in utterances)
        topics = [[split_item(item, key.speaker)[1] for item in items.get(key, ())] for key in keys]
        relations.append(encode_dense(topics, names)[utterance_rows])
    for prefix in _NAMED_PREFIXES:
        columns = {prefix + name: index for name, index in names.items()}
        relations.append(encode_dense([each.readings for each in candidates], columns))
    nearby_stems = [
        [f"{side} {stem}" for stem in list_name_stems(name) for side in ("before", "after")]
        for name in names
    ]
    columns = build_index(stem for stems in nearby_stems for stem in stems)
    has_stem = encode_features([each.context for each in candidates], columns)
    relations.append(np.minimum(has_stem @ encode_dense(nearby_stems, columns).T, 1))
    return sparse.hstack(blocks, "csr", dtype=np.float32), relations


def _list_evidence(candidate: Candidate) -> list[str]:
    # A part of a longer name or date is rarely a value itself.
    nesting = ["nested"] if candidate.containers else []
    nesting += (f"inside {source}" for source in candidate.containers)
    return [*candidate.readings, *nesting, candidate.id.speaker.value]


def _find_compatible_names(
    candidates: Sequence[Candidate],
    source_counts: Mapping[str, Counter[str]],
    names: Mapping[str, int],
) -> Scores:
    """Return, for each candidate and name, whether a value of that name had such a source.

    Without this, the first phone number would get the name of the least dissimilar example.
    """
    sources = []
    for name in names:
        strong = [each for each in source_counts[name] if not each.startswith("weak ")]
        sources.append([*(strong or source_counts[name]), *(p + name for p in _NAMED_PREFIXES)])
    columns = build_index(source for each in sources for source in each)
    has_source = encode_features([each.readings for each in candidates], columns)
    return np.asarray(np.minimum(has_source @ encode_dense(sources, columns).T, 1))


def _guess_name(candidate: Candidate, trained_sources: set[str]) -> str:
    names = (
        source.removeprefix(COLUMN_PREFIX).removeprefix(KNOWN_PREFIX)
        for source in candidate.readings
        if source not in trained_sources
        and (source in _SELF_NAMING_SOURCES or source.startswith(_NAMED_PREFIXES))
    )
    is_nested = any(source != "long name" for source in candidate.containers)
    return _NO_VALUE if is_nested else next(names, _NO_VALUE)
