"""Executes the action of a stored turn once, across retries, servers and crashes.

The turn is stored with its request and a lease before the action runs, and is replaced with the
result before anyone gets a reply. The server that runs the action keeps changing the lease. If the
lease stops changing, another request takes over, and repeats the action with the same key.
"""

import asyncio
import json
import secrets
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

from dihana_dm.pipeline.transactions.pipeline import get_requested_action
from dihana_dm.serving.http.call_log import encode_turn_record
from dihana_dm.serving.http.deployment import Deployment
from dihana_dm.serving.http.replies import build_turn_reply
from dihana_dm.serving.http.schemas import Reply, Turn, decode_message, encode_json
from dihana_dm.serving.stores.protocol import Exchange, Store, StoreError, UnknownConversationError

# Each server measures these on its own clock, so clock skew does not matter.
LEASE_SECONDS = 3.0
_RENEWAL_SECONDS = 0.5
_POLL_SECONDS = 0.02


class _StoredTurn(NamedTuple):
    conversation_id: str
    turn_index: int
    exchange: Exchange
    reply: Reply


def create_lease() -> str:
    """Return a new value for `Reply.lease`."""
    return secrets.token_hex(8)


class ActionRunner:
    """Completes the turns that request an action.

    Its methods return the turn's final reply, and may raise `StoreError` or
    `UnknownConversationError`.

    Args:
        deployment: the managers, with the actions' functions.
        store: the store of conversations.
        is_logged: whether turns are added to the log queue.
    """

    def __init__(self, deployment: Deployment, store: Store, is_logged: bool) -> None:
        self._deployment, self._store, self._is_logged = deployment, store, is_logged

    async def await_turn(self, conversation_id: str, turn_index: int) -> bytes:
        """Wait for the server that holds the lease of a turn, and take over if it has stopped."""
        lease, deadline = None, 0.0
        while (turn := await self._load_turn(conversation_id, turn_index)).reply.lease:
            if turn.reply.lease != lease:
                lease, deadline = turn.reply.lease, monotonic() + LEASE_SECONDS
            elif monotonic() > deadline and await self._renew_lease(turn):
                return await self.execute_turn(conversation_id, turn_index)
            await asyncio.sleep(_POLL_SECONDS)
        return turn.exchange.reply

    async def execute_turn(self, conversation_id: str, turn_index: int) -> bytes:
        """Execute the action of a turn whose lease this request has just stored."""
        state_data = await self._load_state(conversation_id)
        turn = await self._load_turn(conversation_id, turn_index)
        if not turn.reply.lease:
            return turn.exchange.reply
        manager, state = await self._deployment.restore_state(json.loads(state_data))
        pipeline, action = get_requested_action(manager.pipeline, state)
        assert manager.executor, "a manager with transactions provides an executor"
        execution = asyncio.create_task(manager.executor.execute_action_async(action))
        while not (await asyncio.wait([execution], timeout=_RENEWAL_SECONDS))[0]:
            with suppress(StoreError):  # the result may still be stored later
                await self._renew_lease(await self._load_turn(conversation_id, turn_index))
        # In a Rasa project, read-only actions may follow, and they block.
        next_state, decision = await asyncio.to_thread(
            pipeline.finish_action, state, execution.result()
        )
        request = decode_message(turn.exchange.request, Turn)
        reply = build_turn_reply(manager, conversation_id, request, decision, state, next_state)
        record = encode_turn_record(decision) if self._is_logged else None
        exchange = Exchange(turn.exchange.request, encode_json(reply), log_record=record)
        # The first result to be stored is the turn's reply, whoever holds the lease by then.
        while turn.reply.lease:
            if await self._replace_turn(turn, encode_json(next_state), exchange):
                return exchange.reply
            turn = await self._load_turn(conversation_id, turn_index)
        return turn.exchange.reply

    async def _renew_lease(self, turn: _StoredTurn) -> bool:
        """Change the lease of `turn`, unless it is finished or has changed since it was loaded."""
        if not turn.reply.lease:
            return False
        turn.reply.lease = create_lease()
        exchange = turn.exchange._replace(reply=encode_json(turn.reply))
        return await self._replace_turn(
            turn, await self._load_state(turn.conversation_id), exchange
        )

    async def _replace_turn(self, turn: _StoredTurn, state: bytes, exchange: Exchange) -> bool:
        return await self._store.replace_turn(
            turn.conversation_id, turn.turn_index, turn.exchange.reply, state, exchange
        )

    async def _load_state(self, conversation_id: str) -> bytes:
        if (snapshot := await self._store.get_snapshot(conversation_id)) is None:
            raise UnknownConversationError
        return snapshot.state

    async def _load_turn(self, conversation_id: str, turn_index: int) -> _StoredTurn:
        if (exchange := await self._store.get_exchange(conversation_id, turn_index)) is None:
            raise UnknownConversationError
        reply = decode_message(exchange.reply, Reply)
        return _StoredTurn(conversation_id, turn_index, exchange, reply)
