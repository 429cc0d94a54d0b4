"""An evaluation summary as terminal text."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from dihana_dm.evaluation.reports import formatting
from dihana_dm.evaluation.reports.formatting import MEASURE_TITLES, Cell
from dihana_dm.evaluation.summary import Summary
from dihana_dm.utils.terminal import build_numeric_table, escape_control_codes, render_text


def format_summary(summary: Summary, styled: bool = False) -> str:
    """Return the tables and notes of `summary` as text, with ANSI styles if `styled` is true."""
    return render_text(*_iter_renderables(summary), styled=styled)


def _iter_renderables(summary: Summary) -> Iterator[RenderableType]:
    yield Text(escape_control_codes(summary["corpus"]["name"]), "bold")
    yield from (formatting.format_description(summary), "", _build_score_table(summary), "")
    yield from formatting.iter_notes(summary)
    yield Text(formatting.INTERVAL_NOTE, "dim")
    if summary["curve"]:
        yield from ("", _build_curve_table(summary), "")
        yield from formatting.iter_curve_advice(summary)


def _build_score_table(summary: Summary) -> Table:
    table = build_numeric_table("", *MEASURE_TITLES.values())
    for section in formatting.iter_sections(summary):
        table.add_row(Text.assemble((section.title, "bold"), f" ({section.turn_count:,})"))
        for row in section.rows:
            table.add_row(
                f"  {escape_control_codes(row.name)}",
                *map(_style_cell, row.cells),
                style="" if row.is_policy else "dim",
            )
        table.add_section()
    baseline = next(iter(summary["policies"]))
    comparisons = [entry for entry in summary["differences"] if entry["baseline"] == baseline]
    if comparisons:
        table.add_row(Text(f"Gain over {escape_control_codes(baseline)}, all turns", "bold"))
    for comparison in comparisons:
        differences = (comparison["all"][measure] for measure in MEASURE_TITLES)
        cells = map(formatting.build_difference_cell, differences)
        table.add_row(f"  {escape_control_codes(comparison['policy'])}", *map(_style_cell, cells))
    return table


def _build_curve_table(summary: Summary) -> Table:
    headings = [f"{name} %exact" for name in summary["policies"]]
    nlu_keys = ["names_exact", "frame_exact"] if "nlu" in summary else []
    table = build_numeric_table("Training dialogs", "%unseen", *headings, *nlu_keys)
    for point in summary["curve"]:
        cells = (
            Cell(
                score=f"{scores['exact']:.1f}", margin=formatting.format_margin(scores["interval"])
            )
            for scores in point["policies"].values()
        )
        table.add_row(
            f"{point['dialogs']:>9,}",
            f"{point['unseen_share']:.1f}",
            *map(_style_cell, cells),
            *(f"{point['nlu'][key]:.1f}" for key in nlu_keys),
        )
    return table


def _style_cell(cell: Cell) -> Text:
    highlight = "bold red" if cell.score.startswith("-") else "bold green"
    margin = f" ±{cell.margin}" if cell.margin else " " * len(" ±0.0")
    return Text.assemble((cell.score, highlight if cell.is_highlighted else ""), (margin, "dim"))
