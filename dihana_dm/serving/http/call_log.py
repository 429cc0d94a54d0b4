"""Moves calls from the store's log queue to a corpus, for retraining.

Each turn's record is stored in the transaction that applies the turn, and is removed only after
the call is in the file. So a call survives expiry, deletion, a crash and an unwritable file.
"""

import asyncio
import json
import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

from dihana_dm.corpus.corpus import Dialog
from dihana_dm.corpus.readers.jsonl import encode_dialog
from dihana_dm.errors import DihanaError, InputError
from dihana_dm.manager.call_recording import build_empty_dialog, build_logged_turn
from dihana_dm.pipeline.decision import Decision
from dihana_dm.serving.http.log_journal import JournaledLog
from dihana_dm.serving.stores.protocol import MAX_CLAIMED_CALLS, QueuedCall, Store
from dihana_dm.utils.files import StrPath

LEASE_SECONDS = 30.0
"""The time after which a call that was claimed but not written can be claimed again."""

_logger = logging.getLogger(__name__)
_MAX_WAIT_SECONDS = 1
_REPLY_KEYS = {
    "user": "user",
    "answer": "answer",
    "answer_text": "text",
    "out_of_domain": "out_of_domain",
}


def encode_opening_record(
    conversation_id: str, defaults: Mapping[str, Any] | None, today: str | None
) -> bytes:
    """Return the record of turn 0, with the `defaults` and `today` of `conversation_id`."""
    return encode_dialog(build_empty_dialog(conversation_id, defaults, today))


def encode_turn_record(decision: Decision) -> bytes:
    """Return the record of the turn that `decision` answers."""
    return encode_dialog(Dialog(turns=(build_logged_turn(decision),)))


class CallLog:
    """Appends calls to the .jsonl file at `path`.

    Raises:
        InputError: if `path` has another suffix, or cannot be opened.
    """

    def __init__(self, path: StrPath) -> None:
        if not os.fspath(path).lower().endswith(".jsonl"):
            raise InputError(f"{path}: log must end in .jsonl, because it is a corpus")
        self._log, self._lock = JournaledLog(path), asyncio.Lock()
        self._queued_task: asyncio.Task[None] | None = None

    async def flush_calls(self, store: Store) -> None:
        """Append the calls in `store` that have ended, expired or been deleted.

        A failure is logged, and retried by the next flush. After a second, the flush continues in
        the background, so that a slow disk does not delay the reply.
        """
        if self._queued_task is None:
            self._queued_task = asyncio.create_task(self._drain_queue(store))
        await asyncio.wait([self._queued_task], timeout=_MAX_WAIT_SECONDS)

    async def _drain_queue(self, store: Store) -> None:
        async with self._lock:
            self._queued_task = None  # a call that ends from now on needs another flush
            try:
                async with self._log.lock_journal():
                    # This also checks the file, before any call is leased.
                    if written_ids := await asyncio.to_thread(self._log.recover_written_ids):
                        await self._dequeue_calls(store, written_ids)
                    while await self._move_calls(store) == MAX_CLAIMED_CALLS:
                        pass
            except DihanaError as error:
                _logger.error("calls were not logged, and remain in the store: %s", error)

    async def _move_calls(self, store: Store) -> int:
        """Move one batch of due calls to the file, and return its size."""
        calls = await store.claim_queued_calls(LEASE_SECONDS)
        if conversation_ids := [call.conversation_id for call in calls]:
            calls = [await _fill_missing_records(call, store) for call in calls]
            await asyncio.to_thread(
                lambda: self._log.append_calls(
                    conversation_ids, b"".join(map(_merge_records, calls))
                )
            )
            await self._dequeue_calls(store, conversation_ids)
        return len(calls)

    async def _dequeue_calls(self, store: Store, conversation_ids: Sequence[str]) -> None:
        await store.delete_queued_calls(conversation_ids)
        self._log.clear_journal()


async def _fill_missing_records(call: QueuedCall, store: Store) -> QueuedCall:
    """Return `call` with the turns that a server without a log applied, from their replies."""
    if len(call.records) > max(call.records, default=0):
        return call
    records = {}
    for reply in map(json.loads, (await store.get_replies(call.conversation_id))[1:]):
        turn = {key: reply[source] for key, source in _REPLY_KEYS.items() if source in reply}
        records[reply["turn"]] = json.dumps({"turns": [turn]}).encode()
    return call._replace(records=records | dict(call.records))


def _merge_records(call: QueuedCall) -> bytes:
    """Return the corpus line of `call`, or no bytes if it has no turn."""
    dialog, turns = {"id": call.conversation_id}, []
    for _, record in sorted(call.records.items()):
        fields = json.loads(record)
        turns += fields.pop("turns")
        dialog |= fields
    line = json.dumps({**dialog, "turns": turns}, ensure_ascii=False) + "\n"
    return line.encode(errors="backslashreplace") if turns else b""
