"""The default manager's accuracy from frames, beside simple baselines, and its guard's cost.

    python benchmarks/accuracy.py DATA/splits NAME...

The strict guard ignores the logs' conventions: it confirms every unsure value explicitly and
enforces the task's rules.
"""

import argparse
import copy
from pathlib import Path

from make_splits import DECLARED_TASKS, read_split
from markdown_tables import print_table
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from dihana_dm import DialogManager, evaluate
from dihana_dm.answers.conventions import STRICT_CONVENTIONS
from dihana_dm.dialog.words import words
from dihana_dm.training.replay import replay_dialogs


def extract_features(task, situation):
    """Return the register, its values, the last answer, and the turn's items and words."""
    turn = situation.turn
    names = [
        *(f"field {index} {digit}" for index, digit in enumerate(situation.register.code)),
        *(f"value {name} {value}" for name, value in task.get_values(situation.register).items()),
        f"last {situation.last.label}",
        *(f"last act {act.label}" for act in situation.last.acts),
        *(f"item {name}" for name in (*turn.acts, *turn.concepts)),
        *(f"attribute {name}" for name in turn.attributes),
        *(f"word {word}" for word in words(turn.text)),
    ]
    return dict.fromkeys(names, 1)


def score_logistic_regression(task, train, test):
    """Return the %exact of scikit-learn's default logistic regression on `extract_features`."""

    def encode_corpus(corpus):
        examples = [example for dialog in replay_dialogs(task, corpus) for example in dialog]
        features = [extract_features(task, example.situation) for example in examples]
        return features, [str(example.answer.label) for example in examples]

    (train_features, train_labels), (test_features, test_labels) = map(encode_corpus, (train, test))
    vectorizer = DictVectorizer()
    classifier = LogisticRegression(max_iter=1000)
    classifier.fit(vectorizer.fit_transform(train_features), train_labels)
    return 100 * classifier.score(vectorizer.transform(test_features), test_labels)


def build_strict_manager(manager):
    """Return `manager` with a guard that ignores the conventions of its logs."""
    strict = copy.copy(manager)
    strict._set_model(copy.replace(manager.pipeline.model, conventions=STRICT_CONVENTIONS))
    return strict


def score_corpus(task_name, train, test):
    """Return the cells of the table for the corpora `train` and `test`."""
    manager = DialogManager(task_name, nlu=False, nlg=False).fit(train)
    models = {
        "nb": DialogManager(task_name, "nb", nlu=False, nlg=False).fit(train),
        "default": manager,
        "strict": build_strict_manager(manager),
    }
    nb, default, strict = evaluate(test, models=models).to_json()["policies"].values()
    low, high = default["all"]["intervals"]["exact"]
    return [
        train.turn_count,
        test.turn_count,
        nb["all"]["exact"],
        score_logistic_regression(manager.task, train, test),
        f"**{default['all']['exact']:.1f}** ({low:.1f} to {high:.1f})",
        default["unguarded"]["all"]["exact"],
        strict["all"]["exact"],
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("names", nargs="+")
    options = parser.parse_args()
    rows = []
    for name in options.names:
        train, test = (read_split(options.directory, name, part) for part in ("train", "test"))
        rows.append([name, *score_corpus(DECLARED_TASKS.get(name), train, test)])
    variants = "`nb`", "logistic regression", "default", "without the guard", "strict guard"
    print_table(["%exact", "training turns", "test turns", *variants], rows)


if __name__ == "__main__":
    main()
