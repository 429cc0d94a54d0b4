"""The cost of training and of a turn, for the networks and for the out-of-domain detector.

    python benchmarks/networks.py TRAIN TEST [--policy NAME]...

Times are CPU times, so set OMP_NUM_THREADS=1 to read them as one core's.
"""

import argparse
from time import process_time

import numpy as np

from dihana_dm import DialogManager, read_corpus
from dihana_dm.policies.out_of_domain.detector import OutOfDomainDetector
from dihana_dm.policies.privacy import find_public_content
from dihana_dm.training.replay import replay_dialogs
from dihana_dm.training.task_inference import infer_task


def time_call(function, *arguments):
    """Return the result of `function(*arguments)` and its CPU seconds."""
    start_time = process_time()
    return function(*arguments), process_time() - start_time


def iter_turn_seconds(manager, dialogs):
    """Replay `dialogs`, and yield the CPU seconds that `manager` takes for each turn."""
    for dialog in dialogs:
        state = manager.start().state
        for turn in dialog.turns:
            start_time = process_time()
            state = manager.observe(state, turn.user)
            manager.decide(state)
            yield process_time() - start_time
            state = manager.commit(state, turn.answer)
            if state.outcome:
                break


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--policy", action="append", default=[])
    options = parser.parse_args()
    train, test = read_corpus(options.train), read_corpus(options.test)
    print("| | training | median turn | 99th percentile |\n|---|---|---|---|")
    for name in options.policy:
        manager, seconds = time_call(DialogManager(policy=name).fit, train)
        median, percentile_99 = 1000 * np.percentile(
            list(iter_turn_seconds(manager, test[:200])), [50, 99]
        )
        print(
            f"| `{name}` | {seconds:.0f} s | {median:.1f} ms | {percentile_99:.1f} ms |", flush=True
        )

    task = infer_task(train)
    examples = replay_dialogs(task, train)
    detector, seconds = time_call(
        OutOfDomainDetector.fit, examples, find_public_content(task, examples)
    )
    if detector:
        situations = [
            example.situation for dialog in replay_dialogs(task, test) for example in dialog
        ]
        seconds_per_turn = time_call(list, map(detector.is_out_of_domain, situations))[1] / len(
            situations
        )
        print(f"\nDetector: {seconds:.2f} s to fit, {1e6 * seconds_per_turn:.1f} µs a turn")


if __name__ == "__main__":
    main()
