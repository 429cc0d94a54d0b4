import csv
import json
import re
import sys
from io import StringIO
from pathlib import Path

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from dihana_dm import evaluate
from dihana_dm.cli.main import main

HEADER = "dialog,user,answer,text\n"
TRAINING_CSV = HEADER + "t,(Price),(Question:Destination:Nil),\n"
# Two of the three answers equal the training answer, and all three are coherent.
TEST_CSV = (
    HEADER + "a,(Price),(Question:Destination:Nil),\n"
    "b,(Price),(Question:Destination:Nil),\n=c,(Price),(Question:Origin:Nil),@x\n"
)


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_text(TRAINING_CSV)
    Path("test.csv").write_text(TEST_CSV)
    base_command = "evaluate train.csv --test test.csv --task dihana --policy nb"
    return lambda options: CliRunner().invoke(main, f"{base_command} {options}")


@pytest.mark.parametrize(
    ("threshold", "status"),
    [
        *[("66.66", 0), ("66.67", 1), ("66,6%", 0), ("correct=100", 0), ("%Top-3=70", 1)],
        *[("0.9", 2), ("101", 2), ("nan", 2), ("exakt=50", 2), ("''", 2)],
    ],
)
def test_fail_under_sets_exit_status(run_command, threshold, status):
    assert run_command(f"--fail-under {threshold}").exit_code == status


def test_fail_under_lists_failed_turns_and_writes_reports(run_command):
    result = run_command("--fail-under correct=100 --fail-under 100 --json --csv scores.csv")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["policies"]["nb"]["all"]["exact"] == 66.67
    assert Path("scores.csv").exists()
    assert result.stderr.endswith(
        "nb: %exact is 66.66, under 100; it missed 1 of 3 turns\n"
        "  test.csv, line 4, dialog =c, turn 1\n"
        "    heard     (Price)\n"
        "    expected  (Question:Origin:Nil)\n"
        "    answered  (Question:Destination:Nil)\n"
    )


def test_predictions_match_in_jsonl_and_csv(run_command):
    run_command("--predictions turns.jsonl")
    run_command("--predictions turns.csv")
    lines = [json.loads(line) for line in Path("turns.jsonl").read_text().splitlines()]
    assert [line["exact"] for line in lines] == [True, True, False]
    assert lines[2] == lines[2] | {
        "policy": "nb",
        "dialog": "=c",
        "turn": 1,
        "register": "010002000001000",
        "seen": True,
        "expected": "(Question:Origin:Nil)",
        "predicted": "(Question:Destination:Nil)",
        "probability": 1.0,
    }
    *_, row = csv.DictReader(StringIO(Path("turns.csv").read_text("utf-8-sig")))
    assert row == {key: str(value) for key, value in lines[2].items()} | {
        "dialog": "'=c",
        "text": "'@x",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--csv test.csv", "also an input"),
        ("--csv out --latex ./out", "would both write to"),
        ("--json --markdown -", "would both write to"),
        ("--html -", "needs the name of a file"),
        ("--predictions nowhere/turns.csv", "directory"),
        ("--jobs 0", "jobs must be"),
    ],
)
def test_command_rejects_invalid_options_before_evaluation(run_command, options, message):
    result = run_command(options)
    assert (result.exit_code, result.stdout, message in result.stderr) == (2, "", True)
    assert Path("test.csv").read_text() == TEST_CSV


@pytest.mark.parametrize(
    ("module", "options", "extra"),
    [("matplotlib", "--html a.html", "report"), ("distributed", "--dask 127.0.0.1:1", "dask")],
)
def test_command_names_extra_for_missing_dependency(
    run_command, monkeypatch, module, options, extra
):
    monkeypatch.setitem(sys.modules, module, None)
    result = run_command(options)
    assert (result.exit_code, f"[{extra}]" in result.stderr) == (2, True)


def test_command_prints_only_table_when_output_is_stdout(run_command):
    assert run_command("--latex -").stdout.startswith("\\begin{tabular}")


def test_latex_table_has_act_measures(comparison):
    scores = comparison.to_json()["policies"]["nb"]["all"]
    row = next(line for line in comparison.to_latex().splitlines() if " & nb & " in line)
    assert re.findall(r"([\d.]+) \$", row)[-3:] == [
        f"{scores[measure]:.1f}" for measure in ("act_precision", "act_recall", "act_f1")
    ]


def test_table_formats_contain_same_scores(comparison):
    scores = comparison.to_json()["policies"]["nb"]["unseen"]
    low, high = scores["intervals"]["exact"]
    cell = f"{scores['exact']:.1f} ±{(high - low) / 2:.1f}"
    for table in (
        str(comparison),
        comparison.to_markdown(),
        comparison.to_latex().replace(r"$\pm$", "±"),
    ):
        assert re.search(rf"Unseen situations \({scores['turns']}\)\W+nb\D+{cell}", table)
    rows = {
        (row["policy"], row["subset"]): row for row in csv.DictReader(StringIO(comparison.to_csv()))
    }
    row = rows["nb", "unseen"]
    assert [float(row[f"exact{suffix}"]) for suffix in ("", "_low", "_high")] == [
        scores["exact"],
        low,
        high,
    ]
    assert ("wizard, unguarded", "all") in rows
    assert max(map(len, str(comparison).splitlines())) <= 80


def test_table_formats_escape_policy_names(small_corpus):
    name = r"=a|<b>*c*_[d](e)&\f{g}%"
    evaluation = evaluate(small_corpus[:10], policies={name: "nb"})
    page = MarkdownIt("commonmark").enable("table").render(evaluation.to_markdown())
    assert r">=a|&lt;b&gt;*c*_[d](e)&amp;\f{g}%</td>" in page
    latex = r"=a\textbar{}\textless{}b\textgreater{}*c*\_[d](e)\&\textbackslash{}f\{g\}\%"
    assert f" & {latex} & " in evaluation.to_latex()
    assert evaluation.to_csv().splitlines()[1].startswith(f"'{name},all,")
    assert name in str(evaluation)
