"""The session that reviews a served log."""

from functools import cached_property
from typing import override

from dihana_dm.corpus.corpus import Dialog
from dihana_dm.errors import InputError
from dihana_dm.labeling.calls import UtteranceId
from dihana_dm.labeling.edits import AcceptedLabels
from dihana_dm.labeling.export import build_reviewed_dialog
from dihana_dm.labeling.labels import Label, list_answer_items, list_user_items
from dihana_dm.labeling.review import RankedCall, rank_calls
from dihana_dm.labeling.session import Session


class ReviewSession(Session):
    """Corrects served calls. Only those that a person adds enter the corpus. See `Session`."""

    @cached_property
    def ranked_calls(self) -> dict[str, RankedCall]:
        """The calls by key, the likeliest failure first."""
        ranked = rank_calls(list(self.calls.values()), self.other_dialogs, self.task)
        return {each.call.key: each for each in ranked}

    def build_dialog(self, key: UtteranceId) -> Dialog:
        """Return the corrected call up to the turn of `key`, or raise `InputError` if unknown."""
        self._validate_member(key)
        call = self.calls[key.call_key]
        return build_reviewed_dialog(call, self.accepted, key.position // 2 + 1, self.acts)

    @override
    def get_label(self, key: UtteranceId) -> Label:
        self._validate_member(key)
        logged = self.calls[key.call_key].logged
        assert logged is not None, "a served call has labels"
        turn = logged.turns[key.position // 2]
        items = list_answer_items(turn.answer) if key.position % 2 else list_user_items(turn.user)
        return Label(self.accepted.items.get(key, items), self.accepted.spans.get(key, ()))

    @override
    def _build_dialogs(self, accepted: AcceptedLabels) -> list[Dialog]:
        return [
            build_reviewed_dialog(self.calls[key], accepted, turn_count, self.acts)
            for key, turn_count in accepted.turn_counts.items()
            if turn_count and key in self.calls
        ]

    @override
    def _validate_member(self, key: UtteranceId) -> None:
        if not 0 <= key.position < 2 * len(self.get_call(key.call_key).transcript.turns):
            raise InputError(f"the call {key.call_key!r} has no utterance {key.position}")
