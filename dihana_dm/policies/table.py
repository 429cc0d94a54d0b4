"""The policy of Griol et al.: relative frequencies if a situation is seen, else a classifier."""

from collections import Counter

import numpy as np

from dihana_dm.dialog.example import Dialogs, iter_labeled_examples
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.policies.coverage.protocol import Classifier, IntArray, Samples
from dihana_dm.policies.privacy import find_public_context
from dihana_dm.policies.protocol import (
    Data,
    Memory,
    Policy,
    Scores,
    Source,
    build_index,
    rank_labels,
)
from dihana_dm.policies.variables import Row, Variables
from dihana_dm.utils.parameters import Configurable


class TablePolicy(Configurable, Policy):
    """P(class | row) = N(row, class) / N(row), counted over the training turns.

    Args:
        classifier: The coverage classifier, which scores a row with N(row) = 0.
    """

    guarded = False
    default_tracker = "register"

    def __init__(self, classifier: Classifier, seed: int = 0) -> None:
        self.classifier, self.seed = classifier, seed
        self.name = classifier.name

    def fit(self, task: Task, dialogs: Dialogs) -> None:
        """Count the rows and classes of `dialogs`, and fit the classifier to those counts."""
        self.labels = rank_labels(answer for _, answer in iter_labeled_examples(dialogs))
        situations = (situation for situation, _ in iter_labeled_examples(dialogs))
        self.variables = Variables.from_situations(
            task, situations, find_public_context(task, dialogs)
        )
        class_indices = build_index(self.labels)
        counts = Counter(
            (*self.variables.encode_situation(situation), class_indices[answer.label])
            for situation, answer in iter_labeled_examples(dialogs)
        )
        table = np.array([(*sample, count) for sample, count in sorted(counts.items())], np.int32)
        self._load_table(table)
        samples = Samples(
            rows=table[:, :-2],
            classes=table[:, -2],
            weights=table[:, -1],
            labels=self.labels,
            seed=self.seed,
        )
        self.classifier.fit(self.variables, samples)

    def score(self, situation: Situation, memory: Memory) -> Scores:
        """Return P(class | row) for the row of `situation`. `memory` is unused."""
        row = self.variables.encode_situation(situation)
        class_counts = self._counts_by_row.get(row)
        if class_counts is None:
            return Scores(self.labels, self.classifier.probabilities(row), Source.CLASSIFIER)
        row_count = sum(class_counts.values())
        probabilities = np.zeros(len(self.labels))
        for class_index, count in class_counts.items():
            probabilities[class_index] = count / row_count
        return Scores(self.labels, probabilities, Source.TABLE, seen=row_count)

    def to_data(self) -> Data:
        """Return the labels, the variables, the counts and the classifier's parameters."""
        return {
            "labels": self.labels,
            "variables": self.variables.to_data(),
            "table": self._table,
            "classifier": self.classifier.to_data(),
        }

    def restore(self, task: Task, data: Data) -> None:
        """Load `data`, the result of `to_data` for `task`.

        Raises:
            ValueError: The labels, the table and the classifier differ in their class counts.
        """
        self.labels = [str(label) for label in data["labels"]]
        self.variables = Variables.from_data(task, data["variables"])
        self._load_table(data["table"])
        self.classifier.restore(self.variables, data["classifier"])
        # Score one row, so that a corrupt model fails on loading and not during a conversation.
        output_size = len(self.classifier.probabilities((0,) * len(self.variables.sizes)))
        class_count = self._table[:, -2].max() + 1
        if not output_size == class_count == len(self.labels):
            raise ValueError(
                f"the table and the classifier must have {len(self.labels)} classes each, "
                f"got {class_count} and {output_size}"
            )

    def _load_table(self, table: IntArray) -> None:
        """Index `table`, whose columns are the variables, the class index and the count."""
        self._table = table
        self._counts_by_row: dict[Row, dict[int, int]] = {}
        for *row, class_index, count in table.tolist():
            self._counts_by_row.setdefault(tuple(row), {})[class_index] = count
