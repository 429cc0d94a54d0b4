"""The operations on conversations. A turn is applied exactly once, across retries and servers."""

import asyncio
import json
import secrets
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial
from time import perf_counter, process_time
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from dihana_dm.dialog.turn import TurnLike
from dihana_dm.errors import StateError
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.pipeline.state import State
from dihana_dm.serving.http.action_runner import ActionRunner, create_lease
from dihana_dm.serving.http.batching import StageBatcher, finish_stages
from dihana_dm.serving.http.blocking import can_block
from dihana_dm.serving.http.call_log import CallLog, encode_opening_record, encode_turn_record
from dihana_dm.serving.http.deployment import Deployment
from dihana_dm.serving.http.metrics import Metrics
from dihana_dm.serving.http.replies import parse_turn, process_start, process_turn
from dihana_dm.serving.http.schemas import MAX_TURNS, Start, Turn, decode_message, encode_json
from dihana_dm.serving.stores.protocol import Exchange, Store, UnknownConversationError
from dihana_dm.serving.thread_pool import ThreadPool

_STATE_CACHE_SIZE = 10_000
"""Decoding a stored state adds half to the cost of a turn."""
_MAX_ALIAS_ATTEMPTS = 5
_MAX_IDLE_SECONDS = 0.5
_MAX_INLINE_BODY_BYTES = 2048
"""A larger turn is parsed in a thread, so that it does not block the event loop."""


class _Session(NamedTuple):
    manager: DialogManager
    state: State


class ConversationService:
    """Implements the operations. Bodies and results are JSON; any method may raise `StoreError`.

    Args:
        deployment: the managers.
        store: the store of conversations.
        call_log: the log of calls, if any.
        defaults: overrides of the task's default values, for every conversation.
        blocking: whether to run each turn in a thread. If None, `can_block` decides.
        timeout: the seconds for which a turn waits for that thread.
        metrics: where turns and conversations are counted.
    """

    def __init__(
        self,
        deployment: Deployment,
        store: Store,
        call_log: CallLog | None,
        defaults: Mapping[str, Any],
        blocking: bool | None,
        timeout: float,
        metrics: Metrics,
    ) -> None:
        self._deployment, self._store, self._call_log = deployment, store, call_log
        self._defaults, self._batcher = defaults, StageBatcher()
        self._needs_thread = lru_cache(1)(can_block if blocking is None else lambda _: blocking)
        self._timeout, self.metrics = timeout, metrics
        self._threads, self._large_turn_lock = ThreadPool(), asyncio.Lock()
        self._action_runner = ActionRunner(deployment, store, is_logged=call_log is not None)
        # The state after a given turn is immutable, so an entry cannot become stale; only the
        # store decides whether a turn is the next. `lru_cache` cannot insert or pop entries.
        self._state_cache: OrderedDict[tuple[str, int], _Session] = OrderedDict()

    async def create_conversation(self, body: bytes) -> bytes:
        """Return the opening `Reply` for the `Start` in `body`, or raise `InputError`."""
        conversation_id = secrets.token_urlsafe(18)
        request = decode_message(body or b"{}", Start)
        request.defaults = {**self._defaults, **(request.defaults or {})}
        manager = self._deployment.manager
        state, reply = process_start(manager, conversation_id, request)
        record = None
        if self._call_log:
            record = encode_opening_record(conversation_id, request.defaults, request.today)
        exchange = Exchange(request=body, reply=encode_json(reply), log_record=record)
        if await self._store.append_turn(conversation_id, 0, encode_json(state), exchange):
            self._cache_session(conversation_id, 0, _Session(manager, state))
            self.metrics.record_conversation()
        return exchange.reply

    async def prepare_next_turn(self, alias: str) -> tuple[str, int]:
        """Return the id of the conversation that `alias` points to, and its next turn's index.

        If that conversation is absent or cannot continue, `alias` moves to a new one. An id is
        never reused, because the log queue may still hold the records of its call. The alias is
        stored as a conversation whose only reply is the id, so it expires as one does.

        Raises:
            StateError: if other requests keep moving `alias` first.
        """
        for _ in range(_MAX_ALIAS_ATTEMPTS):
            pointer = await self._store.get_exchange(alias, 0)
            conversation_id = json.loads(pointer.reply) if pointer else ""
            if not (turn_index := pointer and await self._find_next_turn_index(conversation_id)):
                conversation_id, turn_index = (
                    json.loads(await self.create_conversation(b""))["id"],
                    1,
                )
            exchange = Exchange(request=b"", reply=encode_json(conversation_id))
            if pointer:  # this also postpones the expiry
                is_stored = await self._store.replace_turn(alias, 0, pointer.reply, b"{}", exchange)
            elif not (is_stored := await self._store.append_turn(alias, 0, b"{}", exchange)):
                # An expired alias occupies its id until it is deleted.
                await self._store.delete_expired_conversations()
            if is_stored:
                return conversation_id, turn_index
        raise StateError("concurrent messages of this sender keep starting conversations")

    async def submit_turn(self, conversation_id: str, body: bytes) -> bytes:
        """Apply the `Turn` in `body` and return its `Reply`. A retry returns the stored reply.

        Raises:
            DihanaError: as for `ThreadPool.run_function`.
            InputError: if `body` is invalid.
            StateError: if the turn is out of order, or the conversation cannot continue.
            UnknownConversationError: if `conversation_id` is not in the store.
        """
        start_time, request = perf_counter(), decode_message(body, Turn)
        turn_index = request.turn
        session = self._state_cache.pop((conversation_id, turn_index - 1), None)
        if session is None or session.manager is not self._deployment.manager:
            session = await self._load_previous_session(conversation_id, turn_index)
        if session is None:
            return await self._get_stored_reply(conversation_id, request)
        (manager, state), turn = session, None
        if len(body) > _MAX_INLINE_BODY_BYTES and request.frames is None:
            state, turn = await self._parse_large_turn(conversation_id, session, request)
        stages = process_turn(manager, conversation_id, state, request, turn)
        if self._needs_thread(manager) or len(body) > _MAX_INLINE_BODY_BYTES:
            state, reply, decision = await self._threads.run_function(
                conversation_id, self._timeout, partial(finish_stages, stages)
            )
        else:
            state, reply, decision = await self._batcher.run_stages(stages)
        if state.transactions.requested:
            reply.lease = create_lease()
        record = encode_turn_record(decision) if self._call_log else None
        exchange = Exchange(body, encode_json(reply), log_record=record, is_last=reply.done)
        if not await self._store.append_turn(
            conversation_id, turn_index, encode_json(state), exchange
        ):
            return await self._get_stored_reply(conversation_id, request)
        if reply.lease:
            body = await self._action_runner.execute_turn(conversation_id, turn_index)
            self.metrics.record_turn(reply, decision.seen, perf_counter() - start_time)
            return body
        if not reply.done:
            self._cache_session(conversation_id, turn_index, _Session(manager, state))
        elif self._call_log:
            await self._call_log.flush_calls(self._store)
        self.metrics.record_turn(reply, decision.seen, perf_counter() - start_time)
        return exchange.reply

    async def get_transcript(self, conversation_id: str) -> bytes:
        """Return the `Transcript` of `conversation_id`, or raise `UnknownConversationError`."""
        if not (replies := await self._store.get_replies(conversation_id)):
            raise UnknownConversationError
        return b'{"id":%b,"turns":[%b]}' % (encode_json(conversation_id), b",".join(replies))

    async def delete_conversation(self, conversation_id: str) -> bytes:
        """Delete `conversation_id` and return no body, or raise `UnknownConversationError`."""
        if not await self._store.delete_conversation(conversation_id):
            raise UnknownConversationError
        if self._call_log:
            await self._call_log.flush_calls(self._store)
        return b""

    async def close(self) -> None:
        """Log the calls that are due, and release the threads and the store."""
        if self._call_log:
            await self._call_log.flush_calls(self._store)
        self._threads.close()
        await self._store.close()

    async def _find_next_turn_index(self, conversation_id: str) -> int | None:
        """Return the next index, or None if `conversation_id` is absent or cannot continue."""
        snapshot = await self._store.get_snapshot(conversation_id)
        if snapshot and snapshot.turn_index < MAX_TURNS:
            with suppress(StateError):
                _, state = await self._deployment.restore_state(json.loads(snapshot.state))
                return None if state.outcome else snapshot.turn_index + 1
        return None

    async def _parse_large_turn(
        self, conversation_id: str, session: _Session, request: Turn
    ) -> tuple[State, TurnLike]:
        """Run `parse_turn` for one request at a time, so that together they use half a core."""
        try:
            await asyncio.wait_for(self._large_turn_lock.acquire(), self._timeout)
        except TimeoutError:
            raise HTTPException(503, "too many large turns are waiting; retry later") from None
        start_time = process_time()
        try:
            return await self._threads.run_function(
                conversation_id, self._timeout, partial(parse_turn, *session, request)
            )
        finally:
            idle_seconds = min(process_time() - start_time, _MAX_IDLE_SECONDS)
            asyncio.get_running_loop().call_later(idle_seconds, self._large_turn_lock.release)

    async def _load_previous_session(
        self, conversation_id: str, turn_index: int
    ) -> _Session | None:
        """Return the state before `turn_index`, or None if that turn is already applied."""
        if (snapshot := await self._store.get_snapshot(conversation_id)) is None:
            raise UnknownConversationError
        if turn_index <= snapshot.turn_index:
            return None
        if turn_index > snapshot.turn_index + 1:
            raise StateError(f"the next turn is {snapshot.turn_index + 1}, got {turn_index}")
        try:
            state_data = json.loads(snapshot.state)
        except ValueError as error:
            raise StateError(f"the conversation's state is damaged: {error}") from error
        manager, state = await self._deployment.restore_state(state_data)
        if state.transactions.requested:  # the client did not wait for the previous turn's reply
            await self._action_runner.await_turn(conversation_id, snapshot.turn_index)
            return await self._load_previous_session(conversation_id, turn_index)
        return _Session(manager, state)

    async def _get_stored_reply(self, conversation_id: str, request: Turn) -> bytes:
        if (exchange := await self._store.get_exchange(conversation_id, request.turn)) is None:
            raise UnknownConversationError
        if decode_message(exchange.request, Turn) != request:
            raise StateError(f"turn {request.turn} was already applied with different content")
        return await self._action_runner.await_turn(conversation_id, request.turn)

    def _cache_session(self, conversation_id: str, turn_index: int, session: _Session) -> None:
        self._state_cache[conversation_id, turn_index] = session
        if len(self._state_cache) > _STATE_CACHE_SIZE:
            self._state_cache.popitem(last=False)
