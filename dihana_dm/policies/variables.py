"""Encodes a situation as the categorical variables of Griol et al., 19 of them for DIHANA."""

from collections.abc import Container, Iterable, Sequence

from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.policies.protocol import Data, build_index

type Row = tuple[int, ...]

_OTHER_VALUE = "(other)"
"""Replaces each context value that a model may not store."""
_DIGIT_VALUES = bytes.maketrans(b"012", bytes((0, 1, 2)))


class Variables:
    """The columns of a row: the last answer, the register fields, the coded acts, the context.

    Variable `i` takes the values `0 .. sizes[i] - 1`. The value `sizes[i]` encodes a last answer
    or a context value that does not occur in training.

    Args:
        task: Supplies the fields and the coded acts.
        last_answers: The labels that occur as the last answer in training.
        context: For each context name, the values that occur in training.

    Attributes:
        names: The name of each variable.
        values: For each variable, the text of each value.
        sizes: For each variable, the number of values.
        register_columns: The column indices of the register fields.
        context_columns: The column indices of the context names.
    """

    def __init__(
        self, task: Task, last_answers: Sequence[str], context: dict[str, list[str]]
    ) -> None:
        coded_names = (*task.fields, *task.coded_acts)
        self.names = ("last answer", *coded_names, *context)
        self.values: tuple[Sequence[str], ...] = (
            last_answers,
            *[("0", "1", "2")] * len(coded_names),
            *context.values(),
        )
        self.sizes = tuple(map(len, self.values))
        self.register_columns = range(1, 1 + len(task.fields))
        self.context_columns = range(1 + len(coded_names), len(self.names))
        self._answer_indices = build_index(last_answers)
        self._context_indices = {name: build_index(values) for name, values in context.items()}

    @classmethod
    def from_situations(
        cls, task: Task, situations: Iterable[Situation], public_context: Container[str]
    ) -> Variables:
        """Return the variables of `task`, with the values that occur in `situations`.

        The context entries that are not in `public_context`, as "name=value", share one value.
        """
        last_answers = set()
        context: dict[str, set[str]] = {}
        for situation in situations:
            last_answers.add(situation.last.label)
            for name, value in situation.turn.context.items():
                is_public = value is None or f"{name}={value}" in public_context
                context.setdefault(name, {"None"}).add(str(value) if is_public else _OTHER_VALUE)
        sorted_context = {name: sorted(context[name]) for name in sorted(context)}
        return cls(task, sorted(last_answers), sorted_context)

    @classmethod
    def from_data(cls, task: Task, data: Data) -> Variables:
        """Return the variables of `task` that `to_data` serialized as `data`."""
        return cls(task, last_answers=data["last_answers"], context=data["context"])

    def to_data(self) -> Data:
        """Return the last answers and the context values, for `from_data`."""
        context = {name: list(indices) for name, indices in self._context_indices.items()}
        return {"last_answers": list(self._answer_indices), "context": context}

    def encode_situation(self, situation: Situation) -> Row:
        """Return the value index of each variable in `situation`."""
        answer_index = self._answer_indices.get(situation.last.label, len(self._answer_indices))
        digits = (situation.register.code + situation.act_codes).encode().translate(_DIGIT_VALUES)
        if not self._context_indices:
            return answer_index, *digits
        context = situation.turn.context
        context_indices = (
            indices.get(str(context.get(name)), indices.get(_OTHER_VALUE, len(indices)))
            for name, indices in self._context_indices.items()
        )
        return answer_index, *digits, *context_indices
