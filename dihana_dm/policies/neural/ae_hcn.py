"""The paper's three networks that detect out-of-domain turns with an autoencoder."""

from typing import Any

from dihana_dm.dialog.example import Dialogs, iter_labeled_examples
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.words import words
from dihana_dm.policies.neural.counterfeit import CounterfeitSampler
from dihana_dm.policies.neural.hcn import DetectionInputs, Hcn
from dihana_dm.policies.neural.network import ConvolutionalEncoder
from dihana_dm.policies.neural.reconstruction import Reconstruction
from dihana_dm.policies.out_of_domain import is_open_ended
from dihana_dm.policies.privacy import PublicContent, extract_storable_words
from dihana_dm.policies.protocol import Data, Memory


class _AutoencoderHcn(Hcn):
    def __init__(self, *, reconstruction: Reconstruction | None = None, **settings: Any) -> None:
        """Configure the policy.

        Args:
            reconstruction: A pretrained autoencoder. By default `fit` trains one.
            **settings: Fields of `Settings`.

        Raises:
            InputError: A setting is unknown or out of range.
        """
        super().__init__(**settings)
        self._pretrained = self.reconstruction = reconstruction
        """None after `fit` if the training text is templated and `always_detect` is false."""

    def _get_arguments(self) -> dict[str, Any]:
        return super()._get_arguments() | {"reconstruction": self._pretrained}

    def to_data(self) -> Data:
        """Return the parameters of the networks and of the autoencoder."""
        reconstruction_data = self.reconstruction and self.reconstruction.to_data()
        return {**super().to_data(), "reconstruction": reconstruction_data}

    def restore(self, task: Task, data: Data) -> None:
        """Load `data`, the result of `to_data` for `task`."""
        super().restore(task, data)
        self.reconstruction = (
            Reconstruction.from_data(data["reconstruction"]) if data["reconstruction"] else None
        )

    def _fit_detection(self, dialogs: Dialogs, public: PublicContent) -> DetectionInputs:
        turns = [situation.turn for situation, _ in iter_labeled_examples(dialogs)]
        self.reconstruction = None
        if self._pretrained:
            logged_words = {word for turn in turns for word in words(turn.text)}
            self.reconstruction = self._pretrained.anonymize_words(logged_words - public.words)
        elif self.settings.always_detect or is_open_ended(turns):
            texts = (" ".join(extract_storable_words(turn)) for turn in turns)
            self.reconstruction = Reconstruction.fit(texts, self.settings, public.words)
        return {}, None


class AeHcnIndep(_AutoencoderHcn):
    """HCN with a rule: a reconstruction score above the training maximum is out of domain."""

    name = "ae-hcn-indep"

    def _update_memory(self, situation: Situation, memory: Memory) -> tuple[Memory, float]:
        memory, margin = super()._update_memory(situation, memory)
        if reconstruction := self.reconstruction:
            margin = max(margin, reconstruction.score(situation.turn.text) - reconstruction.highest)
        return memory, margin


class AeHcn(_AutoencoderHcn):
    """Section 2.2: the reconstruction score is an LSTM input, trained on counterfeit turns."""

    name = "ae-hcn"

    def _get_reconstruction_score(self, situation: Situation) -> float:
        return self.reconstruction.score(situation.turn.text) if self.reconstruction else 0.0

    def _fit_detection(self, dialogs: Dialogs, public: PublicContent) -> DetectionInputs:
        super()._fit_detection(dialogs, public)
        if not self.reconstruction:
            return {}, None
        texts = (example.situation.turn.text for dialog in dialogs for example in dialog)
        sampler = CounterfeitSampler(
            rate=self.settings.counterfeit_rate,
            min_score=self.reconstruction.highest,
            max_score=self.settings.max_score,
            fallback_class=len(self.labels),
        )
        return self.reconstruction.score_texts(texts), sampler


class AeHcnCnn(AeHcn):
    """Section 2.3: AE-HCN with a convolutional utterance encoder."""

    name = "ae-hcn-cnn"
    _encoder_class = ConvolutionalEncoder
