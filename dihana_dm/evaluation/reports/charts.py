"""The charts of the HTML report. They are embedded as images, so labels cannot inject markup."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dihana_dm.evaluation.records import SUBSETS, BoolArray, Records
from dihana_dm.evaluation.summary import Summary
from dihana_dm.utils.terminal import escape_control_codes

# The Okabe-Ito palette, which is distinguishable with colour blindness.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_GRAY = "#8a919c"
_STYLE = {
    "axes.edgecolor": "#c9ced6",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": "#eceef2",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "dihana-dm",  # a fixed salt makes the element ids deterministic
    "text.parse_math": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
_MIN_BIN_TURN_COUNT = 5
_LEGEND_WIDTH_CHARACTERS = 72


def render_data_url(plot: Callable[..., None], *data: Any) -> str:
    """Call `plot(axes, *data)` on a new figure, and return the figure as an SVG data URL."""
    with style.context(["default", _STYLE]):
        figure, svg = Figure((5.2, 3.3), layout="constrained"), BytesIO()
        plot(figure.add_subplot(), *data)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"


def plot_exact_scores(axes: Axes, summary: Summary) -> None:
    """Plot on `axes` each policy's %exact by subset in `summary`, with 95% intervals."""
    width = 0.8 / len(summary["policies"])
    subsets = [subset for subset in SUBSETS if summary["reference"][subset]["turns"]]
    for index, (name, color, scores) in enumerate(_iter_policy_series(summary)):
        positions = np.arange(len(subsets)) - 0.4 + width * (index + 0.5)
        axes.bar(
            positions,
            [scores[subset]["exact"] for subset in subsets],
            width * 0.9,
            color=color,
            label=name,
        )
        bounds = np.array(
            [scores[subset]["intervals"]["exact"] or [np.nan] * 2 for subset in subsets]
        )
        axes.vlines(positions, bounds[:, 0], bounds[:, 1], color="#1c2128", linewidth=1.2)
    axes.set_xticks(range(len(subsets)), subsets)
    axes.set(ylabel="%exact")
    axes.grid(visible=False, axis="x")
    _add_legend(axes)


def plot_calibration(axes: Axes, summary: Summary) -> None:
    """Plot on `axes` a reliability diagram for each policy in `summary`."""
    axes.plot([0, 100], [0, 100], color=_GRAY, linestyle=":", linewidth=1)
    for name, color, scores in _iter_policy_series(summary):
        bins = scores["calibration"]
        bins = [row for row in bins if row["turns"] >= _MIN_BIN_TURN_COUNT] or bins
        probabilities, accuracies = (
            [100 * row["probability"] for row in bins],
            [row["exact"] for row in bins],
        )
        label = f"{name}, error {scores['calibration_error']:.2f}"
        axes.plot(probabilities, accuracies, color=color, linewidth=1.3, label=label)
        sizes = [6 + 300 * row["turns"] / scores["all"]["turns"] for row in bins]
        axes.scatter(probabilities, accuracies, sizes, color, linewidths=0, clip_on=False, zorder=3)
    axes.set(xlabel="stated probability, %", ylabel="%exact", xlim=(0, 100), ylim=(0, 100))
    _add_legend(axes)


def plot_learning_curve(axes: Axes, summary: Summary) -> None:
    """Plot on `axes` the %exact of each policy in `summary` against the training size."""
    for (name, color, _), key in zip(
        _iter_policy_series(summary), summary["policies"], strict=True
    ):
        scores = [point["policies"][key] for point in summary["curve"]]
        sizes = _configure_size_axis(axes, summary)
        axes.plot(sizes, [score["exact"] for score in scores], "o-", color=color, label=name, ms=4)
        lows, highs = zip(*(score["interval"] for score in scores), strict=True)
        axes.fill_between(sizes, lows, highs, color=color, alpha=0.12, linewidth=0)
    axes.set(ylabel="%exact")
    _add_legend(axes)


def plot_unseen_share(axes: Axes, summary: Summary) -> None:
    """Plot on `axes` the percentage of unseen turns in `summary` against the training size."""
    percentages = [point["unseen_share"] for point in summary["curve"]]
    axes.plot(_configure_size_axis(axes, summary), percentages, "o-", color="#57606a", ms=4)
    axes.set(ylabel="% of tested turns that are unseen", ylim=(0, None))


def plot_domain_scores(axes: Axes, answers: Records, out_of_domain: BoolArray) -> None:
    """Plot histograms of the out-of-domain scores. Outliers are clipped to the outer bins.

    Args:
        axes: The target axes.
        answers: One policy's records of `ANSWER_DTYPE`, shape (turns,).
        out_of_domain: The true label of each turn, shape (turns,).
    """
    scores = answers["domain_score"]
    low, high = np.percentile([0, *scores[np.isfinite(scores)]], [0.5, 99.5])
    edges = np.linspace(min(low, 0) - 1e-3, max(high, 0) + 1e-3, 41)
    for label, color, mask in (
        ("in domain", COLORS[0], ~out_of_domain),
        ("out of domain", COLORS[1], out_of_domain),
    ):
        clipped = scores[mask & ~np.isnan(scores)].astype(float).clip(edges[0], edges[-1])
        axes.hist(clipped, edges.tolist(), color=color, alpha=0.65, label=label)
    axes.axvline(0, color="#1c2128", linewidth=1, linestyle="--", label="threshold")
    axes.set(xlabel="score above the threshold", ylabel="turns", yscale="log")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.minorticks_off()
    _add_legend(axes)


def _iter_policy_series(summary: Summary) -> Iterator[tuple[str, str, Summary]]:
    for (name, scores), color in zip(summary["policies"].items(), cycle(COLORS)):
        # The leading space prevents matplotlib from hiding a label that starts with "_".
        yield f" {escape_control_codes(name)}", color, scores


def _configure_size_axis(axes: Axes, summary: Summary) -> Sequence[int]:
    sizes = [point["dialogs"] for point in summary["curve"]]
    axes.set(xscale="log", xlabel="training dialogs")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    return sizes


def _add_legend(axes: Axes) -> None:
    max_label_length = max(map(len, axes.get_legend_handles_labels()[1]))
    column_count = max(1, _LEGEND_WIDTH_CHARACTERS // (max_label_length + 5))
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=column_count,
        borderpad=0,
        columnspacing=1,
        handlelength=1.2,
        handletextpad=0.3,
    )
