"""Scores one live utterance with a frozen autoencoder, at a lower latency than a batch of one.

Each GRU step reads all recurrent weights, so long utterances are the slowest turns. Stepping in
numpy avoids torch's overhead, and lets utterances share the encoder's state of a common prefix.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from torch import nn

from dihana_dm.policies.neural.autoencoder import Autoencoder
from dihana_dm.policies.neural.vocabulary import BOUNDARY, Utterance

SCORE_CACHE_SIZE = 16_384
_STATE_CACHE_SIZE = 4096

type _Array = NDArray[np.float32]


class UtteranceScorer:
    """Computes the scores of `Autoencoder.forward`, one utterance at a time, with caches.

    Args:
        autoencoder: The trained and frozen model.
    """

    def __init__(self, autoencoder: Autoencoder) -> None:
        self._autoencoder = autoencoder
        self._encoder = _GruCell(autoencoder.encoder, autoencoder.embedding)
        self._decoder = _GruCell(autoencoder.decoder, autoencoder.embedding)
        self._encode_tokens = lru_cache(_STATE_CACHE_SIZE)(self._compute_encoder_state)
        self.score_utterance = lru_cache(SCORE_CACHE_SIZE)(self._compute_score)

    def _compute_encoder_state(self, tokens: Utterance) -> _Array:
        if not tokens:
            return np.zeros(self._autoencoder.encoder.hidden_size, np.float32)
        return self._encoder.update_state(self._encode_tokens(tokens[:-1]), tokens[-1])

    def _compute_score(self, utterance: Utterance) -> float:
        """Return the negative log-likelihood per token of `utterance`, or 0 if it is empty."""
        if not utterance:
            return 0.0
        model, tokens = self._autoencoder, (BOUNDARY, *utterance)
        latent = _apply_linear(model.to_latent, self._encode_tokens(tokens))
        state = _apply_linear(model.from_latent, latent)
        states = [state := self._decoder.update_state(state, token) for token in tokens]
        logits = _apply_linear(model.output, np.stack(states))
        logits -= logits.max(1, keepdims=True)
        target_logits = logits[np.arange(len(tokens)), [*utterance, BOUNDARY]]
        return float(np.mean(np.log(np.exp(logits).sum(1)) - target_logits))


class _GruCell:
    """One step of `gru`, whose input is a token's row of `embedding`."""

    def __init__(self, gru: nn.GRU, embedding: nn.Embedding) -> None:
        input_weights, weights, input_bias, bias = (array.numpy() for array in gru.parameters())
        vectors = embedding.weight.numpy()
        self._weights, self._bias = np.ascontiguousarray(weights.T), bias
        self._project_token = lru_cache(_STATE_CACHE_SIZE)(
            lambda token: (input_weights @ vectors[token] + input_bias).reshape(3, -1)
        )

    def update_state(self, state: _Array, token: int) -> _Array:
        """Return the hidden state that follows `state` after `token`."""
        inputs = self._project_token(token)
        recurrent = (state @ self._weights + self._bias).reshape(3, -1)
        reset, update = expit(inputs[:2] + recurrent[:2])
        candidate = np.tanh(inputs[2] + reset * recurrent[2])
        next_state: _Array = candidate + update * (state - candidate)
        return next_state


def _apply_linear(layer: nn.Linear, inputs: _Array) -> _Array:
    outputs: _Array = inputs @ layer.weight.numpy().T + layer.bias.numpy()
    return outputs
