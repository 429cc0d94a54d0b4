"""Replays test dialogs from their text, so that the later stages get the NLU's errors."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from dihana_dm.backends.protocol import Backend, get_name_lists
from dihana_dm.dialog.example import Dialogs, Example
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.evaluation.records import ParsedTurn
from dihana_dm.nlu.protocol import Nlu
from dihana_dm.pipeline.language import Language
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.turn_pipeline import TurnPipeline
from dihana_dm.policies.wizard import Wizard
from dihana_dm.tracking.protocol import Tracker
from dihana_dm.tracking.rule_tracker import skip_out_of_domain_turn
from dihana_dm.training.language_options import LanguageOptions
from dihana_dm.training.language_training import build_languages


class ParsedFold(NamedTuple):
    """The test dialogs of a fold, as the NLU understood them.

    Attributes:
        examples: For the index of each test dialog, its turns tracked from the NLU's output.
        turns: The tested turns that have text.
    """

    examples: Mapping[int, Sequence[Example]]
    turns: Sequence[ParsedTurn]


class TextInput(NamedTuple):
    """The choice of text as the input, with an `nlu` and a `backend` as for `DialogManager`."""

    nlu: object = None
    backend: Backend | None = None
    """Supplies the names that the NLU knows."""

    def parse_dialogs(
        self,
        task: Task,
        tracker: Tracker,
        training_dialogs: Dialogs,
        examples: Dialogs,
        test_masks: Mapping[int, Sequence[bool]],
    ) -> ParsedFold:
        """Build the NLU that `DialogManager.fit` would, and parse the test dialogs with it.

        Args:
            task: The task that defines the items.
            tracker: The fitted tracker, which receives the NLU's output.
            training_dialogs: The replayed dialogs that the NLU may learn from.
            examples: The whole replayed corpus.
            test_masks: For the index of each test dialog, which of its turns are tested.

        Raises:
            InputError: If there is no NLU, or no tested turn has text.
        """
        model = Model(task=task, policy=Wizard(), tracker=tracker)  # its policy is never asked
        options = LanguageOptions(nlu=self.nlu, nlg=False)
        names = get_name_lists(self.backend)
        language = build_languages(model, training_dialogs, options, {}, names).active_language
        if language.nlu is None:
            raise InputError(
                "input='text' needs a grammar, or the caller's words (user.text) in at least "
                f"{task.min_dialog_count} training dialogs"
            )
        return parse_dialogs(task, tracker, language.nlu.bind_names(names), examples, test_masks)


class _ParsingPipeline(TurnPipeline):
    """Uses the NLU as it is given, with the names of a backend that is never queried."""

    @cached_property
    def _nlu(self) -> Nlu | None:
        return self.language.nlu


def parse_dialogs(
    task: Task,
    tracker: Tracker,
    nlu: Nlu,
    examples: Dialogs,
    test_masks: Mapping[int, Sequence[bool]],
) -> ParsedFold:
    """Parse the test dialogs with a fitted `nlu`. `TextInput.parse_dialogs` gives the rest."""
    model = Model(task=task, policy=Wizard(), tracker=tracker)
    pipeline = _ParsingPipeline(model, language=Language(lambda: nlu))
    parsed = {index: list(_parse_dialog(pipeline, examples[index])) for index in test_masks}
    turns = [
        ParsedTurn(index, turn_index, logged.situation.turn, heard.situation.turn)
        for index, test_mask in test_masks.items()
        for turn_index, (logged, heard) in enumerate(
            zip(examples[index], parsed[index], strict=True)
        )
        if test_mask[turn_index] and logged.situation.turn.text
    ]
    if not turns:
        raise InputError("input='text' needs user.text in the tested turns, but none has any")
    return ParsedFold(parsed, turns)


def _parse_dialog(pipeline: TurnPipeline, examples: Sequence[Example]) -> Iterator[Example]:
    """Yield `examples` with the situations that their text leads to. A turn with none is kept."""
    state, _ = pipeline.open_call(today=examples[0].today)
    register = examples[0].situation.initial_register
    opening = state.situation._replace(register=register, initial_register=register)
    state = state._replace(situation=opening)
    for example in examples:
        turn, logged = example.situation.turn, example.logged_turn
        if turn.text:
            state, heard = pipeline.parse_utterance(state, turn.text)
            turn = heard.with_context(turn.context)
        observed = pipeline.observe_turn(state, turn)
        yield example._replace(situation=observed.situation)
        if example.out_of_domain:
            observed = observed._replace(situation=skip_out_of_domain_turn(state.situation, turn))
        assert example.answer is not None, "answers are hidden only in the training dialogs"
        state = pipeline.commit_answer(
            observed, example.answer, logged.answer_values if logged else None
        )
        state = state._replace(outcome=None)  # a logged call may go on after a Closing
