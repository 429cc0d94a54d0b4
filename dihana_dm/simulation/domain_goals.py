"""Goals that span several domains."""

from copy import replace
from random import Random
from typing import override

from dihana_dm.backends.protocol import Backend
from dihana_dm.dialog.task import Task
from dihana_dm.simulation.goals import GoalSampler, Query
from dihana_dm.simulation.service_goals import create_service_sampler

_SWITCH_PROBABILITY = 0.6
_RETURN_PROBABILITY = 0.3
_CARRY_OVER_PROBABILITY = 0.5


def create_goal_sampler(task: Task, backend: Backend | None = None) -> GoalSampler:
    """Return the sampler for `task` and `backend`, or raise `InputError` if it has no field."""
    return DomainGoalSampler(task) if task.domains else create_service_sampler(task, backend)


class DomainGoalSampler(GoalSampler):
    """Samples each query within one domain. A follow-up may enter another, or return to one."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._samplers = {name: GoalSampler(_select_domain(task, name)) for name in task.domains}

    @override
    def sample_first_query(self, rng: Random) -> Query:
        return self._enter_domain(rng.choice(list(self._samplers)), (), rng)

    @override
    def sample_follow_up(self, previous: Query, rng: Random) -> Query:
        queries = {query.domain: query for query in (*previous.earlier_queries, previous)}
        domain = previous.domain
        if len(self._samplers) > 1 and rng.random() < _SWITCH_PROBABILITY:
            is_return = len(queries) > 1 and rng.random() < _RETURN_PROBABILITY
            names = queries if is_return else self._samplers
            domain = rng.choice([name for name in names if name != previous.domain])
        last_query = queries.pop(domain, None)
        if last_query is None:
            return self._enter_domain(domain, tuple(queries.values()), rng)
        known_values = last_query.values | self._get_shared_values(previous)
        query = self._samplers[domain].sample_follow_up(
            last_query._replace(values=known_values), rng
        )
        for name in filter(self.task.transactions.__contains__, query.concepts):
            # A manager refuses to repeat an action, so at least one argument is new.
            for attribute, *_ in self.task.concepts[name][-1:]:
                if query.values.get(attribute) == known_values.get(attribute):
                    query.values[attribute] = self.sample_new_value(attribute, query.values, rng)
        return query._replace(
            domain=domain, known_values=known_values, earlier_queries=tuple(queries.values())
        )

    def _enter_domain(self, domain: str, earlier_queries: tuple[Query, ...], rng: Random) -> Query:
        sampler = self._samplers[domain]
        query = sampler.sample_first_query(rng)
        earlier_values = dict(item for each in earlier_queries for item in each.values.items())
        for name, sources in self.task.domains[domain].carry_over.items():
            value = next((earlier_values[each] for each in sources if each in earlier_values), None)
            if value and name in query.values and rng.random() < _CARRY_OVER_PROBABILITY:
                query.values[name] = value
        shared_values = self._get_shared_values(earlier_queries[-1]) if earlier_queries else {}
        return query._replace(
            values=query.values | shared_values,
            domain=domain,
            known_values=sampler.defaults | shared_values,
            earlier_queries=earlier_queries,
        )

    def _get_shared_values(self, query: Query) -> dict[str, str]:
        return {key: value for key, value in query.values.items() if not self.task.find_domain(key)}


def _select_domain(task: Task, domain: str) -> Task:
    """Return the part of `task` that a query in `domain` can use."""
    names = {name for name in task.fields if task.find_domain(name) in ("", domain)}
    default_concept = task.domains[domain].default_concept
    # A caller does not ask for a value that they must supply.
    inputs = {name for groups in task.concepts.values() for group in groups for name in group}
    # The sampler prefers the first concepts, and an inferred task lists them alphabetically.
    concepts = sorted(
        (name for name in task.concepts if task.find_domain(name) == domain and name not in inputs),
        key=lambda name: (
            task.inferred and name != default_concept and name not in task.transactions
        ),
    )
    return replace(
        task,
        concepts={name: task.concepts[name] for name in concepts},
        attributes=tuple(name for name in task.attributes if name in names),
        defaults={name: value for name, value in task.defaults.items() if name in names},
    )
