"""Predicts an action from the story step with the most similar history."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from msgspec import Struct

from dihana_dm.rasa.core.story_graph import Observation
from dihana_dm.rasa.core.tracker import Snapshot
from dihana_dm.rasa.domain import INCOMPLETE_PREFIX, LISTEN, Domain

HISTORY_LENGTH = 10
_DECAY = 0.6
"""The weight of a snapshot, relative to that of the next one."""
_SLOT_PENALTY = 2.0
_LOOP_PENALTY = 2.0
_OTHER_LOOP_PENALTY = 0.5
_ENTITY_PENALTY = 0.5


class Precedent(Struct, frozen=True, array_like=True):
    """A story's `action`, and the indices of its history's snapshots, newest first."""

    snapshot_indices: tuple[int, ...]
    action: str
    source_index: int


class Match(NamedTuple):
    """The prediction of the most similar story step.

    Attributes:
        action, source: Its action, and its story's name, file and line.
        loop: The form that is active in it.
        is_context_equal: Whether it follows the same action of the bot, or none.
    """

    action: str
    source: str
    loop: str | None
    is_context_equal: bool


class StoryMemory(Struct, dict=True):
    """The distinct steps of all stories. `precedents` index `snapshots` and `sources`."""

    snapshots: list[Snapshot]
    sources: list[str]
    precedents: list[Precedent]

    @classmethod
    def from_observations(cls, observations: Iterable[Observation]) -> StoryMemory:
        """Return the memory of `observations`, each cut to `HISTORY_LENGTH` snapshots."""
        snapshot_indices: dict[Snapshot, int] = {}
        source_indices: dict[str, int] = {}
        precedents: dict[object, Precedent] = {}
        for snapshots, action, source in observations:
            indices = tuple(
                snapshot_indices.setdefault(snapshot, len(snapshot_indices))
                for snapshot in reversed(snapshots[-HISTORY_LENGTH:])
            )
            source_index = source_indices.setdefault(source, len(source_indices))
            precedents.setdefault((indices, action), Precedent(indices, action, source_index))
        return cls(list(snapshot_indices), list(source_indices), list(precedents.values()))

    def find_match(self, snapshots: Sequence[Snapshot]) -> Match | None:
        """Return the best step that follows the same action or intent as `snapshots`, if any.

        A step's score is the similarity of each pair of snapshots, with weights that decay into
        the past. The time before a story begins scores 0, so a story that starts here beats one
        whose context differs. A response that follows an incomplete action in its story is
        excluded, because it may state that action's success.
        """
        history = snapshots[::-1]

        @cache
        def compute_term(age: int, index: int) -> float:
            previous = history[min(age + 1, len(history) - 1)]
            return _DECAY**age * _compute_similarity(history[age], self.snapshots[index], previous)

        def compute_score(precedent: Precedent) -> float:
            ages = range(len(history))
            return sum(map(compute_term, ages, precedent.snapshot_indices, strict=False))

        candidates = self._precedents_by_trigger.get(_get_trigger(history[0]), [])
        if incomplete_actions := _find_incomplete_actions(snapshots):
            candidates = [
                each for each in candidates if not self._is_response_after(each, incomplete_actions)
            ]
        if not candidates:
            return None
        best = max(candidates, key=compute_score)
        latest, *earlier = (self.snapshots[index] for index in best.snapshot_indices[:2])
        is_equal = not earlier or (len(history) > 1 and earlier[0].action == history[1].action)
        return Match(best.action, self.sources[best.source_index], latest.loop, is_equal)

    def hide_digressions(self, domain: Domain, snapshots: Sequence[Snapshot]) -> Sequence[Snapshot]:
        """Return `snapshots` without the last turns that are complete in themselves, as an FAQ is.

        A turn that runs a form or an irreversible action of `domain` stays, because the story has
        then moved on.
        """
        end = len(snapshots)
        for index in reversed(range(end)):
            action = snapshots[index].action.removeprefix(INCOMPLETE_PREFIX)
            if (
                snapshots[index].loop
                or action in domain.forms
                or domain.is_irreversible_action(action)
            ):
                break
            if snapshots[index].action == LISTEN:
                if not self._is_digression(snapshots[index:end]):
                    break
                end = index
        return snapshots[:end]

    def _is_digression(self, turn: Sequence[Snapshot]) -> bool:
        """Return whether no story has the intent of `turn`, or has it only as its single turn."""
        precedents = self._precedents_by_trigger.get(_get_trigger(turn[0]), [])
        return not precedents or (
            turn[-1].action not in self._questions
            and all(len(precedent.snapshot_indices) == 1 for precedent in precedents)
        )

    @cached_property
    def _questions(self) -> set[str]:
        """The actions after which a story has another message."""
        return {
            self.snapshots[indices[1]].action
            for indices in (precedent.snapshot_indices for precedent in self.precedents)
            if len(indices) > 1 and self.snapshots[indices[0]].action == LISTEN
        }

    def _is_response_after(self, precedent: Precedent, actions: set[str]) -> bool:
        return precedent.action.startswith("utter_") and any(
            self.snapshots[index].action in actions for index in precedent.snapshot_indices
        )

    @cached_property
    def _precedents_by_trigger(self) -> dict[tuple[str, str], list[Precedent]]:
        index = defaultdict(list)
        for precedent in self.precedents:
            index[_get_trigger(self.snapshots[precedent.snapshot_indices[0]])].append(precedent)
        return dict(index)


def _find_incomplete_actions(snapshots: Sequence[Snapshot]) -> set[str]:
    """Return the actions whose latest attempt in `snapshots` did not succeed."""
    latest = {each.action.removeprefix(INCOMPLETE_PREFIX): each.action for each in snapshots}
    return {name for name, recorded_name in latest.items() if name != recorded_name}


def _get_trigger(snapshot: Snapshot) -> tuple[str, str]:
    return snapshot.action, snapshot.intent if snapshot.action == LISTEN else ""


def _compute_similarity(actual: Snapshot, stored: Snapshot, previous: Snapshot) -> float:
    if not stored.intent and stored.action == LISTEN:  # before a story that starts with an action
        return 0.0
    if _get_trigger(actual) != _get_trigger(stored):
        return -0.5
    score = 1.0 + 0.25 * (actual.intent == stored.intent)
    if actual.loop != stored.loop:
        score -= _OTHER_LOOP_PENALTY if actual.loop and stored.loop else _LOOP_PENALTY
    # A slot that the story omits may remain from an earlier topic, so it counts less.
    actual_slots, stored_slots = set(actual.slots), set(stored.slots)
    # Stories often omit that an action resets slots, so one that was just reset counts less too.
    reset_slots = {slot for slot in previous.slots if slot[0] not in dict(actual.slots)}
    score -= _SLOT_PENALTY * len(stored_slots - actual_slots - reset_slots)
    score -= _SLOT_PENALTY / 8 * len(stored_slots & reset_slots)
    score -= _SLOT_PENALTY / 4 * len(actual_slots - stored_slots)
    if actual.action == LISTEN:
        score -= _ENTITY_PENALTY * len(set(actual.entities) ^ set(stored.entities))
    return score
