"""The hybrid code network as a policy. The other neural policies override some of its methods."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from typing import Any, ClassVar
from zlib import crc32

import torch
from torch import Tensor

from dihana_dm.dialog.example import Dialogs, Example, iter_labeled_examples
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.policies.neural.counterfeit import CounterfeitSampler
from dihana_dm.policies.neural.features import iter_context_features
from dihana_dm.policies.neural.network import (
    NO_TARGET,
    BagOfWordsEncoder,
    ConvolutionalEncoder,
    EncodedTurn,
    HcnNetwork,
)
from dihana_dm.policies.neural.network_training import train_network
from dihana_dm.policies.neural.settings import Settings
from dihana_dm.policies.neural.storage import decode_state, dump_weights, encode_state, load_weights
from dihana_dm.policies.neural.training import fork_random_state
from dihana_dm.policies.neural.vocabulary import Vocabulary, WordVectors
from dihana_dm.policies.privacy import PublicContent, find_public_content
from dihana_dm.policies.protocol import (
    Data,
    Memory,
    Policy,
    Scores,
    Source,
    build_index,
    rank_labels,
)
from dihana_dm.utils.parameters import Configurable
from dihana_dm.utils.validation import suggest_name

_MAX_FEATURE_COUNT = 4096

type DetectionInputs = tuple[dict[str, float], CounterfeitSampler | None]
"""The reconstruction score of each training text, and the sampler of counterfeit turns."""


class Hcn(Configurable, Policy):
    """The network of Williams et al., as in section 2.1.

    It has one output for each class, and a last one for an out-of-domain turn. The memory is the
    LSTM state, shape (members, 2, hidden_size), in base64.

    Args:
        **settings: Fields of `Settings`.

    Raises:
        InputError: A setting is unknown or out of range.
    """

    name = "hcn"
    default_tracker = "register"
    _encoder_class: ClassVar[type[BagOfWordsEncoder | ConvolutionalEncoder]] = BagOfWordsEncoder
    _default_settings: ClassVar[Settings] = Settings()

    def __init__(self, **settings: Any) -> None:
        field_names = [field.name for field in fields(Settings)]
        for name in settings.keys() - field_names:
            raise InputError(f"unknown setting {name!r}{suggest_name(name, field_names)}")
        self.settings = replace(self._default_settings, **settings)
        self.seed = self.settings.seed

    def _get_arguments(self) -> dict[str, Any]:
        return asdict(self.settings) | {"seed": self.seed}

    def _get_default_arguments(self) -> dict[str, Any]:
        return asdict(self._default_settings) | {"reconstruction": None}

    def fit(self, task: Task, dialogs: Dialogs) -> None:
        """Train the networks on `dialogs` of `task`.

        Raises:
            InputError: The `word_vectors` file is unreadable or malformed.
        """
        self._task, self.settings = task, replace(self.settings, seed=self.seed)
        situations = [situation for situation, _ in iter_labeled_examples(dialogs)]
        self.labels = rank_labels(answer for _, answer in iter_labeled_examples(dialogs))
        public = find_public_content(task, dialogs)
        self._vocabulary = Vocabulary(sorted(public.words))
        self._feature_indices = build_index(self._select_features(situations, public))
        vectors = self._vocabulary.read_vectors(self.settings.word_vectors)
        reconstruction_scores, sampler = self._fit_detection(dialogs, public)
        class_indices = build_index(self.labels)

        def encode_example(example: Example) -> EncodedTurn:
            if example.answer is None:
                target = NO_TARGET
            elif example.out_of_domain:
                target = len(class_indices)
            else:
                target = class_indices[example.answer.label]
            score = reconstruction_scores.get(example.situation.turn.text, 0.0)
            return self._encode_turn(example.situation, score, target)

        encoded_dialogs = [
            [encode_example(example) for example in dialog if self._includes_example(example)]
            for dialog in dialogs
        ]
        with fork_random_state(self.seed) as rng:
            self._networks = [self._build_network(vectors) for _ in range(self.settings.members)]
            for network in self._networks:
                train_network(network, encoded_dialogs, sampler, self.settings, rng)
        self.memory_key = self._compute_memory_key()

    def listen(self, situation: Situation, memory: Memory) -> tuple[Memory, bool]:
        """Return `memory` after one LSTM step on `situation`, and whether it is out of domain."""
        memory, margin = self._update_memory(situation, memory)
        return memory, margin > 0

    def domain_score(self, situation: Situation, memory: Memory) -> float | None:
        """Return a margin that is positive if `listen` classifies `situation` as out of domain."""
        _, margin = self._update_memory(situation, memory)
        return margin

    def score(self, situation: Situation, memory: Memory) -> Scores:
        """Return the members' mean distribution over the in-domain classes, given `memory`."""
        logits = self._compute_logits(self._decode_memory(memory))
        probabilities = logits[:, :-1].double().softmax(1).mean(0)
        return Scores(self.labels, probabilities.numpy(), Source.NETWORK)

    def get_vocabulary(self, task: Task) -> frozenset[str]:
        """Return the words that the networks know. `task` is unused."""
        return frozenset(self._vocabulary.token_ids)

    def accepts_memory(self, memory: Memory) -> bool:
        """Return whether `memory` is None or encodes a finite state of the expected shape."""
        try:
            return bool(self._decode_memory(memory).isfinite().all())
        except TypeError, ValueError, RuntimeError:
            return False

    def to_data(self) -> Data:
        """Return the settings, the labels, the words, the features and the weights."""
        embedding_size = self._networks[0].encoder.embedding.embedding_dim
        return {
            "settings": self.settings.to_data(embedding_size),
            "labels": self.labels,
            "words": list(self._vocabulary.token_ids),
            "features": list(self._feature_indices),
            "networks": [dump_weights(network.get_stored_modules()) for network in self._networks],
        }

    def restore(self, task: Task, data: Data) -> None:
        """Load `data`, the result of `to_data` for `task`.

        Raises:
            ModelError: The weights do not match the settings.
        """
        self._task, self.labels = task, data["labels"]
        self.settings = Settings.from_data(data["settings"])
        self.seed = self.settings.seed
        self._vocabulary = Vocabulary(data["words"])
        self._feature_indices = build_index(data["features"])
        with torch.device("meta"):
            self._networks = [self._build_network({}) for _ in data["networks"]]
        for network, weights in zip(self._networks, data["networks"], strict=True):
            load_weights(network.get_stored_modules(), weights)
            network.eval().requires_grad_(False)
        self.memory_key = self._compute_memory_key()

    def _fit_detection(self, dialogs: Dialogs, public: PublicContent) -> DetectionInputs:
        return {}, None

    def _get_reconstruction_score(self, situation: Situation) -> float:
        return 0.0

    def _iter_features(self, situation: Situation) -> Iterator[str]:
        return iter_context_features(self._task, situation)

    def _includes_example(self, example: Example) -> bool:
        """Return whether `example` is part of the networks' input sequence in training."""
        return True

    def _select_features(self, situations: list[Situation], public: PublicContent) -> list[str]:
        counts = Counter(
            name for situation in situations for name in self._iter_features(situation)
        )
        for situation in situations:
            for name, value in situation.turn.context.items():
                # A number's feature has one significant digit, which identifies nobody.
                if isinstance(value, str) and f"{name}={value}" not in public.context:
                    del counts[f"context {name}={value}"]
        most_frequent = counts.most_common(_MAX_FEATURE_COUNT)
        return sorted(name for name, count in most_frequent if count >= self.settings.min_count)

    def _encode_turn(
        self, situation: Situation, reconstruction_score: float, target: int = NO_TARGET
    ) -> EncodedTurn:
        indices = self._feature_indices
        return EncodedTurn(
            utterance=self._vocabulary.encode_text(situation.turn.text),
            features=[indices[name] for name in self._iter_features(situation) if name in indices],
            reconstruction_score=reconstruction_score,
            target=target,
        )

    def _update_memory(self, situation: Situation, memory: Memory) -> tuple[Memory, float]:
        """Return the new memory, and a margin that is positive if the turn is out of domain."""
        turn = self._encode_turn(situation, self._get_reconstruction_score(situation))
        states = self._decode_memory(memory)
        for network, state in zip(self._networks, states, strict=True):
            _, (hidden, cell) = network([[turn]], (state[None, :1], state[None, 1:]))
            state[0], state[1] = hidden.flatten(), cell.flatten()
        log_scores = self._compute_logits(states).log_softmax(1).logsumexp(0)
        *in_domain, out_of_domain = log_scores.tolist()
        return encode_state(states), out_of_domain - max(in_domain) if turn.utterance else -math.inf

    def _decode_memory(self, memory: Memory) -> Tensor:
        shape = len(self._networks), 2, self.settings.hidden_size
        return torch.zeros(shape) if memory is None else decode_state(memory).view(shape)

    def _compute_logits(self, states: Tensor) -> Tensor:
        members = zip(self._networks, states, strict=True)
        return torch.stack([network.output(state[0]) for network, state in members])

    def _build_network(self, vectors: WordVectors) -> HcnNetwork:
        encoder = self._encoder_class(len(self._vocabulary), self.settings, vectors)
        return HcnNetwork(encoder, len(self._feature_indices), len(self.labels) + 1, self.settings)

    def _compute_memory_key(self) -> str:
        """Return a checksum of the output weights, since a state is specific to its weights."""
        weights = b"".join(network.output.weight.numpy().tobytes() for network in self._networks)
        return f"{crc32(weights):08x}"
