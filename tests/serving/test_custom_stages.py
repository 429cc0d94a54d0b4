"""A manager's NLU, tracker and NLG apply in `chat`, HTTP and the commands that build a manager.

The tests of the voice adapters are in their own files, and use the same stages from conftest.py.
"""

import pytest
from click.testing import CliRunner

from dihana_dm import DialogManager
from dihana_dm.cli.main import main

STAGE_OPTIONS = "--nlu", "last-word", "--tracker", "upper-case", "--nlg", "destination"
UTTERANCE, EXPECTED_TEXT = "take me to Ithaca", "destination=ITHACA"

pytestmark = pytest.mark.usefixtures("registered_stages")


def run_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), input=UTTERANCE)


@pytest.mark.parametrize("language_options", [[], ["--language", "EN"]])
def test_chat_uses_named_stages(language_options):
    result = run_command("chat", "--policy", "wizard", *STAGE_OPTIONS, *language_options)
    assert result.stdout.splitlines()[-1] == EXPECTED_TEXT


def test_chat_uses_stages_saved_by_train(tmp_path):
    model_path = tmp_path / "model.dm"
    run_command("train", "synthetic-dihana", "-o", model_path, "--policy", "nb", *STAGE_OPTIONS)
    assert run_command("chat", model_path).stdout.splitlines()[-1] == EXPECTED_TEXT


def test_http_uses_stages_across_servers(create_client, custom_manager):
    first_client, second_client = (create_client(manager=custom_manager) for _ in range(2))
    conversation_id = first_client.post("/conversations").json()["id"]
    body = {"turn": 1, "words": UTTERANCE}
    reply = second_client.post(f"/conversations/{conversation_id}/turns", json=body).json()
    assert reply["text"] == custom_manager.start().hear(UTTERANCE).text == EXPECTED_TEXT


@pytest.mark.parametrize("option", ["--nlu", "--tracker", "--nlg"])
@pytest.mark.parametrize("command", [["chat"], ["simulate"], ["serve", "--port", "0"]])
def test_command_exits_2_on_unknown_stage_name(command, option):
    if command[0] == "serve":
        pytest.importorskip("fastapi")
    result = run_command(*command, "--policy", "wizard", option, "missing")
    assert result.exit_code == 2
    assert f"unknown {option.removeprefix('--')} 'missing'" in result.stderr


def test_chat_rejects_stage_option_with_model(custom_manager, tmp_path):
    custom_manager.save(tmp_path / "model.dm")
    result = run_command("chat", tmp_path / "model.dm", "--nlu", "last-word")
    assert result.exit_code == 2
    assert "--nlu cannot change a MODEL" in result.stderr


def test_chat_loads_no_timetable_for_other_task(tmp_path, monkeypatch):
    task_path, model_path = tmp_path / "taxi.toml", tmp_path / "taxi.dm"
    task_path.write_text('attributes = ["Destination"]\n[concepts]\nRide = ["Destination"]')
    stages = {"nlu": "last-word", "tracker": "upper-case", "nlg": "destination"}
    DialogManager(task_path, "wizard", **stages).save(model_path)
    monkeypatch.setattr("dihana_dm.railway.Timetable", None)  # calling it raises TypeError
    assert run_command("chat", model_path).stdout.splitlines()[-1] == EXPECTED_TEXT
