"""What a call remembers between turns. A `State` holds it as JSON, in `memory`."""

from typing import Any

import msgspec
from msgspec import Struct

from dihana_dm.rasa.core.tracker import Tracker


class Request(Struct, frozen=True):
    """An irreversible custom `action` and its `arguments`."""

    action: str
    arguments: dict[str, str]


class Session(Struct, omit_defaults=True):
    """The state of one call. The last four fields describe only its latest turn.

    Attributes:
        tracker: The state that rules and stories see.
        defaults: The slot values that the application started the call with.
        pending_action: The action that the bot has interrupted its story to confirm.
        submitted_form: The finished form whose slots are the next custom action's arguments.
        extra_arguments: The slots outside that form that messages have filled since it began.
        stated_slots: The slots that the project's own confirmation has stated.
        read_back: What the turn's question asks a yes for.
        messages: What the bot says.
        actions, reasons: The actions that ran, and why each did.
    """

    tracker: Tracker
    defaults: dict[str, str] = {}
    pending_action: str | None = None
    submitted_form: str | None = None
    extra_arguments: list[str] = []
    stated_slots: list[str] = []
    read_back: Request | None = None
    messages: list[dict[str, Any]] = []
    actions: list[str] = []
    reasons: list[str] = []


def encode_session(session: Session) -> str:
    """Return `session` as JSON."""
    return msgspec.json.encode(session).decode()


def decode_session(text: str) -> Session:
    """Return a new copy of the session in `text`, or raise `ValueError`."""
    return msgspec.json.decode(text, type=Session)
