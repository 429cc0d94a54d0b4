"""The result of `simulate`, and its table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from dihana_dm.corpus.corpus import Corpus
from dihana_dm.errors import import_optional
from dihana_dm.simulation.metrics import EpisodeMetrics


class Run(NamedTuple):
    """The aggregated metrics of the calls at one error rate and threshold."""

    error_rate: float
    threshold: float
    calls: int
    queries: int
    success: float
    """The percentage of calls in which every query ended with a correct result."""
    right_first_time: float
    """The percentage of all queries that were completed with no incorrect result."""
    turns_per_call: float
    loops: float
    """The percentage of calls with three identical consecutive prompts within one query."""
    transferred: float
    """The percentage of calls that the manager transferred."""
    hung_up: float
    """The percentage of calls in which the user hung up."""

    @staticmethod
    def from_metrics(error_rate: float, threshold: float, totals: EpisodeMetrics) -> Run:
        """Return the run for `totals`, the summed metrics at `error_rate` and `threshold`."""
        call_count = totals.episode_count
        return Run(
            error_rate=error_rate,
            threshold=threshold,
            calls=call_count,
            queries=totals.query_count,
            success=100 * totals.success_count / call_count,
            right_first_time=100 * totals.right_first_time_count / totals.query_count,
            turns_per_call=totals.turn_count / call_count,
            loops=100 * totals.loop_count / call_count,
            transferred=100 * totals.transfer_count / call_count,
            hung_up=100 * totals.hang_up_count / call_count,
        )


# Heading: format template, for a `Run`.
_COLUMNS = {
    "error rate": "{0.error_rate:g}",
    "threshold": "{0.threshold:g}",
    "%success": "{0.success:.1f}",
    "%first time": "{0.right_first_time:.1f}",
    "turns": "{0.turns_per_call:.2f}",
    "%loops": "{0.loops:.1f}",
    "%transfer": "{0.transferred:.1f}",
    "%hung up": "{0.hung_up:.1f}",
}
_LEGEND = """\
%success: calls in which every query got the right concept and exactly the right values.
%first time: queries that got them with no wrong Answer first. turns: user turns per call."""


@dataclass(frozen=True)
class Simulation:
    """The result of `simulate`. `str` formats it as a table."""

    policy: str
    task: str
    guarded: bool
    runs: tuple[Run, ...]
    """One run for each combination of error rate and threshold."""
    corpus: Corpus
    """The calls with their recognition errors. Empty unless `keep_calls` was set."""

    def to_json(self) -> dict[str, Any]:
        """Return every field except `corpus` as JSON-serializable data."""
        runs = [run._asdict() for run in self.runs]
        return {"policy": self.policy, "task": self.task, "guarded": self.guarded, "runs": runs}

    def to_frame(self) -> Any:
        """Return a `pandas.DataFrame` with `policy`, `guarded` and the fields of each run.

        Raises:
            DihanaError: The `pandas` extra is not installed.
        """
        settings = {"policy": self.policy, "guarded": self.guarded}
        rows = [settings | run._asdict() for run in self.runs]
        return import_optional("pandas", "pandas").DataFrame(rows)

    def __str__(self) -> str:
        from dihana_dm.utils.terminal import build_numeric_table, render_text

        table = build_numeric_table(*_COLUMNS)
        for run in self.runs:
            table.add_row(*(template.format(run) for template in _COLUMNS.values()))
        title = (
            f"{self.policy}, {'guarded' if self.guarded else 'unguarded'}, on task {self.task}: "
            f"{self.runs[0].calls:,} simulated calls in each row"
        )
        return render_text(title, "", table, "", _LEGEND)
