"""The words and phrases that indicate a label without help from the dialog state."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dihana_dm.dialog.turn import AFFIRMATION
from dihana_dm.nlu.lexicon import load_lexicon
from dihana_dm.nlu.statistical.frame_model import ACTS, CONCEPTS, Label
from dihana_dm.nlu.statistical.training.problems import Problem

_FUNCTION_CLASSES = ("determiner", "question", "conjunction", "scope_end")
_MIN_PRECISION = 0.5
_MIN_AFFIRMATION_PRECISION = 0.6


def find_keywords(
    problem: Problem, labels: Sequence[Label], is_training_dialog: NDArray[np.bool_], language: str
) -> list[frozenset[str]]:
    """Return, for each label of the frame `problem`, the text features that mostly come with it."""
    names = list(problem.matrix.feature_indices)
    is_training_row = is_training_dialog[problem.matrix.dialog_indices]
    rows, targets = problem.matrix.rows[is_training_row], problem.targets[is_training_row]
    precisions = rows.T @ targets / (rows.sum(axis=0)[:, None] + 1)
    is_text = np.array([name.startswith(("word:", "bigram:")) for name in names])
    is_keyword = (precisions >= _MIN_PRECISION) & is_text[:, None]
    if (affirmation := Label(ACTS, AFFIRMATION)) in labels:
        # "Yes, and what is their address?" must not make "their address" a way to say yes.
        output = labels.index(affirmation)
        is_request_row = targets[:, [label.kind == CONCEPTS for label in labels]].any(axis=1)
        rows, outcomes = rows[~is_request_row], targets[~is_request_row, output]
        word_classes = load_lexicon(language).word_classes
        function_words = {".", "?"}.union(*(word_classes[name] for name in _FUNCTION_CLASSES))
        has_content = [not function_words.issuperset(x.partition(":")[2].split()) for x in names]
        precision = rows.T @ outcomes / (rows.sum(axis=0) + 1)
        is_keyword[:, output] = is_text & has_content & (precision >= _MIN_AFFIRMATION_PRECISION)
    for feature, output in problem.priors:
        is_keyword[problem.matrix.feature_indices[feature], output] = True
    return [frozenset(names[index] for index in column.nonzero()[0]) for column in is_keyword.T]
