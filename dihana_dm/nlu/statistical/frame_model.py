"""A distribution over the set of labels of a turn.

The prior is a mixture: one of the label sets seen in training, with each label flipped with a
small probability. A linear score for each label tilts it:

    P(y | x) ∝ exp(Σ_i y_i score_i(x)) Σ_k weight_k Π_i P(y_i | set_k)

Labels therefore constrain each other as they do in the logs, any new combination is possible, and
the marginal probability of each label has a closed form.
"""

from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from dihana_dm.nlu.statistical.linear import Weights, compute_softmax

ACTS, CONCEPTS, ATTRIBUTES = "acts", "concepts", "attributes"
FLIP_PROBABILITY = 1e-4
_MAX_SCORE = 25
_NEGLIGIBLE_PROBABILITY = 1e-5
# numpy converts a Python number on every call, which takes longer than a short vector's operation.
_SCORE_BOUNDS = np.array(-_MAX_SCORE, np.float32), np.array(_MAX_SCORE, np.float32)
_FLIP_ARRAY, _ONE_ARRAY = np.array(FLIP_PROBABILITY, np.float32), np.array(1, np.float32)


class Label(NamedTuple):
    """An act, a concept, or an attribute value that no span of the text spells.

    Attributes:
        kind: `acts`, `concepts` or `attributes`.
        name: The name of the item.
        value: The value of an attribute.
    """

    kind: str
    name: str
    value: str = ""


class LikelySets(NamedTuple):
    """The result of `LabelSetPrior.find_likeliest_sets`.

    Attributes:
        sets: The label indices and the probability of each set, the likeliest first.
        marginals: The probability of each label of those sets, by its index.
    """

    sets: list[tuple[tuple[int, ...], float]]
    marginals: dict[int, float]


@dataclass(frozen=True)
class LabelSetPrior:
    """The label sets of the mixture.

    Attributes:
        membership: Shape (sets, labels), 1 where the set has the label.
        log_weights: Shape (sets,), the log prior weight of each set.
    """

    membership: Weights
    log_weights: Weights

    def compute_marginals(self, scores: Weights) -> Weights:
        """Return the probability of each label, for `scores` of shape (turns, labels)."""
        odds = np.exp(scores.clip(-_MAX_SCORE, _MAX_SCORE))
        shares = self._compute_set_probabilities(odds) @ self.membership
        marginals: Weights = _mix_probabilities(odds, shares)
        return marginals

    def find_likeliest_sets(
        self, scores: Weights, max_count: int, min_probability: float
    ) -> LikelySets:
        """Return the likeliest set of each of the best `max_count` components of the mixture.

        `scores` has the shape (labels,). A component below `min_probability` is left out, unless
        it is the best.
        """
        odds_array = np.exp(np.minimum(np.maximum(scores, _SCORE_BOUNDS[0]), _SCORE_BOUNDS[1]))
        weights = self._compute_set_probabilities(odds_array)
        odds = odds_array.tolist()
        # Only a label with such odds is at all likely outside a component that has it.
        outliers = {i for i, x in enumerate(odds) if x * FLIP_PROBABILITY > _NEGLIGIBLE_PROBABILITY}
        likely = (weights >= min_probability).nonzero()[0].tolist() or [int(weights.argmax())]
        probabilities: dict[tuple[int, ...], float] = {}
        for component in sorted(likely, key=weights.item, reverse=True)[:max_count]:
            members, indices, weight = self._members[component], [], weights.item(component)
            for index in sorted(members | outliers):
                probability = _mix_probabilities(odds[index], index in members)
                weight *= max(probability, 1 - probability)
                if probability > 0.5:
                    indices.append(index)
            probabilities[tuple(indices)] = probabilities.get(tuple(indices), 0) + weight
        shares = weights.dot(self.membership)
        return LikelySets(
            sorted(probabilities.items(), key=itemgetter(1), reverse=True),
            {i: _mix_probabilities(odds[i], shares.item(i)) for key in probabilities for i in key},
        )

    def _compute_set_probabilities(self, odds: Weights) -> Weights:
        gains: Weights = np.log((odds + _FLIP_ARRAY) / (_FLIP_ARRAY * odds + _ONE_ARRAY))
        return compute_softmax(gains.dot(self.membership.T) + self.log_weights)

    @cached_property
    def _members(self) -> list[frozenset[int]]:
        return [frozenset(row.nonzero()[0].tolist()) for row in self.membership]


def _mix_probabilities[Number: (float, Weights)](odds: Number, share: Number) -> Number:
    """Return the probability of a label with `odds`, if `share` of the components have it."""
    if_absent: Number = FLIP_PROBABILITY * odds / (FLIP_PROBABILITY * odds + 1)
    if_present: Number = odds / (odds + FLIP_PROBABILITY)
    return if_absent + share * (if_present - if_absent)
