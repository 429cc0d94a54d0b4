"""Composed answers: accuracy beside logistic regression, and cost by the number of answers.

python benchmarks/composition.py accuracy MULTIWOZ [--test CORPUS | --folds N...]
python benchmarks/composition.py growth
"""

import argparse
import random
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean

import numpy as np
from markdown_tables import print_table
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from dihana_dm import Answer, Corpus, Dialog, DialogManager, Turn, UserTurn, evaluate, read_corpus
from dihana_dm.dialog.answer import ActionLabel
from dihana_dm.dialog.example import iter_labeled_examples
from dihana_dm.policies.blend.dataset import build_dataset
from dihana_dm.policies.blend.domain_encoding import create_encoder
from dihana_dm.policies.blend.history import EMPTY_HISTORY, update_history
from dihana_dm.policies.blend.policy import Blend
from dihana_dm.policies.privacy import find_public_content
from dihana_dm.policies.protocol import Policy, Scores, Source, build_index, rank_labels

FOLD_COUNT = 5
FIELD_COUNT = 30
MEASURES = {
    "exact": "%exact",
    "act_precision": "Act precision",
    "act_recall": "Act recall",
    "act_f1": "Act F1",
}


class LogisticPolicy(Policy):
    """One logistic regression for each act, on the features of `blend`."""

    name, guarded = "logistic", False

    def __init__(self, threshold: float, alpha: float) -> None:
        self.threshold, self.alpha = threshold, alpha

    def fit(self, task, dialogs):
        labels = rank_labels(answer for _, answer in iter_labeled_examples(dialogs))
        dataset = build_dataset(task, dialogs, labels, True, find_public_content(task, dialogs))
        binarizer = MultiLabelBinarizer()
        targets = binarizer.fit_transform([ActionLabel(label).acts for label in labels])
        regression = LogisticRegression(alpha=self.alpha, solver="newton-cg")
        classifier = OneVsRestClassifier(regression).fit(
            dataset.inputs.astype(float), targets[dataset.classes]
        )
        self.weights = np.vstack([item.coef_ for item in classifier.estimators_]).T.copy()
        self.bias = np.concatenate([item.intercept_ for item in classifier.estimators_])
        self.task, self.acts = task, binarizer.classes_
        self.encoder = create_encoder(task, build_index(dataset.features).get, use_words=True)

    def listen(self, situation, memory):
        return update_history(self.task, situation, memory or EMPTY_HISTORY), False

    def score(self, situation, memory):
        features = self.encoder.encode_frame_features(situation, memory)
        features.extend(self.encoder.encode_content_features(situation))
        probabilities = expit(self.weights[features].sum(axis=0) + self.bias)
        acts = self.acts[probabilities >= min(self.threshold, probabilities.max())]
        return Scores([Answer.from_acts(acts)], np.ones(1), Source.CLASSIFIER)


def measure_accuracy(arguments: argparse.Namespace) -> None:
    """Print the scores of both decodings and of logistic regression on the same turns."""
    corpus = read_corpus(arguments.corpus)
    # `evaluate` leaves the test dialogs out of training.
    tests = [arguments.test] if arguments.test else [corpus[x::FOLD_COUNT] for x in arguments.folds]
    policies = {
        "logistic regression, threshold 0.5": LogisticPolicy(0.5, alpha=1),
        "logistic regression, threshold 0.25": LogisticPolicy(0.25, alpha=3),
        "`blend`": Blend(),
        "`blend`, `--decoding f1`": Blend(decoding="f1"),
    }
    runs = [
        evaluate(corpus, test=test, policies=policies, explained=0).to_json()["policies"]
        for test in tests
    ]
    rows = [
        [name, *(fmean(run[name]["all"][measure] for run in runs) for measure in MEASURES)]
        for name in policies
    ]
    print_table(["Policy", *MEASURES.values()], rows)


def build_corpus(answer_count: int, distinct_acts: bool) -> Corpus:
    """Return synthetic one-turn dialogs, each with another answer that its request determines."""
    rng, requests = random.Random(0), set()
    while len(requests) < answer_count:
        requests.add(tuple(sorted(rng.sample(range(FIELD_COUNT), rng.randint(3, 5)))))
    dialogs = []
    for index, fields in enumerate(sorted(requests)):
        user = UserTurn.from_input("".join(f"(field{field})" for field in fields))
        answer = "".join(f"(Answer:field{field}:Nil)" for field in fields)
        answer = f"(Article:number{index}:Nil)" if distinct_acts else answer
        dialogs.append(Dialog(turns=(Turn(user=user, answer=Answer(answer)),), id=str(index)))
    return Corpus(dialogs, "synthetic")


def measure_size(answer_count: int, distinct_acts: bool, folds: int) -> list[object]:
    """Return the table row for a corpus of `answer_count` answers. It needs a new process."""
    DialogManager(policy=Blend(folds=2)).fit(build_corpus(5, distinct_acts))  # pays for the imports
    start_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    corpus, start = build_corpus(answer_count, distinct_acts), time.process_time()
    manager = DialogManager(policy=Blend(folds=folds)).fit(corpus)
    training_seconds = time.process_time() - start
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - start_kilobytes
    state, turns = manager.start().state, [dialog.turns[0].user for dialog in corpus[:300]]
    start = time.process_time()
    for turn in turns:
        manager.step(state, turn)
    milliseconds = 1e3 * (time.process_time() - start) / len(turns)
    acts = "one new act each" if distinct_acts else f"sets of {FIELD_COUNT} acts"
    return [acts, answer_count, training_seconds, round(kilobytes / 1024), milliseconds]


def measure_growth(arguments: argparse.Namespace) -> None:
    """Print the CPU time and the memory of training, and the CPU time of a decision."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as executor:
        jobs = [
            executor.submit(measure_size, size, distinct_acts, arguments.folds)
            for distinct_acts in (False, True)
            for size in arguments.sizes
        ]
        headings = ["Answers", "Count", "Training, s", "Added memory, MB", "Decision, ms"]
        print_table(headings, [job.result() for job in jobs])


def main() -> None:
    """Run the measurement that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    accuracy = commands.add_parser("accuracy")
    accuracy.add_argument("corpus")
    accuracy.add_argument("--test", help="by default it cross-validates")
    accuracy.add_argument(
        "--folds",
        type=int,
        nargs="+",
        default=range(FOLD_COUNT),
        help="test on every fifth dialog, from each of these indices",
    )
    accuracy.set_defaults(run=measure_accuracy)
    growth = commands.add_parser("growth")
    growth.add_argument("--sizes", type=int, nargs="+", default=[2500, 10_000])
    growth.add_argument("--folds", type=int, default=2, help="the folds of `blend`")
    growth.set_defaults(run=measure_growth)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
