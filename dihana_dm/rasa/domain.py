"""The records of a domain and of a user message. A model stores them under these field names."""

import json
import re
from typing import Any

from msgspec import Struct

LISTEN = "action_listen"
FALLBACK_ACTION = "action_default_fallback"
RESTART = "action_restart"
SESSION_START = "action_session_start"
DEACTIVATE_LOOP = "action_deactivate_loop"
BACK = "action_back"
VALIDATE_MAPPINGS = "action_validate_slot_mappings"
FALLBACK_ACTIONS = (
    FALLBACK_ACTION,
    "action_two_stage_fallback",
    "action_default_ask_affirmation",
    "action_default_ask_rephrase",
)
DEFAULT_ACTIONS = (LISTEN, RESTART, SESSION_START, DEACTIVATE_LOOP, BACK, *FALLBACK_ACTIONS)
DEFAULT_INTENT_ACTIONS = {"restart": RESTART, "session_start": SESSION_START, "back": BACK}
FALLBACK_INTENT = "nlu_fallback"
REQUESTED_SLOT = "requested_slot"
CONTENT_KEYS = ("text", "buttons", "image", "custom", "attachment")
INCOMPLETE_PREFIX = "incomplete:"
"""Marks, in a tracker, an irreversible action that was due but has not succeeded."""

_CONFIRMATION_NAME = re.compile("confirm", re.IGNORECASE)
_CONTROL_NAME = re.compile("confirm|continu", re.IGNORECASE)


class Entity(Struct, frozen=True, omit_defaults=True):
    """An entity of a message. A story may name one without a `value`."""

    name: str
    value: str | None = None
    role: str | None = None
    group: str | None = None


class Message(Struct, frozen=True, omit_defaults=True):
    """A parsed user message. The `full_intent` of a retrieval intent is such as `faq/hours`."""

    full_intent: str = ""
    entities: tuple[Entity, ...] = ()
    text: str = ""

    @property
    def intent(self) -> str:
        """The intent that stories and mappings name."""
        return self.full_intent.partition("/")[0]


class MappingCondition(Struct, frozen=True):
    """The form that must be active, or None for no form, and the slot that it must request."""

    active_loop: str | None
    requested_slot: str | None = None


class SlotMapping(Struct, frozen=True, omit_defaults=True):
    """One way to fill a slot. The fields are the keys of Rasa's slot mappings."""

    type: str
    entity: str | None = None
    role: str | None = None
    group: str | None = None
    value: str | None = None
    action: str | None = None
    intents: tuple[str, ...] = ()
    excluded_intents: tuple[str, ...] = ()
    conditions: tuple[MappingCondition, ...] = ()


class Slot(Struct, frozen=True, omit_defaults=True):
    """A slot. `is_featurized` is `influence_conversation`, and `values` are its categories."""

    type: str = "any"
    is_featurized: bool = False
    initial_value: str | None = None
    values: tuple[str, ...] = ()
    mappings: tuple[SlotMapping, ...] = ()


class Form(Struct, frozen=True):
    """The slots that a form requests, in order, and the intents that must not fill them."""

    required_slots: tuple[str, ...]
    ignored_intents: tuple[str, ...] = ()


class Response(Struct, frozen=True):
    """One variation: the `content` that a channel gets, and the slot values that it requires."""

    content: dict[str, Any]
    condition: dict[str, str | None] = {}


class Domain(Struct):
    """What the bot can understand, remember and do.

    Attributes:
        intents: The entities that influence predictions after each intent; None means all.
        entities, slots, forms, responses: As the domain file declares them.
        custom_actions: The actions that the application implements.
        read_only_actions: The custom actions that run without confirmation.
        language: The ISO 639-1 code from the configuration.
        fallback_action: The action to run if no rule or story applies.
        carries_over_slots: Whether a new session keeps the slots.
    """

    intents: dict[str, tuple[str, ...] | None] = {}
    entities: list[str] = []
    slots: dict[str, Slot] = {}
    forms: dict[str, Form] = {}
    responses: dict[str, list[Response]] = {}
    custom_actions: list[str] = []
    read_only_actions: list[str] = []
    language: str = "en"
    fallback_action: str = FALLBACK_ACTION
    carries_over_slots: bool = True

    def is_irreversible_action(self, name: str) -> bool:
        """Return whether `name` is a custom action that runs only after a yes."""
        return name in self.custom_actions and name not in (
            *self.read_only_actions,
            *DEFAULT_ACTIONS,
        )

    def list_validators(self, form_name: str) -> list[str]:
        """Return the declared custom actions that validate the slots of the form `form_name`."""
        names = f"validate_{form_name}", VALIDATE_MAPPINGS
        return [name for name in names if name in self.custom_actions]

    def is_control_slot(self, name: str) -> bool:
        """Return whether slot `name` holds a yes or no to proceeding, and no data."""
        mappings = self.slots[name].mappings if name in self.slots else ()
        return bool(_CONTROL_NAME.search(name)) and any(
            mapping.type == "from_intent" for mapping in mappings
        )


def is_confirmation_name(name: str) -> bool:
    """Return whether the slot, response or action `name` is named as a confirmation."""
    return bool(_CONFIRMATION_NAME.search(name))


def format_slot_value(value: object) -> str | None:
    """Return `value` as a slot stores it: None, or text, which is JSON for any other type."""
    if value is None:
        return None
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
