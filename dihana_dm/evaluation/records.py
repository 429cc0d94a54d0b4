"""The data of an evaluation: structured arrays with one record for each tested turn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_type_hints

import numpy as np
from numpy.typing import NDArray

from dihana_dm.corpus.corpus import Corpus
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.utils.files import StrPath

MEASURES = ("exact", "top3", "strategy", "correct")
"""The measures that each answer either passes or fails."""
ACT_MEASURES = ("act_precision", "act_recall", "act_f1")
"""The measures that are micro-averaged over two-level acts."""
ALL_MEASURES = (*MEASURES, *ACT_MEASURES)
SUBSETS = ("all", "seen", "unseen")


class TurnRecord(NamedTuple):
    """The policy-independent properties of a tested turn: one element of `TURN_DTYPE`."""

    dialog: int
    """The index of the dialog in the corpus."""
    turn: int
    """The index of the turn in the dialog."""
    seen: bool
    """Whether the training data contains the same state key."""
    out_of_domain: bool
    ignored: int
    """The number of items that the task does not define."""
    fold: int
    register: str
    primary_act: str
    """The level-1 label that has the primary role in the logged answer."""


class AnswerRecord(NamedTuple):
    """One answer to a tested turn, with its `MEASURES`: one element of `ANSWER_DTYPE`."""

    answer: Answer
    probability: float
    fell_back: bool
    """Whether the turn was classified as out of domain."""
    exact: bool
    top3: bool
    strategy: bool
    correct: bool
    source: str
    predicted_act_count: int
    expected_act_count: int
    matched_act_count: int
    """The number of two-level acts that are in both this answer and the logged one."""
    domain_score: float = math.nan
    """Positive if the turn is classified as out of domain. NaN if it was not computed."""
    explanation: str | None = None
    """Set for a sample of the incorrect decisions."""
    goal_exact: bool = False
    """Whether the policy's tracker has exactly the annotated state."""
    goal_probability: float = math.nan
    """The tracker's probability for its values. NaN if the turn has no annotated state."""


def _build_dtype(record_class: type) -> np.dtype[np.void]:
    type_codes = {int: "i4", float: "f4", bool: "?"}
    fields = get_type_hints(record_class).items()
    return np.dtype([(name, type_codes.get(annotation, "O")) for name, annotation in fields])


TURN_DTYPE = _build_dtype(TurnRecord)
ANSWER_DTYPE = _build_dtype(AnswerRecord)

type Records = NDArray[np.void]
type BoolArray = NDArray[np.bool_]


class PolicyAnswers(NamedTuple):
    """One policy's answers, as `ANSWER_DTYPE` arrays of shape (turns,)."""

    as_given: Records
    """The answers of the policy as configured, with the guard if it uses one."""
    unguarded: Records
    guarded: bool
    """Whether `as_given` was produced with the guard."""
    parsed_turns: Sequence[ParsedTurn] = ()
    """The output of a saved model's own NLU, if the input was text."""


class ParsedTurn(NamedTuple):
    """A tested turn: its logged items, and those that the NLU found in its text."""

    dialog_index: int
    turn_index: int
    expected: UserTurn
    predicted: UserTurn


class CurvePoint(NamedTuple):
    """One point of a learning curve. Every point is tested on the same turns."""

    dialogs: int
    """The mean number of training dialogs in a fold."""
    seen: BoolArray
    exact: dict[str, BoolArray]
    """For each policy, whether each answer matches the reference."""
    parsed_turns: Sequence[ParsedTurn] = ()


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class EvaluationData:
    """The input of every summary and report. All arrays have shape (turns,), in corpus order."""

    corpus: Corpus
    """The training dialogs, followed by those of the test corpus if there is one."""
    method: str
    """A description of the split, such as "5 folds by dialog"."""
    seed: int
    turns: Records
    """The tested turns, as `TURN_DTYPE`."""
    reference: Records
    """The logged answers, as `ANSWER_DTYPE`."""
    policies: dict[str, PolicyAnswers]
    curve: Sequence[CurvePoint] = ()
    """The learning curve, in ascending order of training size."""
    parsed_turns: Sequence[ParsedTurn] = ()
    """The NLU's output for each tested turn that has text, if the input was text."""
    repeats: Sequence[EvaluationData] = ()
    """The same evaluation with each further seed."""
    model_paths: Sequence[StrPath] = ()
    """The files other than `corpus` that the tested managers were built from."""

    @property
    def source_paths(self) -> list[StrPath]:
        """The input files, which limit the permissions of every report."""
        return [*self.corpus.files, *self.model_paths]
