"""Simulated results of `optimize`, and the distance of fitted callers from held-out real dialogs.

    python benchmarks/optimization.py dihana [--costs 40 20]
    python benchmarks/optimization.py booking TRAIN TEST [--costs 40 15]
    python benchmarks/optimization.py callers SPLIT_DIRECTORY

Optimisation uses seed 0, and every measurement another seed.
"""

import argparse
from pathlib import Path
from time import process_time

import distracted_caller
import terse_caller
from markdown_tables import print_table

from dihana_dm import DialogManager, optimize, read_corpus, simulate
from dihana_dm.optimization.comparison import compare_managers, create_point
from dihana_dm.optimization.rollouts import create_batches, run_rollouts
from dihana_dm.simulation import Caller, Noise, fit_caller
from dihana_dm.simulation.realism import compute_dialog_statistics
from dihana_dm.utils.parallel import Workers

SEED = 100
ERROR_RATE = 0.2
CONTROL_CALLS = 500
TASK_BY_SPLIT = {"dihana": "dihana", "dstc2": None, "flights": None, "movies": None}


def optimize_at_costs(manager, costs, **settings):
    """Return the optimised managers by name, and the CPU seconds that each one took."""
    managers, seconds = {}, {}
    for cost in costs:
        name, start_time = f"optimised, cost {cost:g}", process_time()
        managers[name] = optimize(manager, wrong_answer_cost=cost, **settings)
        seconds[name] = round(process_time() - start_time)
    return managers, seconds


def print_comparison(managers, seconds, caller, call_count):
    """Print `managers` and the controls, which get fewer calls since they are far from the rest."""
    batches = create_batches([caller], range(call_count), SEED)
    outcomes = run_rollouts(list(managers.values()), batches, Workers(), "Simulating calls")
    points = [create_point(name, each, 1) for name, each in zip(managers, outcomes, strict=True)]
    first = {"": next(iter(managers.values()))}
    comparison = compare_managers(first, caller=caller, calls=CONTROL_CALLS, seed=SEED)
    points += [comparison.controls[0], *comparison.plain_curve[:-1]]
    rows = [[*point.format_cells()[:3], seconds.get(point.name)] for point in points]
    print_table(["manager", "turns", "%wrong", "CPU seconds to optimise"], rows)


def time_steps(managers, dialogs):
    """Return each manager's least CPU microseconds per `step`, from alternating runs."""
    seconds = {name: [] for name in managers}
    for _ in range(3):
        for name, manager in managers.items():
            start_time, step_count = process_time(), 0
            for dialog in dialogs:
                state = manager.start().state
                for turn in dialog.turns:
                    state, step_count = manager.step(state, turn.user)[0], step_count + 1
                    if state.outcome:
                        break
            seconds[name].append((process_time() - start_time) / step_count)
    return {name: round(1e6 * min(times)) for name, times in seconds.items()}


def run_dihana(arguments):
    corpus = read_corpus("synthetic-dihana")
    blend = DialogManager().fit(corpus)
    optimized, seconds = optimize_at_costs(blend, arguments.costs or [40, 20])
    managers = {"blend": blend, "wizard": DialogManager("dihana", "wizard"), **optimized}
    print_comparison(managers, seconds, Caller(ERROR_RATE), arguments.calls)
    rows = []
    for name, microseconds in time_steps(managers, corpus[::15]).items():
        manager, call_count = managers[name], arguments.calls // 2
        blind_turns, blind_wrong = distracted_caller.measure_manager(manager, call_count)
        terse = terse_caller.simulate_calls(manager, ERROR_RATE, call_count // 2)
        terse_cells = f"{terse.turns_per_call:.2f}", 100 - terse.right_first_time
        rows.append([name, f"{blind_turns:.2f}", blind_wrong, *terse_cells, microseconds])
    headings = "distracted: turns", "%wrong", 'only "no": turns', "%wrong", "µs a step"
    print_table(["manager", *headings], rows)


def run_booking(arguments):
    training, test = map(read_corpus, arguments.paths)
    blend = DialogManager(nlu=False, nlg=False).fit(training)
    optimized, seconds = optimize_at_costs(blend, arguments.costs or [40, 15], corpus=training)
    caller = fit_caller(blend, test)._replace(error_rate=ERROR_RATE)
    print_comparison({"blend": blend, **optimized}, seconds, caller, arguments.calls // 2)


def run_callers(arguments):
    rows = []
    for split, task in TASK_BY_SPLIT.items():
        training, test = (
            read_corpus(Path(*arguments.paths, f"{split}-{part}.jsonl"))
            for part in ("train", "test")
        )
        manager = DialogManager(task, nlu=False, nlg=False, tracker="belief").fit(training)
        fitted = fit_caller(manager, training)
        statistics = {"real, held out": compute_dialog_statistics(test)}
        for name, caller in ("default caller", Caller()), ("fitted caller", fitted):
            settings = caller._asdict()
            error_rate = settings.pop("error_rate") * (fitted.noise != Noise())
            simulation = simulate(
                manager, calls=CONTROL_CALLS, error_rates=[error_rate], keep_calls=True, **settings
            )
            statistics[name] = compute_dialog_statistics(simulation.corpus)
        for index, (name, row) in enumerate(statistics.items()):
            distance = row.compute_act_distance(statistics["real, held out"])
            figures = row.turns_per_call, f"{row.items_per_turn:.2f}"
            rows.append(
                ["", name, *figures, f"{distance:.2f}"] if index else [split, name, *figures, None]
            )
    headings = "corpus", "dialogs", "turns a call", "items a turn", "distance of the acts"
    print_table(headings, rows, label_column_count=2)


def main():
    experiments = {"dihana": run_dihana, "booking": run_booking, "callers": run_callers}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("paths", nargs="*")
    parser.add_argument("--calls", type=int, default=3000)
    parser.add_argument("--costs", type=float, nargs="+")
    arguments = parser.parse_args()
    experiments[arguments.experiment](arguments)


if __name__ == "__main__":
    main()
