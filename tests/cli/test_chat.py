import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from dihana_dm import DialogManager, read_corpus
from dihana_dm.cli.main import main
from dihana_dm.railway import Timetable

pytest.importorskip("pynini")


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("chat") / "trains.dm"
    DialogManager("dihana", "wizard", backend=Timetable()).save(path)
    return path


def run_chat(lines, *options):
    """Run `chat` on `lines`. The policy may confirm before any answer, so inputs include "yes"."""
    return CliRunner().invoke(main, ["chat", *map(str, options)], input="\n".join(lines))


def test_chat_explains_and_logs_complete_call(model_path, tmp_path):
    log = tmp_path / "calls.jsonl"
    log.write_text('{"turns": [{"user": "(Hour)", "answer": "(Closing:Nil:Nil)"}]}')
    lines = ["\ufeffde Madrid a Toledo mañana", "(Price)", "sí", "adiós", "never read"]
    result = run_chat(lines, model_path, "--today", "2027-01-04", "--explain", "--log", log)
    assert result.exit_code == 0
    for fragment in "martes 5 de enero", "5,50 euros", "Register 1", "Feliz viaje":
        assert fragment in result.stdout
    assert "never read" not in result.stdout
    _, dialog = read_corpus(log)
    assert "".join(str(turn.user) for turn in dialog.turns[1:]) == "(Price)(Affirmation)(Closing)"
    assert dialog.turns[0].user.text == "de Madrid a Toledo mañana"


def test_chat_uses_gtfs_stations_and_drops_unknown_default_origin(model_path, shared):
    feed = shared / "gtfs" / "caltrain-2017.zip"
    lines = ["how much to Mountain View?", "San Francisco", "yes"]
    result = run_chat(
        lines, model_path, "--language", "en", "--gtfs", feed, "--today", "2017-08-01"
    )
    assert "Valencia" not in result.stdout
    assert "7.75 dollars" in result.stdout


@pytest.mark.parametrize(
    ("lines", "options", "expected_message"),
    [
        (["(Hour"], [], "input line 1: malformed"),
        ([], ["--language", "fr"], "it has es, en"),
        ([], ["--gtfs", "nowhere.zip"], "nowhere.zip"),
        ([], ["--log", "no/such/directory.jsonl"], "directory.jsonl"),
    ],
)
def test_chat_exits_2_on_invalid_input(model_path, lines, options, expected_message):
    result = run_chat(lines, model_path, *options)
    assert result.exit_code == 2
    assert expected_message in result.stderr


def test_chat_rejects_log_path_of_non_corpus_file(model_path):
    original_bytes = model_path.read_bytes()
    assert run_chat(["hola"], model_path, "--log", model_path).exit_code == 2
    assert model_path.read_bytes() == original_bytes


def test_clinic_example_commands_produce_working_chat(tmp_path):
    directory = shutil.copytree(
        Path(__file__).parents[2] / "examples" / "clinic", tmp_path / "clinic"
    )
    lines = (directory / "clinic.py").read_text().splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.lstrip().startswith("dihana-dm ")]
    user_input = "it's my teeth\nnext Friday afternoon\nyes\nhow much is that?\nyes\nno thanks\n"
    for command in commands:
        result = subprocess.run(
            [sys.executable, "-m", "dihana_dm", *command],
            cwd=directory, input=user_input, capture_output=True, text=True, check=True,
        )  # fmt: skip
    for fragment in "On what day?", "I have 16:00 free.", "45 pounds", "Goodbye.":
        assert fragment in result.stdout


def test_chat_reports_first_arrival_when_arrival_hour_is_too_early(model_path):
    query = "(Hour)(Origin=Madrid)(Destination=Sevilla)(Departure-Date=2027-01-05)"
    result = run_chat(
        [f"{query}(Arrival-Hour=before 08:00)", "yes"], model_path, "--language", "en"
    )
    assert "no train at that time. The first arrives at 9:04 am" in result.stdout
