import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from dihana_dm import DialogManager, read_corpus
from dihana_dm.bundled import CORPORA
from dihana_dm.cli.main import main

APP = """
from dihana_dm import DialogManager

def transfer_call(moment, answer):
    return "(Transfer:Nil:Nil)"

manager = DialogManager("dihana", "wizard", rules=[transfer_call])
number = 1

def build_manager():
    return manager

def load_manager(path):
    return DialogManager.load(path, rules=[transfer_call])
"""
PIZZA = 'attributes = ["Size", "Topping"]\n[concepts]\nOrder = ["Size", "Topping"]\n'


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_app.py").write_text(APP)
    Path("pizza.toml").write_text(PIZZA)
    yield
    sys.modules.pop("my_app", None)


def run_command(arguments):
    return CliRunner().invoke(main, ["simulate", *shlex.split(arguments)], catch_exceptions=False)


def run_json_command(arguments):
    return json.loads(run_command(f"--json --calls 20 {arguments}").stdout)


def test_documented_command_regenerates_bundled_corpus():
    documentation = (Path(__file__).parents[2] / "docs/simulation.md").read_text(encoding="utf-8")
    (arguments,) = re.findall(
        r"dihana-dm simulate (.*) -o corpora/synthetic-dihana.jsonl", documentation
    )
    run_command(f"{arguments} -o regenerated.jsonl")
    assert read_corpus("regenerated.jsonl") == read_corpus(CORPORA / "synthetic-dihana.jsonl")


def test_command_prints_row_for_each_error_rate_and_threshold():
    rows = run_json_command("--policy wizard --error-rate 0,0.2 --threshold 0.4 --threshold 0.8")[
        "runs"
    ]
    settings = [(row["error_rate"], row["threshold"]) for row in rows]
    assert settings == [(0, 0.4), (0, 0.8), (0.2, 0.4), (0.2, 0.8)]
    table = run_command("--policy wizard --calls 20").stdout
    assert len(re.findall(r"^0(\.\d)? +0\.[579] ", table, re.MULTILINE)) == 12


def test_command_writes_training_corpus_from_task_file():
    assert run_json_command("--task pizza.toml -o calls.csv")["policy"] == "wizard"
    DialogManager("pizza.toml", "nb", guard=True).fit("calls.csv").save("pizza.dm")
    report = run_json_command("pizza.dm --error-rate 0")
    assert (report["policy"], report["runs"][0]["success"]) == ("nb", 100)


def test_command_trains_on_synthetic_corpus_without_model():
    result = run_command("--policy nb --calls 5")
    assert "synthetic-dihana" in result.stderr
    assert result.stdout.startswith("nb, unguarded")


@pytest.mark.parametrize(
    "app", ["--app my_app:manager", "--app my_app:build_manager", "m.dm --app my_app:load_manager"]
)
def test_command_applies_rules_of_app(wizard, app):
    wizard.save("m.dm")
    assert run_json_command(app)["runs"][0]["transferred"] == 100


def test_command_result_is_independent_of_process_count():
    assert run_json_command("--task pizza.toml -j 1 -o one.jsonl") == run_json_command(
        "--task pizza.toml -j 2 -o two.jsonl"
    )
    assert Path("one.jsonl").read_bytes() == Path("two.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.dm", "missing.dm"),
        ("m.dm --policy nb", "cannot change a MODEL"),
        ("--task pizza.toml --policy nb", "needs calls of task 'pizza'"),
        ("--task pizza.toml -o pizza.toml", "also an input"),
        ("--policy wizard --error-rate 20", "from 0 to 1"),
        ("--policy wizard --error-rate some", "write numbers from 0 to 1"),
        ("--app my_app", "module:name"),
        ("--app absent:manager", "No module named 'absent'"),
        ("--app my_app:number", "no manager"),
        ("--app my_app:load_manager", "called with no argument"),
        ("m.dm --app my_app:manager", "has its own model"),
    ],
)
def test_command_reports_invalid_input(arguments, message):
    result = run_command(arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert Path("pizza.toml").read_text() == PIZZA
