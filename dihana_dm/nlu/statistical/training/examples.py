"""What the statistical NLU learns from."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dihana_dm.dialog.example import Dialogs, Example, LoggedTurn
from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.sampling import DialogSample, list_logged_turns, sample_dialogs
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.language.reference_time import parse_reference_time
from dihana_dm.nlu.statistical.turn_context import TurnContext, build_turn_context
from dihana_dm.tracking.rule_tracker import RuleTracker, create_situation
from dihana_dm.utils.privacy import contains_identifier

MAX_SAMPLED_DIALOGS = 3000
"""A larger corpus is sampled, because the linear models gain little from more dialogs."""


class TrainingExample(NamedTuple):
    """One labelled utterance.

    Attributes:
        turn: The text and its items, with canonical values.
        context: The dialog state before the turn.
        dialog_index: A small number that is the same for all turns of one dialog.
        spans: The start and end character offset of an attribute's value, where they are known.
        system_values: The attribute-value pairs in the answer and the service results.
    """

    turn: UserTurn
    context: TurnContext
    dialog_index: int
    spans: Mapping[str, tuple[int, int]] = EMPTY_MAPPING
    system_values: Sequence[tuple[str, str]] = ()


def collect_examples(task: Task, dialogs: Dialogs) -> list[TrainingExample]:
    """Return the turns of the replayed `dialogs` that have text and are not held out.

    Of more than `MAX_SAMPLED_DIALOGS` dialogs it takes a sample that keeps the rare items.
    """
    with_text = [dialog for dialog in dialogs if any(map(has_training_text, dialog))]
    sample = sample_dialogs(with_text, MAX_SAMPLED_DIALOGS, _list_item_names, _list_values)
    return [
        example
        for index, dialog in enumerate(sample)
        for example in _convert_dialog(task, dialog, index)
    ]


def count_logged_values(task: Task, dialogs: Dialogs) -> Counter[tuple[str, str]]:
    """Return the number of dialogs with each attribute-value pair, in a corpus that is sampled.

    A name is thus known even if the sample has too few of its dialogs. The count stops just above
    `task.min_dialog_count`, and ignores the values of a user turn that has an identifier.
    """
    counts = Counter[tuple[str, str]]()
    if len(dialogs) <= MAX_SAMPLED_DIALOGS and not isinstance(dialogs, DialogSample):
        return counts
    saturated: set[tuple[str, str]] = set()
    for turns in list_logged_turns(dialogs):
        pairs, private_pairs = set(), set()
        for turn in (turn for turn in turns if not turn.out_of_domain):
            pairs.update(_list_system_values(turn))
            spoken = {(name, x.value) for name, x in turn.user.attributes.items()} - saturated
            pairs |= spoken
            if spoken and contains_identifier(turn.user.text):
                private_pairs |= spoken
        counts.update(pairs := pairs - private_pairs - saturated)
        saturated.update(pair for pair in pairs if counts[pair] > task.min_dialog_count)
    return counts


def has_training_text(example: Example) -> bool:
    """Return whether `example` has text and is not held out."""
    return example.answer is not None and bool(example.situation.turn.text.strip())


def _list_item_names(dialog: Sequence[Example]) -> set[Hashable]:
    turns = (example.situation.turn for example in dialog if has_training_text(example))
    return {name for turn in turns for name in (*turn.acts, *turn.concepts, *turn.attributes)}


def _list_values(dialog: Sequence[Example]) -> set[tuple[str, str]]:
    turns = (example.situation.turn for example in dialog if has_training_text(example))
    return {(name, item.value) for turn in turns for name, item in turn.attributes.items()}


def _convert_dialog(
    task: Task, dialog: Sequence[Example], dialog_index: int
) -> Iterator[TrainingExample]:
    tracker, stated_values = RuleTracker(), dict[str, str]()
    previous = create_situation(task)._replace(register=dialog[0].situation.initial_register)
    today = parse_reference_time(dialog[0].today) if dialog[0].today else None
    for example in dialog:
        logged, turn = example.logged_turn, example.situation.turn
        if has_training_text(example):
            yield TrainingExample(
                turn=UserTurn(text=turn.text) if example.out_of_domain else turn,
                context=build_turn_context(task, previous, stated_values, today),
                dialog_index=dialog_index,
                system_values=_list_system_values(logged) if logged else (),
            )
        if example.answer is None:
            previous = example.situation
        elif not example.out_of_domain:
            answer = task.resolve_answer(example.answer)
            previous = tracker.commit_answer(task, example.situation, answer)
        if logged and logged.answer_values:
            stated_values = stated_values | {
                name: value
                for name, value in logged.answer_values.items()
                if name in task.attribute_indices
            }


def _list_system_values(turn: LoggedTurn) -> list[tuple[str, str]]:
    rows = turn.service_call.results if turn.service_call else ()
    return [pair for values in (turn.answer_values, *rows) for pair in values.items()]
