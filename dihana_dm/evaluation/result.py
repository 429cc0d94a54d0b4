"""The result of `evaluate`: the records, with methods that format them."""

from functools import cached_property
from typing import Any

from dihana_dm.errors import import_optional
from dihana_dm.evaluation.records import EvaluationData
from dihana_dm.evaluation.reports import tables
from dihana_dm.evaluation.summary import Summary, build_summary
from dihana_dm.utils import file_kinds
from dihana_dm.utils.files import StrPath, open_atomic_writer


class Evaluation(EvaluationData):
    """The result of `evaluate`. `repr` and `str` format it as a table."""

    def to_json(self) -> Summary:
        """Return all statistics. Scores are percentages, or None for a subset with no turns."""
        return self._summary

    def to_markdown(self) -> str:
        """Return the score table and its notes as Markdown."""
        return tables.format_markdown(self._summary)

    def to_latex(self) -> str:
        """Return the score table as a LaTeX `tabular`, which requires the booktabs package."""
        return tables.format_latex(self._summary)

    def to_csv(self) -> str:
        """Return the scores and their intervals as CSV, one row for each policy and subset."""
        return tables.format_csv(self._summary)

    def to_frame(self, predictions: bool = False) -> Any:
        """Return a `pandas.DataFrame` with a `seed` column and the rows of every seed.

        Args:
            predictions: Whether the rows are those of `write_predictions` instead of `to_csv`.

        Raises:
            DihanaError: The `pandas` extra is not installed.
        """
        from dihana_dm.evaluation.reports.predictions import COLUMNS, iter_prediction_rows

        pandas = import_optional("pandas", "pandas")
        rows = [
            (run.seed, *row)
            for run in (self, *self.repeats)
            for row in (
                iter_prediction_rows(run)
                if predictions
                else tables.iter_score_rows(self._summary if run is self else build_summary(run))
            )
        ]
        columns = COLUMNS if predictions else tables.SCORE_COLUMNS
        return pandas.DataFrame(rows, columns=["seed", *columns])

    def write_html(self, path: StrPath) -> None:
        """Write the full report as one self-contained HTML page.

        Args:
            path: The output file, which is replaced atomically.

        Raises:
            DihanaError: The `report` extra is not installed, or `path` is not writable.
        """
        from dihana_dm.evaluation.reports.page import render_html

        page = render_html(self, self._summary)
        with open_atomic_writer(path, file_kinds.HTML_REPORT, self.source_paths) as file:
            file.write(page.encode(errors="backslashreplace"))

    def write_predictions(self, path: StrPath) -> None:
        """Write each policy's answer to each tested turn.

        Args:
            path: The output file: a table for `.csv` and `.tsv`, otherwise JSON Lines.

        Raises:
            DihanaError: `path` is not writable.
        """
        from dihana_dm.evaluation.reports.predictions import write_predictions

        write_predictions(self, path)

    def __repr__(self) -> str:
        from dihana_dm.evaluation.reports.terminal import format_summary

        return format_summary(self._summary)

    @cached_property
    def _summary(self) -> Summary:
        return build_summary(self)
