"""Running dialog tests."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from time import perf_counter
from typing import Any, NamedTuple

from dihana_dm.backends.action_names import qualify_action_names
from dihana_dm.errors import ActionError, DihanaError, InputError
from dihana_dm.manager.conversation import Conversation
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.pipeline.decision import Decision
from dihana_dm.testing.dialogs.cases import DialogCase, TurnCase
from dihana_dm.testing.dialogs.expectations import ActionCall, Mismatch, find_mismatches


class TurnResult(NamedTuple):
    """The result of one scripted turn.

    Attributes:
        case: The turn and its expectations.
        decision: The manager's decision, or None if the turn could not be taken.
        mismatches: The expectations that were not met.
    """

    case: TurnCase
    decision: Decision | None
    mismatches: tuple[Mismatch, ...]


class DialogResult(NamedTuple):
    """The result of one dialog test: its `case`, the `turns` that ran, and the `seconds` taken."""

    case: DialogCase
    turns: list[TurnResult]
    seconds: float

    @property
    def passed(self) -> bool:
        """Whether every expectation was met."""
        return not any(turn.mismatches for turn in self.turns)


def run_dialog_test(
    manager: DialogManager, case: DialogCase, defaults: Mapping[str, Any] | None = None
) -> DialogResult:
    """Hold the call that `case` scripts, and check each turn.

    Args:
        manager: The manager under test. A transaction for which it has no function is stubbed.
        case: The test.
        defaults: Attribute values for `start`, which those of `case` override.

    Raises:
        InputError: If `case` does not fit the manager's task. The message names its location.
    """
    return next(run_dialog_tests(manager, [case], defaults))


def run_dialog_tests(
    manager: DialogManager, cases: Iterable[DialogCase], defaults: Mapping[str, Any] | None = None
) -> Iterator[DialogResult]:
    """Yield what `run_dialog_test` returns or raises for each of `cases`.

    It is faster, because the calls of one language share a pipeline and its compiled parsers.
    """
    recorder = _ActionRecorder(manager)

    @cache
    def build_manager(language: str | None) -> DialogManager:
        stubbed = manager.with_actions(recorder.actions)
        return stubbed.with_language(language) if language else stubbed

    for case in cases:
        yield _run_case(build_manager, recorder, case, defaults)


def _run_case(
    build_manager: Callable[[str | None], DialogManager],
    recorder: _ActionRecorder,
    case: DialogCase,
    defaults: Mapping[str, Any] | None,
) -> DialogResult:
    start_time, results, turn_location = perf_counter(), list[TurnResult](), ""
    try:
        manager = build_manager(case.language)
        call = manager.start({**(defaults or {}), **(case.defaults or {})}, case.today)
        for number, turn in enumerate(case.turns, 1):
            turn_location = f", turn {number}"
            if call.done:
                mismatch = Mismatch("call", "open", str(call.state.outcome))
                results.append(TurnResult(turn, None, (mismatch,)))
                break
            recorder.turn, recorder.calls = turn, []
            decision = _send_turn(call, turn)
            mismatches = tuple(find_mismatches(manager.task, turn, decision, recorder.calls))
            results.append(TurnResult(turn, decision, mismatches))
    except DihanaError as error:
        raise InputError(f"{case.location}{turn_location}: {error}") from error
    return DialogResult(case, results, perf_counter() - start_time)


def _send_turn(call: Conversation, turn: TurnCase) -> Decision:
    if turn.user.lstrip().startswith("("):
        return call.respond(turn.user)
    return call.hear(turn.user, turn.confidence)


class _ActionRecorder:
    """Records the action calls of the current turn, and stubs the actions that have no function."""

    def __init__(self, manager: DialogManager) -> None:
        self.turn, self.calls = TurnCase(user=""), list[ActionCall]()
        self._functions = qualify_action_names(manager.actions, manager.task)
        self.actions: dict[str, Callable[..., Any]] = {
            name: partial(self._run_action, name) for name in manager.task.transactions
        }

    def _run_action(self, name: str, values: Mapping[str, str], idempotency_key: str) -> Any:
        self.calls.append(ActionCall(name, dict(values)))
        if name in self._functions:
            return self._functions[name](dict(values), idempotency_key)
        if self.turn.action_error is not None:
            raise ActionError(self.turn.action_error)
        return {key: str(value) for key, value in (self.turn.action_result or {}).items()}
