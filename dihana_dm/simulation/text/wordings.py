"""The user turns of held-out dialogs, as templates that can express other values."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from random import Random
from typing import NamedTuple

from dihana_dm.corpus.corpus import Dialog
from dihana_dm.dialog.answer import OPENING
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.language.dates import as_date
from dihana_dm.nlu.entities import find_entities
from dihana_dm.training.phrases.alignment import Span, align_values

DEFAULT_TODAY = date(2000, 1, 1)


class Wording(NamedTuple):
    """One logged user turn.

    Attributes:
        turn: The text and its meaning.
        previous_answer: The answer that it replied to.
        spans: The position of each value that can be replaced by another.
        fixed_values: The values that the text expresses indirectly, such as booleans.
        accepted_names: The attributes whose values it takes over from the system's answers.
    """

    turn: UserTurn
    previous_answer: ResolvedAnswer
    spans: Mapping[str, Span]
    fixed_values: Mapping[str, str]
    accepted_names: frozenset[str]

    @property
    def stated_names(self) -> set[str]:
        """The attributes whose values the text expresses."""
        return {*self.spans, *self.fixed_values}

    def can_express(self, values: Mapping[str, str]) -> bool:
        """Return whether the wording can be filled so that it states only some of `values`."""
        return self.spans.keys() <= values.keys() and self.fixed_values.items() <= values.items()


class WordingIndex:
    """The wordings of the user turns of `dialogs`, which are in `language`, and of their values.

    Attributes:
        wordings_by_dialog: For each dialog, the wording of each turn.
        wordings: Those of all dialogs that have a text.
    """

    def __init__(self, task: Task, dialogs: Iterable[Dialog], language: str) -> None:
        self._task, self._language = task, language
        self._value_texts: dict[tuple[str, date | None], list[str]] = defaultdict(list)
        self.wordings_by_dialog = list(map(self._extract_wordings, dialogs))
        self.wordings = [
            wording for dialog in self.wordings_by_dialog for wording in dialog if wording.turn.text
        ]

    def fill_wording(
        self, wording: Wording, values: Mapping[str, str], today: date, rng: Random
    ) -> str:
        """Return the text of `wording` with `values` in its spans, in a call on `today`."""
        text = wording.turn.text
        for name, span in sorted(wording.spans.items(), key=lambda item: item[1], reverse=True):
            text = (
                text[: span.start]
                + self.sample_value_text(values[name], today, rng)
                + text[span.end :]
            )
        return text

    def sample_value_text(self, value: str, today: date, rng: Random) -> str:
        """Return words that a caller used for `value`, or `value` itself if none did."""
        return rng.choice(self._value_texts.get(_get_value_key(value, today), [value]))

    def _extract_wordings(self, dialog: Dialog) -> list[Wording]:
        today, previous_answer, wordings = get_dialog_date(dialog), OPENING, []
        system_values: set[str] = set()
        for turn in dialog.turns:
            user, _ = self._task.normalize_turn(turn.user)
            values = {name: value.value for name, value in user.attributes.items()}
            spans = align_values(user.text, values, find_entities(user.text, self._language, today))
            for name, span in spans.items():
                key = _get_value_key(values[name], today)
                self._value_texts[key].append(user.text[span.start : span.end])
            unaligned = {name: value for name, value in values.items() if name not in spans}
            accepted_names = frozenset(name for name in unaligned if values[name] in system_values)
            wordings.append(
                Wording(
                    turn=user,
                    previous_answer=self._task.resolve_answer(previous_answer),
                    spans=spans,
                    fixed_values={name: values[name] for name in unaligned.keys() - accepted_names},
                    accepted_names=accepted_names,
                )
            )
            previous_answer = turn.answer
            system_values.update(turn.answer_values.values())
        return wordings


def get_dialog_date(dialog: Dialog) -> date:
    """Return the day of `dialog`, or `DEFAULT_TODAY` if the log has none."""
    return date.fromisoformat(dialog.today[:10]) if dialog.today else DEFAULT_TODAY


def _get_value_key(value: str, today: date) -> tuple[str, date | None]:
    return value, today if as_date(value) else None  # "tomorrow" is valid on one day only
