"""Group commit for SQLite that never blocks the event loop on another process's lock."""

import asyncio
import sqlite3
from collections.abc import Callable
from time import monotonic
from typing import Any, NamedTuple

LOCK_TIMEOUT_SECONDS = 5.0
_RETRY_SECONDS = 0.001


class _PendingWrite(NamedTuple):
    future: asyncio.Future[Any]
    function: Callable[..., Any]
    arguments: tuple[object, ...]


class GroupWriter:
    """Commits concurrent writes to `database`, whose busy timeout must be 0, in one transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._pending_writes: list[_PendingWrite] = []

    def submit_write[Result](
        self, function: Callable[..., Result], *arguments: object
    ) -> asyncio.Future[Result]:
        """Return a future of `function(*arguments)`, which resolves after the commit.

        The future raises `sqlite3.Error` if a write fails or the database stays locked.
        """
        loop = asyncio.get_running_loop()
        if not self._pending_writes:
            loop.call_soon(self._commit_writes, monotonic() + LOCK_TIMEOUT_SECONDS)
        future: asyncio.Future[Result] = loop.create_future()
        self._pending_writes.append(_PendingWrite(future, function, arguments))
        return future

    def _commit_writes(self, deadline: float) -> None:
        writes = self._pending_writes
        try:
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                results = [write.function(*write.arguments) for write in writes]
        except Exception as error:
            is_locked = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
            if is_locked and monotonic() < deadline:
                asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._commit_writes, deadline)
                return
            for write in writes:
                if not write.future.cancelled():
                    write.future.set_exception(error)
        else:
            for write, result in zip(writes, results, strict=True):
                if not write.future.cancelled():
                    write.future.set_result(result)
        self._pending_writes = []
