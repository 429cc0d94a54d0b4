"""`simulate_text`: whole calls in words, through the manager's NLU, backend and actions."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import cycle, islice
from random import Random
from typing import Any, NamedTuple

from dihana_dm.corpus.corpus import Corpus, Dialog, Turn
from dihana_dm.corpus.reading import CorpusLike, load_corpus
from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.roles import Role
from dihana_dm.errors import InputError
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.nlu.statistical.training.vocabulary import detect_language
from dihana_dm.simulation.runner import MAX_CALLS
from dihana_dm.simulation.text.caller import TextCaller, is_same_value
from dihana_dm.simulation.text.goals import Goal, Request, extract_goal
from dihana_dm.simulation.text.wordings import WordingIndex

MAX_TURNS = 20


class CallResult(StrEnum):
    """How a call ended."""

    CORRECT = "correct"
    """The transaction ran, or the query was answered, with the caller's values."""
    WRONG = "wrong"
    """The same happened with other values."""
    INCOMPLETE = "incomplete"
    """The manager ended the call first, or the caller hung up after `MAX_TURNS` turns."""


class TextCall(NamedTuple):
    """One simulated call, and whether its goal was a transaction."""

    dialog: Dialog
    has_transaction: bool
    result: CallResult


@dataclass(frozen=True)
class TextSimulation:
    """The result of `simulate_text`. `str` formats it as a table."""

    calls: tuple[TextCall, ...]

    @property
    def corpus(self) -> Corpus:
        """The calls, with the frames that the NLU produced."""
        return Corpus((call.dialog for call in self.calls), "synthetic calls")

    def to_json(self) -> dict[str, dict[str, Any]]:
        """Return the counts of each `CallResult`, for `transactions` and for `queries`."""
        data = {}
        for name, has_transaction in (("transactions", True), ("queries", False)):
            calls = [call for call in self.calls if call.has_transaction == has_transaction]
            counts = Counter(call.result for call in calls)
            turn_count = sum(len(call.dialog.turns) for call in calls)
            data[name] = {
                "calls": len(calls),
                **{result.value: counts[result] for result in CallResult},
                "turns_per_call": turn_count / max(len(calls), 1),
            }
        return data

    def __str__(self) -> str:
        from dihana_dm.utils.terminal import build_numeric_table, render_text

        table = build_numeric_table("goal", "calls", *(f"%{each}" for each in CallResult), "turns")
        for name, row in self.to_json().items():
            if call_count := row["calls"]:
                shares = (f"{100 * row[result] / call_count:.1f}" for result in CallResult)
                table.add_row(name, f"{call_count:,}", *shares, f"{row['turns_per_call']:.2f}")
        return render_text("Simulated callers who type. No real action is executed.", "", table)


def simulate_text(
    manager: DialogManager, wordings: CorpusLike, *, calls: int = 1000, seed: int = 0
) -> TextSimulation:
    """Measure a manager on callers who type.

    Args:
        manager: The manager under test. Its actions are replaced by ones that only record.
        wordings: Dialogs with text that it was not trained on. They supply goals and sentences.
        calls: The number of calls. The goals are used in rotation.
        seed: The seed of the choice of sentences.

    Returns:
        The calls and their results.

    Raises:
        InputError: If `calls` is out of range, or `wordings` has no text or no answered request.
    """
    if not 1 <= calls <= MAX_CALLS:
        raise InputError(f"calls must be from 1 to {MAX_CALLS:,}, got {calls:,}")
    corpus, task = load_corpus(wordings), manager.task
    index = WordingIndex(task, corpus, detect_language(turn.user.text for turn in corpus.turns()))
    pairs = zip(corpus, index.wordings_by_dialog, strict=True)
    goals = [goal for dialog, each in pairs if (goal := extract_goal(task, dialog, each))]
    if not (index.wordings and goals):
        missing = "a request that was answered" if index.wordings else "the user's text"
        raise InputError(f"wordings must have {missing} in some dialog, and {corpus.name} has none")
    return TextSimulation(
        tuple(
            _run_call(manager, goal, index, f"synthetic-{seed}-{number}")
            for number, goal in enumerate(islice(cycle(goals), calls), 1)
        )
    )


def _run_call(manager: DialogManager, goal: Goal, index: WordingIndex, call_id: str) -> TextCall:
    task, executed = manager.task, list[Request]()

    def record_action(name: str, values: Mapping[str, str], idempotency_key: str) -> None:
        executed.append(Request(name, values))

    actions = {name: partial(record_action, name) for name in task.transactions}
    conversation = manager.with_actions(actions).start(today=goal.today)
    caller = TextCaller(task, goal, index, Random(call_id))
    decision, turns, result = conversation.opening, list[Turn](), CallResult.INCOMPLETE
    while result == CallResult.INCOMPLETE and len(turns) < MAX_TURNS and not decision.done:
        text = caller.generate_reply(task.resolve_answer(decision.answer), decision.answer_values)
        decision = conversation.hear(text)
        turns.append(
            Turn(
                user=decision.turn,
                answer=decision.answer,
                answer_text=decision.text or "",
                answer_values=freeze_mapping(decision.answer_values),
            )
        )
        if executed:
            result = _judge_result(caller.request, executed[0])
        elif not goal.transaction and Role.FULFILS in task.resolve_answer(decision.answer).roles:
            concept, values = caller.request
            expected = Request(concept, {name: values[name] for name in caller.spoken_names})
            result = _judge_result(expected, Request(concept, decision.values))
    dialog = Dialog(tuple(turns), id=call_id, today=goal.today.isoformat())
    return TextCall(dialog, has_transaction=bool(goal.transaction or executed), result=result)


def _judge_result(expected: Request, actual: Request) -> CallResult:
    is_correct = actual.concept == expected.concept and all(
        is_same_value(actual.values.get(name, ""), value) for name, value in expected.values.items()
    )
    return CallResult.CORRECT if is_correct else CallResult.WRONG
