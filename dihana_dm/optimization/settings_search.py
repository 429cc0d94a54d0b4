"""A local search of the planner's settings, by paired rollouts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.optimization.rollouts import Z_95, Batch, compute_standard_error, run_rollouts
from dihana_dm.policies.optimized.settings import PlannerSettings
from dihana_dm.utils.parallel import Workers

_SUMMARY_TURNS = 1.8
"""The turns that a summary costs, divided by the share of errors that it removes."""
_STEP_FACTOR = 1.6
_ROUND_COUNT = 3
_MAX_QUESTION_COUNT = 3


def create_initial_settings(wrong_answer_cost: float) -> PlannerSettings:
    """Return settings that confirm where risk * `wrong_answer_cost` exceeds a summary's cost."""
    summary_risk = min(_SUMMARY_TURNS / wrong_answer_cost, 0.5)
    return PlannerSettings(
        summary_risk=summary_risk,
        combination_risk=summary_risk,
        question_count=_MAX_QUESTION_COUNT,
        repeats_summary=True,
    )


def list_changes(settings: PlannerSettings) -> list[tuple[str, Any]]:
    """Return the name and the new value of each change of `settings` that the search tries."""
    return [
        ("summary_risk", settings.summary_risk * _STEP_FACTOR),
        ("summary_risk", settings.summary_risk / _STEP_FACTOR),
        ("repair_risk", settings.repair_risk / _STEP_FACTOR),
        ("combination_risk", 1.0),
        ("question_count", 1),
        ("repeats_summary", not settings.repeats_summary),
    ]


def search_settings(
    create_manager: Callable[[PlannerSettings], DialogManager],
    settings: PlannerSettings,
    wrong_answer_cost: float,
    batches: Sequence[Batch],
    workers: Workers,
) -> PlannerSettings:
    """Apply each change that lowers the mean cost significantly.

    The calls run in rounds, and a change that has gained nothing so far takes no further part.

    Args:
        create_manager: Returns the manager with the given settings.
        settings: The initial settings.
        wrong_answer_cost: The cost of a wrong answer, in turns.
        batches: The calls, which every candidate shares.
        workers: Where the calls run.

    Returns:
        `settings` with the best such change of each parameter.
    """
    gains: dict[tuple[str, Any], list[float]] = {change: [] for change in list_changes(settings)}
    for round_index in range(_ROUND_COUNT):
        candidates = [settings, *(settings._replace(**{name: value}) for name, value in gains)]
        initial, *alternatives = run_rollouts(
            list(map(create_manager, candidates)),
            [
                batch._replace(episode_indices=batch.episode_indices[round_index::_ROUND_COUNT])
                for batch in batches
            ],
            workers,
            f"Step 2 of 3: settings, round {round_index + 1}",
        )
        initial_costs = initial.compute_costs(wrong_answer_cost)
        for samples, outcomes in zip(gains.values(), alternatives, strict=True):
            samples += (initial_costs - outcomes.compute_costs(wrong_answer_cost)).tolist()
        gains = {change: samples for change, samples in gains.items() if sum(samples) > 0}
        if not gains:
            break
    # The greatest gain is applied last, so it decides between two changes of one parameter.
    for (name, value), samples in sorted(gains.items(), key=lambda item: sum(item[1])):
        if np.mean(samples) > Z_95 * compute_standard_error(np.array(samples)):
            settings = settings._replace(**{name: value})
    return settings
