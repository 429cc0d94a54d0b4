"""The utterances of some calls, with the features that no edit changes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dihana_dm.corpus.transcripts.records import Speaker
from dihana_dm.labeling.calls import Call, UtteranceId
from dihana_dm.labeling.candidates import Analysis, CandidateFinder
from dihana_dm.labeling.features import Features, Scores, build_index, encode_features

_NAME_WORD = re.compile(r"[A-Z]?[^\W_A-Z]{3,}")
_STEM_LENGTH = 4
_CONTEXT_TURN_COUNT = 12
_CONTEXT_DECAY = 0.7


class ContextOperators(NamedTuple):
    """Matrices that map a matrix with one row for each turn to rows of the same call.

    Attributes:
        previous: Selects the other speaker's preceding utterance.
        next: Selects the other speaker's following utterance.
        earlier: Sums the earlier turns, with weights that decay by distance.
        later: Sums the later turns likewise.
    """

    previous: Features
    next: Features
    earlier: Features
    later: Features


class SpeakerPool:
    """The utterances of one speaker. Row `i` of each matrix belongs to `ids[i]`.

    Attributes:
        ids: The utterances. Row `i` of both speakers is the same turn.
        analyses: The analysis of each.
        words: Their binary word, stem and bigram features, with values delexicalized.
        columns: The column of each feature in `words`.
        context: The operators that select each utterance's context.
    """

    def __init__(self, speaker: Speaker, analyses: dict[UtteranceId, Analysis]) -> None:
        self.ids, self.analyses = list(analyses), list(analyses.values())
        rows = [dict.fromkeys(_iter_text_features(each)) for each in self.analyses]
        counts = Counter(name for row in rows for name in row)
        # A feature of one utterance cannot generalize.
        self.columns = build_index(name for name, count in counts.items() if count > 1)
        self.words = encode_features(rows, self.columns)
        self.context = _build_context_operators(speaker, self.ids)

    @cached_property
    def vectors(self) -> Features:
        """The unit TF-IDF vector of each utterance."""
        weights = np.sqrt(1 + np.log(len(self.ids) / self.words.getnnz(axis=0)), dtype=np.float32)
        lengths = np.sqrt(self.words @ weights**2).clip(min=1)
        return sparse.csr_matrix(sparse.diags(1 / lengths) @ self.words @ sparse.diags(weights))

    def compute_similarities(self, row: int) -> Scores:
        """Return the cosine similarity of each utterance to the one at `row`."""
        return np.asarray(self.vectors @ self.vectors[row].toarray()[0])


class Pool:
    """Analyzes `calls` with `finder`. A call without a date took place on `today`."""

    def __init__(self, calls: Sequence[Call], finder: CandidateFinder, today: date) -> None:
        self.calls = {call.key: call for call in calls}
        self.finder = finder
        analyze_text = cache(finder.analyze_text)
        self.analyses = {
            key: analyze_text(call.get_text(key.position), get_call_date(call, today))
            for call in calls
            for key in call.list_utterance_ids()
        }
        self.speakers = {
            speaker: SpeakerPool(
                speaker,
                {key: each for key, each in self.analyses.items() if key.speaker is speaker},
            )
            for speaker in Speaker
        }
        self.span_features: dict[tuple[str, int, int], list[str]] = {}


def get_call_date(call: Call, default: date) -> date:
    """Return the date of `call`, or `default` if its transcript has none."""
    return date.fromisoformat(call.transcript.today[:10]) if call.transcript.today else default


def get_stem(word: str) -> str:
    """Return the feature that `word` shares with its inflections."""
    return f"{word[:_STEM_LENGTH].lower()}-"


def list_name_stems(name: str) -> list[str]:
    """Return the stems of the words in `name`, such as `party_size` or `ReserveTable`."""
    return list(map(get_stem, _NAME_WORD.findall(name)))


def _build_context_operators(speaker: Speaker, ids: Sequence[UtteranceId]) -> ContextOperators:
    turn_indices = np.array([key.position // 2 for key in ids])

    def select_earlier_turn(distance: int) -> Features:
        rows = np.flatnonzero(turn_indices >= distance)
        entries = np.ones(len(rows), np.float32), (rows, rows - distance)
        return sparse.csr_matrix(entries, shape=(len(ids), len(ids)))

    same_turn, previous_turn = select_earlier_turn(0), select_earlier_turn(1)
    earlier = previous_turn
    for distance in range(2, _CONTEXT_TURN_COUNT + 1):
        earlier = earlier + _CONTEXT_DECAY ** (distance - 1) * select_earlier_turn(distance)
    is_caller = speaker is Speaker.CALLER
    return ContextOperators(
        previous=previous_turn if is_caller else same_turn,
        next=same_turn if is_caller else previous_turn.T.tocsr(),
        earlier=earlier,
        later=earlier.T.tocsr(),
    )


def _iter_text_features(analysis: Analysis) -> Iterator[str]:
    words = analysis.template
    yield from words
    # A capitalized word need not be a value, so the stems are not delexicalized.
    yield from (get_stem(each.text) for each in analysis.tokens if each.text.isalpha())
    yield from map(" ".join, pairwise(("^", *words, "$")))
