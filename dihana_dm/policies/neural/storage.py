"""Serializes weights and recurrent states."""

from base64 import b64decode, b64encode

import numpy as np
import torch
from torch import Tensor, nn

from dihana_dm.errors import ModelError
from dihana_dm.policies.protocol import Data

_STATE_DTYPE = np.dtype("<f4")


def dump_weights(modules: nn.ModuleDict) -> Data:
    """Return the weights of `modules` as numpy arrays, keyed by their dotted paths."""
    return {key: weights.numpy() for key, weights in modules.state_dict().items()}


def load_weights(modules: nn.ModuleDict, weights: Data) -> None:
    """Assign `weights`, the result of `dump_weights`, to `modules`.

    Build the modules on the `meta` device, so that a corrupt size allocates no memory.

    Raises:
        ModelError: A key or a shape does not match.
    """
    tensors = {key: torch.tensor(array, dtype=torch.float32) for key, array in weights.items()}
    try:
        modules.load_state_dict(tensors, assign=True)
    except RuntimeError as error:
        raise ModelError("the stored weights do not match the network's sizes") from error


def encode_state(state: Tensor) -> str:
    """Return `state` in base64, which is exact and a quarter of the size of JSON numbers."""
    return b64encode(state.numpy().astype(_STATE_DTYPE).tobytes()).decode()


def decode_state(text: str) -> Tensor:
    """Return the flat tensor that `encode_state` encoded. Raises `ValueError` for other `text`."""
    return torch.from_numpy(np.frombuffer(b64decode(text), _STATE_DTYPE).astype(np.float32))
