import json

import pytest

from dihana_dm import Answer, Corpus, Dialog, DialogManager, Turn, UserTurn
from dihana_dm.dialog import sampling
from dihana_dm.nlu.statistical.training import examples
from dihana_dm.training import replay

ANSWER = Answer("(Answer:Find:Nil)")
NAMES = [f"{first}{second}ton" for first in ("Al", "Bo", "Cre", "Du") for second in "bcdfglmn"]


def create_dialog(text, answer=ANSWER, concepts=("Find",), **attributes):
    return Dialog((Turn(UserTurn(concepts, attributes, text=text), answer),))


def create_corpus(*rare_dialogs):
    """Return 320 dialogs with 10 for each name. `rare_dialogs` replace some at odd indices."""
    dialogs = [
        create_dialog(f"a big room in {name}", town=name, size="big")
        for name in NAMES
        for _ in range(10)
    ]
    dialogs[1 : 2 * len(rare_dialogs) : 2] = rare_dialogs
    return Corpus(dialogs)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(replay, "MAX_SAMPLED_TURNS", 40)
    monkeypatch.setattr(examples, "MAX_SAMPLED_DIALOGS", 32)
    monkeypatch.setattr(sampling, "MAX_CATEGORY_COUNT", 10)


def test_sample_corpus_returns_small_corpus_unchanged():
    corpus = create_corpus()
    assert replay.sample_corpus(corpus) is corpus


def test_sample_corpus_keeps_rare_labels_and_categorical_values(small_limits):
    rare_dialogs = [
        create_dialog("cancel it", concepts=["Cancel"]),
        create_dialog("a room", Answer("(Question:town:Nil)")),
        create_dialog("a tiny room", size="tiny"),
        create_dialog("a room with a view", view="sea"),
    ]
    sample = replay.sample_corpus(create_corpus(*rare_dialogs))
    assert len(sample) == 40 + len(rare_dialogs)
    assert all(dialog in sample for dialog in rare_dialogs)


def test_fit_stores_public_names_outside_sample_and_no_private_one(small_limits):
    corpus = create_corpus(
        *[create_dialog("a room in Twiceby", town="Twiceby")] * 2,
        *[create_dialog("write to secretville@example.org", town="Secretville")] * 3,
    )
    manager = DialogManager(policy="nb").fit(corpus)
    data = manager.pipeline.language.nlu.to_data()
    assert {value for name, value, _ in data["finder"]["values"] if name == "town"} == set(NAMES)
    stored_text = json.dumps(data, default=lambda array: None).lower()
    assert "twiceby" not in stored_text
    assert "secretville" not in stored_text


def test_fit_gives_every_turn_to_policy_that_counts(monkeypatch):
    corpus = create_corpus()
    expected = DialogManager(policy="nb", nlu=False).fit(corpus).policy.to_data()
    monkeypatch.setattr(replay, "MAX_SAMPLED_TURNS", 40)
    data = DialogManager(policy="nb", nlu=False).fit(corpus).policy.to_data()
    assert repr(data) == repr(expected)
