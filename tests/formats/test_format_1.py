"""Files stored by released versions. They must open and answer the same in every later one."""

import json
from pathlib import Path

import pytest

from dihana_dm import DialogManager, read_corpus, read_task

DIRECTORY = Path(__file__).parent / "1"
EXPECTED = json.loads((DIRECTORY / "answers.json").read_text(encoding="utf-8"))
MORE_EXPECTED = json.loads((DIRECTORY / "more_answers.json").read_text(encoding="utf-8"))
EXPECTED["policies"] |= MORE_EXPECTED["policies"]


@pytest.fixture(params=EXPECTED["policies"])
def stored(request):
    if "hcn" in request.param:
        pytest.importorskip("torch")
    return DialogManager.load(DIRECTORY / f"{request.param}.dm"), EXPECTED["policies"][
        request.param
    ]


def assert_answers(call, turns, expected):
    for turn, (answer, probability) in zip(turns, expected, strict=True):
        decision = call.respond(turn)
        assert decision.answer == answer
        assert decision.probability == pytest.approx(probability, abs=1e-3)


def test_stored_model_gives_released_answers(stored):
    manager, expected = stored
    assert_answers(manager.start(), EXPECTED["turns"], expected["answers"])


def test_stored_state_resumes(stored):
    manager, expected = stored
    call = manager.resume(expected["state after two turns"])
    assert_answers(call, EXPECTED["turns"][2:], expected["answers"][2:])


def test_stored_detector_rejects_out_of_domain_text():
    text, expected_answer = MORE_EXPECTED["out of domain"]
    decision = DialogManager.load(DIRECTORY / "blend-detector.dm").start().respond({"text": text})
    assert (decision.answer, decision.event) == (expected_answer, "out-of-domain")


def test_stored_model_parses_and_generates_text():
    words, turn, text = EXPECTED["spoken"]
    decision = DialogManager.load(DIRECTORY / "spoken.dm").start(today="2027-01-04").hear(words)
    assert (str(decision.turn), decision.text) == (turn, text)


@pytest.mark.parametrize("name", ["corpus.jsonl", "corpus.csv"])
def test_stored_corpus_keeps_turns(name):
    first, second = read_corpus(DIRECTORY / name)
    assert (first.id, first.group, len(first.turns), len(second.turns)) == ("a", "one", 2, 1)
    turn = first.turns[0]
    assert turn.user.text == "sí, a large tea"
    assert turn.user.attributes == {"Drink": ("tea (iced)", 0.4)}
    assert (turn.user.concepts, turn.user.acts) == ({"Order": 0.9}, {"Affirmation": 1})
    assert turn.answer == "(Confirmation:Drink:Drink)"


def test_stored_jsonl_keeps_context_and_flags():
    first, second = read_corpus(DIRECTORY / "corpus.jsonl")
    assert first.turns[0].user.context == {"open": True}
    assert first.turns[0].answer_text == "Tea?"
    assert second.turns[0].out_of_domain


def test_stored_task_keeps_settings():
    task = read_task(DIRECTORY / "task.toml")
    assert task.concepts == {"Order": (("Drink",), ("Table", "Address")), "Price": (("Drink",),)}
    assert (task.name, task.threshold, task.failure_limit) == ("cafe", 0.6, 2)
    assert (task.default_concept, task.acts) == ("Order", ("Thanks",))
    assert task.defaults == {"Size": ("medium", 1), "Table": ("1", 0)}
    assert (task.roles, task.labels) == ({"Offer": "fulfils"}, {"Place": ("Table", "Address")})
    assert task.values == {"Drink": ("tea", "coffee")}
    assert task.enforce == ("fulfils", "closes", "empty", "finished")
