"""The steps of stories and rules."""

from dataclasses import dataclass

from dihana_dm.rasa.domain import Message


@dataclass(frozen=True, slots=True)
class ActionRun:
    """The bot runs the action `name`."""

    name: str


@dataclass(frozen=True, slots=True)
class SlotSet:
    """The slot `name` gets `value`. None clears it."""

    name: str
    value: str | None


@dataclass(frozen=True, slots=True)
class LoopSet:
    """The form `name` becomes active. None deactivates the active form."""

    name: str | None


type Event = Message | ActionRun | SlotSet | LoopSet


@dataclass(frozen=True, slots=True)
class Alternatives:
    """An `or` step: the events of any one of `options` occur."""

    options: tuple[tuple[Event, ...], ...]


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A link between stories. As an entry, it requires the slot values in `condition`."""

    name: str
    condition: tuple[Event, ...] = ()


type Step = Event | Alternatives | Checkpoint


@dataclass(frozen=True, slots=True, kw_only=True)
class Story:
    """A story or a rule. `source` is its name, file and line; only rules use the last fields."""

    source: str
    steps: tuple[Step, ...]
    condition: tuple[Step, ...] = ()
    is_conversation_start: bool = False
    waits_for_user: bool = True
