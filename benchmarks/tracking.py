"""Joint goal accuracy of each tracker, beside the focus rule of the DSTC2 challenge.

    python benchmarks/tracking.py dstc2_train/ [--test dstc2_dev/]
    python benchmarks/tracking.py --sgd sgd-services/

Without a test corpus the callers are dealt into folds. With --sgd, each NAME-train.tar.xz trains
the NLU and the tracker, which then track NAME-test.tar.xz from its text.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

import numpy as np
from make_splits import SERVICES
from markdown_tables import print_table

from dihana_dm import evaluate, read_corpus
from dihana_dm.evaluation import measures
from dihana_dm.evaluation.goal_measures import compute_goal_probability, matches_state
from dihana_dm.tracking.protocol import TRACKER_REGISTRY
from dihana_dm.training.model_training import fit_stage
from dihana_dm.training.replay import replay_dialogs
from dihana_dm.training.task_inference import infer_task

FOLD_COUNT = 4
TRACKERS = ("register", "belief", "learned")


def score_focus_rule(dialog):
    """Yield (probability, is exact) for each turn: p' = evidence + (1 - all evidence) * p."""
    belief = defaultdict(dict)
    for turn in dialog.turns:
        evidence = defaultdict(lambda: defaultdict(float))
        for hypothesis, score in turn.user.hypotheses:
            for name, (value, _) in hypothesis.attributes.items():
                evidence[name][value] += score
        for name, masses in evidence.items():
            remainder = max(0, 1 - sum(masses.values()))
            belief[name] = {
                value: masses.get(value, 0) + remainder * belief[name].get(value, 0)
                for value in (*belief[name], *masses)
            }
        values, probability = {}, 1
        for name, masses in belief.items():
            options = {None: 1 - sum(masses.values())} | masses
            best = max(options, key=options.get)
            probability *= options[best]
            values |= {name: best} if best else {}
        yield probability, values == turn.state


def split_by_caller(corpus):
    """Yield the training and test dialogs of each fold."""
    callers = sorted({dialog.group for dialog in corpus})
    for fold in range(FOLD_COUNT):
        test_callers = set(callers[fold::FOLD_COUNT])
        yield (
            [dialog for dialog in corpus if dialog.group not in test_callers],
            [dialog for dialog in corpus if dialog.group in test_callers],
        )


def compare_trackers(splits):
    """Print the accuracy, calibration and CPU time of each tracker over `splits`."""
    scores, fit_seconds, track_seconds = defaultdict(list), defaultdict(list), defaultdict(float)
    for train, test in splits:
        scores["focus"] += [score for dialog in test for score in score_focus_rule(dialog)]
        task = infer_task(train)
        training_examples = replay_dialogs(task, train)
        for name in TRACKERS:
            start = time.process_time()
            tracker = fit_stage(TRACKER_REGISTRY.resolve_component(name), task, training_examples)
            fitted = time.process_time()
            examples = [
                example for dialog in replay_dialogs(task, test, tracker) for example in dialog
            ]
            track_seconds[name] += time.process_time() - fitted
            fit_seconds[name].append(fitted - start)
            scores[name] += [
                (
                    compute_goal_probability(example.situation),
                    matches_state(task, example.situation, example.logged_turn.state),
                )
                for example in examples
            ]
    rows = []
    for name, pairs in scores.items():
        records = np.array(pairs, [("probability", float), ("exact", bool)])
        error = measures.compute_calibration_error(measures.compute_calibration_bins(records))
        costs = [None, None]
        if name in TRACKERS:
            costs = [mean(fit_seconds[name]), round(1e6 * track_seconds[name] / len(pairs))]
        rows.append([f"`{name}`", 100 * records["exact"].mean(), f"{error:.3f}", *costs])
    print_table(["Tracker", "%", "calibration error", "training, s", "a turn, µs"], rows)


def score_sgd_services(directory):
    """Print the joint goal accuracy from text of each single service in `directory`."""
    accuracies = {}
    for service in SERVICES:
        train, test = (directory / f"{service}-{part}.tar.xz" for part in ("train", "test"))
        # The policy does not affect tracking, so the quickest one is used.
        result = evaluate(train, test=test, input="text", policies="nb", tracker="learned")
        accuracies[service] = result.to_json()["policies"]["nb"]["joint_goal_accuracy"]
    scores = [*accuracies.values(), mean(accuracies.values())]
    print_table(["From text", *accuracies, "mean"], [["`learned`, %", *scores]])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", help="labelled DSTC2 calls")
    parser.add_argument("--test", help="labelled DSTC2 calls to test on")
    parser.add_argument("--sgd", type=Path, help="a directory of SGD services")
    arguments = parser.parse_args()
    if arguments.corpus:
        corpus = read_corpus(arguments.corpus)
        test = arguments.test and read_corpus(arguments.test)
        compare_trackers([(corpus, test)] if test else split_by_caller(corpus))
    if arguments.sgd:
        score_sgd_services(arguments.sgd)


if __name__ == "__main__":
    main()
