"""`optimize`: learns the risk model, searches the settings, and validates the result."""

import copy
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from dihana_dm.errors import InputError
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.optimization.population import sample_population
from dihana_dm.optimization.risk_training import (
    Observations,
    collect_observations,
    fit_risk_weights,
)
from dihana_dm.optimization.rollouts import (
    Z_95,
    Outcomes,
    compute_standard_error,
    create_batches,
    run_rollouts,
)
from dihana_dm.optimization.settings_search import (
    create_initial_settings,
    list_changes,
    search_settings,
)
from dihana_dm.policies.optimized.policy import OptimizedPolicy
from dihana_dm.policies.optimized.settings import PlannerSettings
from dihana_dm.simulation.caller import Caller
from dihana_dm.simulation.caller_fitting import fit_caller
from dihana_dm.simulation.metrics import DEFAULT_WRONG_ANSWER_COST, validate_wrong_answer_cost
from dihana_dm.simulation.runner import MAX_CALLS
from dihana_dm.utils.parallel import Jobs, Workers
from dihana_dm.utils.validation import format_value

if TYPE_CHECKING:
    from dihana_dm.corpus.reading import CorpusLike

DEFAULT_CALLS, MIN_CALLS = 15_000, 100
_POPULATION_SIZE = 60
# The shares of the calls. The first round of risk training uses the imitation policy.
_RISK_ROUND_SHARES = (0.04, 0.13, 0.18)
_SEARCH_SHARE, _VALIDATION_SHARE = 0.45, 0.2


@dataclass(frozen=True, kw_only=True)
class Optimization:
    """The result of `run_optimization`. `str` formats it as a report.

    Attributes:
        manager: The optimised manager if `is_improved`, else a copy of the original one.
        before, after: The outcomes of the old and the new policy on the held-out callers.
        wrong_answer_cost: The cost of a wrong answer, in turns.
        is_improved: Whether the 95% interval of the gain in mean cost is above 0.
    """

    manager: DialogManager
    before: Outcomes
    after: Outcomes
    wrong_answer_cost: float
    is_improved: bool

    def to_json(self) -> dict[str, Any]:
        """Return every field except `manager` as JSON-serializable data."""
        return {
            "improved": self.is_improved,
            "wrong_answer_cost": self.wrong_answer_cost,
            "held_out_calls": len(self.before.turn_counts),
            "before": self._summarize_outcomes(self.before),
            "after": self._summarize_outcomes(self.after),
        }

    def __str__(self) -> str:
        from dihana_dm.utils.terminal import build_numeric_table, render_text

        table = build_numeric_table("policy", "turns", "%wrong", "cost")
        for name, outcomes in ("original", self.before), ("optimized", self.after):
            table.add_row(name, *map("{:.2f}".format, self._summarize_outcomes(outcomes).values()))
        title = (
            f"{len(self.before.turn_counts):,} simulated calls from held-out callers; "
            f"a wrong answer costs {self.wrong_answer_cost:g} turns"
        )
        verdict = "The optimized policy is not measurably better, so the original one is kept."
        return render_text(title, "", table, *(() if self.is_improved else ("", verdict)))

    def _summarize_outcomes(self, outcomes: Outcomes) -> dict[str, float]:
        return {
            "turns_per_call": outcomes.turns_per_call,
            "wrong_percentage": outcomes.wrong_percentage,
            "cost": float(outcomes.compute_costs(self.wrong_answer_cost).mean()),
        }


def optimize(
    manager: DialogManager,
    *,
    wrong_answer_cost: float = DEFAULT_WRONG_ANSWER_COST,
    corpus: CorpusLike | None = None,
    error_rate: float | None = None,
    calls: int = DEFAULT_CALLS,
    seed: int = 0,
    jobs: Jobs = 1,
    dask: str | None = None,
) -> DialogManager:
    """Learn from simulated calls when to confirm, what to confirm together and what to ask.

    It minimises the mean of `turns + wrong_answer_cost * wrong answers` over a population of
    callers. No action is executed.

    Args:
        manager: The fitted manager, which is not changed.
        wrong_answer_cost: The number of turns that one wrong answer is as bad as.
        corpus: Logs to fit the typical caller to. By default it is the bundled caller.
        error_rate: The typical probability of a recognition error for each item. By default it
            is estimated from `corpus` if that has confidences, and is 0.2 otherwise.
        calls: The maximum number of simulated calls.
        seed: Determines the callers, and so the result.
        jobs: The number of processes, -1 or "auto". It does not affect the result.
        dask: The address of a Dask scheduler to use instead of local processes.

    Returns:
        A new manager. It has the original policy unless the new one is better on held-out callers.

    Raises:
        InputError: A parameter is out of range, or the task or `corpus` cannot be simulated.
        ModelError: `manager` has no model.
    """
    if not isinstance(manager, DialogManager):
        raise InputError(
            "manager must be a DialogManager, such as DialogManager.load(path), "
            f"got {format_value(manager)}"
        )
    workers, caller = Workers(jobs, dask), create_caller(manager, corpus, error_rate)
    return run_optimization(manager, caller, wrong_answer_cost, calls, seed, workers).manager


def create_caller(
    manager: DialogManager, corpus: CorpusLike | None, error_rate: float | None
) -> Caller:
    """Return the typical caller. The parameters and the errors are those of `optimize`."""
    caller = Caller() if corpus is None else fit_caller(manager, corpus)
    return caller if error_rate is None else caller._replace(error_rate=error_rate)


def run_optimization(
    manager: DialogManager,
    caller: Caller,
    wrong_answer_cost: float,
    calls: int,
    seed: int,
    workers: Workers,
) -> Optimization:
    """Return what `optimize` does with a report, for the typical `caller` and on `workers`.

    The other parameters and the errors are those of `optimize`.
    """
    validate_wrong_answer_cost(wrong_answer_cost)
    if not MIN_CALLS <= calls <= MAX_CALLS:
        raise InputError(f"calls must be from {MIN_CALLS} to {MAX_CALLS:,}, got {calls:,}")
    # The environment validates the caller, and removes the actions, which may not be picklable.
    original = caller.create_environment(manager).manager
    population = sample_population(caller, _POPULATION_SIZE, f"{seed} training")
    settings = create_initial_settings(wrong_answer_cost)

    observations: Observations = Counter()
    explorer, indices = original, range(0)
    for number, share in enumerate(_RISK_ROUND_SHARES, 1):
        indices = range(indices.stop, indices.stop + int(share * calls))
        description = f"Step 1 of 3: risks, round {number} of {len(_RISK_ROUND_SHARES)}"
        batches = create_batches(population, indices, seed)
        observations.update(collect_observations(explorer, batches, workers, description))
        weights = fit_risk_weights(observations)
        explorer = _replace_policy(original, weights, settings)

    call_count = int(_SEARCH_SHARE * calls) // (len(list_changes(settings)) + 1)
    indices = range(indices.stop, indices.stop + call_count)
    settings = search_settings(
        partial(_replace_policy, original, weights),
        settings,
        wrong_answer_cost,
        create_batches(population, indices, seed),
        workers,
    )

    optimized = _replace_policy(manager, weights, settings)
    held_out = sample_population(caller, _POPULATION_SIZE, f"{seed} validation")
    indices = range(indices.stop, indices.stop + int(_VALIDATION_SHARE * calls) // 2)
    before, after = run_rollouts(
        [manager, optimized],
        create_batches(held_out, indices, seed),
        workers,
        "Step 3 of 3: validation",
    )
    gains = before.compute_costs(wrong_answer_cost) - after.compute_costs(wrong_answer_cost)
    is_improved = bool(gains.mean() > Z_95 * compute_standard_error(gains))
    return Optimization(
        manager=optimized if is_improved else copy.copy(manager),
        before=before,
        after=after,
        wrong_answer_cost=wrong_answer_cost,
        is_improved=is_improved,
    )


def _replace_policy(
    manager: DialogManager, weights: dict[str, float], settings: PlannerSettings
) -> DialogManager:
    policy = manager.policy
    base = policy.base if isinstance(policy, OptimizedPolicy) else policy
    return manager.with_policy(OptimizedPolicy(base, weights, settings).bind_task(manager.task))
