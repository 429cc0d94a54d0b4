"""The NLU stage that learns from the text and the items of logged turns."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Self

from dihana_dm.backends.protocol import NameLists
from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.stage import StageData
from dihana_dm.dialog.task import Task
from dihana_dm.errors import ModelError
from dihana_dm.language.recognisers.recognition import Recognition
from dihana_dm.language.stated_values import get_stated_values, request_stated_values
from dihana_dm.nlu.lexicon import find_lexicon_language
from dihana_dm.nlu.protocol import Nlu, NluContext, NluHypothesis
from dihana_dm.nlu.statistical.hypotheses import build_hypotheses
from dihana_dm.nlu.statistical.parser import UtteranceParser
from dihana_dm.nlu.statistical.turn_context import build_turn_context
from dihana_dm.nlu.statistical.value_index import ValueEntry, ValueIndex, index_name_lists

MAX_RECOGNITION_HYPOTHESES = 10


class StatisticalNlu(Nlu):
    """Learns acts, concepts and attribute values from logged turns; see docs/learned-nlu.md.

    Args:
        language: The language tag of the utterances. By default it is detected in training.
        synonyms: For each attribute, the canonical value of each phrase. The owner wrote them,
            so they are stored whether or not the logs have them.
        seed: The seed of the training.

    Attributes:
        warnings: After `fit`, one message for each item that has too few examples.
    """

    name = "statistical"
    learns = True

    def __init__(
        self,
        language: str | None = None,
        synonyms: Mapping[str, Mapping[str, str]] = EMPTY_MAPPING,
        seed: int = 0,
    ) -> None:
        self.language, self.synonyms, self.seed = language, synonyms, seed
        self.warnings: Sequence[str] = ()
        self._parser: UtteranceParser | None = None
        self._name_lists: NameLists = EMPTY_MAPPING

    def fit(self, task: Task, dialogs: Dialogs) -> None:
        """Learn from each turn of `dialogs` that has text and is not held out.

        Raises:
            InputError: If fewer than `task.min_dialog_count` dialogs have text, or no turn has an
                item.
        """
        from dihana_dm.nlu.statistical.training.examples import (
            collect_examples,
            count_logged_values,
        )
        from dihana_dm.nlu.statistical.training.fit import fit_parser
        from dihana_dm.nlu.statistical.training.sufficiency import check_examples

        examples = collect_examples(task, dialogs)
        self.warnings = check_examples(task, examples)
        self._parser = fit_parser(
            task,
            examples,
            value_counts=count_logged_values(task, dialogs),
            name_lists=self._name_lists,
            synonyms=[
                ValueEntry(attribute, value, phrase)
                for attribute, values in self.synonyms.items()
                for phrase, value in values.items()
            ],
            language=find_lexicon_language(self.language),
            seed=self.seed,
        )
        vars(self).pop("_backend_index", None)

    def parse_utterance(
        self, recognition: Recognition, context: NluContext
    ) -> Sequence[NluHypothesis]:
        """Return the interpretations of the best hypotheses of `recognition`.

        Raises:
            ModelError: If the NLU is not fitted.
        """
        parser, task = self._get_parser(), context.task
        turn_context = build_turn_context(
            task, context.situation, get_stated_values(context.variables), context.reference_time
        )
        hypotheses, variables = [], request_stated_values(context.variables)
        for heard in recognition.hypotheses[:MAX_RECOGNITION_HYPOTHESES]:
            if heard.slots and (turn := heard.turn(task)).has_items:
                hypotheses.append(NluHypothesis(turn, heard.confidence, variables))
            else:
                parsed = parser.parse_text(heard.text, turn_context, self._backend_index)
                hypotheses += build_hypotheses(parsed, heard, variables)
        return hypotheses

    def bind_names(self, name_lists: NameLists) -> Self:
        """Return a copy that also recognises the values in `name_lists`."""
        bound = copy(self)
        bound._name_lists = name_lists
        vars(bound).pop("_backend_index", None)
        return bound

    def to_data(self) -> StageData:
        """Return the fitted parameters, without the backend's names."""
        return self._get_parser().to_data()

    def restore(self, task: Task, data: StageData) -> None:
        """Set the fitted parameters from `data`, a result of `to_data`."""
        self._parser = UtteranceParser.from_data(data)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        # `fit` replaces attributes and never mutates them, so the database need not be copied.
        return copy(self)

    def __repr__(self) -> str:
        return f"StatisticalNlu(language={self.language!r}, seed={self.seed})"

    @cached_property
    def _backend_index(self) -> ValueIndex:
        finder = self._get_parser().finder
        return index_name_lists(self._name_lists, finder.text_attributes, finder.index)

    def _get_parser(self) -> UtteranceParser:
        if self._parser is None:
            raise ModelError("the statistical NLU is not fitted: call fit() or load a model")
        return self._parser
