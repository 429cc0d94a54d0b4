"""The hybrid code network: an utterance encoder, an LSTM over turns, and a linear output layer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dihana_dm.policies.neural.settings import Settings
from dihana_dm.policies.neural.vocabulary import (
    PADDING,
    RESERVED_ID_COUNT,
    Utterance,
    WordVectors,
    build_embedding,
    pad_utterances,
)

NO_TARGET = -1
"""The target of a turn that is excluded from the loss."""


class EncodedTurn(NamedTuple):
    """The network's input and target for one turn."""

    utterance: Utterance
    features: list[int]
    """The indices of the active features."""
    reconstruction_score: float
    """0 for a policy that does not use one as an input."""
    target: int = NO_TARGET


class BagOfWordsEncoder(nn.Module):
    """Equation 1: a binary bag of words, concatenated with the mean word embedding.

    Args:
        vocabulary_size: The number of token ids.
        settings: Supplies `embedding_size`.
        vectors: The pretrained word vectors, if any.
    """

    def __init__(self, vocabulary_size: int, settings: Settings, vectors: WordVectors) -> None:
        super().__init__()
        self.embedding = build_embedding(vocabulary_size, settings.embedding_size, vectors)
        self.output_size = vocabulary_size - RESERVED_ID_COUNT + self.embedding.embedding_dim

    def get_stored_modules(self) -> nn.ModuleDict:
        """Return the layers by their keys in a model file."""
        return nn.ModuleDict({"embedding": self.embedding})

    def forward(self, tokens: Tensor) -> Tensor:
        """Map `tokens`, shape (turns, length), to shape (turns, output_size)."""
        zeros = torch.zeros(len(tokens), self.embedding.num_embeddings, device=tokens.device)
        lengths = (tokens != PADDING).sum(1, keepdim=True).clamp(min=1)
        mean = self.embedding(tokens).sum(1) / lengths
        return torch.cat([zeros.scatter_(1, tokens, 1)[:, RESERVED_ID_COUNT:], mean], 1)


class ConvolutionalEncoder(nn.Module):
    """Equation 11: convolutions of sizes 2 and 3, with max pooling over time.

    Args:
        vocabulary_size: The number of token ids.
        settings: Supplies `embedding_size` and `filters`.
        vectors: The pretrained word vectors, if any.
    """

    def __init__(self, vocabulary_size: int, settings: Settings, vectors: WordVectors) -> None:
        super().__init__()
        self.embedding = build_embedding(vocabulary_size, settings.embedding_size, vectors)
        self.kernels = nn.ModuleList(
            nn.Linear(size * self.embedding.embedding_dim, settings.filters) for size in (2, 3)
        )
        self.output_size = 2 * settings.filters

    def get_stored_modules(self) -> nn.ModuleDict:
        """Return the layers by their keys in a model file."""
        return nn.ModuleDict({"embedding": self.embedding, "kernels": self.kernels})

    def forward(self, tokens: Tensor) -> Tensor:
        """Map `tokens`, shape (turns, length), to shape (turns, output_size)."""
        pooled = []
        for size, kernel in enumerate(self.kernels, 2):
            windows = nn.functional.pad(tokens, (size - 1, size - 1)).unfold(1, size, 1)
            # All-padding windows are masked, so that the result is independent of the batch.
            mask = (windows != PADDING).any(2)
            values = kernel(self.embedding(windows[mask]).flatten(1)).relu()
            padded = values.new_zeros(*mask.shape, values.shape[1]).index_put_((mask,), values)
            pooled.append(padded.max(1).values)
        return torch.cat(pooled, 1)


class HcnNetwork(nn.Module):
    """Equations 2 to 4.

    Args:
        encoder: The utterance encoder.
        feature_count: The number of binary features.
        class_count: The number of outputs, including the out-of-domain class.
        settings: Supplies `hidden_size` and `dropout`.
    """

    def __init__(
        self,
        encoder: BagOfWordsEncoder | ConvolutionalEncoder,
        feature_count: int,
        class_count: int,
        settings: Settings,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.feature_count = feature_count
        self.dropout = nn.Dropout(settings.dropout)
        input_size = encoder.output_size + feature_count + 1
        self.lstm = nn.LSTM(input_size, settings.hidden_size, batch_first=True)
        self.output = nn.Linear(settings.hidden_size, class_count)

    def get_stored_modules(self) -> nn.ModuleDict:
        """Return the layers by their keys in a model file."""
        return nn.ModuleDict(
            {"encoder": self.encoder.get_stored_modules(), "lstm": self.lstm, "output": self.output}
        )

    def forward(
        self, dialogs: Sequence[Sequence[EncodedTurn]], state: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Run the LSTM over `dialogs`, from `state` or from zeros.

        Returns:
            The logits, shape (total turns, class_count), and the final LSTM state.
        """
        device = self.output.weight.device
        turns = [turn for dialog in dialogs for turn in dialog]
        tokens = pad_utterances([turn.utterance for turn in turns], device)
        features = torch.from_numpy(self._build_feature_matrix(turns)).to(device)
        inputs = torch.cat([self.dropout(self.encoder(tokens)), features], 1)
        lengths = np.array([len(dialog) for dialog in dialogs])
        mask = torch.from_numpy(np.arange(lengths.max()) < lengths[:, None]).to(device)
        padded = inputs.new_zeros(*mask.shape, inputs.shape[1]).index_put_((mask,), inputs)
        hidden, final_state = self.lstm(padded, state)
        return self.output(hidden[mask]), final_state

    def _build_feature_matrix(self, turns: Sequence[EncodedTurn]) -> NDArray[np.float32]:
        rows = np.zeros((len(turns), self.feature_count + 1), dtype=np.float32)
        for row, turn in zip(rows, turns, strict=True):
            row[turn.features] = 1
            row[-1] = turn.reconstruction_score
        return rows
