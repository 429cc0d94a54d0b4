"""The evidence for an utterance's items: its words and values, and the rest of its call.

Unlike a live NLU, the labeller also reads what follows. A question about the date is usually
followed by a date, and a request for the address by an address.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from dihana_dm.corpus.transcripts.records import Speaker
from dihana_dm.labeling.classifier import Problem
from dihana_dm.labeling.features import Scores, build_index, encode_dense
from dihana_dm.labeling.labels import CONCEPT, split_item
from dihana_dm.labeling.pool import Pool, SpeakerPool, list_name_stems
from dihana_dm.labeling.value_candidates import SpansById

_WORD_SCALE, _ADJACENT_SCALE, _DISTANT_SCALE = 0.2, 0.6, 0.25
_MIN_FEATURE_VALUE = 0.03  # keeps the matrix sparse


class ItemFeatures:
    """Builds the classifier's inputs from `pool`, its `spans`, and each speaker's `items`."""

    def __init__(
        self, pool: Pool, spans: SpansById, items: Mapping[Speaker, Sequence[str]]
    ) -> None:
        self._pool = pool
        parts = {
            speaker: [split_item(each, speaker) for each in items[speaker]] for speaker in Speaker
        }
        slots = {span.name for each in spans.values() for span in each}
        slots |= {topic for kind, topic in parts[Speaker.AGENT] if kind in ("Answer", "Question")}
        names = slots.union(topic for each in parts.values() for _, topic in each) - {""}
        topics = build_index(sorted(names))
        self._kinds, self._topics, self._marks, self._mentions = {}, {}, {}, {}
        for speaker, own in pool.speakers.items():
            kinds = [(kind, kind == CONCEPT and topic in slots) for kind, topic in parts[speaker]]
            marked_names = [[span.name for span in spans.get(key, ())] for key in own.ids]
            self._kinds[speaker] = encode_dense([[kind] for kind in kinds], build_index(kinds))
            self._topics[speaker] = encode_dense([[topic] for _, topic in parts[speaker]], topics)
            self._marks[speaker] = encode_dense(marked_names, topics)
            self._mentions[speaker] = _find_mentions(own, list(topics))

    def build_problem(self, speaker: Speaker, beliefs: Mapping[Speaker, Scores]) -> Problem:
        """Return the inputs of `speaker`. `beliefs` are both speakers' item probabilities."""
        other = Speaker.AGENT if speaker is Speaker.CALLER else Speaker.CALLER
        words = _WORD_SCALE * self._pool.speakers[speaker].words
        context = sparse.csr_matrix(self._build_context(speaker, other, beliefs))
        return Problem(
            features=sparse.hstack([words, context], "csr", dtype=np.float32),
            relations=self._build_relations(speaker, other, beliefs[other]),
            kinds=self._kinds[speaker],
        )

    def _build_context(
        self, speaker: Speaker, other: Speaker, beliefs: Mapping[Speaker, Scores]
    ) -> Scores:
        previous, following, earlier, later = self._pool.speakers[speaker].context
        kinds = {each: np.minimum(beliefs[each] @ self._kinds[each], 1) for each in Speaker}
        has_value = self._marks[other].max(axis=1, initial=0, keepdims=True)
        adjacent = np.hstack([beliefs[other], kinds[other], has_value])
        distant = np.hstack([adjacent, kinds[speaker]])
        ones = np.ones_like(has_value)
        context = np.hstack(
            [
                ones,
                *(1 - np.minimum(each @ ones, 1) for each in (previous, following, earlier)),
                self._marks[speaker],
                *(_ADJACENT_SCALE * (each @ adjacent) for each in (previous, following)),
                *(_DISTANT_SCALE * np.minimum(each @ distant, 1) for each in (earlier, later)),
            ]
        )
        return np.where(context < _MIN_FEATURE_VALUE, np.float32(0), context)

    def _build_relations(self, speaker: Speaker, other: Speaker, other_beliefs: Scores) -> Scores:
        """Return where in the call the topic of each item is marked, named or labelled."""
        previous, following, earlier, later = self._pool.speakers[speaker].context
        marks, other_topics = self._marks, np.minimum(other_beliefs @ self._topics[other], 1)
        adjacent = marks[other], other_topics, self._mentions[other]
        by_topic = (
            marks[speaker],
            self._mentions[speaker],
            *(operator @ each for operator in (previous, following) for each in adjacent),
            4 * (earlier @ marks[Speaker.CALLER]),
            2 * (earlier @ marks[Speaker.AGENT]),
            earlier @ other_topics,
            later @ other_topics,
            later @ marks[other],
        )
        relations = [self._topics[speaker] @ np.minimum(each, 1).T for each in by_topic]
        return np.stack([*relations, np.ones_like(relations[0])], axis=2)


def _find_mentions(pool: SpeakerPool, topics: Sequence[str]) -> Scores:
    """Return whether each utterance has a word of the name of each of `topics`."""
    stems = encode_dense(list(map(list_name_stems, topics)), pool.columns)
    stems /= np.maximum(stems.sum(axis=0), 1)  # a word of several names is weak evidence
    return np.asarray(np.minimum(pool.words @ stems.T, 1))
