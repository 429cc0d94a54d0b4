"""Conversion of per-speaker utterance sequences into turns, shared by several readers."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby

from dihana_dm.corpus.corpus import Dialog, Turn
from dihana_dm.dialog.answer import Act, Answer
from dihana_dm.dialog.service_call import ServiceCall, parse_values
from dihana_dm.dialog.turn import UserTurn, validate_text
from dihana_dm.errors import InputError

_UNLABELLED = Act("Undefined")


@dataclass
class Utterance:
    """One labelled utterance, filled in by a reader.

    Attributes:
        is_user: Whether the speaker is the user rather than the system.
        text: The transcript.
        line: Line number in the source file, or 0 if unknown.
        concepts: The concepts that the user requests.
        attributes: The attribute values that the user gives.
        acts: The user's dialog acts.
        state: The true attribute values after the user's utterance, if annotated.
        answer: The system's dialog acts.
        answer_values: The values that the system states.
        service_call: The call that the system executed before this utterance.
    """

    is_user: bool
    text: str
    line: int = 0
    concepts: list[str] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    acts: list[str] = field(default_factory=list)
    state: dict[str, str] | None = None
    answer: list[Act] = field(default_factory=list)
    answer_values: dict[str, str] = field(default_factory=dict)
    service_call: ServiceCall | None = None


def build_turns(utterances: Iterable[Utterance]) -> tuple[Turn, ...]:
    """Return one turn for each run of user `utterances` and the system run that follows it.

    A leading system run and a trailing user run are dropped.

    Raises:
        InputError: A name, value or text is invalid.
    """
    runs = [list(run) for _, run in groupby(utterances, lambda utterance: utterance.is_user)]
    if runs and not runs[0][0].is_user:
        del runs[0]
    return tuple(map(_build_turn, runs[::2], runs[1::2], strict=False))


def filter_answered_dialogs(dialogs: Iterable[Dialog]) -> list[Dialog]:
    """Return the `dialogs` that have a turn, or raise `InputError` if no answer is labelled."""
    non_empty = [dialog for dialog in dialogs if dialog.turns]
    if non_empty and all(
        turn.answer.acts == (_UNLABELLED,) for dialog in non_empty for turn in dialog.turns
    ):
        raise InputError(
            f"{non_empty[0].file}: the system's turns have no dialog acts to learn from"
        )
    return non_empty


def sanitize_name(text: str) -> str:
    """Return `text` with the delimiters of the answer notation replaced by spaces."""
    return re.sub(r"[():,]", " ", text).strip()


def format_act_kind(name: str) -> str:
    """Return `name` as a level-1 label: `NOTIFY_SUCCESS` becomes `Notify-Success`."""
    return sanitize_name(name).title().replace("_", "-")


@contextmanager
def translate_schema_errors(location: str) -> Iterator[None]:
    """Re-raise errors caused by unexpected JSON structure as `InputError` at `location`."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{location}: the key {error} is missing") from error
    except (AttributeError, IndexError, TypeError) as error:
        raise InputError(f"{location}: a value has the wrong type: {error}") from error
    except InputError as error:
        raise InputError(f"{location}: {error}") from error


def _build_turn(user_run: list[Utterance], system_run: list[Utterance]) -> Turn:
    user = UserTurn(
        concepts=[name for utterance in user_run for name in utterance.concepts],
        attributes={
            name: value for utterance in user_run for name, value in utterance.attributes.items()
        },
        acts=[name for utterance in user_run for name in utterance.acts],
        text=" ".join(utterance.text for utterance in user_run),
    )
    answer = Answer.from_acts(
        dict.fromkeys(act for utterance in system_run for act in utterance.answer) or [_UNLABELLED]
    )
    answer_text = validate_text(
        " ".join(utterance.text for utterance in system_run), "an utterance"
    )
    answer_values = dict(item for each in system_run for item in each.answer_values.items())
    state = user_run[-1].state
    return Turn(
        user,
        answer,
        answer_text=answer_text,
        line=user_run[0].line,
        answer_values=parse_values(answer_values, "answer_values"),
        service_call=next((each.service_call for each in system_run if each.service_call), None),
        state=None if state is None else parse_values(state, "state"),
    )
