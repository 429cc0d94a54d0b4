"""The NLU protocol and its registry."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple, Protocol, runtime_checkable

from dihana_dm.backends.protocol import NameLists
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.stage import Stage
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.language.recognisers.recognition import Recognition
from dihana_dm.utils.registry import Registry


class NluContext(NamedTuple):
    """The conversation in which an utterance is parsed.

    Attributes:
        task: The task that defines the concepts, attributes and acts.
        situation: The situation before the utterance, with the pending answer and the register.
        reference_time: The date, or datetime, from which "tomorrow" and "now" are counted.
        variables: The values that the NLU stored in earlier turns of this conversation.
    """

    task: Task
    situation: Situation
    reference_time: date
    variables: Mapping[str, str]


class NluHypothesis(NamedTuple):
    """One interpretation of an utterance.

    Attributes:
        turn: Its concepts, attributes and acts, and the text that they were parsed from.
        score: Its probability, from 0 to 1. It caps the confidence of each item of `turn`.
        variables: The conversation's variables if this is the best hypothesis; None keeps them.
    """

    turn: UserTurn
    score: float = 1.0
    variables: Mapping[str, str] | None = None


@runtime_checkable
class Nlu(Stage, Protocol):
    """Converts recognised words to scored user turns. Subclass it and write `parse_utterance`."""

    @abstractmethod
    def parse_utterance(
        self, recognition: Recognition, context: NluContext
    ) -> Sequence[NluHypothesis]:
        """Interpret one utterance.

        Args:
            recognition: The recogniser's n-best list, best first. It has at least one
                hypothesis, because the pipeline handles silence itself.
            context: The conversation so far.

        Returns:
            The interpretations, in any order. An empty list means that nothing was understood.
        """

    def bind_names(self, name_lists: NameLists) -> Nlu:
        """Return an NLU that recognises the backend's `name_lists`, without modifying this one."""
        return self

    def validate_task(self, task: Task) -> None:
        """Raise `InputError` if the NLU can produce a name that `task` does not define."""
        return None


NLU_REGISTRY = Registry[Nlu](
    "nlu",
    Nlu,
    "dihana_dm.nlu",
    {
        "combined": "dihana_dm.nlu.combined_nlu:CombinedNlu",
        "grammar": "dihana_dm.nlu.grammar.grammar_nlu:GrammarNlu",
        "statistical": "dihana_dm.nlu.statistical.statistical_nlu:StatisticalNlu",
    },
)
