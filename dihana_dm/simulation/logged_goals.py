"""The goals of the callers in a corpus."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from random import Random
from typing import override

from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import ANY
from dihana_dm.simulation.goals import GoalSampler, Query
from dihana_dm.simulation.logged_call import LoggedCall


class LoggedGoalSampler(GoalSampler):
    """Samples one logged call, and returns its queries in order.

    Args:
        task: The task of the queries.
        calls: The logged calls. Each has at least one query.
    """

    def __init__(self, task: Task, calls: Sequence[LoggedCall]) -> None:
        super().__init__(task)
        self._calls = calls
        logged_values: dict[str, dict[str, None]] = defaultdict(dict)
        for query in (query for call in calls for query in call.queries):
            for name, value in query.changes.items():
                if value != ANY:
                    logged_values[name][value] = None
        self.value_pools |= {
            name: list(values) for name, values in logged_values.items() if len(values) > 1
        }

    @override
    def sample_first_query(self, rng: Random) -> Query:
        return self._create_query(rng.choice(self._calls), self.defaults, rng)

    @override
    def sample_follow_up(self, previous: Query, rng: Random) -> Query:
        if not (previous.remaining_call and previous.remaining_call.queries):
            return super().sample_follow_up(previous, rng)
        return self._create_query(previous.remaining_call, previous.values, rng)

    def _create_query(
        self, call: LoggedCall, previous_values: Mapping[str, str], rng: Random
    ) -> Query:
        """Apply the first query of `call` to `previous_values`, which may differ from the log's."""
        logged = call.queries[0]
        merged_values = {**previous_values, **logged.changes}
        values = {name: value for name, value in merged_values.items() if value != ANY}
        for name in self._sample_required_names(logged.concepts, values, rng):
            values[name] = values.get(name) or self.sample_new_value(name, values, rng)
        return Query(
            concepts=logged.concepts,
            values=values,
            script=logged.script,
            remaining_call=call._replace(queries=call.queries[1:]),
        )
