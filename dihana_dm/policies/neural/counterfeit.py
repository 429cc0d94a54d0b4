"""The paper's counterfeit turns: synthetic out-of-domain training examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dihana_dm.policies.neural.network import EncodedTurn


@dataclass(frozen=True, kw_only=True)
class CounterfeitSampler:
    """Section 2.4.

    Attributes:
        rate: The paper's rho, the probability of a counterfeit before each turn.
        min_score: The paper's alpha, the lowest reconstruction score of a counterfeit.
        max_score: The paper's beta, the highest one.
        fallback_class: The index of the out-of-domain class.
    """

    rate: float
    min_score: float
    max_score: float
    fallback_class: int

    def insert_turns(
        self, dialog: Sequence[EncodedTurn], rng: np.random.Generator
    ) -> list[EncodedTurn]:
        """Return `dialog` with counterfeit turns, sampled from `rng`.

        A counterfeit has the next turn's features, the utterance of a random turn of the dialog,
        and a uniformly distributed reconstruction score.
        """
        utterances = [turn.utterance for turn in dialog if turn.utterance]
        max_score = max(self.min_score, self.max_score)
        turns = []
        for turn in dialog:
            if utterances and rng.random() < self.rate:
                counterfeit = EncodedTurn(
                    utterance=utterances[rng.integers(len(utterances))],
                    features=turn.features,
                    reconstruction_score=rng.uniform(self.min_score, max_score),
                    target=self.fallback_class,
                )
                turns.append(counterfeit)
            turns.append(turn)
        return turns
