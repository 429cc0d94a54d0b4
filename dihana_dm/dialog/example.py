"""Training examples for policies."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.service_call import ServiceCall
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.turn import UserTurn


class LoggedTurn(Protocol):
    """A user turn with what the logged system did; see `Turn`."""

    @property
    def user(self) -> UserTurn: ...
    @property
    def answer(self) -> Answer: ...
    @property
    def out_of_domain(self) -> bool: ...
    @property
    def answer_text(self) -> str: ...
    @property
    def answer_values(self) -> Mapping[str, str]: ...
    @property
    def service_call(self) -> ServiceCall | None: ...
    @property
    def state(self) -> Mapping[str, str] | None: ...


class LoggedDialog(Protocol):
    """A logged call; see `Dialog`."""

    @property
    def turns(self) -> Sequence[LoggedTurn]: ...
    @property
    def today(self) -> str | None: ...
    @property
    def defaults(self) -> Mapping[str, Any]: ...


class Example(NamedTuple):
    """One turn of a corpus: the tracked situation and the logged answer."""

    situation: Situation
    """The dialog state after the user's turn."""
    answer: Answer | None
    """None for a turn that is held out for testing and is only history."""
    out_of_domain: bool = False
    """Whether the corpus marks the user's turn as out of domain."""
    logged_turn: LoggedTurn | None = None
    """The labels that stages learn from, or None if the turn is held out. Never an input."""
    today: str | None = None
    """The ISO date or datetime of the call, if logged."""


Dialogs = Sequence[Sequence[Example]]


def iter_labeled_examples(dialogs: Dialogs) -> Iterator[tuple[Situation, Answer]]:
    """Yield the situation and answer of each in-domain example of `dialogs` that has an answer."""
    for dialog in dialogs:
        for example in dialog:
            if example.answer is not None and not example.out_of_domain:
                yield example.situation, example.answer
