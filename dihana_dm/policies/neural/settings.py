"""The hyperparameters of the networks."""

import math
from dataclasses import dataclass, fields

from dihana_dm.errors import InputError
from dihana_dm.policies.protocol import Data
from dihana_dm.utils.files import StrPath

_FRACTION_FIELDS = ("dropout", "counterfeit_rate", "held_out")

# The keys in a model file. Each is also a documented keyword, so neither can be renamed.
_STORED_KEYS = (
    *("embedding_size", "hidden_size", "filters", "autoencoder_size", "latent_size", "dropout"),
    *("learning_rate", "clip_norm", "counterfeit_rate", "max_score", "batch_size", "epochs"),
    *("patience", "held_out", "word_vectors", "always_detect", "progress", "min_count"),
    *("average_weights", "members", "seed"),
)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Hyperparameters. The defaults from `embedding_size` to `max_score` are the paper's.

    Raises:
        InputError: A numeric field is out of range.
    """

    embedding_size: int = 100
    hidden_size: int = 200
    filters: int = 100
    """The number of filters for each of the kernel sizes 2 and 3."""
    autoencoder_size: int = 512
    latent_size: int = 200
    dropout: float = 0.3
    learning_rate: float = 1e-3
    clip_norm: float = 5.0
    counterfeit_rate: float = 0.15
    """The paper's rho: the probability of a counterfeit turn before each training turn."""
    max_score: float = 30.0
    """The paper's beta: the upper bound of a counterfeit's reconstruction score."""

    batch_size: int = 8
    """Dialogs per optimizer step. The paper uses 1, which is slower."""
    epochs: int = 60
    patience: int = 4
    """Early stopping: the number of epochs without a lower validation loss."""
    held_out: float = 0.1
    """The fraction of the training data that is used for validation."""
    word_vectors: StrPath | None = None
    """The path of a GloVe-format file. Its dimension overrides `embedding_size`."""
    always_detect: bool = False
    """Whether to detect out-of-domain turns even if the training text is templated."""
    progress: bool = True
    """Whether to show a progress bar if standard error is a terminal."""
    min_count: int = 1
    """A feature that is active in fewer training turns is dropped."""
    average_weights: bool = False
    """Whether to average the weights over each epoch, which reduces the variance across seeds."""
    members: int = 1
    """The number of networks. Their probabilities are averaged."""
    seed: int = 0

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in _FRACTION_FIELDS:
                is_valid = isinstance(value, int | float) and 0 <= value < 1
                constraint = "a number in [0, 1)"
            elif field.type is float:
                is_valid = isinstance(value, int | float) and 0 < value < math.inf
                constraint = "a finite number above 0"
            elif field.type is int:
                minimum = 0 if field.name == "seed" else 1
                is_valid = isinstance(value, int) and value >= minimum
                constraint = f"an integer of at least {minimum}"
            else:
                continue
            if not is_valid:
                raise InputError(f"{field.name} must be {constraint}, got {value!r}")

    @classmethod
    def from_data(cls, data: Data) -> Settings:
        """Return the settings that `to_data` serialized as `data`."""
        return cls(**{key: data[key] for key in _STORED_KEYS})

    def to_data(self, embedding_size: int) -> Data:
        """Return the settings of a fitted model whose embeddings have `embedding_size` columns.

        The `word_vectors` path is dropped, since the vectors are part of the weights.
        """
        data = {key: getattr(self, key) for key in _STORED_KEYS}
        return data | {"embedding_size": embedding_size, "word_vectors": None}
