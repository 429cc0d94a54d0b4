"""The session that labels raw transcripts."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, override

from dihana_dm.corpus.corpus import Dialog
from dihana_dm.corpus.transcripts.records import Speaker
from dihana_dm.errors import InputError
from dihana_dm.labeling.calls import UtteranceId
from dihana_dm.labeling.edits import AcceptedLabels
from dihana_dm.labeling.labeler import Labeler
from dihana_dm.labeling.labels import Label
from dihana_dm.labeling.questions import Question
from dihana_dm.labeling.session import Session
from dihana_dm.labeling.suggestions import suggest_items
from dihana_dm.labeling.training_thread import TrainingThread


class Group(NamedTuple):
    """The sampled utterances of `speaker` that have `items`; `proposed` is least certain first."""

    speaker: Speaker
    items: tuple[str, ...]
    accepted: list[UtteranceId]
    proposed: list[UtteranceId]


class TranscriptSession(Session):
    """Asks about groups of utterances, and retrains after each edit. See `Session`."""

    @cached_property
    def labeler(self) -> Labeler:
        """The learner, whose construction analyzes the sample."""
        keys = {key.call_key for key in self.accepted.items}
        return Labeler(list(self.calls.values()), self.finder, self.journal.today, keys)

    @cached_property
    def trainer(self) -> TrainingThread:
        """The background training, whose construction trains once."""
        return TrainingThread(self.labeler, self.accepted)

    def select_question(self, skipped: Iterable[UtteranceId] = ()) -> Question | None:
        """Return the next question that is not about `skipped`, or None if none is left."""
        return self.labeler.select_question(self.trainer.snapshot, self.accepted, skipped)

    def suggest_items(self, question: Question) -> tuple[str, ...]:
        """Return the items to prefill for the group of `question`."""
        proposals = self.trainer.snapshot.proposals
        return suggest_items(question.members[0], self.labeler.pool, proposals, self.accepted.items)

    def list_groups(self) -> list[Group]:
        """Return a group for each speaker and set of items, the largest first."""
        accepted, proposals = self.accepted.items, self.trainer.snapshot.proposals
        speakers = {key.speaker for key in accepted}
        members: dict[tuple[Speaker, tuple[str, ...]], list[UtteranceId]] = defaultdict(list)
        for key in sorted(proposals, key=lambda key: -proposals[key].uncertainty):
            if key.speaker in speakers:
                members[key.speaker, accepted.get(key, proposals[key].label.items)].append(key)
        return [
            Group(
                speaker=speaker,
                items=items,
                accepted=[key for key in keys if key in accepted],
                proposed=[key for key in keys if key not in accepted],
            )
            for (speaker, items), keys in sorted(members.items(), key=lambda each: -len(each[1]))
        ]

    @override
    def get_label(self, key: UtteranceId) -> Label:
        self._validate_member(key)
        accepted, proposed = self.accepted, self.trainer.snapshot.proposals[key].label
        return Label(
            accepted.items.get(key, proposed.items), accepted.spans.get(key, proposed.spans)
        )

    @override
    def close(self) -> None:
        if "trainer" in vars(self):
            self.trainer.close()
        super().close()

    @override
    def _build_dialogs(self, accepted: AcceptedLabels) -> list[Dialog]:
        if len({key.speaker for key in accepted.items if key.call_key in self.calls}) < 2:
            raise InputError("label at least one group of the caller and one of the agent first")
        return self.labeler.build_dialogs(accepted, self.acts)

    @override
    def _validate_member(self, key: UtteranceId) -> None:
        if key not in self.labeler.pool.analyses:
            raise InputError(f"the sample has no utterance {key.position} of {key.call_key[:40]!r}")

    @override
    def _set_accepted(self, accepted: AcceptedLabels) -> None:
        super()._set_accepted(accepted)
        self.trainer.request_training(accepted)
