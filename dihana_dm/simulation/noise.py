"""The parameters of the error model, and their estimation from labelled calls."""

from collections.abc import Sequence
from pathlib import Path
from statistics import quantiles
from typing import NamedTuple

from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, UserTurn
from dihana_dm.errors import InputError
from dihana_dm.simulation.items import Item, ItemKind, iter_items
from dihana_dm.utils.files import StrPath


class Noise(NamedTuple):
    """The distribution of recognition errors. The defaults are measured on 200 DSTC2 calls."""

    substitutions: float = 30
    """The relative frequency of substituted items."""
    drops: float = 195
    """The relative frequency of deleted items."""
    insertions: float = 24
    """The relative frequency of inserted items."""
    right: Sequence[float] = (0.29, 0.78, 0.91, 0.96, 0.99, 1, 1, 1, 1, 1, 1)
    """Evenly spaced quantiles of a correct item's confidence, from the minimum to the maximum."""
    wrong: Sequence[float] = (0.39, 0.42, 0.46, 0.49, 0.55, 0.75, 0.89, 0.95, 0.98, 1, 1)
    """The same quantiles for a substituted or inserted item."""

    @staticmethod
    def measure(logs: StrPath) -> Noise:
        """Estimate the distribution from recognised turns and their reference labels.

        Args:
            logs: A directory or archive of DSTC2 or DSTC3 calls with their label files.

        Returns:
            The count of each error type, and the deciles of the confidences.

        Raises:
            InputError: `logs` is unreadable, or has fewer than 2 correct or 2 incorrect items.
        """
        from dihana_dm.corpus.files import find_corpus_files
        from dihana_dm.corpus.readers.dstc import iter_reference_pairs

        substitutions = drops = insertions = 0
        correct: list[float] = []
        incorrect: list[float] = []
        for turn_pair in iter_reference_pairs(find_corpus_files(Path(logs))):
            reference, hypothesis = map(_extract_comparable_items, turn_pair)
            for item, confidence in hypothesis.items():
                (correct if item in reference else incorrect).append(confidence)
            # As in word error rate, a missing item and an extra item count as one substitution.
            missing_count = len(reference.keys() - hypothesis.keys())
            extra_count = len(hypothesis.keys() - reference.keys())
            paired_count = min(missing_count, extra_count)
            substitutions += paired_count
            drops += missing_count - paired_count
            insertions += extra_count - paired_count
        if min(len(correct), len(incorrect)) < 2:
            raise InputError(
                f"{logs}: too few labelled DSTC calls: logs must contain at least 2 correct and "
                f"2 incorrect items, got {len(correct)} and {len(incorrect)}"
            )
        return Noise(
            substitutions=substitutions,
            drops=drops,
            insertions=insertions,
            right=compute_deciles(correct),
            wrong=compute_deciles(incorrect),
        )

    def validate_fields(self) -> None:
        """Raise `InputError` if the frequencies or the quantiles do not define a distribution."""
        frequencies = self.substitutions, self.drops, self.insertions
        if min(frequencies) < 0 or not sum(frequencies):
            raise InputError(
                "noise.substitutions, noise.drops and noise.insertions must be non-negative "
                f"and not all 0, got {frequencies}"
            )
        for name, confidences in ("right", self.right), ("wrong", self.wrong):
            if len(confidences) < 2 or not all(0 <= value <= 1 for value in confidences):
                raise InputError(
                    f"noise.{name} must be at least 2 quantiles from 0 to 1, got {confidences}"
                )


def _extract_comparable_items(turn: UserTurn) -> dict[Item, float]:
    """Exclude the acts that the error model never substitutes or inserts, such as greetings."""
    return {
        item: confidence
        for item, confidence in iter_items(turn)
        if item.kind is not ItemKind.ACT or item.name in (AFFIRMATION, NEGATION)
    }


def compute_deciles(confidences: list[float]) -> tuple[float, ...]:
    """Return the minimum, the deciles and the maximum of at least two `confidences`."""
    points = min(confidences), *quantiles(confidences, n=10, method="inclusive"), max(confidences)
    return tuple(round(point, 2) for point in points)
