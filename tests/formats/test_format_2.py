"""Files stored by version 0.2.0. They must open and answer the same in every later one."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from format_fixtures import STORE_TTL_SECONDS, TODAY, load_manager, replay_turn

from dihana_dm import read_corpus, read_task, write_corpus
from dihana_dm.cli.main import main
from dihana_dm.labeling.calls import UtteranceId, read_calls
from dihana_dm.labeling.transcript_session import TranscriptSession
from dihana_dm.serving.app import create_app

DIRECTORY = Path(__file__).parent / "2"
EXPECTED = json.loads((DIRECTORY / "answers.json").read_text(encoding="utf-8"))


def load_stored_manager(name):
    if name == "network":
        pytest.importorskip("torch")
    return load_manager(DIRECTORY, name, EXPECTED["calls"][name]["actions"])


@pytest.mark.parametrize("name", EXPECTED["calls"])
def test_stored_model_and_states_give_released_decisions(name):
    manager = load_stored_manager(name)
    call = manager.start(today=TODAY)
    for step in EXPECTED["calls"][name]["steps"]:
        assert replay_turn(call, step["turn"]) == step["decision"]
        assert replay_turn(manager.resume(step["state"]), step["turn"]) == step["decision"]


def test_stored_conversation_completes_booking(tmp_path):
    store_path = shutil.copy(DIRECTORY / "store.sqlite", tmp_path)
    app = create_app(load_stored_manager("restaurants"), store_path, ttl=STORE_TTL_SECONDS)
    steps = EXPECTED["calls"]["restaurants"]["steps"]
    with TestClient(app, "http://localhost") as client:
        body = {"turn": len(steps), "words": steps[-1]["turn"]}
        reply = client.post(f"/conversations/{EXPECTED['conversation_id']}/turns", json=body)
    assert reply.json()["text"] == steps[-1]["decision"]["text"]
    assert steps[-1]["decision"]["action"] == "succeeded"


@pytest.mark.parametrize("name", ["corpus.jsonl", "corpus.csv"])
def test_stored_corpus_keeps_every_key(name, tmp_path):
    def read_records(path):
        return list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))

    write_corpus(read_corpus(DIRECTORY / name), tmp_path / "copy.jsonl")
    assert read_records(tmp_path / "copy.jsonl") == read_records(DIRECTORY / "corpus.jsonl")


def test_stored_tasks_keep_transactions_and_domains():
    restaurants, domains = (read_task(DIRECTORY / f"{x}.toml") for x in ("restaurants", "domains"))
    assert restaurants.transactions == load_stored_manager("restaurants").task.transactions
    assert list(restaurants.transactions) == ["ReserveTable"]
    assert domains.domains["taxi"].carry_over == {"taxi.destination": ("hotel.area",)}


def test_stored_dialog_tests_pass():
    paths = [str(DIRECTORY / name) for name in ("restaurants.dm", "dialog_tests.toml")]
    assert CliRunner().invoke(main, ["test", *paths]).exit_code == 0


def test_stored_labelling_edits_apply_to_their_transcripts(tmp_path):
    shutil.copy(DIRECTORY / "labelled.jsonl.edits", tmp_path)
    calls = read_calls(DIRECTORY / "transcripts.csv")
    with closing(TranscriptSession(calls, tmp_path / "labelled.jsonl")) as session:
        first_id = UtteranceId(next(iter(session.calls)), 0)
        assert session.accepted.items == {first_id: ("FindRestaurant",)}
