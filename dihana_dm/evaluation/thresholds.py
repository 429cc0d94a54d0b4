"""Minimum scores that every policy must reach, for `evaluate --fail-under`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dihana_dm.errors import InputError
from dihana_dm.evaluation.measures import compute_score
from dihana_dm.evaluation.records import ALL_MEASURES, MEASURES, EvaluationData, Records
from dihana_dm.utils.validation import format_value

_MAX_REPORTED_TURNS = 10


class ScoreThreshold(NamedTuple):
    """The minimum percentage for one of `ALL_MEASURES`."""

    measure: str
    percent: float

    @staticmethod
    def from_text(text: str) -> ScoreThreshold:
        """Parse a threshold.

        Args:
            text: `[MEASURE=]PERCENT`, such as `90` or `correct=99.5`. The default is `exact`.

        Returns:
            The threshold.

        Raises:
            InputError: The measure is unknown, or the percentage is not 0 or from 1 to 100.
        """
        measure, _, number = text.lower().replace("%", "").replace("-3", "3").rpartition("=")
        measure = measure.strip() or "exact"
        try:
            percent = float(number.replace(",", "."))
        except ValueError:
            percent = np.nan
        if measure not in ALL_MEASURES or not 0 <= percent <= 100:
            raise InputError(
                f"--fail-under must be a percentage, such as 90 or correct=99.5, got "
                f"{format_value(text)}; the measures are {', '.join(ALL_MEASURES)}"
            )
        if 0 < percent < 1:  # almost certainly a fraction, which nearly every policy would pass
            raise InputError(
                f"--fail-under must be a percentage, got {number}; write {100 * percent:g}"
            )
        return ScoreThreshold(measure=measure, percent=percent)

    def find_failures(self, data: EvaluationData) -> Iterator[str]:
        """Yield a message, with the first failed turns, for each policy of `data` that fails."""
        for run in data, *data.repeats:
            yield from self._find_run_failures(run, f", seed {run.seed}" if data.repeats else "")

    def _find_run_failures(self, data: EvaluationData, name_suffix: str) -> Iterator[str]:
        for name, policy_answers in data.policies.items():
            answers = policy_answers.as_given
            hits = answers[self.measure if self.measure in MEASURES else "exact"]
            failed_indices, turn_count = np.flatnonzero(~hits), len(answers)
            score = compute_score(answers, self.measure)
            if score < self.percent:
                heading = (
                    f"{name}{name_suffix}: %{self.measure} is {np.floor(100 * score) / 100:g}, "
                    f"under {self.percent:g}; it missed {len(failed_indices):,} of "
                    f"{turn_count:,} turns"
                )
                reported = failed_indices[:_MAX_REPORTED_TURNS].tolist()
                details = (_format_failed_turn(data, answers, index) for index in reported)
                yield "\n".join([heading, *details])


def _format_failed_turn(data: EvaluationData, answers: Records, index: int) -> str:
    dialog, turn_index = data.corpus[data.turns["dialog"][index]], data.turns["turn"][index]
    turn = dialog.turns[turn_index]
    return (
        f"  {dialog.format_location(turn_index)}\n"
        f"    heard     {str(turn.user) or 'nothing'}\n"
        f"    expected  {turn.answer}\n"
        f"    answered  {answers['answer'][index]}"
    )
