"""Trains a `Composer`, and decides on held-out turns whether the model keeps it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from dihana_dm.dialog.answer import ActionLabel, Answer
from dihana_dm.dialog.task import Task
from dihana_dm.policies.blend.composition.act_network import (
    build_act_components,
    train_act_network,
)
from dihana_dm.policies.blend.composition.composer import Composer, ComposerSettings
from dihana_dm.policies.blend.composition.inventory import ActInventory
from dihana_dm.policies.blend.composition.skip_layer import SkipLayer
from dihana_dm.policies.blend.dataset import Dataset
from dihana_dm.policies.blend.ensemble import Ensemble, EnsembleFold
from dihana_dm.policies.blend.network import (
    MAX_CLASS_COUNT,
    FeedForwardNetwork,
    FloatArray,
    expand_class_probabilities,
    merge_networks,
)

# The first value of each grid wins a tie.
ACT_SHARE_GRID = (0.5, 0.1, 0.75, 0.95)
ACT_EXPONENT_GRID = (0.0, 0.3, 0.6)
THRESHOLD_GRID = (0.3, 0.25, 0.35, 0.2, 0.4, 0.45, 0.5, 0.15)

_MAX_VALIDATION_TURNS = 400
_MIN_GAIN_Z_SCORE = 1.64


class _ValidationTurn(NamedTuple):
    outputs: FloatArray
    """The probabilities of the class networks."""
    act_logits: FloatArray
    class_index: int


def fit_composer(
    task: Task,
    answer_counts: Counter[Answer],
    labels: Sequence[str],
    dataset: Dataset,
    ensemble: Ensemble,
    decoding: str,
    seed: int,
) -> Composer | None:
    """Train one act network for each fold of `ensemble`.

    Args:
        task: The task of the answers.
        answer_counts: The number of training turns with each answer.
        labels: The labels of the classes of `dataset`.
        dataset: The encoded turns.
        ensemble: The class networks, with their held-out predictions.
        decoding: "exact" or "f1".
        seed: The seed of the training.

    Returns:
        None if the class networks alone suffice: `decoding` is "exact", they cover all `labels`,
        and either new answers are rare or composition has no significant held-out gain.
    """
    is_required = decoding == "f1" or len(labels) > MAX_CLASS_COUNT
    if not (is_required or (dataset.has_sparse_labels and len(ensemble.folds[0].validation_rows))):
        return None
    inventory, rng = ActInventory.from_answers(task, answer_counts), np.random.default_rng(seed)
    label_acts = _build_label_acts(labels, inventory)
    components = build_act_components(inventory.acts)
    skip_layer = SkipLayer.from_features(task, dataset.features, inventory.acts)
    networks, skip_weights = [], []
    turns: list[_ValidationTurn] = []
    with threadpool_limits(1):
        # Without held-out turns, all folds have the same few training turns.
        for fold in (
            ensemble.folds if len(ensemble.folds[0].validation_rows) else ensemble.folds[:1]
        ):
            network, layer = train_act_network(
                dataset, fold.training_rows, label_acts, components, skip_layer, rng
            )
            networks.append(network)
            skip_weights.append(layer.weights)
            turns += _predict_validation_turns(dataset, fold, network, layer)
    composer = Composer(
        labels,
        inventory,
        network=merge_networks(networks, [1 / len(networks)] * len(networks)),
        skip_layer=skip_layer._replace(weights=np.mean(skip_weights, axis=0)),
        settings=ComposerSettings(),
    )
    if turns and decoding == "f1":
        composer = _maximize_f1(composer, turns, label_acts)
    elif turns:
        composer = _maximize_likelihood(composer, turns)
    return composer if is_required or _has_significant_gain(composer, turns) else None


def _predict_validation_turns(
    dataset: Dataset, fold: EnsembleFold, network: FeedForwardNetwork, skip_layer: SkipLayer
) -> Iterator[_ValidationTurn]:
    inputs = dataset.inputs
    for index, row in enumerate(fold.validation_rows[:_MAX_VALIDATION_TURNS]):
        features = inputs.indices[inputs.indptr[row] : inputs.indptr[row + 1]]
        logits = network.compute_logits(features)
        yield _ValidationTurn(
            outputs=fold.probabilities[index],
            act_logits=logits + skip_layer.compute_logits(features, len(logits)),
            class_index=int(dataset.classes[row]),
        )


def _build_label_acts(labels: Sequence[str], inventory: ActInventory) -> csr_array:
    cells = [
        (row, inventory.indices[act.label])
        for row, label in enumerate(labels)
        for act in ActionLabel(label).acts
    ]
    return csr_array((np.ones(len(cells), np.float32), tuple(zip(*cells, strict=True))))


def _maximize_likelihood(composer: Composer, turns: Sequence[_ValidationTurn]) -> Composer:
    candidates = [
        composer.with_settings(ComposerSettings(act_share=share, act_exponent=exponent))
        for share, exponent in product(ACT_SHARE_GRID, ACT_EXPONENT_GRID)
    ]
    log_likelihoods = np.zeros(len(candidates))
    for turn in turns:
        class_probabilities = expand_class_probabilities(turn.outputs, len(composer.labels))
        act_probabilities = composer.compute_act_probabilities(turn.act_logits)
        probabilities = [
            each.combine_probabilities(class_probabilities, act_probabilities)[turn.class_index]
            for each in candidates
        ]
        log_likelihoods += np.log(np.add(probabilities, 1e-3))
    return candidates[int(log_likelihoods.argmax())]


def _maximize_f1(
    composer: Composer, turns: Sequence[_ValidationTurn], label_acts: csr_array
) -> Composer:
    candidates = [
        composer.with_settings(ComposerSettings(act_share=share)) for share in ACT_SHARE_GRID
    ]
    thresholds = np.array(THRESHOLD_GRID)[:, None]
    matched_counts, total_counts = np.zeros((2, len(candidates), len(thresholds)))
    for turn in turns:
        class_probabilities = expand_class_probabilities(turn.outputs, len(composer.labels))
        start, stop = label_acts.indptr[turn.class_index : turn.class_index + 2]
        for index, candidate in enumerate(candidates):
            marginals = candidate.compute_marginals(class_probabilities, turn.act_logits)
            predicted = marginals >= np.minimum(thresholds, marginals.max())  # at least one act
            matched_counts[index] += predicted[:, label_acts.indices[start:stop]].sum(axis=1)
            total_counts[index] += predicted.sum(axis=1) + stop - start
    index, column = divmod(int((matched_counts / total_counts).argmax()), len(thresholds))
    settings = candidates[index].settings._replace(threshold=THRESHOLD_GRID[column])
    return composer.with_settings(settings)


def _has_significant_gain(composer: Composer, turns: Sequence[_ValidationTurn]) -> bool:
    """Apply a one-sided sign test to the exact matches with and without `composer`."""
    differences = []
    for turn in turns:
        class_probabilities = expand_class_probabilities(turn.outputs, len(composer.labels))
        scores = composer.decode_answers(class_probabilities, turn.act_logits, "exact")
        is_correct = int(scores.probabilities.argmax()) == turn.class_index
        was_correct = int(class_probabilities.argmax()) == turn.class_index
        differences.append(is_correct - was_correct)
    return sum(differences) > _MIN_GAIN_Z_SCORE * sqrt(np.count_nonzero(differences))
