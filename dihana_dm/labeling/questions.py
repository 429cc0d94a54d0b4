"""Chooses the groups of utterances to ask about."""

from collections.abc import Container, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from dihana_dm.labeling.calls import UtteranceId
from dihana_dm.labeling.features import build_index
from dihana_dm.labeling.pool import Pool, SpeakerPool
from dihana_dm.labeling.proposer import Proposal

MAX_MEMBER_COUNT = 8
"""A question shows at most this many utterances, because only what was shown counts as accepted."""
_QUESTIONS_PER_SPEAKER = 12
_VALUE_WEIGHT = 0.3
_SIMILARITY_WEIGHT = 0.5
_MIN_FAMILIARITY, _MIN_SIMILARITY = 0.15, 0.35


class Question(NamedTuple):
    """Utterances whose labels a person checks together.

    Attributes:
        members: The utterances to show. They have the same proposed items, except in a spot check.
        priority: The expected number of members whose proposed items are wrong.
        is_spot_check: Whether the members were drawn at random.
    """

    members: tuple[UtteranceId, ...]
    priority: float = 0
    is_spot_check: bool = False


def rank_questions(
    pool: Pool, proposals: Mapping[UtteranceId, Proposal], accepted: Container[UtteranceId]
) -> list[Question]:
    """Return disjoint groups of utterances not in `accepted`, the most useful first."""
    questions = [
        question
        for own in pool.speakers.values()
        for question in islice(_iter_questions(own, proposals, accepted), _QUESTIONS_PER_SPEAKER)
    ]
    return sorted(questions, key=lambda question: -question.priority)


def _iter_questions(
    pool: SpeakerPool, proposals: Mapping[UtteranceId, Proposal], accepted: Container[UtteranceId]
) -> Iterator[Question]:
    """Yield groups, each led by an uncertain utterance that resembles other uncertain ones."""
    own, vectors = [proposals[key] for key in pool.ids], pool.vectors
    is_accepted = np.array([key in accepted for key in pool.ids])
    is_open = ~is_accepted
    uncertainties = np.array([each.uncertainty for each in own])
    value_uncertainties = np.array([each.value_uncertainty for each in own])
    group_index = build_index(each.label.items for each in own)
    groups = np.array([group_index[each.label.items] for each in own])
    while is_open.any():
        densities = vectors @ (vectors.T @ uncertainties) + 1e-3
        gains = (uncertainties + _VALUE_WEIGHT * value_uncertainties) * np.sqrt(densities)
        first = int(np.where(is_open, gains, -1).argmax())
        similarities = pool.compute_similarities(first)
        is_eligible = is_open & (groups == groups[first])
        # A proposal that rests on no similar example says nothing about who belongs together.
        if similarities[is_accepted].max(initial=0) < _MIN_FAMILIARITY:
            is_eligible &= similarities >= _MIN_SIMILARITY
        scores = (uncertainties + _SIMILARITY_WEIGHT * similarities)[is_eligible]
        ranked = [first, *np.flatnonzero(is_eligible)[np.argsort(-scores, kind="stable")].tolist()]
        # A repeated wording teaches little, so it is shown once.
        by_template: dict[tuple[str, ...], int] = {}
        for row in ranked:
            if len(by_template) < MAX_MEMBER_COUNT:
                by_template.setdefault(pool.analyses[row].template, row)
            is_open[row] = pool.analyses[row].template not in by_template
        rows = list(by_template.values())
        yield Question(tuple(pool.ids[row] for row in rows), float(uncertainties[rows].sum()))
        uncertainties *= is_open * (1 - similarities.clip(0, 1))
