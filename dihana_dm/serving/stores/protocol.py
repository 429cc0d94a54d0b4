"""The interface of a conversation store. States, requests and replies are opaque JSON bytes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from dihana_dm.errors import DihanaError

MAX_CLAIMED_CALLS = 100


class StoreError(DihanaError):
    """The store cannot be opened, read or written."""


class UnknownConversationError(DihanaError):
    """The store has no conversation with the requested id."""

    def __init__(self) -> None:
        super().__init__("there is no such conversation: it may have expired or been deleted")


class Exchange(NamedTuple):
    """The data of one turn.

    Attributes:
        request, reply: the bodies.
        log_record: what to add to the log queue, if calls are logged. It is never read back here.
        is_last: whether the turn ends the call, which makes its log records due.
    """

    request: bytes
    reply: bytes
    log_record: bytes | None = None
    is_last: bool = False


class QueuedCall(NamedTuple):
    """A call in the log queue: its `conversation_id`, and its `records` by turn index."""

    conversation_id: str
    records: Mapping[int, bytes]


class Snapshot(NamedTuple):
    """The index of a conversation's last turn, and the `state` after it."""

    turn_index: int
    state: bytes


class Store(Protocol):
    """Durable storage of conversations. Any method may raise `StoreError`.

    An expired conversation counts as absent. A write that has returned survives a process crash.
    The log queue outlives conversations: a call in it is due once it ends, expires or is deleted.
    """

    async def append_turn(
        self, conversation_id: str, turn_index: int, state: bytes, exchange: Exchange
    ) -> bool:
        """Atomically store `state` and `exchange` if `turn_index` is the next; return if it was.

        Index 0 is the opening, which creates the conversation.
        """

    async def replace_turn(
        self,
        conversation_id: str,
        turn_index: int,
        old_reply: bytes,
        state: bytes,
        exchange: Exchange,
    ) -> bool:
        """Atomically replace the last turn if it has `turn_index` and `old_reply`; return if so."""

    async def get_snapshot(self, conversation_id: str) -> Snapshot | None:
        """Return the latest snapshot of `conversation_id`, or None if it is absent."""

    async def get_exchange(self, conversation_id: str, turn_index: int) -> Exchange | None:
        """Return the exchange at `turn_index` of `conversation_id`, or None if it is absent."""

    async def get_replies(self, conversation_id: str) -> list[bytes]:
        """Return the replies of `conversation_id` in order, or an empty list if it is absent."""

    async def delete_conversation(self, conversation_id: str) -> bool:
        """Delete `conversation_id`, and return whether it existed."""

    async def delete_expired_conversations(self) -> None:
        """Remove the data of expired conversations from storage."""

    async def claim_queued_calls(self, lease_seconds: float) -> list[QueuedCall]:
        """Return up to `MAX_CLAIMED_CALLS` due calls, which are due again after `lease_seconds`."""

    async def delete_queued_calls(self, conversation_ids: Sequence[str]) -> None:
        """Remove `conversation_ids` from the log queue."""

    async def check_connection(self) -> None:
        """Raise `StoreError` if the store is unavailable."""

    async def close(self) -> None:
        """Release the connection."""
