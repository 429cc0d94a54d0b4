"""Proposes a label for every utterance from the accepted ones.

Items and values are evidence for each other, and so are the two speakers, so they are predicted in
alternation: the items, then the values, and then the items again.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np

from dihana_dm.corpus.transcripts.records import Speaker
from dihana_dm.labeling.calls import UtteranceId
from dihana_dm.labeling.classifier import predict_logits
from dihana_dm.labeling.edits import AcceptedLabels
from dihana_dm.labeling.features import build_index, encode_dense
from dihana_dm.labeling.item_decoding import decode_item_sets
from dihana_dm.labeling.item_features import ItemFeatures
from dihana_dm.labeling.labels import Label
from dihana_dm.labeling.pool import Pool
from dihana_dm.labeling.value_candidates import SpansById
from dihana_dm.labeling.value_tagger import ItemsById, propose_values

_KINDS_ABOUT_SLOTS = ("Question", "Confirmation", "Answer")
_MIN_TOPIC_COUNT = 2


class Proposal(NamedTuple):
    """A label, which equals the accepted one where there is one.

    Attributes:
        label: The items and spans.
        uncertainty: The probability that the items are wrong, which is 0 for accepted ones.
        value_uncertainty: The same for the least certain candidate value.
    """

    label: Label
    uncertainty: float
    value_uncertainty: float


def propose_labels(pool: Pool, accepted: AcceptedLabels) -> dict[UtteranceId, Proposal]:
    """Return a proposal for each utterance of `pool`, learned from the `accepted` ones in it."""
    accepted_spans = {key: spans for key, spans in accepted.spans.items() if key in pool.analyses}
    slots = {span.name for spans in accepted_spans.values() for span in spans}
    proposer = _ItemProposer(pool, accepted.items, slots)
    proposer.update_items({})
    values = propose_values(pool, accepted_spans, proposer.items)
    spans = {key: each.spans for key, each in values.items()}
    proposer.update_items(spans)
    return {
        key: Proposal(
            Label(items, spans[key]), proposer.uncertainties[key], values[key].uncertainty
        )
        for key, items in proposer.items.items()
    }


class _ItemProposer:
    """Holds the current `items` and `uncertainties` of `pool`, from `accepted` and `slots`."""

    def __init__(self, pool: Pool, accepted: ItemsById, slots: Collection[str]) -> None:
        self._pool = pool
        self.items = {key: accepted.get(key, ()) for key in pool.analyses}
        self.uncertainties = {key: float(key not in accepted) for key in pool.analyses}
        self._names: dict[Speaker, list[str]] = {}
        self._rows, self._beliefs = {}, {}
        for speaker, own in pool.speakers.items():
            item_sets = [self.items[key] for key in own.ids]
            self._names[speaker] = _list_possible_items(item_sets, slots)
            self._rows[speaker] = np.flatnonzero([key in accepted for key in own.ids])
            self._beliefs[speaker] = encode_dense(item_sets, build_index(self._names[speaker]))
        # In the first pass, a row must not depend on whether its neighbor was accepted.
        self._targets = {each: self._beliefs[each][self._rows[each]] for each in Speaker}
        self._beliefs = {each: np.zeros_like(self._beliefs[each]) for each in Speaker}

    def update_items(self, spans: SpansById) -> None:
        """Predict both speakers' items once, from `spans` and the current items."""
        features = ItemFeatures(self._pool, spans, self._names)
        # The agent goes first, because its sentences are more regular.
        for speaker in Speaker.AGENT, Speaker.CALLER:
            if not (names := self._names[speaker]):
                continue
            rows, targets = self._rows[speaker], self._targets[speaker]
            problem = features.build_problem(speaker, self._beliefs)
            selected, confidences, marginals = decode_item_sets(
                predict_logits(problem, rows, targets),
                problem.kinds,
                targets,
                allows_empty=speaker is Speaker.CALLER,
            )
            selected[rows], confidences[rows], marginals[rows] = targets, 1, targets
            self._beliefs[speaker] = marginals
            ids = self._pool.speakers[speaker].ids
            item_sets = (tuple(compress(names, flags)) for flags in selected.tolist())
            self.items.update(zip(ids, item_sets, strict=True))
            self.uncertainties.update(zip(ids, (1 - confidences).tolist(), strict=True))


def _list_possible_items(item_sets: Iterable[tuple[str, ...]], slots: Collection[str]) -> list[str]:
    """Return the items in `item_sets`, and for a kind with several topics, one for each slot."""
    items = set().union(*item_sets)
    counts = Counter(item.partition(":")[0] for item in items if item.count(":") == 1)
    kinds = [kind for kind in _KINDS_ABOUT_SLOTS if counts[kind] >= _MIN_TOPIC_COUNT]
    return sorted(items | {f"{kind}:{slot}" for kind in kinds for slot in slots})
