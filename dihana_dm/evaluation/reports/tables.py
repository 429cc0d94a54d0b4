"""The score table as Markdown, LaTeX and CSV."""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from typing import Any

from dihana_dm.corpus.spreadsheet import escape_cells
from dihana_dm.evaluation.records import ALL_MEASURES, SUBSETS
from dihana_dm.evaluation.reports import formatting
from dihana_dm.evaluation.summary import Summary

SCORE_COLUMNS = (
    *("policy", "subset", "turns"),
    *(f"{measure}{suffix}" for measure in ALL_MEASURES for suffix in ("", "_low", "_high")),
)
_HEADINGS = ("Turns", "Policy", *formatting.MEASURE_TITLES.values())
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "±": r"$\pm$"}
)


def format_markdown(summary: Summary) -> str:
    """Return the description, score table and notes of `summary` as Markdown."""
    table = [list(_HEADINGS), [":--", ":--", *["--:"] * len(formatting.MEASURE_TITLES)]]
    for section in formatting.iter_sections(summary):
        for index, row in enumerate(section.rows):
            title = "" if index else f"{section.title} ({section.turn_count:,})"
            cells = (f"**{cell}**" if cell.is_highlighted else str(cell) for cell in row.cells)
            table.append([title, _escape_markdown(row.name), *cells])
    description = f"{summary['corpus']['name']}: {formatting.format_description(summary)}"
    notes = " ".join([*formatting.iter_notes(summary), formatting.INTERVAL_NOTE])
    lines = (f"| {' | '.join(cells)} |" for cells in table)
    return "\n".join([_escape_markdown(description), "", *lines, "", _escape_markdown(notes), ""])


def format_latex(summary: Summary) -> str:
    """Return the score table of `summary` as a booktabs `tabular`."""
    # The other formats have the act measures in their notes.
    titles = formatting.MEASURE_TITLES | formatting.ACT_MEASURE_TITLES
    lines = [rf"\begin{{tabular}}{{ll{'r' * len(titles)}}}", r"\toprule"]
    lines.append(_join_latex_cells(*map(_escape_latex, ("Turns", "Policy", *titles.values()))))
    for section in formatting.iter_sections(summary, titles):
        lines.append(r"\midrule")
        for index, row in enumerate(section.rows):
            title = "" if index else f"{section.title} ({section.turn_count:,})"
            cells = (_escape_latex(str(cell), bold=cell.is_highlighted) for cell in row.cells)
            lines.append(_join_latex_cells(title, _escape_latex(row.name), *cells))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def format_csv(summary: Summary) -> str:
    """Return one CSV row for each series and subset of `summary`, with interval bounds."""
    buffer = StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(SCORE_COLUMNS)
    writer.writerows(map(escape_cells, iter_score_rows(summary)))
    return buffer.getvalue()


def iter_score_rows(summary: Summary) -> Iterator[list[Any]]:
    """Yield a row of `SCORE_COLUMNS` for each series and subset of `summary`."""
    for series in formatting.iter_series(summary):
        for subset in SUBSETS:
            scores = series.scores[subset]
            row = [series.name, subset, scores["turns"]]
            for measure in ALL_MEASURES:
                row += [scores[measure], *(scores["intervals"][measure] or (None, None))]
            yield row


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", " ".join(text.split()))


def _escape_latex(text: str, bold: bool = False) -> str:
    escaped = text.translate(_LATEX_ESCAPES)
    return rf"\textbf{{{escaped}}}" if bold else escaped


def _join_latex_cells(*cells: str) -> str:
    return " & ".join(cells) + r" \\"
