"""The corpus data types."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import overload

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.frozen import EMPTY_MAPPING, FrozenDict
from dihana_dm.dialog.service_call import ServiceCall
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn, Value


@dataclass(frozen=True, slots=True)
class Turn:
    """One user turn and the system's answer to it.

    Attributes:
        user: The user's input.
        answer: The system's logged answer.
        answer_text: The text of the answer, if logged.
        out_of_domain: Whether the user's input is labelled as out of domain.
        line: Line number in the source file, or 0 if the dialog's line number applies.
        answer_values: The values that the answer stated, by name.
        service_call: The query or transaction that the system executed before it answered.
        state: The true attribute values after the user's input, or None if not annotated.
    """

    user: UserTurn
    answer: Answer
    answer_text: str = ""
    out_of_domain: bool = False
    line: int = field(default=0, compare=False, repr=False)
    answer_values: FrozenDict[str] = EMPTY_MAPPING
    service_call: ServiceCall | None = None
    state: FrozenDict[str] | None = None


@dataclass(frozen=True, slots=True)
class Dialog:
    """One logged call.

    Attributes:
        turns: The turns in chronological order.
        id: The dialog's identifier, if any.
        group: A key, such as the speaker, whose dialogs can be assigned to the same fold.
        file: Path of the source file, if any.
        line: Line number in the source file, or 0 if unknown.
        today: The ISO date or datetime of the call, from which "tomorrow" is counted.
        defaults: The values that the call started with, as `DialogManager.start` takes them.
    """

    turns: tuple[Turn, ...]
    id: str = ""
    group: str = ""
    file: str = field(default="", compare=False, repr=False)
    line: int = field(default=0, compare=False, repr=False)
    today: str | None = None
    defaults: FrozenDict[str | Value | None] = EMPTY_MAPPING

    def format_location(self, turn_index: int) -> str:
        """Return the file, line, dialog id and turn number of `turn_index`, for messages."""
        line = self.turns[turn_index].line or self.line
        parts = self.file, line and f"line {line}", self.id and f"dialog {self.id}"
        return ", ".join([*(part for part in parts if part), f"turn {turn_index + 1}"])


class Corpus(Sequence[Dialog]):
    """An immutable sequence of dialogs. Slicing and `+` return a new corpus.

    Args:
        dialogs: The dialogs. Only these determine equality.
        name: The name that reports and error messages use.
        task: The task distributed with the dialogs, if any.
    """

    def __init__(
        self, dialogs: Iterable[Dialog], name: str = "corpus", task: Task | None = None
    ) -> None:
        self.dialogs, self.name, self.task = tuple(dialogs), name, task

    @property
    def turn_count(self) -> int:
        """The total number of turns."""
        return sum(len(dialog.turns) for dialog in self.dialogs)

    @property
    def files(self) -> list[str]:
        """The distinct source files, in order of first use."""
        return list(dict.fromkeys(dialog.file for dialog in self.dialogs))

    def turns(self) -> Iterator[Turn]:
        """Return an iterator over the turns of all dialogs, in order."""
        return (turn for dialog in self.dialogs for turn in dialog.turns)

    @overload
    def __getitem__(self, index: int) -> Dialog: ...
    @overload
    def __getitem__(self, index: slice) -> Corpus: ...
    def __getitem__(self, index: int | slice) -> Dialog | Corpus:
        if isinstance(index, slice):
            return Corpus(self.dialogs[index], self.name, self.task)
        return self.dialogs[index]

    def __len__(self) -> int:
        return len(self.dialogs)

    def __iter__(self) -> Iterator[Dialog]:
        return iter(self.dialogs)

    def __add__(self, other: Corpus) -> Corpus:
        # Logs without a task, such as those of `serve --log`, keep the other corpus's.
        has_conflict = self.task and other.task and self.task != other.task
        task = None if has_conflict else self.task or other.task
        return Corpus(self.dialogs + other.dialogs, f"{self.name} + {other.name}", task)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Corpus) and self.dialogs == other.dialogs

    def __repr__(self) -> str:
        return f"<Corpus {self.name}: {len(self):,} dialogs, {self.turn_count:,} turns>"
