"""An ensemble of recurrent networks and `blend`, the most accurate policy on large corpora."""

from collections.abc import Iterator
from itertools import chain

from dihana_dm.dialog.example import Dialogs, Example
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.policies.blend.policy import Blend
from dihana_dm.policies.neural.features import iter_update_features
from dihana_dm.policies.neural.hcn import Hcn
from dihana_dm.policies.neural.network import ConvolutionalEncoder
from dihana_dm.policies.neural.settings import Settings
from dihana_dm.policies.protocol import Data, Memory, Scores

_BLEND_WEIGHT = 1 / 3


class HcnPlus(Hcn):
    """Seven small convolutional HCNs, with each turn's register updates as extra features.

    `blend` detects out-of-domain turns, which never reach the networks, so there is no
    autoencoder. The memory is a pair of the networks' memory and `blend`'s. The keywords are the
    fields of `Settings`.
    """

    name = "hcn-plus"
    _encoder_class = ConvolutionalEncoder
    _default_settings = Settings(
        embedding_size=48,
        filters=48,
        hidden_size=128,
        dropout=0.5,
        learning_rate=0.003,
        patience=3,
        min_count=10,
        average_weights=True,
        members=7,
    )

    def fit(self, task: Task, dialogs: Dialogs) -> None:
        """Train `blend` and the networks on `dialogs` of `task`."""
        self.blend = Blend(seed=self.seed)
        self.blend.fit(task, dialogs)
        super().fit(task, dialogs)
        self.memory_key += self.blend.memory_key

    def listen(self, situation: Situation, memory: Memory) -> tuple[Memory, bool]:
        """Return `memory` and True if `situation` is out of domain, else a new memory and False."""
        network_memory, blend_memory = memory or (None, None)
        blend_memory, out_of_domain = self.blend.listen(situation, blend_memory)
        if out_of_domain:
            return memory, True
        network_memory, _ = self._update_memory(situation, network_memory)
        return (network_memory, blend_memory), False

    def domain_score(self, situation: Situation, memory: Memory) -> float | None:
        """Return `Blend.domain_score` for `situation`."""
        _, blend_memory = memory or (None, None)
        return self.blend.domain_score(situation, blend_memory)

    def score(self, situation: Situation, memory: Memory) -> Scores:
        """Return the mean of the networks' and `blend`'s scores for `situation`, weighted 2:1."""
        network_memory, blend_memory = memory or (None, None)
        scores = super().score(situation, network_memory)
        blend_scores = self.blend.score(situation, blend_memory)
        mixture = (1 - _BLEND_WEIGHT) * scores.probabilities
        mixture += _BLEND_WEIGHT * blend_scores.probabilities
        return scores._replace(probabilities=mixture / mixture.sum(), seen=blend_scores.seen)

    def accepts_memory(self, memory: Memory) -> bool:
        """Return whether `memory` is None or a pair of valid memories."""
        if not (isinstance(memory, tuple) and len(memory) == 2):
            return memory is None
        network_memory, blend_memory = memory
        return super().accepts_memory(network_memory) and self.blend.accepts_memory(blend_memory)

    def to_data(self) -> Data:
        """Return the parameters of the networks and of `blend`."""
        return {**super().to_data(), "blend": self.blend.to_data()}

    def restore(self, task: Task, data: Data) -> None:
        """Load `data`, the result of `to_data` for `task`."""
        super().restore(task, data)
        self.blend = Blend()
        self.blend.restore(task, data["blend"])
        self.memory_key += self.blend.memory_key

    def _iter_features(self, situation: Situation) -> Iterator[str]:
        return chain(super()._iter_features(situation), iter_update_features(situation))

    def _includes_example(self, example: Example) -> bool:
        return not example.out_of_domain
