"""The request and response bodies. The class names are the schema names in the OpenAPI document."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from dihana_dm.errors import InputError

MAX_TURNS = 1_000

Confidence = Annotated[float, Meta(ge=0, le=1)]


class Start(Struct, forbid_unknown_fields=True):
    """`defaults` override the task's default values; relative dates count from `today`."""

    defaults: dict[str, Any] | None = None
    today: str | None = None
    explain: bool = False


class Turn(Struct, forbid_unknown_fields=True):
    """The 1-based index `turn`, and exactly one of `frames`, `words`, `emma` and `nlsml`.

    `scale` is NLSML's maximum confidence. `results` and `explain` add fields to the reply.
    `interrupted` means that the caller did not hear all of the last answer, so a yes to it does
    not execute an action.
    """

    turn: Annotated[int, Meta(ge=1, le=MAX_TURNS)]
    frames: str | dict[str, Any] | None = None
    words: str | list[Any] | dict[str, Any] | None = None
    emma: str | None = None
    nlsml: str | None = None
    confidence: Confidence = 1.0
    scale: Literal[1, 100] = 1
    interrupted: bool = False
    results: bool = False
    explain: bool = False

    def __post_init__(self) -> None:
        if (self.frames, self.words, self.emma, self.nlsml).count(None) != 3:
            raise ValueError("a turn needs exactly one of `frames`, `words`, `emma` and `nlsml`")
        if self.frames is not None and self.confidence < 1:
            raise ValueError("`confidence` is for words; frames carry their own, as in (Name@0.4)")


class Alternative(Struct):
    """An answer that was not selected, with its probability."""

    answer: str
    probability: float


class Field(Struct):
    """A field of the register. The value of an active concept is the empty string."""

    name: str
    kind: Literal["concept", "attribute"]
    value: str | None
    confidence: float


class Explanation(Struct):
    """The reasons for a decision, its alternatives, and the register and belief behind it."""

    reasons: list[str]
    alternatives: list[Alternative]
    fields: list[Field]
    belief: dict[str, dict[str, float]]


class Action(Struct):
    """The execution of a transaction. `error` is the cause of a failure or an unknown outcome."""

    name: str
    arguments: dict[str, str]
    idempotency_key: str
    status: Literal["pending", "succeeded", "failed", "unknown", "unavailable"]
    values: dict[str, str]
    error: str
    alternatives: list[dict[str, str]]


class Reply(Struct, omit_defaults=True):
    """The answer to one turn. `user` is the parsed user turn. The opening is turn 0.

    `action` is the action that the answer reports. Only a transcript shows a pending one, with the
    `lease` of the server that is executing it. `messages` are a Rasa project's responses.
    `domain` is the active domain of a task that has several.
    """

    id: str
    turn: int
    user: dict[str, Any]
    answer: str
    text: str | None
    probability: float
    source: str
    register: str
    values: dict[str, str]
    done: bool
    outcome: str | None
    out_of_domain: bool = False
    domain: str | None = None
    answer_values: dict[str, str] | None = None
    action: Action | None = None
    messages: list[dict[str, Any]] | None = None
    lease: str | None = None
    results: Any = None
    explanation: Explanation | None = None


class Transcript(Struct):
    """The replies of a conversation, starting with the opening."""

    id: str
    turns: list[Reply]


class RestMessage(Struct):
    """A user message of Rasa's REST channel. `sender` identifies the conversation."""

    message: str
    sender: Annotated[str, Meta(min_length=1, max_length=1_000)] | int


class RestReply(Struct, omit_defaults=True):
    """A bot message of Rasa's REST channel. `recipient_id` is the `sender`."""

    recipient_id: str | int
    text: str | None = None
    buttons: Any = None
    image: Any = None
    custom: Any = None
    attachment: Any = None


class Problem(Struct):
    """The body of an error response."""

    detail: str


def decode_message[Message](body: bytes, schema: type[Message]) -> Message:
    """Return the JSON `body` as an instance of `schema`; raise `InputError` if it is invalid."""
    try:
        return msgspec.json.decode(body.removeprefix(BOM_UTF8), type=schema)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"the body is not valid: {str(error)[:300]}") from error
    except RecursionError:
        raise InputError("the body is nested too deeply") from None


def _convert_to_builtin(value: object) -> object:
    """Convert a type that msgspec does not support, such as `Answer` or a backend's results."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


encode_json = msgspec.json.Encoder(enc_hook=_convert_to_builtin).encode
