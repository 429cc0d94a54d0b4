"""A goal-driven simulated user, which observes prompts and never the register."""

from collections import Counter
from collections.abc import Iterable
from random import Random

from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.turn import AFFIRMATION, ANY, CLOSING, NEGATION, NO_INPUT, NOT_UNDERSTOOD
from dihana_dm.simulation.goals import GoalSampler, Query
from dihana_dm.simulation.habits import Habits
from dihana_dm.simulation.items import Item, ItemKind
from dihana_dm.simulation.prompt import Prompt

_YES, _NO, _GOODBYE = (Item(ItemKind.ACT, name) for name in (AFFIRMATION, NEGATION, CLOSING))
_LAPSE_ITEMS = Item(ItemKind.ACT, NOT_UNDERSTOOD), Item(ItemKind.ACT, NO_INPUT)
_NEGATION_BEFORE_CORRECTION_PROBABILITY = 0.8
_AFFIRMATION_BEFORE_FOLLOW_UP_PROBABILITY = 0.5
_OMIT_IMPLIED_CONCEPT_PROBABILITY = 0.5
MAX_QUERIES = 4
_MAX_CLOSING_ATTEMPTS = 3


class UserSimulator:
    """The user of one call.

    Args:
        goal_sampler: The source of the user's queries.
        habits: The behaviour parameters.
        goal_rng: Draws only the queries, so that every manager is tested on the same goals.
        behavior_rng: Draws all other decisions.

    Attributes:
        query: The unanswered part of the current query.
        query_count: The number of queries in the call.
        completed_query_count: The number of queries whose result the user has accepted.
        has_left: Whether the user has left after the last result, as in the logged call.
    """

    def __init__(
        self, goal_sampler: GoalSampler, habits: Habits, goal_rng: Random, behavior_rng: Random
    ) -> None:
        self._goal_sampler, self._habits = goal_sampler, habits
        self._goal_rng, self._behavior_rng = goal_rng, behavior_rng
        self.query_count = 1
        while self.query_count < MAX_QUERIES and goal_rng.random() < habits.follows_up:
            self.query_count += 1
        self.completed_query_count = 0
        self._last_reply: list[Item] = []
        self._closing_attempts = 0
        self.has_left = False
        self._script: list[list[Item]] = []
        query = goal_sampler.sample_first_query(goal_rng)
        if query.remaining_call:
            self.query_count = 1 + len(query.remaining_call.queries)
        self._start_query(query, goal_sampler.defaults)
        self._load_script(tuple(filter(None, [goal_sampler.task.default_concept])))

    @property
    def is_finished(self) -> bool:
        """Whether the user has accepted a result for every query."""
        return self.completed_query_count == self.query_count

    @property
    def expects_result(self) -> bool:
        """Whether the user has stated a request that has no accepted result yet."""
        return not (self._script or self.is_finished)

    def generate_reply(self, prompt: Prompt) -> list[Item] | None:
        """Return the items of the user's reply to `prompt`, or None if the user hangs up."""
        if self.is_finished:
            return self._say_goodbye()
        if self._script:
            if prompt.role != Role.CLARIFIES or not self._last_reply:
                # A logged yes is no reply to this read-back, whose values may be wrong.
                is_confirmation = prompt.role == Role.CONFIRMS
                items = self._script.pop(0)
                self._last_reply = [each for each in items if each != _YES or not is_confirmation]
            return self._last_reply
        self._query_turn_count += 1
        if prompt.is_result:
            reply = self._reply_to_result(prompt)
        elif prompt.role == Role.CLARIFIES and self._last_reply:
            reply = self._last_reply
        elif self._last_reply and self._sample_bool(self._habits.lapses):
            self._last_reply = self._continue_query(prompt)
            return [self._behavior_rng.choice(_LAPSE_ITEMS)]
        else:
            reply = self._continue_query(prompt)
        self._last_reply = reply or []
        return reply if self._query_turn_count <= self._habits.patience else None

    def _say_goodbye(self) -> list[Item] | None:
        if self._script:
            return self._script.pop(0)
        call = self.query.remaining_call
        self.has_left = call is not None and not call.is_closed
        self._closing_attempts += 1
        has_attempt = self._closing_attempts < _MAX_CLOSING_ATTEMPTS and not self.has_left
        return [_NO, _GOODBYE] if has_attempt else None

    def _load_script(self, implied_concepts: tuple[str, ...]) -> None:
        """Fill the query's logged turns with its values. The last turn completes the request."""
        query, probability = self.query, self._habits.ignores_script
        if not query.script or (probability and self._sample_bool(probability)):
            return
        concept_items = self._build_concept_items()
        for logged_items in query.script:
            names = [each.name for each in logged_items if each.kind is ItemKind.ATTRIBUTE]
            items = [
                each for each in logged_items if each.kind is ItemKind.ACT or each in concept_items
            ]
            self._script.append(items + self._inform_values(filter(query.values.get, names)))
        stated_items = {item for items in self._script for item in items}
        deferred_names = set(self._deferred_names) - set(self._stale_names)
        items = self._inform_values(
            [name for name in self._changed_names if name not in deferred_names]
        )
        request = self._script[-1]
        request += [item for item in items if item not in stated_items]
        has_value = any(item.kind is ItemKind.ATTRIBUTE for item in request)
        if query.concepts != implied_concepts or not has_value:
            request += [item for item in concept_items if item not in request]

    def _start_query(self, query: Query, previous_values: dict[str, str]) -> None:
        self.query = query
        if query.known_values is not None:
            previous_values = query.known_values
        self._query_turn_count = 0
        self._reminder_counts: Counter[str] = Counter()
        values, task = query.values, self._goal_sampler.task
        self._changed_names = [
            name
            for name in values | previous_values
            if previous_values.get(name) != values.get(name)
        ]
        # A required attribute can be deferred, because the manager will request it, unless the
        # manager is sure of a previous value or an alternative attribute satisfies the group.
        groups = (group for concept in query.concepts for group in task.concepts[concept])
        filled_groups = ([name for name in group if name in values] for group in groups)
        required = {group[0] for group in filled_groups if len(group) == 1}
        unsure_defaults = [
            name for name, default in task.defaults.items() if default.confidence < task.threshold
        ]
        known = previous_values.keys() - (() if self.completed_query_count else unsure_defaults)
        self._deferred_names = [name for name in self._changed_names if name in required - known]
        # Stale values are withdrawn with `*`: the outbound date in a query for the return trip,
        # and a default origin that equals the destination.
        self._stale_names = [name for name in self._changed_names[2:] if name in required & known]
        self._deferred_names += self._stale_names
        self._stale_names += [
            name
            for name in self._deferred_names
            if name in unsure_defaults and previous_values.get(name) in values.values()
        ]

    def _continue_query(self, prompt: Prompt) -> list[Item]:
        if prompt.role == Role.CONFIRMS and (prompt.concepts or prompt.values):
            reply = self._reply_to_confirmation(prompt)
            # At 0 there is no draw, because the bundled corpus depends on the random stream.
            if self._habits.skips_question and self._sample_bool(self._habits.skips_question):
                return reply
            return reply + self._answer_questions(prompt)
        if prompt.questions:
            return self._answer_questions(prompt) + self._volunteer_values()
        return self._build_request()

    def _build_request(self, implied_concepts: tuple[str, ...] = ()) -> list[Item]:
        """State the query. Its concepts may be omitted if they equal `implied_concepts`."""
        deferred = self._deferred_names
        items = self._inform_values([name for name in self._changed_names if name not in deferred])
        items += self._volunteer_values()
        items += [
            Item(ItemKind.ATTRIBUTE, name, ANY) for name in self._stale_names if name in deferred
        ]
        is_implied = items and self.query.concepts == implied_concepts
        if is_implied and self._sample_bool(_OMIT_IMPLIED_CONCEPT_PROBABILITY):
            return items
        return self._build_concept_items() + items or self._inform_values(self.query.values)

    def _answer_questions(self, prompt: Prompt) -> list[Item]:
        names = []
        for alternatives in prompt.questions:
            filled = (name for name in alternatives if name in self.query.values)
            name = next(filled, alternatives[0])
            if name not in self.query.values:
                self._resample_value(name)
                names += self._deferred_names  # the manager may not request them any more
            names.append(name)
        return self._inform_values(dict.fromkeys(names))

    def _reply_to_confirmation(self, prompt: Prompt) -> list[Item]:
        if corrections := self._build_corrections(prompt):
            if not self._sample_bool(self._habits.corrects):
                return [_NO]
            return [_NO] * self._sample_bool(_NEGATION_BEFORE_CORRECTION_PROBABILITY) + corrections
        if prompt.values and self._sample_bool(self._habits.changes_mind):
            name = self._behavior_rng.choice(list(prompt.values))
            self._resample_value(name)
            return [_NO, *self._inform_values([name])]
        is_summary = len(prompt.concepts) + len(prompt.values) > 1
        reminders = self._build_reminders(prompt, max_repeats=2) if is_summary else []
        return [_YES, *reminders, *self._volunteer_values()]

    def _reply_to_result(self, prompt: Prompt) -> list[Item] | None:
        if corrections := self._build_corrections(prompt):
            return list(dict.fromkeys(self._build_concept_items() + corrections))
        if self.query.concepts and not prompt.concepts:
            return self._build_concept_items()
        if prompt.values and (
            reminders := self._build_reminders(prompt._replace(concepts=()), max_repeats=1)
        ):
            return self._build_concept_items() + reminders
        if unanswered := tuple(name for name in self.query.concepts if name not in prompt.concepts):
            self.query = self.query._replace(concepts=unanswered)
            return self._build_concept_items()
        self.completed_query_count += 1
        if self.is_finished and (call := self.query.remaining_call):
            self._script = list(map(list, call.closing_script))
            return self._say_goodbye()
        if self.is_finished:
            return self._behavior_rng.choice([[_NO], [_NO, _GOODBYE], [_GOODBYE]])
        follow_up = self._goal_sampler.sample_follow_up(self.query, self._goal_rng)
        self._start_query(follow_up, self.query.values)
        self._query_turn_count = 1
        self._load_script(prompt.concepts)
        if self._script:
            return self._script.pop(0)
        prefix = [_YES] * self._sample_bool(_AFFIRMATION_BEFORE_FOLLOW_UP_PROBABILITY)
        return prefix + self._build_request(implied_concepts=prompt.concepts)

    def _build_corrections(self, prompt: Prompt) -> list[Item]:
        expected = self.query.values
        corrections = self._inform_values(
            [name for name, value in prompt.values.items() if expected.get(name) != value]
        )
        if set(prompt.concepts) <= set(self.query.concepts):
            return corrections
        return self._build_concept_items() + corrections or [_NO]

    def _build_reminders(self, prompt: Prompt, max_repeats: int) -> list[Item]:
        """Repeat what `prompt` omits, at most `max_repeats` times: some managers always omit it."""
        omitted = self.query.values.keys() - prompt.values.keys() - set(self._deferred_names)
        items = self._inform_values([name for name in self._changed_names if name in omitted])
        if prompt.concepts:
            items += [
                item for item in self._build_concept_items() if item.name not in prompt.concepts
            ]
        items = [item for item in items if self._reminder_counts[item.name] < max_repeats]
        if not items or not self._sample_bool(self._habits.reminds):
            return []
        self._reminder_counts.update(item.name for item in items)
        return items

    def _volunteer_values(self) -> list[Item]:
        return self._inform_values(
            [name for name in self._deferred_names if self._sample_bool(self._habits.volunteers)]
        )

    def _inform_values(self, names: Iterable[str]) -> list[Item]:
        """Build the items for the attributes `names`, which are then no longer deferred."""
        items = [Item(ItemKind.ATTRIBUTE, name, self.query.values.get(name, ANY)) for name in names]
        for item in items:
            if item.name in self._deferred_names:
                self._deferred_names.remove(item.name)
        return items

    def _build_concept_items(self) -> list[Item]:
        return [Item(ItemKind.CONCEPT, name) for name in self.query.concepts]

    def _resample_value(self, name: str) -> None:
        values = self.query.values
        values[name] = self._goal_sampler.sample_new_value(name, values, self._behavior_rng)

    def _sample_bool(self, probability: float) -> bool:
        return self._behavior_rng.random() < probability
