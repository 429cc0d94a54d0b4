"""The rows, cells and notes that all report formats share."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from dihana_dm.evaluation.summary import Summary

MEASURE_TITLES = {
    "exact": "%exact",
    "top3": "%top-3",
    "strategy": "%strategy",
    "correct": "%correct",
}
ACT_MEASURE_TITLES = {"act_precision": "Act P", "act_recall": "Act R", "act_f1": "Act F1"}
INTERVAL_NOTE = "± is half the width of the 95% interval, resampled by dialog."
_SUBSET_TITLES = {"all": "All turns", "seen": "Seen situations", "unseen": "Unseen situations"}
_DETECTION_TITLES = {
    "ood_precision": "precision",
    "ood_recall": "recall",
    "ood_f1": "F1",
    "false_fallbacks": "false fallbacks",
}
_REFERENCE_TITLE = "corpus's own"
_MIN_USEFUL_GAIN_POINTS = 1.0


class Cell(NamedTuple):
    """A formatted score and the half-width of its interval."""

    score: str
    margin: str = ""
    is_highlighted: bool = False

    def __str__(self) -> str:
        return f"{self.score} ±{self.margin}" if self.margin else self.score


class Series(NamedTuple):
    """The scores of one set of answers, by subset."""

    name: str
    is_policy: bool
    """False for the comparison rows: an unguarded policy and the logged answers."""
    scores: Summary


class Row(NamedTuple):
    """One `Series` on one subset, with a cell for each measure."""

    name: str
    is_policy: bool
    cells: list[Cell]


class Section(NamedTuple):
    """The rows of one subset of the tested turns."""

    title: str
    turn_count: int
    rows: list[Row]


_EMPTY_CELL = Cell("-")


def iter_series(summary: Summary) -> Iterator[Series]:
    """Yield each policy of `summary` and its unguarded form, and then the logged answers."""
    for name, scores in summary["policies"].items():
        yield Series(name=name, is_policy=True, scores=scores)
        if scores["guarded"]:
            yield Series(name=f"{name}, unguarded", is_policy=False, scores=scores["unguarded"])
    yield Series(name=_REFERENCE_TITLE, is_policy=False, scores=summary["reference"])


def iter_sections(
    summary: Summary, measures: Collection[str] = MEASURE_TITLES.keys()
) -> Iterator[Section]:
    """Yield the `measures` of each non-empty subset of `summary`, marking significant leads."""
    for subset, title in _SUBSET_TITLES.items():
        if turn_count := summary["reference"][subset]["turns"]:
            rows = [
                _build_row(summary, series, subset, measures) for series in iter_series(summary)
            ]
            yield Section(title=title, turn_count=turn_count, rows=rows)


def _build_row(summary: Summary, series: Series, subset: str, measures: Collection[str]) -> Row:
    scores = series.scores[subset]

    def build_cell(measure: str) -> Cell:
        if series.scores is summary["reference"] and measure in (
            "exact",
            "top3",
            *ACT_MEASURE_TITLES,
        ):
            return _EMPTY_CELL  # always 100 for the logged answers
        return Cell(
            score=f"{scores[measure]:.1f}",
            margin=format_margin(scores["intervals"][measure]),
            is_highlighted=series.is_policy
            and _has_significant_lead(summary, series.name, subset, measure),
        )

    cells = list(map(build_cell, measures))
    return Row(name=series.name, is_policy=series.is_policy, cells=cells)


def _has_significant_lead(summary: Summary, name: str, subset: str, measure: str) -> bool:
    """Return whether each paired interval of policy `name` against another is in its favour."""
    leads = []
    for comparison in summary["differences"]:
        low, high = comparison[subset][measure]["interval"] or (0, 0)
        if name in (comparison["policy"], comparison["baseline"]):
            leads.append(low > 0 if name == comparison["policy"] else high < 0)
    return bool(leads) and all(leads)


def format_title(summary: Summary) -> str:
    """Return the corpus name of `summary`, with each existing path reduced to its last part."""
    names = summary["corpus"]["name"].split(" + ")
    return " + ".join(
        Path(os.path.abspath(name)).name if os.path.exists(name) else name for name in names
    )


def format_margin(interval: list[float] | None) -> str:
    """Return half the width of `interval` with one decimal, or "" for None."""
    return f"{(interval[1] - interval[0]) / 2:.1f}" if interval else ""


def build_difference_cell(difference: Summary) -> Cell:
    """Return the cell for a paired `difference`, highlighted if its interval excludes 0."""
    points, interval = difference["points"], difference["interval"]
    if points is None:
        return _EMPTY_CELL
    return Cell(
        score=f"{points:+z.1f}",
        margin=format_margin(interval),
        is_highlighted=bool(interval) and interval[0] * interval[1] > 0,
    )


def format_description(summary: Summary) -> str:
    """Return one line with the corpus size and the split method of `summary`."""
    corpus = summary["corpus"]
    return (
        f"{corpus['dialogs']:,} dialogs, {corpus['turns']:,} turns, {corpus['answers']:,} answers; "
        f"{summary['method']}"
    )


def iter_notes(summary: Summary) -> Iterator[str]:
    """Yield sentences on the unseen turns, detection scores and ignored items of `summary`."""
    yield f"{summary['unseen_share']:.1f}% of the tested turns are unseen situations."
    if "nlu" in summary and not any("nlu" in scores for scores in summary["policies"].values()):
        yield format_nlu_scores(summary["nlu"])
    for name, scores in summary["policies"].items():
        yield _format_act_scores(summary, name)
        if "nlu" in scores:
            yield f"{name}: {format_nlu_scores(scores['nlu'])}"
        if "joint_goal_accuracy" in scores:
            yield (
                f"{name}, tracking: joint goal accuracy {scores['joint_goal_accuracy']:.1f}%, "
                f"calibration error {scores['joint_goal_calibration_error']:.3f}."
            )
        if scores["ood_f1"] is not None or scores["false_fallbacks"]:
            detection_scores = (
                f"{title} {scores[key]:.1f}%"
                for key, title in _DETECTION_TITLES.items()
                if scores[key] is not None
            )
            yield f"{name}, out of domain: {', '.join(detection_scores)}."
    if summary["ignored_items"]:
        yield f"Items ignored as unknown to the training part: {summary['ignored_items']:,}."
    if "seeds" in summary:
        yield from _iter_seed_notes(summary["seeds"])


def _format_act_scores(summary: Summary, name: str) -> str:
    scores, first_name = summary["policies"][name]["all"], next(iter(summary["policies"]))
    gains = (
        f", gain {build_difference_cell(entry['all']['act_f1'])}"
        for entry in summary["differences"]
        if (entry["policy"], entry["baseline"]) == (name, first_name)
    )
    return (
        f"{name}, acts: precision {scores['act_precision']:.1f}, "
        f"recall {scores['act_recall']:.1f}, "
        f"F1 {scores['act_f1']:.1f} ±{format_margin(scores['intervals']['act_f1'])}"
        f"{''.join(gains)}."
    )


def _iter_seed_notes(seeds: Summary) -> Iterator[str]:
    values = seeds["values"]
    yield (
        f"The table is for seed {values[0]}. Mean and standard deviation over seeds "
        f"{', '.join(map(str, values))}:"
    )
    for name, scores in seeds["policies"].items():
        cells = (
            f"{title} {scores[measure]['mean']:.1f} (SD {scores[measure]['std']:.1f})"
            for measure, title in (("exact", "%exact"), ("act_f1", "act F1"))
        )
        yield f"{name}: {', '.join(cells)}."


def format_nlu_scores(scores: Summary) -> str:
    """Return a sentence with the `nlu` figures of a summary."""
    sentence = (
        f"From text, the NLU found all names in {scores['names_exact']:.1f}% of "
        f"{scores['turns']:,} turns, and all values too in {scores['frame_exact']:.1f}%"
    )
    if scores["calibration_error"] is None:
        return f"{sentence}."
    return (
        f"{sentence}; item F1 {scores['item_f1']:.1f}, "
        f"calibration error {scores['calibration_error']:.3f}."
    )


def iter_curve_advice(summary: Summary) -> Iterator[str]:
    """Yield a sentence for each policy on its gain between the last two points of the curve."""
    *_, previous, last = summary["curve"]
    sizes = f"from {previous['dialogs']:,} to {last['dialogs']:,} dialogs"
    for name, scores in last["policies"].items():
        cell = build_difference_cell(scores["gain"])
        if scores["gain"]["points"] < _MIN_USEFUL_GAIN_POINTS:
            advice = "expect little from more"
        elif cell.is_highlighted:
            advice = "more dialogs should help"
        else:
            advice = "too few turns were tested to tell"
        yield f"{name}: {cell} {sizes}; {advice}."
