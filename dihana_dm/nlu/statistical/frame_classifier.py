"""Predicts the acts, the concepts and the implicit values of a turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from dihana_dm.nlu.statistical.frame_features import TextFeatures, list_character_features
from dihana_dm.nlu.statistical.frame_model import ACTS, CONCEPTS, Label, LabelSetPrior, LikelySets
from dihana_dm.nlu.statistical.linear import LinearModel, Weights
from dihana_dm.nlu.statistical.parse import Evidence, add_evidence
from dihana_dm.utils.caches import BoundedCache

MAX_LABEL_SETS = 5
MIN_SET_PROBABILITY = 0.02


@dataclass(frozen=True)
class FrameClassifier:
    """A linear model over the delexicalized utterance, under a prior over label sets.

    Attributes:
        model: Scores each of `labels`.
        labels: The acts, concepts and implicit values.
        keywords: For each of `labels`, the text features that indicate it by themselves.
        prior: The sets in which `labels` occur together.
    """

    model: LinearModel
    labels: Sequence[Label]
    keywords: Sequence[frozenset[str]]
    prior: LabelSetPrior

    def predict_label_sets(
        self,
        text: TextFeatures,
        context_features: Sequence[str],
        score_offsets: Mapping[str, float],
        evidence: dict[Label, Evidence],
        has_mentions: bool,
    ) -> list[tuple[list[Label], float]]:
        """Return the likeliest label sets with their probabilities, and add to `evidence`.

        `score_offsets` are added to the score of each act whose name starts with the key.
        `has_mentions` says whether a span gave some attribute a value.
        """
        model, text_features = self.model, set(text.names)
        text_indices = set(model.find_indices(text.names))
        text_indices.update(*map(self._character_indices.__getitem__, text.words))
        scores = model.compute_scores((text_indices, model.find_indices(context_features)))
        text_scores = scores[0]
        total_scores = text_scores + scores[1]
        for stem, offset in score_offsets.items():
            for index in self._act_indices[stem] if offset else ():
                total_scores[index] += offset
        label_sets, marginals = self._rank_label_sets(total_scores)
        if (
            not has_mentions
            and not self._count_keywords(label_sets[0][0], text_features)
            and not text_features.isdisjoint(self._concept_keywords)
        ):
            # Callers ask things where no logged caller did: the words outrank the dialog state.
            free = self._rank_label_sets(text_scores)
            indices, _ = free.sets[0]
            is_request = all(self.labels[index].kind == CONCEPTS for index in indices)
            if is_request and self._count_keywords(indices, text_features) == len(indices) > 0:
                label_sets, marginals = free
        for index, probability in marginals.items():
            has_keyword = not text_features.isdisjoint(self.keywords[index])
            label_evidence = Evidence(
                probability, "label", support=text_scores.item(index), has_keyword=has_keyword
            )
            add_evidence(evidence, self.labels[index], label_evidence)
        return [([self.labels[i] for i in indices], weight) for indices, weight in label_sets]

    def to_data(self) -> dict[str, Any]:
        """Return the fields as JSON values and arrays."""
        return {
            "model": self.model.to_data(),
            "labels": [list(label) for label in self.labels],
            "keywords": list(map(sorted, self.keywords)),
            "membership": self.prior.membership,
            "log_weights": self.prior.log_weights,
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Return the classifier whose `to_data` is `data`.

        Raises:
            ValueError: If an array does not have the shape that the names imply.
        """
        pairs = list(zip(data["labels"], data["keywords"], strict=True))
        log_weights = data["log_weights"]
        return cls(
            model=LinearModel.from_data(data["model"], len(pairs)),
            labels=[Label(*label) for label, _ in pairs],
            keywords=[frozenset(keywords) for _, keywords in pairs],
            prior=LabelSetPrior(
                data["membership"].reshape(len(log_weights), len(pairs)), log_weights
            ),
        )

    def _rank_label_sets(self, scores: Weights) -> LikelySets:
        return self.prior.find_likeliest_sets(scores, MAX_LABEL_SETS, MIN_SET_PROBABILITY)

    def _count_keywords(self, indices: Sequence[int], text_features: set[str]) -> int:
        """Return how many of the labels at `indices` have a keyword in `text_features`."""
        return sum([not text_features.isdisjoint(self.keywords[index]) for index in indices])

    def _find_character_indices(self, word: str) -> list[int]:
        return self.model.find_indices(list_character_features(word))

    def _find_act_indices(self, stem: str) -> list[int]:
        return [
            index
            for index, label in enumerate(self.labels)
            if label.kind == ACTS and label.name.lower().startswith(stem)
        ]

    @cached_property
    def _character_indices(self) -> Mapping[str, list[int]]:
        return BoundedCache(self._find_character_indices)

    @cached_property
    def _act_indices(self) -> Mapping[str, list[int]]:
        return BoundedCache(self._find_act_indices)

    @cached_property
    def _concept_keywords(self) -> set[str]:
        pairs = zip(self.labels, self.keywords, strict=True)
        return {name for label, names in pairs if label.kind == CONCEPTS for name in names}
