"""Learns from the accepted labels of raw transcripts, and labels the rest."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from typing import NamedTuple

from dihana_dm.corpus.corpus import Dialog
from dihana_dm.labeling.calls import Call, UtteranceId
from dihana_dm.labeling.candidates import CandidateFinder
from dihana_dm.labeling.edits import AcceptedLabels
from dihana_dm.labeling.export import build_labelled_dialog
from dihana_dm.labeling.labels import CALLER_ACTS
from dihana_dm.labeling.pool import Pool
from dihana_dm.labeling.proposer import Proposal, propose_labels
from dihana_dm.labeling.questions import MAX_MEMBER_COUNT, Question, rank_questions
from dihana_dm.labeling.spot_checks import is_spot_check_due, shuffle_utterances

SAMPLE_TURN_COUNT = 2_000
"""Questions come from a random sample of this size, which bounds the cost of an edit."""
_BATCH_TURN_COUNT = 8_000


class Snapshot(NamedTuple):
    """The result of one training: a proposal for each sampled utterance, and what to ask."""

    proposals: Mapping[UtteranceId, Proposal]
    questions: Sequence[Question]


class Labeler:
    """Samples and analyzes `calls` with `finder`.

    Args:
        calls: The raw transcripts.
        finder: Proposes values.
        today: The date of a call that has none.
        required_keys: The calls that must be in the sample, because they have accepted labels.

    Attributes:
        pool: The sample.
    """

    def __init__(
        self,
        calls: Sequence[Call],
        finder: CandidateFinder,
        today: date,
        required_keys: Container[str] = (),
    ) -> None:
        self._calls, self._today = calls, today
        # A key is a digest, so this order is random but the same after a restart.
        shuffled = sorted(calls, key=lambda call: call.key)
        keys = {call.key for call in next(_iter_batches(shuffled, SAMPLE_TURN_COUNT))}
        sample = [call for call in calls if call.key in keys or call.key in required_keys]
        self.pool = Pool(sample, finder, today)
        self._random_order = shuffle_utterances(self.pool)

    def train_snapshot(self, accepted: AcceptedLabels) -> Snapshot:
        """Return the proposals and questions that follow from `accepted`."""
        proposals = propose_labels(self.pool, accepted)
        return Snapshot(proposals, rank_questions(self.pool, proposals, accepted.items))

    def select_question(
        self, snapshot: Snapshot, accepted: AcceptedLabels, skipped: Iterable[UtteranceId] = ()
    ) -> Question | None:
        """Return the next question of `snapshot`, which may predate `accepted`, or a spot check.

        The question has no utterance that is `accepted` or `skipped`. It is None if none is left.
        """
        closed = {*accepted.items, *skipped}
        if not is_spot_check_due(accepted):
            for question in snapshot.questions:
                if question.members[0] not in closed:
                    members = tuple(key for key in question.members if key not in closed)
                    return question._replace(members=members)
        open_keys = (key for key in self._random_order if key not in closed)
        members = tuple(islice(open_keys, MAX_MEMBER_COUNT))
        return Question(members, is_spot_check=True) if members else None

    def build_dialogs(
        self, accepted: AcceptedLabels, acts: Collection[str] = CALLER_ACTS
    ) -> list[Dialog]:
        """Return every call with its `accepted` labels, and proposed ones elsewhere.

        `acts` are the caller's items that are not concepts.
        """
        example_keys = {key.call_key for key in accepted.items}
        examples = [call for call in self.pool.calls.values() if call.key in example_keys]
        remaining = [call for call in self._calls if call.key not in self.pool.calls]
        dialogs = self._label_pool(self.pool, accepted, acts)
        for batch in _iter_batches(remaining, _BATCH_TURN_COUNT):
            pool = Pool([*examples, *batch], self.pool.finder, self._today)
            dialogs = self._label_pool(pool, accepted, acts) | dialogs
        return [dialogs[call.key] for call in self._calls]

    def _label_pool(
        self, pool: Pool, accepted: AcceptedLabels, acts: Collection[str]
    ) -> dict[str, Dialog]:
        labels = {key: each.label for key, each in propose_labels(pool, accepted).items()}
        return {
            key: build_labelled_dialog(call, labels, self._today, acts)
            for key, call in pool.calls.items()
        }


def _iter_batches(calls: Sequence[Call], turn_count: int) -> Iterator[list[Call]]:
    batch, size = [], 0
    for call in calls:
        batch.append(call)
        size += len(call.transcript.turns)
        if size >= turn_count or call is calls[-1]:
            yield batch
            batch, size = [], 0
