"""What the commands write: permissions, replaced files, and the task of a retrained model."""

import os
import shutil
import stat
from copy import replace

import pytest
from click.testing import CliRunner

from dihana_dm import (
    Answer,
    Database,
    Dialog,
    DialogManager,
    Turn,
    UserTurn,
    read_corpus,
    write_corpus,
)
from dihana_dm.bundled import CORPORA
from dihana_dm.cli.main import main
from dihana_dm.railway import Timetable

COMMANDS = {
    "model": "train calls.jsonl --policy nb -o",
    "corpus": "convert calls.jsonl -o",
    "predictions": "evaluate calls.jsonl --policy nb --folds 2 --predictions",
    "markdown": "evaluate calls.jsonl --policy nb --folds 2 --markdown",
    "latex": "evaluate calls.jsonl --policy nb --folds 2 --latex",
    "csv": "evaluate calls.jsonl --policy nb --folds 2 --csv",
    "html": "evaluate calls.jsonl --policy nb --folds 2 --html",
}


@pytest.fixture(scope="module")
def dialogs():
    return [replace(dialog, file="") for dialog in read_corpus("synthetic-dihana")[:6]]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch, dialogs):
    monkeypatch.chdir(tmp_path)
    previous_umask = os.umask(0o022)
    write_corpus(dialogs, "calls.jsonl")
    yield
    os.umask(previous_umask)


def run_command(command):
    return CliRunner().invoke(main, command.split())


def get_mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("kind", COMMANDS)
def test_output_replaces_own_kind_and_is_as_private_as_corpus(kind):
    if kind == "html":
        pytest.importorskip("matplotlib")
    for mode in (0o644, 0o600):
        os.chmod("calls.jsonl", mode)
        assert run_command(f"{COMMANDS[kind]} output").exit_code == 0
        assert get_mode("output") == mode


def test_output_is_private_if_corpus_directory_is(dialogs):
    os.mkdir("private", 0o700)
    write_corpus(dialogs, "private/calls.jsonl")
    assert run_command("convert private -o output.csv").exit_code == 0
    assert get_mode("output.csv") == 0o600


@pytest.mark.parametrize("mode", [0o644, 0o600])
@pytest.mark.parametrize("source", ["table.csv", "feed/stops.txt"])
def test_model_is_as_private_as_backend_data(dialogs, tmp_path, source, mode):
    (tmp_path / "table.csv").write_text(
        "Origin,Destination,Departure-Date\nSoria,Lugo,2027-01-08\n"
    )
    shutil.copytree(CORPORA / "timetable", "feed", copy_function=shutil.copyfile)
    os.chmod(source, mode)
    backend = Database(source) if source == "table.csv" else Timetable("feed")
    manager = DialogManager(policy="nb").fit(dialogs)
    manager.backend = backend
    manager.save("model.dm")
    assert get_mode("model.dm") == mode


@pytest.mark.parametrize("mode", [0o644, 0o600])
def test_simulated_calls_are_as_private_as_model(dialogs, mode):
    DialogManager(policy="nb").fit(dialogs).save("model.dm")
    os.chmod("model.dm", mode)
    assert run_command("simulate model.dm --calls 1 -o output.jsonl").exit_code == 0
    assert get_mode("output.jsonl") == mode


def test_augmented_corpus_is_as_private_as_pool(tmp_path):
    (tmp_path / "pool.txt").write_text("play some jazz\n")
    os.chmod("pool.txt", 0o600)
    write_corpus(
        [Dialog((Turn(UserTurn(text="hello"), Answer("(Closing:Nil:Nil)")),))], "calls.jsonl"
    )
    assert run_command("augment calls.jsonl --pool pool.txt -o output.jsonl").exit_code == 0
    assert get_mode("output.jsonl") == 0o600


def test_train_reports_kept_task_and_backend(dialogs):
    DialogManager("dihana", "nb", backend=Timetable()).fit(dialogs).save("model.dm")
    result = run_command("train calls.jsonl --policy nb -o model.dm")
    assert "Keeping the task and backend of model.dm" in result.output


def test_saved_copy_of_private_model_is_private(dialogs):
    DialogManager(policy="nb").fit(dialogs).save("first.dm")
    os.chmod("first.dm", 0o640)
    DialogManager.load("first.dm").save("second.dm")
    assert get_mode("second.dm") == 0o640


@pytest.mark.parametrize("kind", COMMANDS)
def test_output_never_replaces_another_kind(kind, tmp_path):
    if kind == "html":
        pytest.importorskip("matplotlib")
    assert (
        run_command(f"{COMMANDS['model' if kind == 'corpus' else 'corpus']} other").exit_code == 0
    )
    expected = (tmp_path / "other").read_bytes()
    result = run_command(f"{COMMANDS[kind]} other")
    assert (result.exit_code, (tmp_path / "other").read_bytes()) == (2, expected)
    assert "other: the file exists and is not a" in result.output


@pytest.mark.parametrize("corpora", ["calls.jsonl", "synthetic-dihana calls.jsonl"])
def test_retrained_model_keeps_task_and_grammar(corpora):
    if corpora == "calls.jsonl":
        assert run_command("train calls.jsonl --task dihana --policy nb -o model.dm").exit_code == 0
    assert run_command(f"train {corpora} --policy nb -o model.dm").exit_code == 0
    decision = DialogManager.load("model.dm", language="en").start().hear("fares to Granada")
    assert decision.turn.attributes["Destination"].value == "Granada"


def test_train_stores_min_dialog_count():
    assert run_command("train calls.jsonl --policy nb --min-dialog-count 1 -o m.dm").exit_code == 0
    assert DialogManager.load("m.dm").task.min_dialog_count == 1


def test_train_omits_stages_named_none():
    corpus = CORPORA / "synthetic-restaurants.jsonl"
    write_corpus(read_corpus(corpus)[:10], "text.jsonl")
    result = run_command("train text.jsonl --policy nb --nlu none --nlg none -o bot.dm")
    language = DialogManager.load("bot.dm").pipeline.language
    assert (language.nlu, language.nlg, "Warning" in result.output) == (None, None, False)
