"""A Redis store that several servers can share. Each conversation is one hash with a TTL."""

from collections.abc import Sequence
from itertools import batched
from math import ceil
from typing import Any

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from dihana_dm.serving.stores.protocol import (
    MAX_CLAIMED_CALLS,
    Exchange,
    QueuedCall,
    Snapshot,
    Store,
    StoreError,
)

_KEY_PREFIX = "dihana-dm:1:"  # the number is the format's version
_LOG_QUEUE_KEY = "dihana-dm:log-queue:1"  # a sorted set of ids, by the time when each is due
_LOG_PREFIX = "dihana-dm:log:1:"  # a hash of one call's records by turn index, with no TTL
_TIMEOUT_SECONDS = 5
# The scripts use the clock of Redis, as its expiry does.
_GET_TIME = "local time = redis.call('TIME'); local now = time[1] * 1000 + time[2] / 1000"
_WRITE_TURN_SCRIPT = f"""
    local turn, old_reply, state, request, reply, ttl, id, record, delay = unpack(ARGV)
    local last_turn = tonumber(redis.call('HGET', KEYS[1], 'turn') or -1)
    if last_turn + (old_reply == '' and 1 or 0) ~= tonumber(turn) then return 0 end
    if (redis.call('HGET', KEYS[1], 'reply:' .. turn) or '') ~= old_reply then return 0 end
    redis.call('HSET', KEYS[1], 'turn', turn, 'state', state,
        'request:' .. turn, request, 'reply:' .. turn, reply)
    redis.call('PEXPIRE', KEYS[1], ttl)
    if record then
        {_GET_TIME}
        redis.call('HSET', KEYS[3], turn, record)
        redis.call('ZADD', KEYS[2], now + delay, id)
    end
    return 1
"""
_DELETE_CONVERSATION_SCRIPT = """
    if redis.call('HEXISTS', KEYS[3], 'claims') == 0 then
        redis.call('ZADD', KEYS[2], 'XX', 0, ARGV[1])
    end
    return redis.call('DEL', KEYS[1])
"""
_CLAIM_CALLS_SCRIPT = f"""
    {_GET_TIME}
    local calls = redis.call('ZRANGEBYSCORE', KEYS[1], 0, now, 'LIMIT', 0, {MAX_CLAIMED_CALLS})
    for index, id in ipairs(calls) do
        local key = '{_LOG_PREFIX}' .. id
        redis.call('ZADD', KEYS[1], now + ARGV[1], id)
        redis.call('HINCRBY', key, 'claims', 1)
        calls[index] = {{id, redis.call('HGETALL', key)}}
    end
    return calls
"""
_DELETE_CALLS_SCRIPT = f"""
    for _, id in ipairs(ARGV) do
        redis.call('ZREM', KEYS[1], id)
        redis.call('DEL', '{_LOG_PREFIX}' .. id)
    end
"""


class RedisStore(Store):
    """A `Store` on the server at `url`, whose conversations expire after `ttl` idle seconds.

    Raises:
        StoreError: if `url` is malformed.
    """

    def __init__(self, url: str, ttl: float) -> None:
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                timeout=_TIMEOUT_SECONDS,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
            )
            pool.connection_class(**pool.connection_kwargs)  # validates the URL's options
        except TypeError, ValueError:  # their message may contain the password
            raise StoreError("write the Redis URL as redis://:password@host:port/number") from None
        self._redis, self._ttl_milliseconds = Redis.from_pool(pool), ceil(ttl * 1000)

    async def append_turn(
        self, conversation_id: str, turn_index: int, state: bytes, exchange: Exchange
    ) -> bool:
        return await self.replace_turn(conversation_id, turn_index, b"", state, exchange)

    async def replace_turn(
        self,
        conversation_id: str,
        turn_index: int,
        old_reply: bytes,
        state: bytes,
        exchange: Exchange,
    ) -> bool:
        ttl, keys = self._ttl_milliseconds, [_KEY_PREFIX + conversation_id]
        arguments = [turn_index, old_reply, state, exchange.request, exchange.reply, ttl]
        if exchange.log_record:
            keys += _LOG_QUEUE_KEY, _LOG_PREFIX + conversation_id
            arguments += conversation_id, exchange.log_record, 0 if exchange.is_last else ttl
        return bool(await self._run_script(_WRITE_TURN_SCRIPT, keys, *arguments))

    async def get_snapshot(self, conversation_id: str) -> Snapshot | None:
        turn_index, state = await self._execute_command(
            "HMGET", _KEY_PREFIX + conversation_id, "turn", "state"
        )
        return None if turn_index is None else Snapshot(turn_index=int(turn_index), state=state)

    async def get_exchange(self, conversation_id: str, turn_index: int) -> Exchange | None:
        request, reply = await self._execute_command(
            "HMGET", _KEY_PREFIX + conversation_id, f"request:{turn_index}", f"reply:{turn_index}"
        )
        return None if reply is None else Exchange(request=request, reply=reply)

    async def get_replies(self, conversation_id: str) -> list[bytes]:
        fields = await self._execute_command("HGETALL", _KEY_PREFIX + conversation_id)
        return [
            fields[b"reply:%d" % turn_index]
            for turn_index in range(int(fields.get(b"turn", -1)) + 1)
        ]

    async def delete_conversation(self, conversation_id: str) -> bool:
        keys = [_KEY_PREFIX + conversation_id, _LOG_QUEUE_KEY, _LOG_PREFIX + conversation_id]
        return bool(await self._run_script(_DELETE_CONVERSATION_SCRIPT, keys, conversation_id))

    async def delete_expired_conversations(self) -> None:
        """Do nothing, because Redis expires keys itself."""

    async def claim_queued_calls(self, lease_seconds: float) -> list[QueuedCall]:
        rows = await self._run_script(_CLAIM_CALLS_SCRIPT, [_LOG_QUEUE_KEY], lease_seconds * 1000)
        calls = []
        for conversation_id, fields in rows:
            pairs = batched(fields, 2, strict=True)
            records = {int(name): record for name, record in pairs if name.isdigit()}
            calls.append(QueuedCall(conversation_id.decode(), records))
        return calls

    async def delete_queued_calls(self, conversation_ids: Sequence[str]) -> None:
        await self._run_script(_DELETE_CALLS_SCRIPT, [_LOG_QUEUE_KEY], *conversation_ids)

    async def check_connection(self) -> None:
        await self._execute_command("PING")

    async def close(self) -> None:
        await self._redis.aclose()

    async def _run_script(self, script: str, keys: Sequence[str], *arguments: object) -> Any:
        return await self._execute_command("EVAL", script, len(keys), *keys, *arguments)

    async def _execute_command(self, *command: object) -> Any:
        try:
            return await self._redis.execute_command(*command)  # type: ignore[no-untyped-call]
        except RedisError as error:
            raise StoreError(f"Redis: {error}") from error
