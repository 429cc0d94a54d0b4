import json
from random import Random

import pytest
from click.testing import CliRunner

from dihana_dm import Database, DialogManager, UserTurn, read_corpus, write_corpus
from dihana_dm.bundled import CORPORA
from dihana_dm.cli.main import main
from dihana_dm.errors import InputError
from dihana_dm.nlu.protocol import Nlu, NluHypothesis
from dihana_dm.simulation import simulate_text
from dihana_dm.simulation.text.wordings import WordingIndex, get_dialog_date


@pytest.fixture(scope="module")
def corpus():
    return read_corpus(CORPORA / "synthetic-restaurants.jsonl")


@pytest.fixture(scope="module")
def manager(corpus):
    return DialogManager(backend=Database(CORPORA / "synthetic-restaurants.csv")).fit(corpus[:150])


def test_simulate_text_completes_bookings_without_wrong_values(manager, corpus):
    simulation = simulate_text(manager, corpus[340:], calls=50)
    bookings = simulation.to_json()["transactions"]
    assert bookings["calls"] >= 35
    assert bookings["wrong"] == 0
    assert bookings["correct"] >= 0.9 * bookings["calls"]
    assert simulation == simulate_text(manager, corpus[340:], calls=50)
    assert simulation != simulate_text(manager, corpus[340:], calls=50, seed=1)


def test_simulate_text_counts_booking_with_wrong_values(corpus):
    class AgreeingNlu(Nlu):
        """Hears a fixed booking first, and then a yes in every utterance."""

        def parse_utterance(self, recognition, context):
            values = {"restaurant_name": "Roma", "date": "2030-01-01", "time": "20:00"}
            turn = UserTurn(concepts=["ReserveTable"], attributes=values | {"party_size": "2"})
            is_first = context.situation.last == "(Opening:Nil:Nil)"
            return [NluHypothesis(turn if is_first else UserTurn(acts=["Affirmation"]), 1.0)]

    manager = DialogManager(policy="nb", nlu=AgreeingNlu(), nlg=False).fit(corpus[:60])
    bookings = simulate_text(manager, corpus[380:], calls=10).to_json()["transactions"]
    assert bookings["wrong"] == bookings["calls"] > 0


def test_fill_wording_replaces_each_value(manager, corpus):
    index = WordingIndex(manager.task, corpus[340:], "en")
    wordings = [
        each for each in index.wordings if {"party_size", "restaurant_name"} <= {*each.spans}
    ]
    assert wordings
    for wording in wordings:
        values = dict.fromkeys(wording.spans, "?") | {"party_size": "77", "restaurant_name": "Zed"}
        text = index.fill_wording(wording, values, get_dialog_date(corpus[0]), Random(0))
        assert "77" in text
        assert "Zed" in text
        assert wording.turn.attributes["restaurant_name"].value.lower() not in text.lower()


def test_simulate_text_rejects_corpus_without_text():
    corpus = read_corpus("synthetic-dihana")[:5]
    with pytest.raises(InputError, match="wordings must have the user's text"):
        simulate_text(DialogManager("dihana", "wizard"), corpus)


def test_simulate_command_writes_typed_calls(manager, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manager.save("bot.dm")
    write_corpus(corpus[380:], "held-out.jsonl")
    command = "simulate bot.dm --wordings held-out.jsonl --calls 5"
    result = CliRunner().invoke(main, f"{command} --json -o calls.jsonl")
    assert sum(row["calls"] for row in json.loads(result.stdout).values()) == 5
    assert all(turn.user.text and turn.answer_text for turn in read_corpus("calls.jsonl").turns())
    assert "%correct" in CliRunner().invoke(main, command).stdout
    assert CliRunner().invoke(main, f"{command} --error-rate 0.1").exit_code == 2
