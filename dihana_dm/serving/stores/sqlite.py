"""A store in one SQLite file.

Queries take microseconds, so they run on the event loop. Concurrent turns share one group
commit, and none is acknowledged before it.
"""

import asyncio
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import time
from typing import Any

from dihana_dm.serving.settings import MEMORY_STORE
from dihana_dm.serving.stores.protocol import (
    MAX_CLAIMED_CALLS,
    Exchange,
    QueuedCall,
    Snapshot,
    Store,
    StoreError,
)
from dihana_dm.serving.stores.sqlite_writer import GroupWriter
from dihana_dm.utils.files import StrPath, translate_file_errors

_APPLICATION_ID, _FORMAT_VERSION = int.from_bytes(b"DIHA", "big"), 1
_WRITES_PER_RESTART = 2_000
_TRUNCATE_ATTEMPTS, _TRUNCATE_RETRY_SECONDS = 20, 0.01
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS conversations (
        key INTEGER PRIMARY KEY, id TEXT UNIQUE, turn INTEGER, expires REAL, state BLOB
    );
    CREATE INDEX IF NOT EXISTS expiry ON conversations (expires);
    CREATE TABLE IF NOT EXISTS exchanges (
        conversation INTEGER, turn INTEGER, request BLOB, reply BLOB, UNIQUE (conversation, turn)
    );
    CREATE TRIGGER IF NOT EXISTS forget AFTER DELETE ON conversations BEGIN
        DELETE FROM exchanges WHERE conversation = old.key;
    END;
    CREATE TABLE IF NOT EXISTS log_queue (id TEXT PRIMARY KEY, due REAL, claim_count INTEGER);
    CREATE INDEX IF NOT EXISTS log_due ON log_queue (due);
    CREATE TABLE IF NOT EXISTS log_records (
        id TEXT, turn INTEGER, record BLOB, PRIMARY KEY (id, turn)
    );
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {_FORMAT_VERSION};
    COMMIT;
"""
_PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
_INSERT_CONVERSATION = "INSERT OR IGNORE INTO conversations VALUES (NULL, ?1, ?2, ?3 + ?4, ?5)"
_UPDATE_CONVERSATION = """UPDATE conversations SET turn = ?2, expires = ?3 + ?4, state = ?5
    WHERE id = ?1 AND turn = ?2 - 1 AND expires > ?3"""
_INSERT_EXCHANGE = (
    "REPLACE INTO exchanges SELECT key, turn, ?2, ?3 FROM conversations WHERE id = ?1"
)
_REPLACE_STATE = """UPDATE conversations SET expires = ?3 + ?4, state = ?5
    WHERE id = ?1 AND turn = ?2 AND expires > ?3
    AND ?6 = (SELECT reply FROM exchanges e WHERE conversation = key AND e.turn = ?2)"""
_FROM_EXCHANGES = (
    "exchanges e JOIN conversations ON key = conversation WHERE expires > ? AND id = ?"
)
_DELETE_EXPIRED = """DELETE FROM conversations WHERE key IN
    (SELECT key FROM conversations WHERE expires <= ? LIMIT 100)"""
_QUEUE_CALL = "INSERT INTO log_queue VALUES (?1, ?2, 0) ON CONFLICT (id) DO UPDATE SET due = ?2"
_CLAIM_CALLS = f"""UPDATE log_queue SET due = ?1 + ?2, claim_count = claim_count + 1 WHERE id IN
    (SELECT id FROM log_queue WHERE due <= ?1 ORDER BY due LIMIT {MAX_CLAIMED_CALLS})
    RETURNING id"""


class SqliteStore(Store):
    """A `Store` in the file at `path`, whose conversations expire after `ttl` idle seconds.

    Raises:
        InputError: if `path` cannot be opened for writing.
        StoreError: if the file is not a store, or has a newer format.
    """

    def __init__(self, path: StrPath, ttl: float) -> None:
        self._path, self._ttl, self._write_count = path, ttl, 0
        # Conversations contain personal data, so a new file is readable only by its owner.
        if path != MEMORY_STORE:
            with translate_file_errors(path):
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            path = os.path.abspath(path)
        with self._translate_errors():
            self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._validate_format()
            self._database.executescript(_PRAGMAS + _SCHEMA)
            # Waiting for another process's lock would block the event loop.
            self._database.execute("PRAGMA busy_timeout = 0")
        self._writer, self._execute = GroupWriter(self._database), self._database.cursor().execute

    async def append_turn(
        self, conversation_id: str, turn_index: int, state: bytes, exchange: Exchange
    ) -> bool:
        return await self._run_write(
            self._append_turn, conversation_id, turn_index, state, exchange
        )

    async def replace_turn(
        self,
        conversation_id: str,
        turn_index: int,
        old_reply: bytes,
        state: bytes,
        exchange: Exchange,
    ) -> bool:
        arguments = conversation_id, turn_index, old_reply, state, exchange
        return await self._run_write(self._replace_turn, *arguments)

    async def get_snapshot(self, conversation_id: str) -> Snapshot | None:
        rows = self._select_rows(
            "turn, state FROM conversations WHERE expires > ? AND id = ?", conversation_id
        )
        return Snapshot(*rows[0]) if rows else None

    async def get_exchange(self, conversation_id: str, turn_index: int) -> Exchange | None:
        rows = self._select_rows(
            f"request, reply FROM {_FROM_EXCHANGES} AND e.turn = ?", conversation_id, turn_index
        )
        return Exchange(*rows[0]) if rows else None

    async def get_replies(self, conversation_id: str) -> list[bytes]:
        return [
            reply
            for (reply,) in self._select_rows(
                f"reply FROM {_FROM_EXCHANGES} ORDER BY e.turn", conversation_id
            )
        ]

    async def delete_conversation(self, conversation_id: str) -> bool:
        return await self._run_write(self._delete_conversation, conversation_id)

    async def delete_expired_conversations(self) -> None:
        while await self._run_write(lambda: self._execute(_DELETE_EXPIRED, (time(),)).rowcount):
            pass
        # The write-ahead log still contains the deleted rows. Another worker occupies it briefly.
        # If a reader stays longer, the next sweep tries again.
        for _ in range(_TRUNCATE_ATTEMPTS):
            if self._run_checkpoint("TRUNCATE"):
                break
            await asyncio.sleep(_TRUNCATE_RETRY_SECONDS)

    async def claim_queued_calls(self, lease_seconds: float) -> list[QueuedCall]:
        return await self._run_write(self._claim_queued_calls, lease_seconds)

    async def delete_queued_calls(self, conversation_ids: Sequence[str]) -> None:
        await self._run_write(self._delete_queued_calls, conversation_ids)

    async def check_connection(self) -> None:
        self._select_rows("1 FROM conversations WHERE expires > ? LIMIT 1")

    async def close(self) -> None:
        self._database.close()

    async def _run_write[Result](
        self, function: Callable[..., Result], *arguments: object
    ) -> Result:
        # SQLite reuses its log only after a checkpoint during which no process wrote, and busy
        # workers may leave no such pause. This checkpoint makes one.
        self._write_count += 1
        if not self._write_count % _WRITES_PER_RESTART:
            self._run_checkpoint("RESTART")
        try:
            return await self._writer.submit_write(function, *arguments)
        except sqlite3.Error as error:
            raise StoreError(f"{self._path}: {error}") from error

    def _run_checkpoint(self, mode: str) -> bool:
        """Return whether a checkpoint of `mode` completed. It does not wait for another process."""
        with self._translate_errors():
            ((is_busy, _, _),) = self._database.execute(f"PRAGMA wal_checkpoint({mode})")
        return not is_busy

    def _append_turn(
        self, conversation_id: str, turn_index: int, state: bytes, exchange: Exchange
    ) -> bool:
        statement, now = _UPDATE_CONVERSATION if turn_index else _INSERT_CONVERSATION, time()
        if not self._execute(
            statement, (conversation_id, turn_index, now, self._ttl, state)
        ).rowcount:
            return False
        self._write_exchange(conversation_id, turn_index, exchange, now)
        return True

    def _replace_turn(
        self,
        conversation_id: str,
        turn_index: int,
        old_reply: bytes,
        state: bytes,
        exchange: Exchange,
    ) -> bool:
        now = time()
        row = conversation_id, turn_index, now, self._ttl, state, old_reply
        if not self._execute(_REPLACE_STATE, row).rowcount:
            return False
        self._write_exchange(conversation_id, turn_index, exchange, now)
        return True

    def _write_exchange(
        self, conversation_id: str, turn_index: int, exchange: Exchange, now: float
    ) -> None:
        self._execute(_INSERT_EXCHANGE, (conversation_id, exchange.request, exchange.reply))
        if exchange.log_record:
            self._execute(
                _QUEUE_CALL, (conversation_id, now if exchange.is_last else now + self._ttl)
            )
            row = conversation_id, turn_index, exchange.log_record
            self._execute("INSERT OR REPLACE INTO log_records VALUES (?, ?, ?)", row)

    def _delete_conversation(self, conversation_id: str) -> bool:
        row = time(), conversation_id
        self._execute("UPDATE log_queue SET due = ? WHERE id = ? AND NOT claim_count", row)
        statement = "DELETE FROM conversations WHERE expires > ? AND id = ?"
        return self._execute(statement, row).rowcount > 0

    def _claim_queued_calls(self, lease_seconds: float) -> list[QueuedCall]:
        query = "SELECT turn, record FROM log_records WHERE id = ?"
        rows = self._execute(_CLAIM_CALLS, (time(), lease_seconds)).fetchall()
        return [
            QueuedCall(conversation_id, dict(self._execute(query, [conversation_id])))
            for (conversation_id,) in rows
        ]

    def _delete_queued_calls(self, conversation_ids: Sequence[str]) -> None:
        for conversation_id in conversation_ids:
            self._execute("DELETE FROM log_queue WHERE id = ?", [conversation_id])
            self._execute("DELETE FROM log_records WHERE id = ?", [conversation_id])

    def _select_rows(self, query: str, *arguments: object) -> list[Any]:
        with self._translate_errors():
            return self._database.execute(f"SELECT {query}", (time(), *arguments)).fetchall()

    def _validate_format(self) -> None:
        application_id, version, table_count = self._database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if table_count and application_id != _APPLICATION_ID:
            raise StoreError(
                f"{self._path}: this is another program's database; specify a new file"
            )
        if version > _FORMAT_VERSION:
            raise StoreError(
                f"{self._path}: the store has format {version}, newer than {_FORMAT_VERSION}; "
                "upgrade dihana-dm"
            )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(f"{self._path}: {error}") from error
