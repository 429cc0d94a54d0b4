"""Simulated calls of several managers with the same callers, goals and random streams."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.simulation.caller import Caller
from dihana_dm.utils.parallel import Workers

Z_95 = 1.96
"""The half-width of a 95% normal interval, in standard errors."""
_MAX_BATCH_SIZE = 100

type Counts = NDArray[np.int64]


class Batch(NamedTuple):
    """Some calls of one caller."""

    caller: Caller
    seed: int
    episode_indices: range


class Outcomes(NamedTuple):
    """The counts of each call of one manager. Every array has the shape (calls,)."""

    turn_counts: Counts
    query_counts: Counts
    wrong_counts: Counts
    """The queries that were not right first time, including those never answered."""

    @property
    def turns_per_call(self) -> float:
        """The mean number of user turns."""
        return float(self.turn_counts.mean())

    @property
    def wrong_percentage(self) -> float:
        """The percentage of queries that were not right first time."""
        return float(100 * self.wrong_counts.sum() / self.query_counts.sum())

    def compute_costs(self, wrong_answer_cost: float) -> NDArray[np.float64]:
        """Return each call's turns, plus `wrong_answer_cost` for each wrong answer."""
        return (self.turn_counts + wrong_answer_cost * self.wrong_counts).astype(np.float64)


def compute_standard_error(samples: NDArray[np.float64] | Counts) -> float:
    """Return the standard error of the mean of `samples`, or 0 for a single sample."""
    return float(samples.std() / np.sqrt(max(len(samples) - 1, 1)))


def create_batches(population: Sequence[Caller], episode_indices: range, seed: int) -> list[Batch]:
    """Divide `episode_indices` evenly among `population`, in batches that use `seed`."""
    batches = []
    for position, caller in enumerate(population):
        indices = episode_indices[position :: len(population)]
        for start in range(0, len(indices), _MAX_BATCH_SIZE):
            batches.append(Batch(caller, seed, indices[start : start + _MAX_BATCH_SIZE]))
    return batches


def run_rollouts(
    managers: Sequence[DialogManager], batches: Sequence[Batch], workers: Workers, description: str
) -> list[Outcomes]:
    """Run every batch with every manager.

    Args:
        managers: The managers. Their actions are never called.
        batches: The calls.
        workers: Where the calls run. It does not affect the result.
        description: The text next to the progress bar.

    Returns:
        The outcomes of each manager, with the calls in the same order.
    """
    managers = [manager.with_actions({}) if manager.actions else manager for manager in managers]
    results = workers.map_items(partial(_run_batch, managers), batches, description)
    return [Outcomes(*counts.T) for counts in np.concatenate(results, axis=1)]


def _run_batch(managers: Sequence[DialogManager], batch: Batch) -> Counts:
    """Return the fields of `Outcomes`, in an array of shape (managers, calls, 3)."""
    counts = np.zeros((len(managers), len(batch.episode_indices), 3), np.int64)
    for manager, rows in zip(managers, counts, strict=True):
        environment = batch.caller.create_environment(manager)
        for index, row in zip(batch.episode_indices, rows, strict=True):
            metrics = environment.run_episode(batch.seed, index)["metrics"]
            row[:] = metrics.turn_count, metrics.query_count, metrics.wrong_answer_count
    return counts
