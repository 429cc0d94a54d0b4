"""The reconstruction score of a text, from a pretrained and frozen autoencoder."""

from collections.abc import Collection, Iterable
from typing import Any

import torch

from dihana_dm.dialog.words import words
from dihana_dm.errors import InputError
from dihana_dm.policies.neural.autoencoder import Autoencoder
from dihana_dm.policies.neural.settings import Settings
from dihana_dm.policies.neural.storage import dump_weights, load_weights
from dihana_dm.policies.neural.training import fork_random_state, split_items
from dihana_dm.policies.neural.utterance_scorer import UtteranceScorer
from dihana_dm.policies.neural.vocabulary import Vocabulary
from dihana_dm.policies.protocol import Data
from dihana_dm.utils.privacy import (
    DEFAULT_MIN_DIALOG_COUNT,
    redact_identifiers,
    select_public_items,
)


class Reconstruction:
    """Scores texts. Create one with `fit` to share it: `AeHcn(reconstruction=...)`.

    Args:
        vocabulary: The autoencoder's words.
        autoencoder: The trained and frozen model.
        settings: The settings that it was built with.
        highest: The paper's alpha, the highest score of a training utterance.
    """

    def __init__(
        self, vocabulary: Vocabulary, autoencoder: Autoencoder, settings: Settings, highest: float
    ) -> None:
        self._vocabulary, self._autoencoder, self._settings = vocabulary, autoencoder, settings
        self._scorer = UtteranceScorer(autoencoder)
        self.highest = highest

    @classmethod
    def fit(
        cls,
        texts: Iterable[str],
        settings: Settings | None = None,
        public_words: Collection[str] | None = None,
    ) -> Reconstruction:
        """Return an autoencoder trained on `texts`, without their identifiers.

        Args:
            texts: The user turns.
            settings: By default `Settings()`.
            public_words: The words that may be stored; by default those in at least three texts.
                Each other word is trained as an anonymous token, and is unknown afterwards.

        Raises:
            InputError: `texts` has no words, or the `word_vectors` file is invalid.
        """
        settings, texts = settings or Settings(), list(map(redact_identifiers, texts))
        if public_words is None:
            public_words = select_public_items(map(words, texts), DEFAULT_MIN_DIALOG_COUNT)
        all_words = {word for text in texts for word in words(text)}
        private_words = all_words.difference(public_words)
        # A position among the public words would disclose the first letters of a private one.
        vocabulary = Vocabulary([*sorted(all_words - private_words), *sorted(private_words)])
        # Duplicates are removed: most turns of real calls are duplicates.
        utterances = sorted(set(map(vocabulary.encode_text, texts)) - {()})
        if not utterances:
            raise InputError("texts must contain at least one word to train the autoencoder")
        vocabulary = vocabulary.anonymize_words(private_words)
        vectors = vocabulary.read_vectors(settings.word_vectors)
        with fork_random_state(settings.seed) as rng:
            autoencoder = Autoencoder(len(vocabulary), settings, vectors)
            training, validation = split_items(utterances, settings.held_out, rng)
            autoencoder.fit(training, validation, settings)
        max_score = max(autoencoder.score_utterances(training).values())
        return cls(vocabulary, autoencoder, settings, max_score)

    def anonymize_words(self, private_words: set[str]) -> Reconstruction:
        """Return an object with the same autoencoder, to which `private_words` are unknown."""
        if private_words.isdisjoint(self._vocabulary.token_ids):
            return self
        vocabulary = self._vocabulary.anonymize_words(private_words)
        return Reconstruction(vocabulary, self._autoencoder, self._settings, self.highest)

    def __deepcopy__(self, memo: object) -> Reconstruction:
        return self  # frozen, so the copies of a policy can share it

    def __reduce__(self) -> tuple[Any, ...]:  # without the cache
        return Reconstruction, (self._vocabulary, self._autoencoder, self._settings, self.highest)

    def score(self, text: str) -> float:
        """Return the negative log-likelihood per token of `text`, or 0 if it has no words."""
        return self._scorer.score_utterance(self._vocabulary.encode_text(text))

    def score_texts(self, texts: Iterable[str]) -> dict[str, float]:
        """Return the `score` of each of `texts`, computed in batches."""
        utterances = {text: self._vocabulary.encode_text(text) for text in set(texts)}
        scores = self._autoencoder.score_utterances(sorted(set(utterances.values()) - {()}))
        return {text: scores.get(utterance, 0.0) for text, utterance in utterances.items()}

    def to_data(self) -> Data:
        """Return the settings, the words, the weights and `highest`."""
        return {
            "settings": self._settings.to_data(self._autoencoder.embedding.embedding_dim),
            "words": list(self._vocabulary.token_ids),
            "weights": dump_weights(self._autoencoder.get_stored_modules()),
            "highest": self.highest,
        }

    @classmethod
    def from_data(cls, data: Data) -> Reconstruction:
        """Return the object that `to_data` serialized as `data`.

        Raises:
            ModelError: The weights do not match the settings.
        """
        settings, vocabulary = Settings.from_data(data["settings"]), Vocabulary(data["words"])
        with torch.device("meta"):
            autoencoder = Autoencoder(len(vocabulary), settings, {})
        load_weights(autoencoder.get_stored_modules(), data["weights"])
        autoencoder.eval().requires_grad_(False)
        return cls(vocabulary, autoencoder, settings, float(data["highest"]))
