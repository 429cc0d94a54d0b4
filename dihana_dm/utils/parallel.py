"""Execution of independent work items in this process, in a process pool or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from time import perf_counter
from typing import Any, Literal

from dihana_dm.errors import DihanaError, InputError, import_optional
from dihana_dm.utils.progress import track_progress

Jobs = int | Literal["auto"]

PARALLEL_THRESHOLD_SECONDS = 5.0
"""The remaining work that amortizes starting processes, each of which imports the library."""
_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Workers:
    """The configuration of parallel execution.

    >>> Workers(jobs=1).map_items(abs, [-1, -2], "Magnitudes")
    [1, 2]

    Args:
        jobs: The number of processes, or -1 for one per core. `"auto"` starts in this process
            and switches to all cores if the estimated remaining time is long.
        dask: The address of a Dask scheduler, whose workers replace the local processes.
        parallel_threshold_seconds: The estimated remaining time at which `"auto"` switches.

    Raises:
        InputError: If `jobs` has any other value.
    """

    jobs: Jobs = 1
    dask: str | None = None
    parallel_threshold_seconds: float = PARALLEL_THRESHOLD_SECONDS

    def __post_init__(self) -> None:
        if self.jobs not in ("auto", -1) and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise InputError(f'jobs must be at least 1, -1 or "auto", got {self.jobs!r}')

    def map_items[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], description: str
    ) -> list[Result]:
        """Apply a function to each item.

        Args:
            function: A picklable function. If it is random, each item must include its seed, so
                that the results do not depend on the configuration.
            items: The arguments.
            description: The text next to the progress bar.

        Returns:
            The results, in the order of `items`.

        Raises:
            InputError: If the Dask scheduler is unreachable or has no workers.
            DihanaError: If a worker is terminated.
        """
        item_list = list(items)
        results = self._iter_results(function, item_list)
        return list(track_progress(results, description, len(item_list)))

    def _iter_results[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        start_time = perf_counter()
        for index, item in enumerate(items):
            if not self._should_run_serially(
                index, len(items) - index, perf_counter() - start_time
            ):
                yield from self._map_parallel(function, items[index:])
                return
            yield function(item)

    def _should_run_serially(
        self, completed_count: int, remaining_count: int, elapsed_seconds: float
    ) -> bool:
        if self.dask is not None:
            return False
        if self.jobs == 1 or remaining_count == 1:
            return True
        if self.jobs != "auto":
            return False
        if not completed_count:  # the first item provides the time estimate
            return True
        return elapsed_seconds / completed_count * remaining_count < self.parallel_threshold_seconds

    def _map_parallel[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        from concurrent.futures import BrokenExecutor

        import cloudpickle
        from joblib import Parallel, cpu_count, delayed

        # `function` may reference a corpus, so it is pickled once and unpickled once per worker.
        pickled_function = cloudpickle.dumps(function)
        with ExitStack() as stack:
            jobs = min(len(items), cpu_count() if self.jobs in ("auto", -1) else self.jobs)
            if self.dask is not None:
                jobs = -1
                stack.enter_context(_use_dask_backend(self.dask))
            pool = Parallel(jobs, return_as="generator")
            try:
                yield from pool(delayed(_call_function)(pickled_function, item) for item in items)
            except BrokenExecutor as error:
                cause = "a worker process was terminated, most likely for lack of memory"
                raise DihanaError(f"{cause}; try fewer jobs") from error


def _call_function(pickled_function: bytes, item: object) -> object:
    return _unpickle_function(pickled_function)(item)


@lru_cache(maxsize=1)
def _unpickle_function(pickled_function: bytes) -> Any:
    import cloudpickle

    return cloudpickle.loads(pickled_function)


@contextmanager
def _use_dask_backend(address: str) -> Iterator[None]:
    """Route joblib's work to the Dask scheduler at `address` during the block."""
    distributed = import_optional("distributed", "dask")
    from joblib import parallel_config

    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address!r}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
        except (TimeoutError, distributed.TimeoutError) as error:
            raise InputError(f"the Dask cluster at {address!r} has no workers") from error
        try:
            with parallel_config("dask"):
                yield
        except distributed.KilledWorker as error:
            hint = "check that they have dihana-dm installed, and enough memory"
            raise DihanaError(f"the workers at {address!r} died; {hint}") from error
