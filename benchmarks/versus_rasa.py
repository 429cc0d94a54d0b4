"""Accuracy, training time, latency, start-up and memory beside Rasa 3.6.

    python benchmarks/versus_rasa.py accuracy|training|speed RASA_PYTHON DATA/splits NAME...

Trains_1 compares whole bots, and the others the policies alone.
NAME:EPOCHS shortens Rasa's training, which does not change the cost of its answers.
Rasa's models are kept in DATA/rasa-models; delete one to train it again. Requires Linux.
"""

import argparse
import json
import re
import subprocess
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from statistics import mean, median

import numpy as np
from markdown_tables import print_table
from processes import DIHANA_COMMAND, SINGLE_THREAD_ENVIRONMENT
from rasa_models import Comparison

from dihana_dm import evaluate
from dihana_dm.evaluation.measures import bootstrap_percentages, compute_interval

SCRIPT_DIRECTORY = Path(__file__).parent
DIALOGS_PER_ROUND = 10


class Worker:
    """A process of `dihana_worker.py` or `rasa_worker.py`."""

    def __init__(self, process):
        self.process = process

    def replay_dialogs(self, dialogs):
        """Return the `turns` of `dialogs`, and the `process_seconds` of CPU time so far."""
        print(json.dumps(dialogs), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def read_peak_megabytes(self):
        """Return the peak resident memory of the process."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


@contextmanager
def start_worker(python, script_name, model_path, input_kind):
    """Yield a `Worker` that runs `script_name` in `python`, on the model at `model_path`."""
    command = [python, SCRIPT_DIRECTORY / script_name, model_path, input_kind]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=SINGLE_THREAD_ENVIRONMENT, text=True, **pipes) as process:
        yield Worker(process)


def start_rasa_worker(comparison):
    """Return the context manager of a `Worker` with Rasa's model for `comparison`."""
    path = comparison.rasa_model["path"]
    return start_worker(comparison.rasa_python, "rasa_worker.py", path, comparison.input_kind)


def encode_dialog(dialog):
    """Return `dialog` as `dihana_worker.py` reads it."""
    turns = [{"user": turn.user.to_json(), "answer": str(turn.answer)} for turn in dialog.turns]
    return {"today": dialog.today, "turns": turns}


def compute_percentage(turns, key):
    """Return the percentage of `turns` whose `key` is true."""
    return 100.0 * mean(turn[key] for turn in turns)


def format_lead(rasa_turns, evaluation):
    """Return the points by which `evaluation` leads Rasa's better variant, with their interval."""
    (answers,) = evaluation.policies.values()
    hits = answers.as_given["exact"].astype(bool)
    rasa_hits = max(
        (np.array([turn[key] for turn in rasa_turns]) for key in ("is_exact", "is_ted_exact")),
        key=np.sum,
    )
    masks = [np.ones_like(hits)] * 2
    resamples = bootstrap_percentages(evaluation.turns["dialog"], [hits, rasa_hits], masks, seed=0)
    low, high = compute_interval(resamples[:, 0] - resamples[:, 1])
    return f"**{100 * (hits.mean() - rasa_hits.mean()):+.1f}** ({low:+.1f} to {high:+.1f})"


def print_accuracy(comparisons):
    """Print Rasa's %exact from frames with our lead, and for a whole bot each NLU's accuracy."""
    policy_rows, nlu_rows = [], []
    for comparison in comparisons:
        with start_rasa_worker(comparison) as worker:
            turns = worker.replay_dialogs(comparison.rasa_model["test"])["turns"]
        test, (model_path, _) = comparison.read_part("test"), comparison.train_dihana_model()
        scores = (compute_percentage(turns, key) for key in ("is_exact", "is_ted_exact"))
        lead = format_lead(turns, evaluate(test, models=model_path))
        policy_rows.append([comparison.name, *scores, lead])
        if comparison.has_nlu:
            nlu = evaluate(test, models=model_path, input="text").to_json()["nlu"]
            rasa_score = compute_percentage(turns, "are_names_exact")
            nlu_rows.append([comparison.name, rasa_score, nlu["names_exact"]])
    print_table(["%exact", "Rasa's policies", "TED alone", "lead of dihana-dm"], policy_rows)
    if nlu_rows:
        print_table(["`names_exact` from text", "Rasa's DIET", "dihana-dm"], nlu_rows)


def print_training_times(comparisons):
    """Print the CPU seconds of each side's training command. Ours runs before and after Rasa's."""
    rows = []
    for comparison in comparisons:
        _, seconds_before = comparison.train_dihana_model()
        rasa = comparison.rasa_model
        seconds = mean([seconds_before, comparison.train_dihana_model()[1]])
        subject = "whole bot" if comparison.has_nlu else "policy"
        times = seconds, rasa["seconds"], round(rasa["seconds"] / seconds)
        rows.append([f"{subject}, {comparison.name}", *times, rasa["date"]])
    print_table(["Training", "dihana-dm, s", "Rasa, s", "ratio", "Rasa trained on"], rows)


def measure_speed(comparison):
    """Return our and Rasa's value of each cost, by name. The sides replay in alternation."""
    model_path, _ = comparison.train_dihana_model()
    dialogs = [encode_dialog(dialog) for dialog in comparison.read_part("test")]
    rasa_dialogs = comparison.rasa_model["test"]
    with start_worker(
        DIHANA_COMMAND[0], "dihana_worker.py", model_path, comparison.input_kind
    ) as worker:
        first_reply = worker.replay_dialogs([dialogs[0] | {"turns": dialogs[0]["turns"][:1]}])
        with start_rasa_worker(comparison) as rasa_worker:
            first_replies = first_reply, rasa_worker.replay_dialogs([rasa_dialogs[0][:1]])
            turns, rasa_turns = [], []
            for indices in batched(range(1, len(dialogs)), DIALOGS_PER_ROUND, strict=False):
                turns += worker.replay_dialogs([dialogs[i] for i in indices])["turns"]
                rasa_turns += rasa_worker.replay_dialogs([rasa_dialogs[i] for i in indices])[
                    "turns"
                ]
            megabytes = worker.read_peak_megabytes(), rasa_worker.read_peak_megabytes()
    pairs = list(zip(turns, rasa_turns, strict=True))
    unseen_pairs = [(turn, rasa_turn) for turn, rasa_turn in pairs if not turn["is_seen"]]
    subject = "turn from text to text" if comparison.has_nlu else "decision from frames"
    return {
        f"{subject}, µs": compute_median_microseconds(pairs),
        "the same in unseen situations, µs": compute_median_microseconds(unseen_pairs),
        "new process to first answer, ms": [1e3 * r["process_seconds"] for r in first_replies],
        "peak memory, MB": megabytes,
    }


def compute_median_microseconds(turn_pairs):
    """Return the median duration of each side in `turn_pairs`."""
    sides = zip(*turn_pairs, strict=True)
    return [1e6 * median(turn["seconds"] for turn in turns) for turns in sides]


def print_speed(comparisons):
    """Print each cost of answering, and the ratio of Rasa's to ours."""
    rows = [
        [comparison.name, cost, round(value), round(rasa_value), round(rasa_value / value)]
        for comparison in comparisons
        for cost, (value, rasa_value) in measure_speed(comparison).items()
    ]
    print_table(["Corpus", "Cost", "dihana-dm", "Rasa", "ratio"], rows, label_column_count=2)


def main():
    reports = {"accuracy": print_accuracy, "training": print_training_times, "speed": print_speed}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("report", choices=reports)
    parser.add_argument("rasa_python", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("names", nargs="+")
    options = parser.parse_args()
    settings = options.directory.absolute(), options.rasa_python.absolute()
    reports[options.report]([Comparison.from_argument(text, *settings) for text in options.names])


if __name__ == "__main__":
    main()
