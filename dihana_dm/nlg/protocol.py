"""The NLG protocol and its registry."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol, runtime_checkable

from dihana_dm.backends.protocol import Lookup
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.stage import Stage
from dihana_dm.dialog.task import Task
from dihana_dm.utils.registry import Registry


class NlgContext(NamedTuple):
    """The conversation in which an answer is stated.

    Attributes:
        task: The task that defines the answer's labels.
        situation: The situation that the answer responds to, with the register.
        lookup: The backend's result for this turn.
        variables: The conversation's variables, such as `today`.
        answer_values: The values that the answer states; see `Decision.answer_values`.
    """

    task: Task
    situation: Situation
    lookup: Lookup
    variables: Mapping[str, str]
    answer_values: Mapping[str, str] = EMPTY_MAPPING


@runtime_checkable
class Nlg(Stage, Protocol):
    """Converts an answer to text. Subclass it and write `generate_text`.

    Attributes:
        states_details: Whether the text always states each attribute in an answer's details. If
            not, the guard searches the text for a value before it confirms that value implicitly.
    """

    states_details: bool = False

    @abstractmethod
    def generate_text(self, answer: Answer, context: NlgContext) -> str:
        """Return the text of `answer` in `context`.

        It must state the value of each field that the answer confirms, because a yes confirms
        them all.
        """

    def validate_answers(self, task: Task, answers: Iterable[Answer]) -> None:
        """Raise `InputError` if one of `answers`, or an answer that `task` implies, has no text."""
        return None


NLG_REGISTRY = Registry[Nlg](
    "nlg",
    Nlg,
    "dihana_dm.nlg",
    {
        "templates": "dihana_dm.nlg.template_nlg:TemplateNlg",
        "induced": "dihana_dm.nlg.induced_nlg:InducedNlg",
    },
)
