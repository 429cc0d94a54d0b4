"""The NLU stage that takes values from a grammar, and acts and concepts from a learned model."""

from collections.abc import Mapping
from copy import copy
from typing import Self

from dihana_dm.backends.protocol import NameLists
from dihana_dm.dialog.example import Dialogs, iter_labeled_examples
from dihana_dm.dialog.frozen import FrozenDict, freeze_mapping
from dihana_dm.dialog.stage import StageData
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import ScoredTurn
from dihana_dm.language.recognisers.recognition import Recognition
from dihana_dm.language.stated_values import request_stated_values
from dihana_dm.nlu.grammar.grammar_nlu import GrammarNlu
from dihana_dm.nlu.protocol import Nlu, NluContext, NluHypothesis
from dihana_dm.nlu.statistical.statistical_nlu import MAX_RECOGNITION_HYPOTHESES, StatisticalNlu
from dihana_dm.tracking.one_best import merge_hypotheses


class CombinedNlu(Nlu):
    """Combines the attribute values of a grammar with learned acts and concepts.

    An act or concept that the logs lack comes from the grammar. If only one of the two NLUs finds
    an item in an utterance, its result is used unchanged.

    Args:
        grammar: The grammar. By default it is an empty one, which `restore` replaces.
        statistical: The NLU that `fit` trains. By default it has the default settings.
    """

    name = "combined"
    learns = True

    def __init__(
        self, grammar: Nlu | None = None, statistical: StatisticalNlu | None = None
    ) -> None:
        self.grammar = grammar or GrammarNlu()
        self.statistical = statistical or StatisticalNlu()
        self._logged_names: frozenset[str] = frozenset()

    def fit(self, task: Task, dialogs: Dialogs) -> None:
        """Train `statistical` on `dialogs`, or raise `InputError` if too few have text."""
        self.statistical.fit(task, dialogs)
        turns = (situation.turn for situation, _ in iter_labeled_examples(dialogs))
        self._logged_names = frozenset(
            name for turn in turns if turn.text for name in (*turn.acts, *turn.concepts)
        )

    def parse_utterance(self, recognition: Recognition, context: NluContext) -> list[NluHypothesis]:
        """Return the interpretations of the best hypotheses of `recognition` in `context`."""
        return [
            hypothesis
            for heard in recognition.hypotheses[:MAX_RECOGNITION_HYPOTHESES]
            for hypothesis in self._parse_hypothesis(Recognition([heard]), context)
        ]

    def bind_names(self, name_lists: NameLists) -> Self:
        """Return a copy in which both NLUs recognise the values in `name_lists`."""
        bound = copy(self)
        bound.grammar = self.grammar.bind_names(name_lists)
        bound.statistical = self.statistical.bind_names(name_lists)
        return bound

    def validate_task(self, task: Task) -> None:
        """Raise `InputError` if the grammar has a name that `task` does not define."""
        self.grammar.validate_task(task)

    def to_data(self) -> StageData:
        """Return the parameters of both NLUs."""
        return {
            "grammar": self.grammar.to_data(),
            "statistical": self.statistical.to_data(),
            "logged_names": sorted(self._logged_names),
        }

    def restore(self, task: Task, data: StageData) -> None:
        """Set the parameters for `task` from `data`, a result of `to_data`."""
        self.grammar.restore(task, data["grammar"])
        self.statistical.restore(task, data["statistical"])
        self._logged_names = frozenset(data["logged_names"])

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        # `fit` does not modify the grammar, which may reference the backend's names.
        duplicate = copy(self)
        duplicate.statistical = copy(self.statistical)
        return duplicate

    def _parse_hypothesis(
        self, recognition: Recognition, context: NluContext
    ) -> list[NluHypothesis]:
        (matched,) = self.grammar.parse_utterance(recognition, context)
        predictions = list(self.statistical.parse_utterance(recognition, context))
        predicted = merge_hypotheses([ScoredTurn(each.turn, each.score) for each in predictions])
        turn = matched.turn
        if predicted.has_items:
            if not turn.has_items:
                return predictions
            combined = turn._replace(
                acts=self._merge_items(turn.acts, predicted.acts),
                concepts=self._merge_items(turn.concepts, predicted.concepts),
            )
            turn = combined if combined.has_items else turn
        variables = context.variables if matched.variables is None else matched.variables
        return [matched._replace(turn=turn, variables=request_stated_values(variables))]

    def _merge_items(
        self, matched: Mapping[str, float], predicted: Mapping[str, float]
    ) -> FrozenDict[float]:
        unlogged = {name: matched[name] for name in matched if name not in self._logged_names}
        return freeze_mapping({**predicted, **unlogged})
