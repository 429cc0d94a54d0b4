"""The memory through which worker processes share their metrics and rate limits."""

import mmap
from typing import NamedTuple

import numpy as np

COUNTERS_PER_WORKER = 512
BUCKET_COUNT = 2**16


class SharedMemory(NamedTuple):
    """Arrays that a forked process shares with its parent, so they outlive a worker.

    Attributes:
        counters: a row of metrics for each worker. Only that worker writes to it.
        bucket_keys, bucket_refill_times: the hash table of the rate limits.
        worker_index: the row of `counters` that belongs to this process.
    """

    counters: np.ndarray
    bucket_keys: np.ndarray
    bucket_refill_times: np.ndarray
    worker_index: int = 0


def allocate_shared_memory(worker_count: int = 1) -> SharedMemory:
    """Return zeroed memory for `worker_count` workers. Call this before forking them."""
    return SharedMemory(
        counters=_allocate_array(worker_count * COUNTERS_PER_WORKER, "d").reshape(worker_count, -1),
        bucket_keys=_allocate_array(BUCKET_COUNT, "q"),
        bucket_refill_times=_allocate_array(BUCKET_COUNT, "d"),
    )


def _allocate_array(length: int, type_code: str) -> np.ndarray:
    return np.frombuffer(mmap.mmap(-1, length * np.dtype(type_code).itemsize), type_code)
