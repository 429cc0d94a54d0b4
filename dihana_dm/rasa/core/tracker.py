"""The state of a conversation, and the features of it that rules and stories compare."""

from copy import replace

from msgspec import Struct

from dihana_dm.rasa.core.events import ActionRun, Event, LoopSet, SlotSet
from dihana_dm.rasa.core.slot_mappings import extract_slots
from dihana_dm.rasa.domain import LISTEN, REQUESTED_SLOT, Domain, Entity, Message, Slot

MAX_HISTORY = 16


class Snapshot(Struct, frozen=True, array_like=True):
    """The features of a conversation after `action`.

    Attributes:
        action: The previous action. After a user message it is `action_listen`.
        intent, entities: Those of the latest message, as far as they influence predictions.
        slots: The name and feature of each set slot that influences predictions.
        loop: The active form.
    """

    action: str
    intent: str = ""
    entities: tuple[str, ...] = ()
    slots: tuple[tuple[str, str], ...] = ()
    loop: str | None = None


class Tracker(Struct, omit_defaults=True):
    """A mutable conversation state. Copy it with `copy_tracker` before a change.

    Attributes:
        slots: The value of each set slot.
        history: The snapshots before the current one, oldest first. As in Rasa, the turns that a
            form consumes are absent.
        action, intent, entities, loop: As in `Snapshot`.
        is_loop_rejected: Whether the form could not use a message, and has not run since.
        message_count: The number of user messages.
    """

    slots: dict[str, str] = {}
    history: tuple[Snapshot, ...] = ()
    action: str = LISTEN
    intent: str = ""
    entities: tuple[str, ...] = ()
    loop: str | None = None
    is_loop_rejected: bool = False
    message_count: int = 0

    def copy_tracker(self) -> Tracker:
        """Return an independent copy."""
        return replace(self, slots=dict(self.slots))

    def get_snapshots(self, domain: Domain) -> tuple[Snapshot, ...]:
        """Return the history and then the current snapshot, with the features of `domain`."""
        features = (
            (name, compute_slot_feature(domain.slots.get(name), value))
            for name, value in self.slots.items()
        )
        slots = tuple(sorted((name, feature) for name, feature in features if feature))
        return *self.history, Snapshot(self.action, self.intent, self.entities, slots, self.loop)

    def add_message(self, domain: Domain, message: Message) -> None:
        """Record `message`, without filling slots."""
        self.intent, self.entities = message.intent, compute_entity_features(domain, message)
        self.message_count += 1

    def add_action(self, domain: Domain, name: str) -> None:
        """Record that the action `name` runs."""
        is_reply_to_form = self.loop and self.action == LISTEN and not self.is_loop_rejected
        if is_reply_to_form and name == self.loop and self.history:
            *history, previous = self.history
            self.history = tuple(history)
            self.intent, self.entities = previous.intent, previous.entities
        else:
            self.history = self.get_snapshots(domain)[-MAX_HISTORY:]
        if is_reply_to_form or name == self.loop:
            self.is_loop_rejected = name != self.loop
        self.action = name

    def set_slot(self, name: str, value: str | None) -> None:
        """Set the slot `name` to `value`, or clear it if that is None."""
        if value is None:
            self.slots.pop(name, None)
        else:
            self.slots[name] = value

    def set_loop(self, name: str | None) -> None:
        """Activate the form `name`, or deactivate the active form if that is None."""
        self.loop, self.is_loop_rejected = name, False

    def apply_event(self, domain: Domain, event: Event) -> None:
        """Replay a story's `event`. The entities of a message fill slots, as they do in Rasa."""
        match event:
            case ActionRun(name):
                self.add_action(domain, name)
            case SlotSet(name, value):
                self.set_slot(name, value)
            case LoopSet(name):
                self.set_loop(name)
            case Message():
                self.add_message(domain, event)
                requested_slot = self.slots.get(REQUESTED_SLOT)
                self.slots |= extract_slots(domain, event, self.loop, requested_slot, "from_entity")


def create_tracker(domain: Domain) -> Tracker:
    """Return the state before the first message, with the initial slot values of `domain`."""
    values = {name: slot.initial_value for name, slot in domain.slots.items()}
    return Tracker(slots={name: value for name, value in values.items() if value is not None})


def compute_slot_feature(slot: Slot | None, value: str | None) -> str | None:
    """Return what predictions see of `value` in `slot`, or None if it counts as unset."""
    if slot is None or not slot.is_featurized or value is None:
        return None
    match slot.type:
        case "bool":
            return "true" if value.lower() in ("true", "1") else "false"
        case "categorical":
            return value.lower() if value.lower() in slot.values else "__other__"
        case "list" if value == "[]":
            return None
    return "set"


def compute_entity_features(domain: Domain, message: Message) -> tuple[str, ...]:
    """Return the names, roles and groups of the entities of `message` that `domain` featurizes."""
    used_names = domain.intents.get(message.intent)
    entities = (each for each in message.entities if used_names is None or each.name in used_names)
    return tuple(sorted({feature for entity in entities for feature in _list_labels(entity)}))


def _list_labels(entity: Entity) -> list[str]:
    labels = filter(None, (entity.role, entity.group))
    return [entity.name, *(f"{entity.name}#{label}" for label in labels)]
