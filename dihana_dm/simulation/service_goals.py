"""Goals for a service: a search, properties of its result, and transactions."""

from collections.abc import Collection, Sequence
from copy import replace
from random import Random
from typing import override

from dihana_dm.backends.database import Database
from dihana_dm.backends.protocol import Backend
from dihana_dm.dialog.task import Task
from dihana_dm.simulation.goals import GoalSampler, Query, Rows

_MAX_ROW_COUNT = 500
_DIRECT_TRANSACTION_PROBABILITY = 0.3
_OPTIONAL_ARGUMENT_PROBABILITY = 0.2
# The relative frequencies of the follow-ups.
_PROPERTY_WEIGHT, _SEARCH_WEIGHT, _TRANSACTION_WEIGHT, _REPETITION_WEIGHT = 1, 0.4, 1.5, 0.1


def create_service_sampler(task: Task, backend: Backend | None) -> GoalSampler:
    """Return the sampler for `task`, which has one domain, with the values in `backend`'s table."""
    keys: dict[str, str] = {}
    rows: Rows = ()
    if isinstance(backend, Database):
        keys = {name: key for name in task.fields if (key := backend.find_row_key(name))}
        rows = [
            {name: row[keys[name]] for name in task.attributes if keys.get(name) in row}
            for row in backend.find_rows({}, _MAX_ROW_COUNT)[0]
        ]
    properties = [
        name
        for name, groups in task.concepts.items()
        if not (groups or name in task.transactions)
        and (task.inferred or name in task.attributes or name in keys)
    ]
    # A declared task with nothing else has no search whose result they could describe.
    if len(properties) == len(task.concepts) and not task.inferred:
        properties = []
    has_service = task.attributes and (properties or task.transactions.keys() & task.concepts)
    return ServiceGoalSampler(task, rows, properties) if has_service else GoalSampler(task, rows)


class ServiceGoalSampler(GoalSampler):
    """Samples a search or a transaction first, so that a property has a result to refer to.

    Args:
        task, rows: As for `GoalSampler`.
        properties: The concepts that request a property of a result, such as its address.
    """

    def __init__(self, task: Task, rows: Rows, properties: Sequence[str]) -> None:
        super().__init__(task, rows)
        # A caller does not ask for a value that they must supply.
        inputs = {name for groups in task.concepts.values() for group in groups for name in group}
        self._properties = [name for name in properties if name not in inputs]
        self._transactions = [name for name in task.concepts if name in task.transactions]
        search_task = _select_searches(task, properties)
        has_search = search_task.concepts or not self._transactions
        self._search_sampler = GoalSampler(search_task, rows) if has_search else None
        self._argument_names = set(task.attributes) - set(search_task.attributes)

    @override
    def sample_first_query(self, rng: Random) -> Query:
        is_direct = self._transactions and rng.random() < _DIRECT_TRANSACTION_PROBABILITY
        if is_direct or self._search_sampler is None:
            return self._sample_transaction(rng.choice(self._transactions), self.defaults, rng)
        query = self._search_sampler.sample_first_query(rng)
        return query._replace(values=self.defaults | query.values)

    @override
    def sample_follow_up(self, previous: Query, rng: Random) -> Query:
        values, sampler = previous.values, self._search_sampler
        weights: dict[str | None, float] = {
            name: _REPETITION_WEIGHT if self._is_complete(name, values) else _TRANSACTION_WEIGHT
            for name in self._transactions
        }
        properties = [name for name in self._properties if name not in previous.concepts]
        weights |= {name: _PROPERTY_WEIGHT / len(properties) for name in properties}
        # A new search of a table would contradict the row that a transaction has named.
        if sampler and not (self._rows and self._argument_names & values.keys()):
            weights[None] = _SEARCH_WEIGHT
        (name,) = rng.choices(list(weights), list(weights.values()))
        if name is None:
            assert sampler is not None
            concepts = tuple(sampler.task.concepts)
            concepts = tuple(each for each in previous.concepts if each in concepts) or concepts
            return sampler.sample_follow_up(previous._replace(concepts=concepts), rng)
        if name in self._transactions:
            return self._sample_transaction(name, values, rng)
        return Query(concepts=(name,), values=dict(values))

    def _is_complete(self, concept: str, filled_names: Collection[str]) -> bool:
        return all(
            any(name in filled_names for name in group) for group in self.task.concepts[concept]
        )

    def _sample_transaction(self, concept: str, known_values: dict[str, str], rng: Random) -> Query:
        values = dict(known_values)
        names = self._sample_required_names((concept,), values, rng)
        if names and self._is_complete(concept, values):
            # A manager refuses to repeat an action, so one argument cycles through its values.
            pool, value = self.value_pools[names[-1]], values[names[-1]]
            values[names[-1]] = pool[(pool.index(value) + 1) % len(pool) if value in pool else 0]
        optional_names = self.task.transactions[concept].optional
        names += [name for name in optional_names if rng.random() < _OPTIONAL_ARGUMENT_PROBABILITY]
        for name in names:
            values[name] = values.get(name) or self.sample_new_value(name, values, rng)
        return Query(concepts=(concept,), values=values)


def _select_searches(task: Task, properties: Collection[str]) -> Task:
    """Return `task` without its transactions, its `properties` and their attributes."""
    concepts = {
        name: groups
        for name, groups in task.concepts.items()
        if name not in properties and name not in task.transactions
    }
    excluded_names = {
        name
        for concept, transaction in task.transactions.items()
        for group in (*task.concepts.get(concept, ()), transaction.optional)
        for name in group
    }
    if concepts and not task.inferred:
        # A schema lists each property as an attribute too, but no caller searches by an address.
        excluded_names |= set(properties) - task.values.keys()
    excluded_names -= {name for groups in concepts.values() for group in groups for name in group}
    attributes = tuple(name for name in task.attributes if name not in excluded_names)
    return replace(
        task,
        concepts=concepts,
        attributes=attributes,
        defaults={name: value for name, value in task.defaults.items() if name in attributes},
    )
