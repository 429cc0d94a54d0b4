"""Reads stories and rules as sequences of events."""

from collections.abc import Collection

from dihana_dm.rasa.core.events import (
    ActionRun,
    Alternatives,
    Checkpoint,
    Event,
    LoopSet,
    SlotSet,
    Step,
    Story,
)
from dihana_dm.rasa.domain import (
    BACK,
    DEFAULT_ACTIONS,
    DEFAULT_INTENT_ACTIONS,
    FALLBACK_ACTION,
    FALLBACK_ACTIONS,
    FALLBACK_INTENT,
    REQUESTED_SLOT,
    Domain,
    Entity,
    Message,
    format_slot_value,
)
from dihana_dm.rasa.project.example_reader import parse_annotations
from dihana_dm.rasa.project.yaml_reader import Location, Node, Notice
from dihana_dm.utils.validation import suggest_name

_STORY_KEYS = "story", "rule", "steps", "condition", "conversation_start", "wait_for_user_input"
_STEP_KEYS = (
    *("intent", "user", "entities", "action", "slot_was_set", "active_loop", "checkpoint", "or"),
)
_IGNORED_ACTIONS = "action_unlikely_intent", "action_extract_slots"
_APPROXIMATED_ACTIONS = {BACK, *FALLBACK_ACTIONS} - {FALLBACK_ACTION}
_DEFAULT_SLOTS = REQUESTED_SLOT, "session_started_metadata"
_UNSPECIFIED_VALUES = {"bool": "true", "float": "1", "list": '["filled"]'}


class _UnsupportedStepError(Exception):
    """A step that makes its whole story unusable. The argument is a `Notice`."""


class StoryReader:
    """Reads stories for `domain`, and appends what it ignores to `notices`."""

    def __init__(self, domain: Domain, notices: list[Notice]) -> None:
        self._domain, self._notices = domain, notices
        self.story_locations: dict[str, Location] = {}
        retrieval_actions = (name.partition("/")[0] for name in domain.responses)
        self._actions = {
            *DEFAULT_ACTIONS,
            *domain.forms,
            *domain.custom_actions,
            *retrieval_actions,
        }

    def read_stories(self, section: Node) -> list[Story]:
        """Return the supported stories or rules in `section`.

        Raises:
            InputError: If a story has the wrong structure.
        """
        stories = []
        for node in section.get_items():
            name = node.get_child("story").get_text() or node.get_child("rule").get_text()
            self._notices += node.find_unknown_keys(_STORY_KEYS, repr(name))
            try:
                story = Story(
                    source=f"{name!r} ({node.location})",
                    steps=self._read_steps(node.get_child("steps")),
                    condition=self._read_steps(node.get_child("condition")),
                    is_conversation_start=node.get_child("conversation_start").value is True,
                    waits_for_user=node.get_child("wait_for_user_input").value is not False,
                )
            except _UnsupportedStepError as error:
                location, cause = error.args[0]
                self._notices.append(Notice(location, f"{name!r} is skipped: {cause}"))
            else:
                stories.append(story)
                self.story_locations[story.source] = node.location
        return stories

    def _read_steps(self, node: Node) -> tuple[Step, ...]:
        steps: list[Step] = []
        for item in node.get_items():
            entries = item.get_entries()
            if "checkpoint" in entries:
                condition = tuple(self._read_slots(item.get_child("slot_was_set")))
                steps.append(Checkpoint(entries["checkpoint"].get_name(), condition))
            elif "or" in entries:
                options = entries["or"].get_items()
                steps.append(Alternatives(tuple(tuple(self._read_events(o)) for o in options)))
            else:
                steps += self._read_events(item)
        return tuple(steps)

    def _read_events(self, node: Node) -> list[Event]:
        entries = node.get_entries()
        if "intent" not in entries and entries.keys() & {"user", "bot"}:
            cause = "end-to-end steps, which have text and no intent or action, are not supported"
            raise _UnsupportedStepError(Notice(node.location, cause))
        self._notices += node.find_unknown_keys(_STEP_KEYS, "a step")
        events: list[Event] = []
        if "intent" in entries:
            events.append(self._read_message(node))
        if "action" in entries:
            events += self._read_action(entries["action"])
        if "active_loop" in entries:
            events.append(LoopSet(entries["active_loop"].get_text() or None))
        return [*events, *self._read_slots(node.get_child("slot_was_set"))]

    def _read_action(self, node: Node) -> list[Event]:
        if (name := node.get_name().partition("/")[0]) in _IGNORED_ACTIONS:
            if name == "action_unlikely_intent":
                raise _UnsupportedStepError(Notice(node.location, f"{name} is never predicted"))
            return []
        if name in _APPROXIMATED_ACTIONS and name not in self._domain.custom_actions:
            self._notices.append(Notice(node.location, f"{name} only asks the user to rephrase"))
        if name.startswith("utter_") and name not in self._actions:
            self._notices.append(Notice(node.location, f"the domain has no response {name}"))
        elif name not in self._actions:
            self._actions.add(name)
            message = f"{name} is not in the domain; it is treated as a custom action"
            self._notices.append(Notice(node.location, message))
            self._domain.custom_actions.append(name)
        return [ActionRun(name)]

    def _read_message(self, node: Node) -> Message:
        text, spans = parse_annotations(node.get_child("user").get_text().strip(), node.location)
        entities = [span.entity for span in spans]
        for item in node.get_child("entities").get_items():
            if not isinstance(item.value, dict):
                entities.append(Entity(item.get_name()))
                continue
            values = {key: format_slot_value(child.to_data()) for key, child in item.value.items()}
            role, group = values.pop("role", None), values.pop("group", None)
            if "entity" in values and "entity" not in self._domain.entities:
                values = {values["entity"] or "": values.get("value")}
            entities += [Entity(name, value, role, group) for name, value in values.items()]
        intent = node.get_child("intent").get_name().removeprefix("/")
        message = Message(intent, tuple(entities), text)
        intents = (*self._domain.intents, *DEFAULT_INTENT_ACTIONS, FALLBACK_INTENT)
        self._check_name(node.get_child("intent"), "intent", message.intent, intents)
        return message

    def _check_name(self, node: Node, kind: str, name: str, names: Collection[str]) -> None:
        if name not in names:
            message = f"the domain has no {kind} {name}{suggest_name(name, names)}"
            self._notices.append(Notice(node.location, message))

    def _read_slots(self, node: Node) -> list[Event]:
        events: list[Event] = []
        for item in node.get_items():
            if isinstance(item.value, dict):
                values = {
                    key: format_slot_value(each.to_data()) for key, each in item.value.items()
                }
            else:
                slot = self._domain.slots.get(item.get_name())
                value = _UNSPECIFIED_VALUES.get(slot.type if slot else "", "filled")
                values = {item.get_name(): value}
            for name in values.keys() - _DEFAULT_SLOTS:
                self._check_name(item, "slot", name, self._domain.slots)
            events += [SlotSet(name, value) for name, value in values.items()]
        return events
