"""Application rules: functions that allow, forbid or force an answer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.utils.validation import format_value


class Moment(NamedTuple):
    """The view of the dialog state that a rule receives."""

    concepts: tuple[str, ...]
    """The names of the active concepts."""
    values: Mapping[str, str]
    """The value of each filled attribute."""
    unsure: tuple[str, ...]
    """The names of the fields whose confidence is below the threshold."""
    turn: UserTurn
    """The user turn, including the context from the backend."""
    last: Answer
    """The previous system answer."""
    results: Any
    """The results of the backend query."""


Verdict = bool | str | None
"""True allows the answer, False forbids it, a string forces that answer, and None abstains."""

Rule = Callable[[Moment, Answer], Verdict]


def build_rule_context(task: Task, situation: Situation, results: Any) -> Moment:
    """Return the `Moment` for `situation` and the backend's `results`, with the task's names."""
    register = situation.register
    return Moment(
        concepts=task.get_field_names(register.filled_mask & task.concept_mask),
        values=task.get_values(register),
        unsure=task.get_field_names(register.unsure_mask),
        turn=situation.turn,
        last=situation.last,
        results=results,
    )


def evaluate_rules(rules: Sequence[Rule], moment: Moment, answer: Answer) -> tuple[Verdict, str]:
    """Call `rules` in order with `moment` and `answer`, until one does not abstain.

    Returns:
        The verdict and the name of that rule, or `(None, "")` if all rules abstain.

    Raises:
        TypeError: If a rule returns a value that is not a `Verdict`.
    """
    for rule in rules:
        verdict = rule(moment, answer)
        if isinstance(verdict, bool | str):
            return verdict, get_callable_name(rule)
        if verdict is not None:
            raise TypeError(
                f"rule {get_callable_name(rule)} must return True, False, an answer or None, "
                f"got {format_value(verdict)}"
            )
    return None, ""


def get_callable_name(function: object) -> str:
    """Return the name under which a model records `function`, a rule or a backend."""
    return getattr(function, "__name__", type(function).__name__)
