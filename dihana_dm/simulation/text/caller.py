"""A simulated caller who pursues one goal in words."""

from collections.abc import Callable, Collection, Mapping
from random import Random

from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import AFFIRMATION, NEGATION
from dihana_dm.simulation.text.goals import Goal, Request
from dihana_dm.simulation.text.wordings import Wording, WordingIndex

_RESULT_ROLES = (Role.FULFILS, Role.REJECTS)


class TextCaller:
    """Replies to answers with held-out wordings, which it draws from `index` with `rng`.

    It observes an answer's acts and stated values, and corrects each wrong value among them.

    Attributes:
        request: The part of `goal` that the caller is pursuing. The transaction's values include
            those of the offer that the caller accepted.
        spoken_names: The attributes whose values the caller has typed.
    """

    def __init__(self, task: Task, goal: Goal, index: WordingIndex, rng: Random) -> None:
        self._task, self._goal, self._index, self._rng = task, goal, index, rng
        request = goal.query or goal.transaction
        assert request is not None
        self.request: Request = request
        self.spoken_names: set[str] = set()
        self._last_prompt: tuple[ResolvedAnswer, Mapping[str, str]] | None = None

    def generate_reply(self, answer: ResolvedAnswer, stated_values: Mapping[str, str]) -> str:
        """Return the caller's words after `answer`, which states `stated_values`."""
        if answer.primary_role == Role.CLARIFIES and self._last_prompt:
            answer, stated_values = self._last_prompt  # the same reply, in other words
        self._last_prompt = answer, stated_values
        role, goal = answer.primary_role, self._goal
        if role in _RESULT_ROLES and (names := self._find_wrong_names(stated_values)):
            return self._inform_values(names, answer)
        is_searching = self.request.concept not in self._task.transactions
        if role == Role.REJECTS and is_searching and (names := self._accept_nearest(stated_values)):
            return self._inform_values(names, answer)
        if role == Role.FULFILS and is_searching and goal.transaction:
            offer = {
                name: stated_values[name] for name in goal.offered_names & stated_values.keys()
            }
            self.request = Request(goal.transaction.concept, {**goal.transaction.values, **offer})
        asked_names = self._task.get_field_names(merge_masks(answer.question_masks))
        # A caller who is asked about an argument of the transaction skips the search.
        argument_names = goal.transaction.values.keys() if goal.transaction else set()
        prompted_names = tuple(stated_values) if role == Role.CONFIRMS else asked_names
        if goal.transaction and (argument_names - self.request.values.keys()).intersection(
            prompted_names
        ):
            self.request = goal.transaction
        if role == Role.CONFIRMS:
            return self._reply_to_confirmation(stated_values)
        if known_names := [name for name in asked_names if name in self.request.values]:
            return self._inform_values(known_names, answer)
        return self._state_request(role)

    def _accept_nearest(self, stated_values: Mapping[str, str]) -> list[str]:
        """Take over the values of the nearest match, and return the names that changed."""
        concept, values = self.request
        changes = {
            name: value for name in values if (value := stated_values.get(f"nearest_{name}"))
        }
        self.request = Request(concept, {**values, **changes})
        return [name for name, value in changes.items() if value != values[name]]

    def _find_wrong_names(self, stated_values: Mapping[str, str]) -> list[str]:
        return [
            name
            for name, value in self.request.values.items()
            if not is_same_value(stated_values.get(name, value), value)
        ]

    def _reply_to_confirmation(self, stated_values: Mapping[str, str]) -> str:
        def is_reply(wording: Wording, act: str) -> bool:
            is_after_confirmation = wording.previous_answer.primary_role == Role.CONFIRMS
            return is_after_confirmation and act in wording.turn.acts

        if names := self._find_wrong_names(stated_values):
            return (
                self._sample_text(
                    lambda wording: (
                        is_reply(wording, NEGATION) and bool(wording.stated_names & {*names})
                    )
                )
                or f"no, {self._inform_values(names)}"
            )
        return (
            self._sample_text(
                lambda wording: is_reply(wording, AFFIRMATION) and not wording.turn.attributes
            )
            or "yes"
        )

    def _inform_values(self, names: Collection[str], answer: ResolvedAnswer | None = None) -> str:
        def is_reply(wording: Wording) -> bool:
            has_only_values = not (wording.turn.concepts or wording.turn.acts)
            return has_only_values and not wording.stated_names.isdisjoint(names)

        def is_reply_to_answer(wording: Wording) -> bool:
            return (
                answer is not None and wording.previous_answer.answer.label == answer.answer.label
            )

        value = self.request.values[next(iter(names))]
        return (
            self._sample_text(lambda wording: is_reply(wording) and is_reply_to_answer(wording))
            or self._sample_text(is_reply)
            or self._index.sample_value_text(value, self._goal.today, self._rng)
        )

    def _state_request(self, role: str) -> str:
        def is_request(wording: Wording, previous_role: str) -> bool:
            has_concept = list(wording.turn.concepts) == [self.request.concept]
            return has_concept and wording.previous_answer.primary_role == previous_role

        for previous_role in (role, Role.OPENS, Role.INVITES, Role.FULFILS):
            if text := self._sample_text(lambda wording: is_request(wording, previous_role)):  # noqa: B023
                return text
        return self._inform_values(self.request.values) if self.request.values else ""

    def _sample_text(self, is_suitable: Callable[[Wording], bool]) -> str:
        """Return a suitable wording with the caller's values, or "" if there is none."""
        values = self.request.values
        wordings = [
            wording
            for wording in self._index.wordings
            if is_suitable(wording) and wording.can_express(values)
        ]
        if not wordings:
            return ""
        wording = self._rng.choice(wordings)
        self.spoken_names |= wording.stated_names
        return self._index.fill_wording(wording, values, self._goal.today, self._rng)


def is_same_value(first: str, second: str) -> bool:
    """Return whether the canonical values `first` and `second` differ at most in letter case."""
    return first.casefold() == second.casefold()
