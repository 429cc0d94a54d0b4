"""`simulate`: runs a manager in a `DialogEnvironment` at each error rate and threshold."""

import copy
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from dihana_dm.corpus.corpus import Corpus, Dialog
from dihana_dm.errors import InputError
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.simulation.environment import DEFAULT_HABITS, DEFAULT_NOISE, DialogEnvironment
from dihana_dm.simulation.goals import GoalSampler
from dihana_dm.simulation.habits import Habits
from dihana_dm.simulation.metrics import EpisodeMetrics
from dihana_dm.simulation.noise import Noise
from dihana_dm.simulation.result import Run, Simulation
from dihana_dm.utils.parallel import Jobs, Workers

MAX_CALLS = 10_000_000
_BATCH_SIZE = 500


class _Batch(NamedTuple):
    error_rate: float
    threshold: float
    episode_indices: range


class _BatchResult(NamedTuple):
    metrics: EpisodeMetrics
    dialogs: list[Dialog]


def simulate(
    manager: DialogManager,
    *,
    calls: int = 1000,
    error_rates: Sequence[float] = (0, 0.1, 0.2, 0.3),
    thresholds: Sequence[float] = (),
    seed: int = 0,
    habits: Habits = DEFAULT_HABITS,
    noise: Noise = DEFAULT_NOISE,
    goals: GoalSampler | None = None,
    keep_calls: bool = False,
    jobs: Jobs = 1,
    dask: str | None = None,
) -> Simulation:
    """Measure a manager on simulated calls.

    For one seed and error rate, every manager and threshold is tested on the same users.

    Args:
        manager: The manager under test.
        calls: The number of calls for each combination of error rate and threshold.
        error_rates: Probabilities of a recognition error for each item.
        thresholds: Confidence thresholds. By default, only the task's threshold.
        seed: The seed of the users and the errors.
        habits: The behaviour of the users.
        noise: The distribution of the recognition errors.
        goals: The source of the users' goals. By default they are derived from the task.
        keep_calls: Whether to return the calls in `Simulation.corpus`.
        jobs: The number of processes, -1 or "auto". It does not affect the result.
        dask: The address of a Dask scheduler to use instead of local processes.

    Returns:
        One `Run` for each combination of error rate and threshold.

    Raises:
        InputError: A parameter is out of range, or the task has no concepts and no attributes.
    """
    if not 1 <= calls <= MAX_CALLS:
        raise InputError(f"calls must be from 1 to {MAX_CALLS:,}, got {calls:,}")
    if not error_rates:
        raise InputError("error_rates must contain at least one value")
    # The constructors validate every parameter before the first batch starts.
    for error_rate in error_rates:
        DialogEnvironment(manager, error_rate=error_rate, habits=habits, noise=noise)
    thresholds = [copy.replace(manager.task, threshold=value).threshold for value in thresholds]

    settings = product(error_rates, thresholds or [manager.task.threshold])
    totals = {setting: EpisodeMetrics() for setting in settings}
    batches = [
        _Batch(error_rate, threshold, range(start, min(start + _BATCH_SIZE, calls)))
        for error_rate, threshold in totals
        for start in range(0, calls, _BATCH_SIZE)
    ]
    if manager.actions:  # they are never called, and may not be picklable
        manager = manager.with_actions({})
    run_batch = partial(_run_batch, manager, habits, noise, goals, seed, keep_calls)
    results = Workers(jobs, dask).map_items(run_batch, batches, "Simulating calls")
    for batch, result in zip(batches, results, strict=True):
        totals[batch.error_rate, batch.threshold] += result.metrics
    dialogs = (dialog for result in results for dialog in result.dialogs)
    return Simulation(
        policy=manager.policy.name,
        task=manager.task.name,
        guarded=manager.guarded,
        runs=tuple(Run.from_metrics(*setting, metrics) for setting, metrics in totals.items()),
        corpus=Corpus(dialogs, "synthetic calls", manager.task),
    )


def _run_batch(
    manager: DialogManager,
    habits: Habits,
    noise: Noise,
    goals: GoalSampler | None,
    seed: int,
    keep_calls: bool,
    batch: _Batch,
) -> _BatchResult:
    manager = manager.with_threshold(batch.threshold)
    environment = DialogEnvironment(
        manager, error_rate=batch.error_rate, habits=habits, noise=noise, goals=goals
    )
    metrics, dialogs = EpisodeMetrics(), []
    for index in batch.episode_indices:
        info = environment.run_episode(seed, index)
        metrics += info["metrics"]
        if keep_calls:
            dialog_id = f"synthetic-{batch.error_rate:g}-{batch.threshold:g}-{index + 1}"
            dialogs.append(Dialog(info["turns"], id=dialog_id, group=info["speaker"]))
    return _BatchResult(metrics=metrics, dialogs=dialogs)
