"""The GRU autoencoder, whose reconstruction error is high for out-of-domain utterances."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np
import torch
from torch import Tensor, nn

from dihana_dm.policies.neural.settings import Settings
from dihana_dm.policies.neural.training import iter_batches, train_model
from dihana_dm.policies.neural.vocabulary import (
    BOUNDARY,
    PADDING,
    Utterance,
    WordVectors,
    build_embedding,
    pad_utterances,
)

_TRAINING_BATCH_SIZE = 32
_SCORING_BATCH_SIZE = 128


class Autoencoder(nn.Module):
    """Equations 5 to 10.

    Args:
        vocabulary_size: The number of token ids.
        settings: Supplies the layer sizes.
        vectors: The pretrained word vectors, if any.
    """

    def __init__(self, vocabulary_size: int, settings: Settings, vectors: WordVectors) -> None:
        super().__init__()
        self.embedding = build_embedding(vocabulary_size, settings.embedding_size, vectors)
        embedding_size, hidden_size = self.embedding.embedding_dim, settings.autoencoder_size
        self.encoder = nn.GRU(embedding_size, hidden_size, batch_first=True)
        self.to_latent = nn.Linear(hidden_size, settings.latent_size)
        self.from_latent = nn.Linear(settings.latent_size, hidden_size)
        self.decoder = nn.GRU(embedding_size, hidden_size, batch_first=True)
        self.output = nn.Linear(hidden_size, vocabulary_size)

    def get_stored_modules(self) -> nn.ModuleDict:
        """Return the layers by their keys in a model file."""
        return nn.ModuleDict(
            {
                "embedding": self.embedding,
                "encoder": self.encoder,
                "to_latent": self.to_latent,
                "from_latent": self.from_latent,
                "decoder": self.decoder,
                "output": self.output,
            }
        )

    def forward(self, utterances: Sequence[Utterance]) -> Tensor:
        """Return the negative log-likelihood per token of `utterances`, end token included."""
        device = self.output.weight.device
        tokens = pad_utterances([(BOUNDARY, *ids, BOUNDARY) for ids in utterances], device)
        targets = tokens[:, 1:]
        lengths = (targets != PADDING).sum(1)
        vectors = self.embedding(tokens[:, :-1])
        encoded = self.encoder(vectors)[0][torch.arange(len(tokens)), lengths - 1]
        initial_state = self.from_latent(self.to_latent(encoded))
        logits = self.output(self.decoder(vectors, initial_state[None])[0]).float()
        losses = nn.functional.cross_entropy(
            logits.flatten(0, 1), targets.flatten(), ignore_index=PADDING, reduction="none"
        )
        return losses.view_as(targets).sum(1) / lengths

    @torch.no_grad()
    def score_utterances(self, utterances: Sequence[Utterance]) -> dict[Utterance, float]:
        """Return the reconstruction score of each of `utterances`."""
        return {
            utterance: score
            for batch in batched(sorted(utterances, key=len), _SCORING_BATCH_SIZE, strict=False)
            for utterance, score in zip(batch, self(batch).tolist(), strict=True)
        }

    def fit(
        self, training: Sequence[Utterance], validation: Sequence[Utterance], settings: Settings
    ) -> None:
        """Train on `training` with `settings`, stop early on `validation`, and freeze."""
        rng = np.random.default_rng(settings.seed)
        # On a CPU with bfloat16, an epoch takes less than half the time.
        has_bfloat16 = hasattr(torch.cpu, "get_capabilities") and bool(
            torch.cpu.get_capabilities().get("avx512_bf16")
        )

        def iter_losses() -> Iterator[Tensor]:
            for batch in iter_batches(training, _TRAINING_BATCH_SIZE, rng):
                with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
                    loss = self(batch).mean()
                yield loss

        def compute_validation_loss() -> float:
            return sum(self.score_utterances(validation).values()) / len(validation)

        train_model(self, iter_losses, compute_validation_loss if validation else None, settings)
