"""Limits on the request rate of each conversation and each client address."""

from math import ceil
from time import monotonic

from starlette.exceptions import HTTPException
from starlette.types import Scope

from dihana_dm.errors import InputError
from dihana_dm.serving.http.access_control import is_loopback
from dihana_dm.serving.http.shared_memory import BUCKET_COUNT, SharedMemory
from dihana_dm.serving.settings import DEFAULT_RATE_LIMIT

CONVERSATION_RATE, CONVERSATION_BURST = 20, 200
_CLIENT_BURST_SECONDS = 10
_BYTES_PER_REQUEST = 1024
"""Parsing time grows with the body, so each further block of this size counts as a request."""


class RateLimiter:
    """Token buckets in `memory` that refill at `rate` per second and hold `burst`.

    A bucket is the time at which it is full again. Workers update it without a lock, which a killed
    worker could not release, so two requests in the same microsecond may count as one. `subject`
    names a key in the error message.
    """

    def __init__(self, memory: SharedMemory, rate: float, burst: float, subject: str) -> None:
        self._rate, self._burst_seconds, self._subject = rate, burst / rate, subject
        self._key_hashes = memory.bucket_keys.data.cast("B").cast("q")
        self._refill_times = memory.bucket_refill_times.data.cast("B").cast("d")

    def consume_tokens(self, key: object, token_count: int) -> None:
        """Take `token_count` tokens from `key`, or raise `HTTPException` (429) if it has none."""
        now, key_hash = monotonic(), hash(key)  # forked workers have the same hash seed
        index = key_hash % BUCKET_COUNT
        stored_time = self._refill_times[index]
        refill_time = max(stored_time, now) if self._key_hashes[index] == key_hash else now
        if (wait_seconds := refill_time - now - self._burst_seconds) > 0:
            detail = f"{self._subject} may send {self._rate:g} requests a second; retry later"
            raise HTTPException(429, detail, {"Retry-After": str(ceil(wait_seconds))})
        refill_time += token_count / self._rate
        # Of two keys that collide, the one that is nearer its limit keeps the entry.
        if refill_time > stored_time:
            self._key_hashes[index], self._refill_times[index] = key_hash, refill_time


class RequestLimits:
    """The limits of one server.

    Args:
        memory: where its workers keep the buckets.
        client_rate: the requests a second from one address. If None, it is `DEFAULT_RATE_LIMIT`
            and loopback is exempt, because behind a proxy all clients share that address.

    Raises:
        InputError: if `client_rate` is not positive.
    """

    def __init__(self, memory: SharedMemory, client_rate: float | None) -> None:
        if client_rate is not None and not client_rate > 0:
            raise InputError(f"rate_limit must be positive, got {client_rate}")
        self._exempts_loopback = client_rate is None
        rate = client_rate or DEFAULT_RATE_LIMIT
        self._clients = RateLimiter(memory, rate, rate * _CLIENT_BURST_SECONDS, "a client")
        self._conversations = RateLimiter(
            memory, CONVERSATION_RATE, CONVERSATION_BURST, "a conversation"
        )

    def admit_request(self, scope: Scope, path_parameters: tuple[str, ...], body_size: int) -> None:
        """Count a request of `body_size` bytes, or raise `HTTPException` (429).

        `scope` has the client's address, and `path_parameters` the conversation's id, if any.
        """
        token_count = 1 + body_size // _BYTES_PER_REQUEST
        # The conversation is first, so that its rejected requests do not count for its gateway.
        if path_parameters:
            self._conversations.consume_tokens(path_parameters, token_count)
        client = scope.get("client")
        if client and not (self._exempts_loopback and is_loopback(client[0])):
            self._clients.consume_tokens(client[0], token_count)
