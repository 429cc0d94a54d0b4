"""Compares a frame turn, start-up and memory with those of another checkout.

    git worktree add ../release b6a767f
    python benchmarks/release_comparison.py ../release train.jsonl test.jsonl [--task dihana]

Each side trains its own default model. The sides then alternate, in a new process for each round,
so that no cache has seen a turn before. Other processes can only add time, so each turn counts
with its minimum over the rounds.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from markdown_tables import print_table
from processes import SINGLE_THREAD_ENVIRONMENT

TRAINING_SCRIPT = """
import sys
from dihana_dm import DialogManager
model, corpus, task = sys.argv[1:]
DialogManager(task or None).fit(corpus).save(model)
"""
REPLAY_SCRIPT = """
import json, resource, sys, time
from dihana_dm import DialogManager, UserTurn
manager, turn_seconds, start_seconds = DialogManager.load(sys.argv[1]), [], None
for line in open(sys.argv[2], encoding="utf-8"):
    call = manager.start()
    for turn in json.loads(line)["turns"]:
        state, user = call.state, UserTurn.from_json(turn["user"])
        start_time = time.perf_counter()
        decision = call.respond(user)
        seconds = time.perf_counter() - start_time
        start_seconds = start_seconds or time.process_time()
        if not decision.seen:
            turn_seconds.append(seconds)
        call.state = manager.commit(manager.observe(state, user), turn["answer"])
        if call.done:
            break
kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps({"turns": turn_seconds, "start": start_seconds, "memory": kilobytes}))
"""


def run_script(checkout, script, *arguments):
    """Run `script` with the package in `checkout`, and return its output."""
    environment = SINGLE_THREAD_ENVIRONMENT | {"PYTHONPATH": str(checkout)}
    command = [sys.executable, "-P", "-c", script, *arguments]
    return subprocess.check_output(command, env=environment)


def summarize_rounds(rounds):
    """Return each cost, given the outputs of `REPLAY_SCRIPT` for one side."""
    turn_seconds = map(min, zip(*(each["turns"] for each in rounds), strict=True))
    return {
        "median turn in an unseen situation, µs": 1e6 * median(turn_seconds),
        "new process to first answer, CPU ms": 1e3 * min(each["start"] for each in rounds),
        "peak memory, MB": min(each["memory"] for each in rounds) / 1024,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("release", type=Path, help="the root of the other checkout")
    parser.add_argument("train", help="the training corpus")
    parser.add_argument("test", help="the JSON Lines corpus whose turns are answered")
    parser.add_argument("--task", default="", help="the task (default: inferred)")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if not (arguments.release / "dihana_dm").is_dir():
        parser.error(f"release must contain the package dihana_dm, got {arguments.release}")
    checkouts = {"release": arguments.release, "current": Path(__file__).parents[1]}
    rounds = {side: [] for side in checkouts}
    with tempfile.TemporaryDirectory() as directory:
        for side, checkout in checkouts.items():
            model = Path(directory, side)
            run_script(checkout, TRAINING_SCRIPT, model, arguments.train, arguments.task)
        for _ in range(arguments.rounds):
            for side, checkout in checkouts.items():
                output = run_script(checkout, REPLAY_SCRIPT, Path(directory, side), arguments.test)
                rounds[side].append(json.loads(output))
    release, current = map(summarize_rounds, rounds.values())
    print_table(
        ("", "release", "current", "ratio"),
        [
            (name, release[name], current[name], f"{current[name] / release[name]:.2f}")
            for name in release
        ],
    )


if __name__ == "__main__":
    main()
