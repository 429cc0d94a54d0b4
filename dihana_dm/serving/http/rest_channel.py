"""Rasa's REST channel, on top of the service's conversations. It serves any model."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from dihana_dm.errors import StateError
from dihana_dm.serving.http.schemas import (
    Reply,
    RestMessage,
    RestReply,
    Turn,
    decode_message,
    encode_json,
)
from dihana_dm.serving.http.service import ConversationService

_MAX_ATTEMPTS = 5


async def submit_rest_message(service: ConversationService, body: bytes) -> bytes:
    """Apply the `RestMessage` in `body` as its sender's next turn; return the `RestReply` list.

    Raises:
        InputError: if `body` is invalid.
        StateError: if other messages of the sender keep taking the next turn first.
    """
    request = decode_message(body, RestMessage)
    digest = blake2b(str(request.sender).encode(), digest_size=16).hexdigest()
    alias, remaining_attempts = f"rest-{digest}", _MAX_ATTEMPTS
    is_retry = False
    while True:
        conversation_id, turn_index = await service.prepare_next_turn(alias)
        # A message that lost its turn to another was written before that one's answer, so it is
        # not a reply to a read-back.
        turn = Turn(turn_index, words=request.message, interrupted=is_retry)
        try:
            reply_body = await service.submit_turn(conversation_id, encode_json(turn))
        except StateError:
            is_retry, remaining_attempts = True, remaining_attempts - 1
            if not remaining_attempts:
                raise
            continue
        reply = decode_message(reply_body, Reply)
        messages = (
            [{"text": reply.text or reply.answer}] if reply.messages is None else reply.messages
        )
        parts = (part for message in messages for part in _split_message(message))
        return encode_json([RestReply(request.sender, **part) for part in parts])


def _split_message(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield `message` in the parts that Rasa sends, because a widget renders one kind per part."""
    if "buttons" in message:
        yield {key: message[key] for key in ("text", "buttons") if key in message}
    else:
        yield from ({"text": text} for text in message.get("text", "").split("\n\n") if text)
    for key in "custom", "image", "attachment":
        if key in message:
            yield {key: message[key]}
