"""Call-level metrics of the default policy, the wizard and unguarded nb, and the simulator's speed.

    python benchmarks/simulation.py [--calls 1000] [--policy NAME]

The learned managers train on synthetic-dihana. Each is tested with the bundled user simulator and
with the independent one in terse_caller.py.
"""

import argparse
from functools import partial
from time import process_time

import terse_caller
from markdown_tables import print_table

from dihana_dm import DialogManager, read_corpus
from dihana_dm.policies.registry import DEFAULT_POLICY
from dihana_dm.simulation import Noise, simulate

SEED = 100  # differs from the corpus's seed, so no test user occurs in training
MOSTLY_SUBSTITUTIONS = Noise(substitutions=70, drops=15, insertions=15)


def simulate_bundled(manager, call_count, error_rate, **settings):
    """Return the `Run` of `manager` with the bundled simulator. `settings` go to `simulate`."""
    result = simulate(manager, calls=call_count, error_rates=[error_rate], seed=SEED, **settings)
    return result.runs[0]


SCENARIOS = {
    "bundled, no errors": partial(simulate_bundled, error_rate=0),
    "bundled, 20% errors": partial(simulate_bundled, error_rate=0.2),
    "bundled, 20%, mostly substitutions": partial(
        simulate_bundled, error_rate=0.2, noise=MOSTLY_SUBSTITUTIONS
    ),
    "terse, 20%, corrects": partial(terse_caller.simulate_calls, error_rate=0.2, corrects=True),
    'terse, 20%, bare "no"': partial(terse_caller.simulate_calls, error_rate=0.2, corrects=False),
}


def print_corpus_statistics(corpus):
    """Print the size of `corpus` beside that of DIHANA, as Griol et al. report it."""
    labels = [turn.answer.label for dialog in corpus for turn in dialog.turns]
    sizes = len(corpus), len({dialog.group for dialog in corpus}), len(labels), len(set(labels))
    rows = ["synthetic-dihana", *sizes], ["DIHANA in the paper", 900, 225, 6280, 51]
    print_table(["corpus", "calls", "speakers", "user turns", "answers"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--policy", default=DEFAULT_POLICY)
    arguments = parser.parse_args()
    managers = {
        arguments.policy: DialogManager(policy=arguments.policy, guard=True).fit(
            "synthetic-dihana"
        ),
        "wizard": DialogManager("dihana", "wizard"),
        "nb, unguarded": DialogManager(policy="nb").fit("synthetic-dihana"),
    }
    rows = []
    for scenario, simulate_scenario in SCENARIOS.items():
        for row_index, (name, manager) in enumerate(managers.items()):
            start_time = process_time()
            run = simulate_scenario(manager, call_count=arguments.calls)
            call_rate = int(round(arguments.calls / (process_time() - start_time), -2))
            figures = run.success, run.right_first_time, f"{run.turns_per_call:.2f}", call_rate
            rows.append(["" if row_index else scenario, name, *figures])
    headings = "caller and noise", "manager", "%success", "%first time", "turns", "calls a second"
    print_table(headings, rows, label_column_count=2)
    print_corpus_statistics(read_corpus("synthetic-dihana"))


if __name__ == "__main__":
    main()
