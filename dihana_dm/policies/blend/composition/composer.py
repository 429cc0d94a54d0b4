"""Combines the class probabilities with those of the single acts, and decodes an answer."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dihana_dm.dialog.answer import ActionLabel
from dihana_dm.dialog.task import Task
from dihana_dm.policies.blend.composition.inventory import ActInventory
from dihana_dm.policies.blend.composition.skip_layer import SkipLayer
from dihana_dm.policies.blend.network import FeedForwardNetwork, FloatArray
from dihana_dm.policies.protocol import Data, Probabilities

MAX_COMPOSED_ACTS = 16
_MIN_LOG_PROBABILITY = -60.0  # keeps exp from returning 0 or a subnormal number


class ComposerSettings(NamedTuple):
    """The fitted hyperparameters of a `Composer`."""

    act_share: float = 0.5
    """The weight, from 0 to 1, of the act networks against the class networks."""
    act_exponent: float = 0.0
    """The weight, from 0 to 1, of the act networks in the geometric mean with that mixture."""
    threshold: float = 0.3
    """For F1 decoding, the probability above which an act is worth including."""


class ComposedScores(NamedTuple):
    """The fields of `Scores` that a `Composer` computes."""

    labels: Sequence[str]
    probabilities: Probabilities
    utilities: Probabilities | None


class Composer:
    """P(answer) is proportional to P_mixture(answer)^(1 - e) P_acts(answer)^e, where

    P_mixture(answer) = (1 - s) P_classes(answer) + (s + (1 - s) P_classes(other)) P_acts(answer).

    P_acts treats the acts as independent, so it is defined for answers that training never held.

    Args:
        labels: Every training label.
        inventory: The acts of `labels`.
        network, skip_layer: Their logits add up to the log-odds of each act.
        settings: The share s, the exponent e, and the threshold.
    """

    def __init__(
        self,
        labels: Sequence[str],
        inventory: ActInventory,
        network: FeedForwardNetwork,
        skip_layer: SkipLayer,
        settings: ComposerSettings,
    ) -> None:
        self.labels, self.inventory = labels, inventory
        self.network, self.skip_layer, self.settings = network, skip_layer, settings
        self._known_labels = frozenset(labels)
        rows = [self._get_act_indices(ActionLabel(label)) for label in labels]
        self._act_indices = np.concatenate(rows, dtype=np.intp)
        self._act_counts = np.array(list(map(len, rows)))
        self._row_starts = self._act_counts.cumsum() - self._act_counts

    @classmethod
    def from_data(cls, task: Task, labels: Sequence[str], data: Data) -> Composer:
        """Return the composer of `labels` that `to_data` serialized as `data`."""
        return cls(
            labels,
            inventory=ActInventory.from_data(task, data["inventory"]),
            network=FeedForwardNetwork.from_data(data["network"]),
            skip_layer=SkipLayer(**data["skip_layer"]),
            settings=ComposerSettings(**data["settings"]),
        )

    def to_data(self) -> Data:
        """Return the fitted parameters, except the labels."""
        return {
            "inventory": self.inventory.to_data(),
            "network": self.network.to_data(),
            "skip_layer": self.skip_layer.to_data(),
            "settings": self.settings._asdict(),
        }

    def with_settings(self, settings: ComposerSettings) -> Composer:
        """Return a copy that uses `settings`."""
        composer = copy(self)
        composer.settings = settings
        return composer

    def compute_logits(self, feature_indices: Sequence[int]) -> FloatArray:
        """Return the log-odds, shape (acts,), of a turn with these active features."""
        logits = self.network.compute_logits(feature_indices)
        logits += self.skip_layer.compute_logits(feature_indices, len(logits))
        return logits

    def compute_marginals(
        self, class_probabilities: Probabilities, logits: FloatArray
    ) -> Probabilities:
        """Return the probability of each act, shape (acts,); see `decode_answers`."""
        weights = np.repeat(class_probabilities, self._act_counts)
        class_marginals = np.bincount(self._act_indices, weights, len(logits))
        act_marginals = 0.5 + 0.5 * np.tanh(0.5 * logits)  # the sigmoid, which cannot overflow
        marginals: Probabilities = (1 - self.settings.act_share) * class_marginals
        return marginals + self._compute_act_weight(class_probabilities) * act_marginals

    def decode_answers(
        self, class_probabilities: Probabilities, logits: FloatArray, decoding: str
    ) -> ComposedScores:
        """Score the training labels, and at most one new answer.

        Args:
            class_probabilities: Shape (labels,). What their sum lacks to 1 is P_classes(other).
            logits: Shape (acts,): the result of `compute_logits`.
            decoding: "exact" ranks the answers by probability. "f1" ranks them by the sum, over
                their acts, of the act's probability minus the threshold.
        """
        gains = logits
        if decoding == "f1":
            gains = self.compute_marginals(class_probabilities, logits) - self.settings.threshold
        ranked = np.flatnonzero(gains > 0)
        ranked = ranked[np.argsort(-gains[ranked], kind="stable")[:MAX_COMPOSED_ACTS]]
        answer = self.inventory.compose_answer(tuple(ranked.tolist()))

        labels, act_indices, row_starts = self.labels, self._act_indices, self._row_starts
        if answer and answer.label not in self._known_labels:
            labels, row_starts = [*labels, answer], np.append(row_starts, len(act_indices))
            act_indices = np.append(act_indices, self._get_act_indices(answer.label))
        act_probabilities = _compute_set_probabilities(logits, act_indices, row_starts)
        probabilities = self.combine_probabilities(class_probabilities, act_probabilities)
        utilities = np.add.reduceat(gains[act_indices], row_starts) if decoding == "f1" else None
        return ComposedScores(labels, probabilities, utilities)

    def compute_act_probabilities(self, logits: FloatArray) -> Probabilities:
        """Return P_acts of each training label, given the acts' `logits`."""
        return _compute_set_probabilities(logits, self._act_indices, self._row_starts)

    def combine_probabilities(
        self, class_probabilities: Probabilities, act_probabilities: Probabilities
    ) -> Probabilities:
        """Return P(answer) for each of `act_probabilities`, whose last may have no class."""
        probabilities = self._compute_act_weight(class_probabilities) * act_probabilities
        probabilities[: len(self.labels)] += (1 - self.settings.act_share) * class_probabilities
        if exponent := self.settings.act_exponent:
            probabilities *= (act_probabilities / probabilities) ** exponent
        probabilities /= probabilities.sum()
        return probabilities

    def _compute_act_weight(self, class_probabilities: Probabilities) -> float:
        class_mass = min(float(class_probabilities.sum()), 1.0)
        return 1 - (1 - self.settings.act_share) * class_mass

    def _get_act_indices(self, label: ActionLabel) -> list[int]:
        return [self.inventory.indices[act.label] for act in label.acts]


def _compute_set_probabilities(
    logits: FloatArray, act_indices: NDArray[np.intp], row_starts: NDArray[np.intp]
) -> Probabilities:
    """Return the probability that exactly the acts of each row occur, if all are independent."""
    log_probabilities = np.add.reduceat(logits[act_indices], row_starts)
    log_probabilities -= np.logaddexp(0, logits).sum()
    probabilities: Probabilities = np.exp(np.maximum(log_probabilities, _MIN_LOG_PROBABILITY))
    return probabilities
