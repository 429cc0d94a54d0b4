"""Sampling of user goals from a task definition."""

from collections.abc import Collection, Mapping, Sequence
from random import Random
from typing import NamedTuple

from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.simulation.logged_call import LoggedCall, Script

_PLACEHOLDER_VALUE_COUNT = 5
_SECOND_CONCEPT_PROBABILITY = 0.04
_OPTIONAL_ATTRIBUTE_PROBABILITY = 0.2
_KEEP_DEFAULT_PROBABILITY = 0.3
_RETURN_TRIP_PROBABILITY = 0.25
_NEW_CONCEPT_PROBABILITY = 0.65
_WITHDRAWAL_PROBABILITY = 0.4

type Rows = Sequence[Mapping[str, str]]
"""The attribute values of some rows of a backend's table."""


class Query(NamedTuple):
    """One goal of a user."""

    concepts: tuple[str, ...]
    values: dict[str, str]
    """The exact values that the register must contain, including accepted defaults."""
    domain: str = ""
    known_values: dict[str, str] | None = None
    """The values that the manager holds in `domain`. None means those of the previous query."""
    earlier_queries: tuple[Query, ...] = ()
    """The last query in each other domain, in chronological order."""
    script: Script = ()
    """The logged turns that state this query. Without any, the user's habits decide."""
    remaining_call: LoggedCall | None = None
    """The rest of the logged call that this query comes from."""


class GoalSampler:
    """Samples queries. Concepts and attributes that come earlier in the task are more likely.

    Args:
        task: Supplies the concepts, attributes, defaults and values.
        rows: The rows whose values replace the task's. A query matches one of them if it can.

    Attributes:
        defaults: The default value of each attribute that has one.
        value_pools: The values of each attribute, or placeholders if the task lists none.

    Raises:
        InputError: `task` has no concepts and no attributes.
    """

    def __init__(self, task: Task, rows: Rows = ()) -> None:
        if not task.fields:
            raise InputError(
                f"task {task.name!r} must have a concept or an attribute to simulate, got none"
            )
        self.task, self._rows = task, rows
        self.defaults = {name: default.value for name, default in task.defaults.items()}
        self.value_pools = {
            name: list(dict.fromkeys(row[name] for row in rows if name in row))
            or task.values.get(name)
            or [f"{name}-{index + 1}" for index in range(_PLACEHOLDER_VALUE_COUNT)]
            for name in task.attributes
        }
        groups = [group for requirements in task.concepts.values() for group in requirements]
        required = {name for group in groups for name in group}
        self._optional_names = [name for name in task.attributes if name not in required]
        self._endpoints = self._find_endpoints([group[0] for group in groups if len(group) == 1])

    def sample_first_query(self, rng: Random) -> Query:
        """Return the first query of a call, drawn from `rng`."""
        concepts = _sample_concepts(list(self.task.concepts), rng)
        values = dict(self.defaults)
        for name in self._sample_required_names(concepts, {}, rng):
            if name not in values or rng.random() >= _KEEP_DEFAULT_PROBABILITY:
                values[name] = self.sample_new_value(name, values, rng)
        if values == self.defaults or rng.random() < _OPTIONAL_ATTRIBUTE_PROBABILITY:
            self._resample_one_value(self._optional_names, values, rng)
        return Query(concepts=concepts, values=values)

    def sample_follow_up(self, previous: Query, rng: Random) -> Query:
        """Return a query that follows `previous`, drawn from `rng`.

        It is the return trip, another concept, or `previous` with one value removed or changed.
        """
        concepts, values = previous.concepts[:1], dict(previous.values)
        other_concepts = [name for name in self.task.concepts if name not in previous.concepts]
        removable = [
            name for name in self._optional_names if name in values and name not in self.defaults
        ]
        has_endpoints = self._endpoints and set(self._endpoints) <= values.keys()
        if has_endpoints and rng.random() < _RETURN_TRIP_PROBABILITY:
            start, end = self._endpoints
            values[start], values[end] = values[end], values[start]
            required = self._sample_required_names(concepts, values, rng)
            changeable = [name for name in required if name not in self._endpoints]
            self._resample_one_value(changeable, values, rng)
        elif other_concepts and rng.random() < _NEW_CONCEPT_PROBABILITY:
            concepts = _sample_concepts(other_concepts, rng)
        elif removable and len(values) > 1 and rng.random() < _WITHDRAWAL_PROBABILITY:
            del values[rng.choice(removable)]
        else:
            required = self._sample_required_names(concepts, values, rng)
            self._resample_one_value([*self._optional_names, *required], values, rng)
        for name in self._sample_required_names(concepts, values, rng):
            values[name] = values.get(name) or self.sample_new_value(name, values, rng)
        return Query(concepts=concepts, values=values)

    def sample_new_value(self, name: str, values: Mapping[str, str], rng: Random) -> str:
        """Draw a value for an attribute.

        Args:
            name: The attribute.
            values: The current values of the query.
            rng: The random stream.

        Returns:
            If the pool allows it, a value that differs from the current one and, for an endpoint,
            from the other endpoint's.
        """
        conflicting_names = self._endpoints if name in self._endpoints else (name,)
        excluded = {values.get(other) for other in conflicting_names}
        pool = self.value_pools[name]
        for candidates in self._find_row_values(name, values), pool:
            if allowed_values := [value for value in candidates if value not in excluded]:
                return rng.choice(allowed_values)
        return rng.choice(pool)

    def _find_row_values(self, name: str, values: Mapping[str, str]) -> list[str]:
        """Return the value of `name` in each row that matches the other `values`."""
        return [
            row[name]
            for row in self._rows
            if name in row
            and all(values.get(key, row[key]) == row[key] for key in row if key != name)
        ]

    def _sample_required_names(
        self, concepts: Sequence[str], filled_names: Collection[str], rng: Random
    ) -> list[str]:
        """Select one attribute from each required group, preferring one in `filled_names`."""
        selected: dict[str, None] = {}
        for group in (group for concept in concepts for group in self.task.concepts[concept]):
            filled = [name for name in group if name in filled_names or name in selected]
            selected[filled[0] if filled else _sample_by_rank(group, rng)] = None
        return list(selected)

    def _resample_one_value(
        self, names: Sequence[str], values: dict[str, str], rng: Random
    ) -> None:
        if names:
            name = _sample_by_rank(names, rng)
            values[name] = self.sample_new_value(name, values, rng)

    def _find_endpoints(self, names: Sequence[str]) -> tuple[str, ...]:
        """Find two attributes that share most values, such as an origin and a destination."""
        pools = {name: set(self.value_pools[name]) for name in names}
        for name, pool in pools.items():
            for other_name, other_pool in pools.items():
                if name != other_name and 2 * len(pool & other_pool) > len(pool) > 2:
                    return name, other_name
        return ()


def _sample_concepts(candidates: Sequence[str], rng: Random) -> tuple[str, ...]:
    count = 1 + (rng.random() < _SECOND_CONCEPT_PROBABILITY) if candidates else 0
    return tuple(dict.fromkeys(_sample_by_rank(candidates, rng) for _ in range(count)))


def _sample_by_rank(names: Sequence[str], rng: Random) -> str:
    """Draw one of `names` with a probability proportional to 1 / rank²."""
    if len(names) == 1:
        return names[0]
    return rng.choices(names, [rank**-2 for rank in range(1, len(names) + 1)])[0]
