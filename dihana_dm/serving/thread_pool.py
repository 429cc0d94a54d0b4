"""Threads for turns that may block, with a timeout.

Python cannot stop a thread, so one that times out stays busy until its function returns. Unlike
`ThreadPoolExecutor`, this pool then queues no other turn behind it, and does not delay the exit.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from dihana_dm.errors import DihanaError, InputError

MAX_THREADS = 1024
MAX_THREADS_PER_CONVERSATION = 4

type _Job = tuple[Hashable, Callable[[], Any], asyncio.Future[Any]]


class TurnTimeoutError(DihanaError):
    """A turn did not finish within its timeout."""


class ConversationBusyError(DihanaError):
    """A conversation already occupies `MAX_THREADS_PER_CONVERSATION` threads."""


class PoolExhaustedError(DihanaError):
    """All `MAX_THREADS` threads are busy."""


def validate_timeout(timeout: float) -> float:
    """Return `timeout`, or raise `InputError` if it is not a positive number of seconds."""
    if not timeout > 0:
        raise InputError(f"timeout must be a positive number of seconds, got {timeout}")
    return timeout


class ThreadPool:
    """Starts daemon threads on demand. Several event loops can share one pool."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._job_counts: Counter[Hashable] = Counter()
        self._thread_count, self._busy_count, self._lock = 0, 0, Lock()

    async def run_function[Result](
        self, conversation: Hashable, timeout: float, function: Callable[[], Result]
    ) -> Result:
        """Return the result of `function`, called in a thread on behalf of `conversation`.

        Raises:
            TurnTimeoutError: after `timeout` seconds.
            ConversationBusyError, PoolExhaustedError: if no thread may be used.
        """
        self._reserve_thread(conversation)
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._jobs.put((conversation, partial(copy_context().run, function), future))
        timer = loop.call_later(timeout, _expire_future, future, timeout)
        try:
            return await future
        finally:
            timer.cancel()

    def close(self) -> None:
        """Stop each thread once it is idle."""
        for _ in range(self._thread_count):
            self._jobs.put(None)

    def _reserve_thread(self, conversation: Hashable) -> None:
        with self._lock:
            if self._job_counts[conversation] >= MAX_THREADS_PER_CONVERSATION:
                raise ConversationBusyError("this conversation's earlier turns are still running")
            if self._busy_count == self._thread_count:
                if self._thread_count == MAX_THREADS:
                    raise PoolExhaustedError(f"{MAX_THREADS:,} turns are waiting for the backend")
                Thread(target=self._run_jobs, name="dihana-dm turn", daemon=True).start()
                self._thread_count += 1
            self._job_counts[conversation] += 1
            self._busy_count += 1

    def _run_jobs(self) -> None:
        for conversation, function, future in iter(self._jobs.get, None):
            result, error = None, None
            try:
                result = function()
            except BaseException as raised_error:
                error = raised_error
            with self._lock:
                self._busy_count -= 1
                self._job_counts[conversation] -= 1
                if not self._job_counts[conversation]:
                    del self._job_counts[conversation]
            with suppress(RuntimeError):  # the loop has been closed
                future.get_loop().call_soon_threadsafe(_resolve_future, future, result, error)


def _expire_future(future: asyncio.Future[Any], timeout: float) -> None:
    _resolve_future(
        future, None, TurnTimeoutError(f"the turn exceeded the timeout of {timeout:g} s")
    )


def _resolve_future(future: asyncio.Future[Any], result: Any, error: BaseException | None) -> None:
    if future.done():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)
