"""The training data and the loss of the span, frame and reference models."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from dihana_dm.nlu.statistical.frame_features import (
    FEATURE_SCALES,
    Mention,
    build_context_features,
    build_text_features,
    list_character_features,
)
from dihana_dm.nlu.statistical.frame_model import Label, LabelSetPrior
from dihana_dm.nlu.statistical.linear import LinearModel, Weights, compute_softmax, index_names
from dihana_dm.nlu.statistical.references import Link, find_references, list_reference_features
from dihana_dm.nlu.statistical.training.alignment import AlignedExample
from dihana_dm.nlu.statistical.training.priors import (
    PriorWeights,
    build_frame_priors,
    build_span_priors,
)
from dihana_dm.nlu.statistical.training.sgd import (
    FeatureMatrix,
    Gradient,
    Indices,
    Schedule,
    build_feature_matrix,
    minimize_loss,
)
from dihana_dm.nlu.statistical.value_finder import Analysis, ValueFinder

SPAN_SCHEDULE = Schedule(learning_rate=0.06, dropout=0.08, epochs=8, association_gain=0.6)
FRAME_SCHEDULE = Schedule(learning_rate=0.07, dropout=0.4, epochs=8, association_gain=3.0)
REFERENCE_SCHEDULE = Schedule(learning_rate=0.1, dropout=0.1, epochs=4, association_gain=0.3)
_MAX_LABEL_SETS = 1000


class Problem(NamedTuple):
    """Everything that `minimize_loss` needs for one model."""

    matrix: FeatureMatrix
    targets: Weights
    compute_gradient: Gradient
    priors: PriorWeights
    schedule: Schedule

    def fit_weights(self, is_training: NDArray[np.bool_], rng: np.random.Generator) -> Weights:
        """Return the weights fitted on the dialogs for whose index `is_training` is true."""
        indices = self.matrix.feature_indices
        weights = np.zeros((len(indices), self.targets.shape[1]), np.float32)
        for (feature, output), weight in self.priors.items():
            weights[indices[feature], output] = weight
        rows = is_training[self.matrix.dialog_indices].nonzero()[0]
        return minimize_loss(
            self.matrix, rows, self.targets, self.compute_gradient, weights, self.schedule, rng
        )

    def build_model(self, weights: Weights, is_fold: bool) -> LinearModel:
        """Return the model with `weights`. With `is_fold`, it is for held-out training dialogs."""
        indices = self.matrix.feature_indices
        if is_fold:  # such a dialog must not find a feature that only its own count made common
            indices = {name: i for name, i in indices.items() if not self.matrix.is_marginal[i]}
        return LinearModel(indices, weights)


def build_span_problem(
    finder: ValueFinder,
    examples: Iterable[tuple[Analysis, AlignedExample]],
    min_dialog_count: int,
) -> Problem:
    """Return the problem of classifying the candidates of each analysis.

    Where the alignment is ambiguous, as with "2 beds and 2 baths", a candidate has several
    acceptable outputs, and the loss is the negative log of their summed probability.
    """
    outputs = index_names(list(finder.formats))
    rows: list[Sequence[str]] = []
    offset_rows: list[Weights] = []
    dialog_indices: list[int] = []
    accepted: list[tuple[int, int]] = []
    for analysis, (example, _, alignment) in examples:
        for row, candidate in enumerate(analysis.candidates, len(rows)):
            span = candidate.start, candidate.end
            names = [name for name, spans in alignment.items() if span in spans]
            accepted += [(row, outputs[name]) for name in names]
            if not names or len(alignment[names[0]]) > len(names):
                is_misaligned = any(
                    start < candidate.end and candidate.start < end and (start, end) != span
                    for spans in alignment.values()
                    for start, end in spans
                )
                accepted.append((row, len(outputs) + is_misaligned))
        rows += analysis.features
        offset_rows += analysis.offsets
        dialog_indices += [example.dialog_index] * len(analysis.candidates)
    targets = _build_indicator_matrix(accepted, (len(rows), len(outputs) + 2))
    offsets = np.array(offset_rows, np.float32).reshape(targets.shape) * (1 - targets)

    def compute_gradient(scores: Weights, indices: Indices) -> Weights:
        probabilities = compute_softmax(scores + offsets[indices])
        expected = probabilities * targets[indices]
        gradient: Weights = probabilities - expected / expected.sum(axis=1, keepdims=True)
        return gradient

    priors = build_span_priors(finder)
    features = (feature for feature, _ in priors)
    matrix = build_feature_matrix(rows, dialog_indices, min_dialog_count, features)
    shares = targets / targets.sum(axis=1, keepdims=True)
    return Problem(matrix, shares, compute_gradient, priors, SPAN_SCHEDULE)


def build_frame_problem(
    examples: Sequence[AlignedExample],
    label_lists: Sequence[Sequence[Label]],
    min_dialog_count: int,
) -> tuple[Problem, list[Label], LabelSetPrior]:
    """Return the problem of predicting `label_lists`, with its labels and their prior."""
    labels = sorted({label for each in label_lists for label in each})
    outputs = {label: index for index, label in enumerate(labels)}
    label_sets = [tuple(outputs[label] for label in each) for each in label_lists]
    set_counts = dict(Counter([(), *label_sets]).most_common(_MAX_LABEL_SETS))
    prior = LabelSetPrior(
        membership=_build_indicator_matrix(_list_cells(set_counts), (len(set_counts), len(labels))),
        log_weights=0.5 * np.log(np.fromiter(set_counts.values(), np.float32)),
    )
    targets = _build_indicator_matrix(_list_cells(label_sets), (len(examples), len(labels)))

    def compute_gradient(scores: Weights, indices: Indices) -> Weights:
        return prior.compute_marginals(scores) - targets[indices]

    priors = build_frame_priors(labels)
    matrix = build_feature_matrix(
        map(_list_frame_features, examples),
        [each.example.dialog_index for each in examples],
        min_dialog_count,
        (feature for feature, _ in priors),
        FEATURE_SCALES,
    )
    return Problem(matrix, targets, compute_gradient, priors, FRAME_SCHEDULE), labels, prior


def build_reference_problem(
    examples: Sequence[AlignedExample],
    label_lists: Sequence[Sequence[Label]],
    links: Sequence[Link],
) -> Problem:
    """Return the problem of deciding whether a turn takes over the value of each link."""
    rows, dialog_indices, outcomes = [], [], []
    for (example, _, alignment), labels in zip(examples, label_lists, strict=True):
        given = {*alignment, *(label.name for label in labels if label.value)}
        for reference in find_references(links, example.context, labels, given):
            logged = example.turn.attributes.get(reference.attribute)
            rows.append(list_reference_features(reference.key))
            dialog_indices.append(example.dialog_index)
            outcomes.append(logged is not None and logged.value == reference.value)
    targets = np.array(outcomes, np.float32).reshape(-1, 1)

    def compute_gradient(scores: Weights, indices: Indices) -> Weights:
        gradient: Weights = expit(scores) - targets[indices]
        return gradient

    # The features hold only names of the task, so the privacy threshold does not apply.
    matrix = build_feature_matrix(rows, dialog_indices, min_dialog_count=1)
    return Problem(matrix, targets, compute_gradient, {}, REFERENCE_SCHEDULE)


def _list_frame_features(aligned: AlignedExample) -> list[str]:
    mentions: dict[tuple[int, int], Mention] = {}
    for name, spans in aligned.alignment.items():
        span = next((span for span in spans if span not in mentions), spans[0])
        mentions[span] = Mention(name, aligned.example.turn.attributes[name].value, *span)
    utterance, chosen = aligned.utterance, list(mentions.values())
    text = build_text_features(utterance, chosen)
    ngrams = dict.fromkeys(chain.from_iterable(map(list_character_features, text.words)))
    return [*text.names, *ngrams, *build_context_features(utterance.context, chosen)]


def _list_cells(rows: Iterable[Iterable[int]]) -> list[tuple[int, int]]:
    return [(row, column) for row, columns in enumerate(rows) for column in columns]


def _build_indicator_matrix(cells: Sequence[tuple[int, int]], shape: tuple[int, int]) -> Weights:
    matrix = np.zeros(shape, np.float32)
    if cells:
        matrix[tuple(zip(*cells, strict=True))] = 1
    return matrix
