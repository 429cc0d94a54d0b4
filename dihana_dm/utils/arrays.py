"""Constant arrays for the small products of a turn."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray


@lru_cache(maxsize=256)
def get_ones(size: int) -> NDArray[np.float32]:
    """Return a shared vector of `size` ones. A BLAS product with it is faster than `sum`."""
    return np.frombuffer(np.float32(1).tobytes() * size, np.float32)
