"""Comparisons as one self-contained HTML page."""

from collections.abc import Sequence
from math import ceil, floor, log10
from pathlib import Path
from typing import NamedTuple

from dihana_dm.errors import import_optional
from dihana_dm.optimization.comparison import PLAIN_THRESHOLDS, Comparison, Point

_MAX_INTERVAL_COUNT = 6


class Axis(NamedTuple):
    """A linear axis from its first tick to its last."""

    ticks: list[float]
    is_vertical: bool

    def format_position(self, value: float) -> str:
        """Return the position of `value` as an SVG percentage, so that the chart fits any width."""
        fraction = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return f"{1 - fraction if self.is_vertical else fraction:.2%}"


class Chart(NamedTuple):
    """The data of one section of the page."""

    comparison: Comparison
    curve: list[tuple[float, Point]]
    """The plain strategy's thresholds that no other beats in both measures, and their points."""
    x_axis: Axis
    y_axis: Axis


def render_html(comparisons: Sequence[Comparison]) -> str:
    """Return a page with a chart and a table for each of `comparisons`.

    Raises:
        DihanaError: The `report` extra is not installed.
    """
    jinja2 = import_optional("jinja2", "report")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    page: str = template.render(charts=list(map(_create_chart, comparisons)))
    return page


def compute_ticks(minimum: float, maximum: float) -> list[float]:
    """Return at least two round, evenly spaced values that cover `minimum` to `maximum`."""
    span = maximum - minimum or 1
    magnitude = 10.0 ** floor(log10(span / _MAX_INTERVAL_COUNT))
    steps = (magnitude * factor for factor in (1, 2, 5, 10, 20))
    step = next(step for step in steps if span / step <= _MAX_INTERVAL_COUNT)
    first_index = floor(minimum / step)
    last_index = max(ceil(maximum / step), first_index + 1)
    return [index * step for index in range(first_index, last_index + 1)]


def _create_chart(comparison: Comparison) -> Chart:
    curve: list[tuple[float, Point]] = []
    pairs = zip(PLAIN_THRESHOLDS, comparison.plain_curve, strict=True)
    for threshold, point in sorted(pairs, key=lambda pair: pair[1].turns_per_call):
        if not curve or point.wrong_percentage < curve[-1][1].wrong_percentage:
            curve.append((threshold, point))
    points = (*comparison.managers, *comparison.controls, *(point for _, point in curve))
    turn_bounds = [bound for point in points for bound in point.turns_interval]
    max_wrong_percentage = max(point.wrong_interval[1] for point in points)
    return Chart(
        comparison=comparison,
        curve=curve,
        x_axis=Axis(compute_ticks(min(turn_bounds), max(turn_bounds)), is_vertical=False),
        y_axis=Axis(compute_ticks(0, max_wrong_percentage), is_vertical=True),
    )
