"""The decisions of an imported project."""

import re
from typing import Any, override

from dihana_dm.dialog.action import Action
from dihana_dm.dialog.answer import Act, Answer
from dihana_dm.pipeline.decision import Decision
from dihana_dm.rasa.domain import LISTEN, REQUESTED_SLOT
from dihana_dm.rasa.runtime.session import Session

ACTION_KIND = "Action"
"""The level-1 label of every act. Its topic is the name of a Rasa action."""


def sanitize_name(name: str) -> str:
    """Return `name` without the characters that the notation reserves."""
    return re.sub(r"[():,]", "_", name)


def build_answer(session: Session) -> Answer:
    """Return the actions of the latest turn of `session`, as `(Action:utter_greet:Nil)`."""
    names = session.actions or [LISTEN]
    return Answer.from_acts(Act(ACTION_KIND, sanitize_name(name)) for name in names)


class StoryDecision(Decision):
    """A decision whose words and values come from a Rasa project's responses and slots."""

    __slots__ = ("_action", "_session")

    def set_turn(self, session: Session, action: Action | None) -> None:
        """Record the `session` after the turn, and the `action` that it requests or reports."""
        self._session, self._action = session, action

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The responses, each with any of `text`, `buttons`, `image`, `custom` and `attachment`."""
        return self._session.messages

    @property
    @override
    def text(self) -> str:
        return "\n".join(message["text"] for message in self.messages if "text" in message)

    @property
    @override
    def values(self) -> dict[str, str]:
        slots = self._session.tracker.slots
        return {name: value for name, value in slots.items() if value and name != REQUESTED_SLOT}

    @property
    @override
    def answer_values(self) -> dict[str, str]:
        text = self.text
        values = self.values | (dict(self._action.arguments) if self._action else {})
        return {name: value for name, value in values.items() if value in text}

    @property
    @override
    def action(self) -> Action | None:
        return self._action

    @override
    def explain(self) -> str:
        return "\n".join((f"heard: {self.turn or 'nothing'}", *self._session.reasons))
