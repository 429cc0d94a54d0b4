"""The primitives of one turn: saying a response, and applying what a function returns."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dihana_dm.backends.actions import ActionExecutor
from dihana_dm.dialog.action import Action, ActionStatus
from dihana_dm.dialog.frozen import EMPTY_MAPPING, freeze_mapping
from dihana_dm.rasa.core.predictor import Prediction, Predictor
from dihana_dm.rasa.domain import (
    CONTENT_KEYS,
    DEFAULT_ACTIONS,
    REQUESTED_SLOT,
    Domain,
    Message,
    Response,
)
from dihana_dm.rasa.runtime.responses import (
    BUILTIN_PREFIX,
    fill_placeholders,
    format_lists,
    select_response,
)
from dihana_dm.rasa.runtime.session import Session

_RESULT_KEYS = "text", "response", "reset_slots", "followup_action"
_JSON_CONTENT_KEYS = "buttons", "custom", "attachment"
_logger = logging.getLogger(__name__)


@dataclass
class TurnContext:
    """A `session` while it answers one `message`.

    Attributes:
        predictor, session, message: The policy, the state that the turn changes, and its input.
        executor: Runs the application's functions. None in a simulated turn.
        history: The call's finished irreversible actions.
        filled_slots: The slots that the message filled and that the form has yet to validate.
        is_message_consumed: Whether a form has already had the message.
        is_denied: Whether the message is a no to a form's question whether to proceed.
        confirmation: The project's own confirmation that was said, and its index in the messages.
        question: The same for a response that may be a confirmation, though not named as one.
        followup_action: The action that a function has named to run next.
    """

    predictor: Predictor
    session: Session
    message: Message
    executor: ActionExecutor | None
    history: Sequence[Action] = ()
    filled_slots: set[str] = field(default_factory=set)
    is_message_consumed: bool = False
    is_denied: bool = False
    confirmation: tuple[Response, int] | None = None
    question: tuple[Response, int] | None = None
    followup_action: str | None = None

    @property
    def domain(self) -> Domain:
        """The project's domain."""
        return self.predictor.domain

    @property
    def slots(self) -> dict[str, str]:
        """The value of each set slot."""
        return self.session.tracker.slots

    def has_function(self, name: str) -> bool:
        """Return whether the application implements the custom action `name`."""
        return self.executor is not None and name in self.executor.functions

    def is_reply(self) -> bool:
        """Return whether the intent of the message means yes or no."""
        return self.message.intent in (*self.predictor.affirm_intents, *self.predictor.deny_intents)

    def select_next_action(self) -> Prediction:
        """Return the `followup_action`, or else the action that the policy predicts."""
        if self.followup_action:
            return Prediction(self.followup_action, "a function returned it as followup_action")
        return self.predictor.predict_action(self.session.tracker)

    def find_response(
        self, name: str, values: Mapping[str, str] = EMPTY_MAPPING
    ) -> Response | None:
        """Return the variation of response `name` for the slots and `values`, if there is one."""
        # The response of a retrieval intent is named after the full intent.
        full_name = f"utter_{self.message.full_intent}"
        name = full_name if full_name.startswith(f"{name}/") else name
        rotation = self.session.tracker.message_count - 1
        return select_response(self.domain, name, self.slots | dict(values), rotation)

    def say_response(self, name: str, values: Mapping[str, str] = EMPTY_MAPPING) -> Response | None:
        """Say and return `find_response(name, values)`."""
        if response := self.find_response(name, values):
            values = self.slots | dict(values)
            content = fill_placeholders(response.content, values)
            if text := response.content.get("text"):
                content["text"] = fill_placeholders(text, format_lists(self.domain, values))
            self.session.messages.append(content)
        return response

    def say_builtin(self, name: str, **values: str) -> None:
        """Say the built-in response `name` with `values`."""
        self.say_response(BUILTIN_PREFIX + name, values)

    def call_function(self, name: str) -> Action:
        """Run the read-only action `name` on all slots and the message, and apply its result."""
        assert self.executor, "has_function was checked"
        values = self.slots | {"user_text": self.message.text, "user_intent": self.message.intent}
        action = self.executor.execute_action(Action(name, freeze_mapping(values), ""))
        self.apply_result(action)
        return action

    def apply_result(self, action: Action) -> None:
        """Set the slots and say the messages that `action` returned, or report its failure."""
        if action.status == ActionStatus.FAILED and action.error:
            self.session.messages.append({"text": action.error})
        elif action.status == ActionStatus.UNKNOWN and action.idempotency_key:
            self.say_builtin("unknown")
        elif action.status == ActionStatus.UNAVAILABLE:
            self.say_builtin("unavailable")
        elif action.status != ActionStatus.SUCCEEDED:
            self.say_builtin("failed")
        values = {key: value for key, value in action.values.items() if key not in _RESULT_KEYS}
        for name, value in values.items():
            if slot := self.domain.slots.get(name):
                self.slots[name] = value.lower() if slot.type == "bool" else value
            elif name == REQUESTED_SLOT:
                self.slots[name] = value
        content = {
            key: _parse_json(value) if key in _JSON_CONTENT_KEYS else value
            for key, value in action.values.items()
            if value and (key == "text" or (key in CONTENT_KEYS and key not in self.domain.slots))
        }
        if content:
            self.session.messages.append(content)
        for name in _parse_names(action.values.get("response")):
            if not self.say_response(name, values):
                _logger.error("%s returned response=%r, which is not defined", action.name, name)
        self.reset_slots(*_parse_names(action.values.get("reset_slots")))
        if followup := action.values.get("followup_action"):
            domain = self.domain
            names = *domain.forms, *domain.responses, *domain.custom_actions, *DEFAULT_ACTIONS
            if followup in names:
                self.followup_action = followup
            else:
                _logger.error(
                    "%s returned followup_action=%r, which is not defined", action.name, followup
                )

    def reset_slots(self, *names: str) -> None:
        """Give the slots `names` the values that they had when the call began."""
        for name in names:
            slot = self.domain.slots.get(name)
            initial_value = self.session.defaults.get(name, slot.initial_value if slot else None)
            self.session.tracker.set_slot(name, initial_value)


def _parse_json(value: str) -> object:
    """Return the data that the executor has converted to `value`, or else that text."""
    try:
        return json.loads(value)
    except ValueError:
        return value


def _parse_names(value: str | None) -> list[str]:
    """Return one name, or the names of a list that the executor has converted to JSON."""
    try:
        return [str(name) for name in json.loads(value or "[]")]
    except ValueError, TypeError:
        return [value or ""]
