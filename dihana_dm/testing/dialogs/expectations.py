"""The comparison of one decision with what a dialog test expects."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import time
from typing import Any, NamedTuple

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.pipeline.decision import Decision
from dihana_dm.testing.dialogs.cases import TurnCase
from dihana_dm.utils.validation import suggest_name


class ActionCall(NamedTuple):
    """An action that ran, and the arguments that it received."""

    name: str
    arguments: Mapping[str, str]


class Mismatch(NamedTuple):
    """An expectation that was not met: the key in the test file, and the two values."""

    key: str
    expected: object
    actual: object

    def __str__(self) -> str:
        return f"{self.key}: expected {self.expected!r}, got {self.actual!r}"


def find_mismatches(
    task: Task, case: TurnCase, decision: Decision, action_calls: Sequence[ActionCall]
) -> Iterator[Mismatch]:
    """Yield each expectation of `case` that `decision` and the turn's `action_calls` do not meet.

    Raises:
        InputError: If `case` has a label or an attribute that `task` does not define.
    """
    if case.answer is not None:
        expected_answer = task.resolve_answer(case.answer).answer
        if not _matches_answer(expected_answer, decision.answer):
            yield Mismatch("answer", str(expected_answer), str(decision.answer))
    yield from _compare_values("values", task, case.values or {}, decision.values)
    for key, fragments, must_occur in (
        ("text_contains", case.text_contains, True),
        ("text_excludes", case.text_excludes, False),
    ):
        for fragment in [fragments] if isinstance(fragments, str) else fragments or ():
            text = decision.text
            if text is None or (fragment.casefold() in text.casefold()) != must_occur:
                yield Mismatch(key, fragment, text)
    if case.done is not None and case.done != decision.done:
        yield Mismatch("done", case.done, decision.done)
    if case.outcome is not None and case.outcome.lower() != decision.outcome:
        yield Mismatch("outcome", case.outcome, decision.outcome)

    call = action_calls[0] if action_calls else None
    actual_action = call.name if call else False
    expected_action = case.action if case.action is not None else case.action_arguments and True
    if expected_action is not None and expected_action not in (actual_action, call is not None):
        yield Mismatch("action", expected_action, actual_action)
    elif call and case.action_arguments:
        yield from _compare_values("action_arguments", task, case.action_arguments, call.arguments)


def _matches_answer(expected: Answer, actual: Answer) -> bool:
    return expected.label == actual.label and all(
        any(
            act.label == other.label and set(act.details) <= set(other.details)
            for other in actual.acts
        )
        for act in expected.acts
    )


def _compare_values(
    key: str, task: Task, expected: Mapping[str, Any], actual: Mapping[str, str]
) -> Iterator[Mismatch]:
    attribute_by_folded_name = {name.casefold(): name for name in task.attributes}
    for name, value in expected.items():
        if (attribute := attribute_by_folded_name.get(name.casefold())) is None:
            suggestion = suggest_name(name, task.attributes)
            raise InputError(f"{key}: the task has no attribute {name!r}{suggestion}")
        # TOML has its own types for times, dates and numbers.
        expected_text = value.isoformat("minutes") if isinstance(value, time) else str(value)
        actual_text = actual.get(attribute, "")
        if expected_text.casefold() != actual_text.casefold():
            yield Mismatch(f"{key}.{attribute}", expected_text, actual_text)
