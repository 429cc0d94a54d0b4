"""The records that a corpus check produces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dihana_dm.corpus.corpus import Corpus
from dihana_dm.dialog.task import Task

MAX_RARE_ANSWER_COUNT = 2
"""An answer with at most this many examples is reported as rare."""


class TurnLocation(NamedTuple):
    """The index of a dialog in the corpus, and of a turn in that dialog."""

    dialog_index: int
    turn_index: int


class Finding(NamedTuple):
    """One likely error in a corpus.

    Attributes:
        description: What is wrong, as the report prints it.
        cases: The turn locations of each name or answer involved.
    """

    description: str
    cases: Mapping[str, Sequence[TurnLocation]]

    @property
    def turn_count(self) -> int:
        """The number of turns in all cases."""
        return sum(map(len, self.cases.values()))


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    """The data of a corpus check.

    Attributes:
        corpus: The checked corpus.
        task: The declared or inferred task.
        statistics: Corpus statistics, with the keys of `corpus` in the JSON output.
        guard: What the logs show about the guard's rules, with the keys of `guard` in that output.
        misspellings: Names that are one edit away from a more frequent or standard name.
        conflicts: Situations with several answers, by descending number of minority turns.
        incoherent: Violations of each coherence rule, by descending number of turns.
        rare_answers: Answers with at most `MAX_RARE_ANSWER_COUNT` examples, rarest first.
        duplicates: Identical dialogs, by descending number of copies.
    """

    corpus: Corpus
    task: Task
    statistics: dict[str, Any]
    guard: dict[str, Any]
    misspellings: list[Finding]
    conflicts: list[Finding]
    incoherent: list[Finding]
    rare_answers: list[Finding]
    duplicates: list[Finding]

    @property
    def by_category(self) -> dict[str, list[Finding]]:
        """The finding lists by JSON key, in report order."""
        return {
            "misspellings": self.misspellings,
            "conflicts": self.conflicts,
            "incoherent": self.incoherent,
            "rare_answers": self.rare_answers,
            "duplicates": self.duplicates,
        }
