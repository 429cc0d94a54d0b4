"""The `blend` policy."""

from collections import Counter
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from dihana_dm.dialog.example import Dialogs, iter_labeled_examples
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.policies.blend.domain_encoding import create_encoder
from dihana_dm.policies.blend.history import (
    EMPTY_HISTORY,
    MEMORY_KEY,
    History,
    is_valid_history,
    update_history,
)
from dihana_dm.policies.blend.network import FeedForwardNetwork, expand_class_probabilities
from dihana_dm.policies.decoding import validate_decoding
from dihana_dm.policies.out_of_domain.detector import OutOfDomainDetector
from dihana_dm.policies.privacy import find_public_content
from dihana_dm.policies.protocol import (
    Data,
    Memory,
    Policy,
    Scores,
    Source,
    build_index,
    rank_labels,
    softmax,
)
from dihana_dm.utils.parameters import Configurable
from dihana_dm.utils.records import get_constructor

if TYPE_CHECKING:
    from dihana_dm.policies.blend.composition.composer import Composer

_MIN_TABLE_WEIGHT = 1e-3  # relative to the network's; a smaller one is not worth computing
_create_scores = get_constructor(Scores)
_UNSEEN_ROW = 0, slice(0)
_MAX_DETECTOR_DIALOGS = 20_000  # the detector keeps all their tokens in memory during training


class Blend(Configurable, Policy):
    """P(answer) = (N(situation, answer) + k P_networks(answer)) / (N(situation) + k).

    Args:
        words: Whether the user's words are features, besides the frames.
        out_of_domain: Whether to detect out-of-domain turns, if the training text allows it.
        decoding: "exact" answers with the likeliest set of acts, and "f1" with the set that
            maximizes the expected act F1.
        folds: The number of cross-validation folds. The ensemble has two networks for each.
        seed: The same seed and corpus give the same model.

    Attributes:
        content_share: The fitted weight, from 0 to 1, of the networks that use values and words.
        smoothing: The fitted k.
        composer: The fitted `Composer`, or None if every answer is one of the training classes.
        detector: The fitted `OutOfDomainDetector`, or None.

    Raises:
        InputError: `folds` is less than 2, or `decoding` is unknown.
    """

    name = "blend"
    memory_key = MEMORY_KEY

    def __init__(
        self,
        *,
        words: bool = True,
        out_of_domain: bool = True,
        decoding: str = "exact",
        folds: int = 5,
        seed: int = 0,
    ) -> None:
        if folds < 2:
            raise InputError(f"folds must be at least 2, got {folds}")
        validate_decoding(decoding)
        self.decoding = decoding
        self.words, self.out_of_domain, self.folds, self.seed = words, out_of_domain, folds, seed

    def fit(self, task: Task, dialogs: Dialogs) -> None:
        """Train the detector, the networks and the table on `dialogs` of `task`."""
        # Only training needs scipy.
        from dihana_dm.policies.blend.composition.fitting import fit_composer
        from dihana_dm.policies.blend.dataset import build_dataset
        from dihana_dm.policies.blend.ensemble import train_ensemble

        detector, public = None, find_public_content(task, dialogs)
        if self.words and self.out_of_domain:
            stride = 1 + len(dialogs) // _MAX_DETECTOR_DIALOGS
            detector = OutOfDomainDetector.fit(dialogs[::stride], public)
        answer_counts = Counter(answer for _, answer in iter_labeled_examples(dialogs))
        labels = rank_labels(answer_counts.elements())
        dataset = build_dataset(task, dialogs, labels, self.words, public)
        ensemble = train_ensemble(dataset, labels, self.folds, self.seed)
        composer = fit_composer(
            task, answer_counts, labels, dataset, ensemble, self.decoding, self.seed
        )
        table = ensemble.table
        data = {
            "settings": [self.words, self.out_of_domain, self.folds, self.seed],
            "labels": labels,
            "features": dataset.features,
            "network": ensemble.network.to_data(),
            "content_share": ensemble.content_share,
            "smoothing": ensemble.smoothing,
            "pairs": dataset.state_keys,
            "table": {"ends": table.indptr, "classes": table.indices, "counts": table.data},
            "detector": detector and detector.to_data(),
            "decoding": self.decoding,
            "composer": composer and composer.to_data(),
        }
        self.restore(task, data)

    def listen(self, situation: Situation, memory: Memory) -> tuple[Memory, bool]:
        """Return (`memory`, True) if `situation` is out of domain, else (new history, False)."""
        if self.detector and situation.turn.text and self.detector.is_out_of_domain(situation):
            return memory, True
        return update_history(self._task, situation, _decode_memory(memory)), False

    def score(self, situation: Situation, memory: Memory) -> Scores:
        """Return P(answer) for `situation` and the history in `memory`."""
        features = self._encoder.encode_frame_features(situation, _decode_memory(memory))
        composer = self.composer
        if self.content_share or composer:
            features.fromlist(self._encoder.encode_content_features(situation))
        probabilities = softmax(self._network.compute_logits(features))
        if composer:
            probabilities = expand_class_probabilities(probabilities, len(self.labels))
        state_count, span = self._table_rows.get(situation.state_key, _UNSEEN_ROW)
        if state_count > _MIN_TABLE_WEIGHT * self.smoothing:
            probabilities *= self.smoothing / (state_count + self.smoothing)
            probabilities[self._table_classes[span]] += self._table_probabilities[span]
        source = Source.TABLE if state_count else Source.CLASSIFIER
        if not composer:
            return _create_scores(self.labels, probabilities, source, state_count)
        act_logits = composer.compute_logits(features)
        labels, probabilities, utilities = composer.decode_answers(
            probabilities, act_logits, self.decoding
        )
        return Scores(labels, probabilities, source, state_count, utilities=utilities)

    def domain_score(self, situation: Situation, memory: Memory) -> float | None:
        """Return the detector's score for `situation` minus its threshold, or None without one."""
        detector = self.detector
        return detector.score_turn(situation) - detector.threshold if detector else None

    def get_vocabulary(self, task: Task) -> frozenset[str]:
        """Return the words that the detector knows, or none without one. `task` is unused."""
        return self.detector.vocabulary if self.detector else frozenset()

    def accepts_memory(self, memory: Memory) -> bool:
        """Return whether `memory` is a valid `History`."""
        return is_valid_history(self._task, memory)

    def to_data(self) -> Data:
        """Return the settings and the fitted parameters."""
        return self._data

    def restore(self, task: Task, data: Data) -> None:
        """Load `data`, the result of `to_data` for `task`.

        Raises:
            ValueError: The stored smoothing is not a finite number above 0.
        """
        self._task, self._data = task, data
        self.words, self.out_of_domain, self.folds, self.seed = data["settings"]
        self.labels: list[str] = data["labels"]
        self.content_share: float = data["content_share"]
        self.smoothing: float = data["smoothing"]
        if not 0 < self.smoothing < np.inf:
            raise ValueError(f"smoothing must be a finite number above 0, got {self.smoothing}")
        self.detector = data["detector"] and OutOfDomainDetector.from_data(data["detector"])
        self._network = FeedForwardNetwork.from_data(data["network"])
        self.decoding = data.get("decoding", "exact")  # format 1 has neither of these keys
        self.composer: Composer | None = None
        if data.get("composer"):
            from dihana_dm.policies.blend.composition import composer

            self.composer = composer.Composer.from_data(task, self.labels, data["composer"])
        self._encoder = create_encoder(task, build_index(data["features"]).get, self.words)

        offsets, counts = data["table"]["ends"], data["table"]["counts"]
        state_counts = np.add.reduceat(counts, offsets[:-1])
        denominators = np.repeat(state_counts + self.smoothing, np.diff(offsets))
        self._table_classes = data["table"]["classes"].astype(np.intp)
        self._table_probabilities = (counts / denominators).astype(np.float32)
        rows = zip(data["pairs"], state_counts.tolist(), pairwise(offsets.tolist()), strict=True)
        self._table_rows = {tuple(key): (count, slice(*bounds)) for key, count, bounds in rows}


def _decode_memory(memory: Memory) -> History:
    """Return `memory`, which is None at the start and a plain tuple after JSON, as a `History`."""
    if isinstance(memory, History):
        return memory
    return History._make(memory) if memory else EMPTY_HISTORY
