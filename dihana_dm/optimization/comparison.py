"""Wrong answers against turns, for several managers and the two controls."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt
from typing import Any, NamedTuple

from dihana_dm.errors import InputError
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.optimization.controls import create_constant_control, create_plain_control
from dihana_dm.optimization.rollouts import (
    Z_95,
    Outcomes,
    compute_standard_error,
    create_batches,
    run_rollouts,
)
from dihana_dm.simulation.caller import Caller
from dihana_dm.simulation.metrics import DEFAULT_WRONG_ANSWER_COST, validate_wrong_answer_cost
from dihana_dm.simulation.runner import MAX_CALLS
from dihana_dm.utils.parallel import Jobs, Workers

PLAIN_THRESHOLDS = (0.5, 0.7, 0.9, 0.98, 1.0)
CONSTANT_CONTROL = "control: ignores its input"
_DEFAULT_CALLER = Caller()

type Interval = tuple[float, float]


class Point(NamedTuple):
    """The results of one manager, with 95% intervals over calls."""

    name: str
    turns_per_call: float
    turns_interval: Interval
    wrong_percentage: float
    """The percentage of queries that were not right first time."""
    wrong_interval: Interval
    cost: float
    """The mean of a call's turns plus the cost of its wrong answers."""

    def format_cells(self) -> tuple[str, str, str, str]:
        """Return the name, the turns, the wrong answers and the cost as text."""
        return (
            self.name,
            "{:.2f} ({:.2f} to {:.2f})".format(self.turns_per_call, *self.turns_interval),
            "{:.1f} ({:.1f} to {:.1f})".format(self.wrong_percentage, *self.wrong_interval),
            f"{self.cost:.2f}",
        )


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The result of `compare_managers`. `str` formats it as a table.

    Attributes:
        error_rate, calls, wrong_answer_cost: The settings.
        managers: The point of each manager.
        controls: The policy that ignores its input, and the plain strategy at its lowest cost.
        plain_curve: The plain strategy at each of `PLAIN_THRESHOLDS`.
    """

    error_rate: float
    calls: int
    wrong_answer_cost: float
    managers: tuple[Point, ...]
    controls: tuple[Point, Point]
    plain_curve: tuple[Point, ...]

    @property
    def title(self) -> str:
        """The settings, as a sentence."""
        return (
            f"{self.calls:,} simulated calls in each row at error rate {self.error_rate:g}; "
            f"a wrong answer costs {self.wrong_answer_cost:g} turns"
        )

    def to_json(self) -> dict[str, Any]:
        """Return every field as JSON-serializable data."""
        return {
            name: [point._asdict() for point in value] if isinstance(value, tuple) else value
            for name, value in vars(self).items()
        }

    def __str__(self) -> str:
        from dihana_dm.utils.terminal import build_numeric_table, escape_control_codes, render_text

        table = build_numeric_table("manager", "turns", "%wrong", "cost")
        for point in (*self.managers, *self.controls):
            table.add_row(*map(escape_control_codes, point.format_cells()))
        return render_text(self.title, "", table)


def compare_managers(
    managers: Mapping[str, DialogManager],
    *,
    caller: Caller = _DEFAULT_CALLER,
    calls: int = 1000,
    wrong_answer_cost: float = DEFAULT_WRONG_ANSWER_COST,
    seed: int = 0,
    jobs: Jobs = 1,
    dask: str | None = None,
) -> Comparison:
    """Measure managers and the two controls on the same simulated calls.

    Args:
        managers: The managers by name. The controls have the other stages of the first one.
        caller: The simulated caller.
        calls: The number of calls for each manager.
        wrong_answer_cost: The turns that a wrong answer costs, which selects the best threshold.
        seed, jobs, dask: As for `simulate`.

    Returns:
        The point of each manager and control.

    Raises:
        InputError: A parameter is out of range, or the managers' tasks have different fields.
    """
    validate_wrong_answer_cost(wrong_answer_cost)
    if not 1 <= calls <= MAX_CALLS:
        raise InputError(f"calls must be from 1 to {MAX_CALLS:,}, got {calls:,}")
    if not managers:
        raise InputError("managers must contain at least one manager, got none")
    first_name = next(iter(managers))
    first = caller.create_environment(managers[first_name]).manager
    for name, manager in managers.items():
        if set(manager.task.fields) != set(first.task.fields):
            raise InputError(f"{name} must have the same concepts and attributes as {first_name}")
    rows = [*managers.items(), (CONSTANT_CONTROL, create_constant_control(first))]
    rows += [
        (f"control: confirms below {threshold:g}", create_plain_control(first, threshold))
        for threshold in PLAIN_THRESHOLDS
    ]
    outcomes = run_rollouts(
        [manager for _, manager in rows],
        create_batches([caller], range(calls), seed),
        Workers(jobs, dask),
        "Simulating calls",
    )
    points = [
        create_point(name, result, wrong_answer_cost)
        for (name, _), result in zip(rows, outcomes, strict=True)
    ]
    constant, *plain_curve = points[len(managers) :]
    return Comparison(
        error_rate=caller.error_rate,
        calls=calls,
        wrong_answer_cost=wrong_answer_cost,
        managers=tuple(points[: len(managers)]),
        controls=(constant, min(plain_curve, key=lambda point: point.cost)),
        plain_curve=tuple(plain_curve),
    )


def create_point(name: str, outcomes: Outcomes, wrong_answer_cost: float) -> Point:
    """Return the point called `name` for `outcomes`, with its cost at `wrong_answer_cost`."""
    turns = outcomes.turns_per_call
    margin = Z_95 * compute_standard_error(outcomes.turn_counts)
    return Point(
        name=name,
        turns_per_call=turns,
        turns_interval=(turns - margin, turns + margin),
        wrong_percentage=outcomes.wrong_percentage,
        wrong_interval=_compute_wrong_interval(outcomes),
        cost=float(outcomes.compute_costs(wrong_answer_cost).mean()),
    )


def _compute_wrong_interval(outcomes: Outcomes) -> Interval:
    """Return Wilson's interval, at an effective size because a call's queries fail together."""
    rate, query_counts = outcomes.wrong_percentage / 100, outcomes.query_counts
    error = compute_standard_error(outcomes.wrong_counts - rate * query_counts)
    size = rate * (1 - rate) * (query_counts.mean() / error) ** 2 if error else len(query_counts)
    weight = Z_95**2 / size
    center = (rate + weight / 2) / (1 + weight)
    margin = sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return 100 * max(0.0, float(center - margin)), 100 * min(1.0, float(center + margin))
