import json

import numpy as np
import pytest
from click.testing import CliRunner

from dihana_dm import DialogManager, simulate
from dihana_dm.cli.main import main
from dihana_dm.errors import InputError
from dihana_dm.optimization.comparison import compare_managers, create_point
from dihana_dm.optimization.report import compute_ticks
from dihana_dm.optimization.rollouts import Outcomes


def test_compare_managers_agrees_with_simulate_and_adds_controls():
    wizard = DialogManager("dihana", "wizard")
    comparison = compare_managers({"wizard": wizard}, calls=40, seed=3)
    (point,), (constant, plain) = comparison.managers, comparison.controls
    (run,) = simulate(wizard, calls=40, error_rates=[0.2], seed=3).runs
    assert point.turns_per_call == run.turns_per_call
    assert point.wrong_percentage == pytest.approx(100 - run.right_first_time)
    assert "ignores its input" in constant.name
    assert plain.cost == min(item.cost for item in comparison.plain_curve)


def test_compare_managers_rejects_empty_mapping():
    with pytest.raises(InputError, match="managers must contain"):
        compare_managers({})


def test_intervals_cover_true_values_when_queries_fail_together():
    rng, covered = np.random.default_rng(0), np.zeros(2)
    for _ in range(400):
        query_counts = rng.integers(1, 5, 300)
        wrong_counts = query_counts * (rng.random(300) < 0.05)
        point = create_point("", Outcomes(rng.poisson(8, 300), query_counts, wrong_counts), 1)
        intervals = (point.turns_interval, 8), (point.wrong_interval, 5)
        covered += [low <= value <= high for (low, high), value in intervals]
    assert covered / 400 == pytest.approx([0.95, 0.95], abs=0.035)


def test_html_lists_models_and_controls_as_text(imitation, tmp_path, monkeypatch):
    pytest.importorskip("jinja2")
    monkeypatch.chdir(tmp_path)
    imitation.save("<b>$.dm")
    arguments = ["--policy=wizard", "--compare=<b>$.dm", "--html=out.html", "--calls=10", "--json"]
    result = CliRunner().invoke(main, ["simulate", *arguments])
    assert result.exit_code == 0, result.output
    (comparison,) = json.loads(result.stdout)["comparisons"]
    assert [point["name"] for point in comparison["managers"]] == ["wizard", "<b>$.dm"]
    page = (tmp_path / "out.html").read_text()
    assert "<b>" not in page
    assert "&lt;b&gt;$.dm" in page
    assert page.count("control: ") == 2
    assert "simulated results" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--compare=a.dm"], "--compare requires --html"),
        (["--html=a.html", "--threshold=0.5"], "--html cannot be combined with --threshold"),
    ],
)
def test_simulate_rejects_conflicting_options(arguments, message):
    result = CliRunner().invoke(main, ["simulate", *arguments])
    assert result.exit_code == 2
    assert message in result.output


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [((5.7, 10.6), [5, 6, 7, 8, 9, 10, 11]), ((0, 22), [0, 5, 10, 15, 20, 25]), ((4, 4), [4, 4.2])],
)
def test_compute_ticks_covers_range_with_round_values(bounds, expected):
    assert compute_ticks(*bounds) == pytest.approx(expected)
