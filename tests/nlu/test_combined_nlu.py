import pytest

from dihana_dm import Corpus, Dialog, DialogManager, Turn, UserTurn
from dihana_dm.dialog.answer import Answer
from dihana_dm.errors import InputError

pytest.importorskip("pynini")

TODAY = "2027-01-06"
LOGGED_TURNS = [
    ("is it going to break the bank", "(Price)", "(Question:Destination:Nil)"),
    ("to Soria", "(Destination=Soria)", "(Question:Departure-Date:Nil)"),
    ("whenever the cock crows", "(Hour)", "(Question:Departure-Date:Nil)"),
]


@pytest.fixture(scope="module")
def corpus():
    turns = tuple(
        Turn(UserTurn.from_notation(items)._replace(text=text), Answer(answer))
        for text, items, answer in LOGGED_TURNS
    )
    return Corpus(Dialog(id=str(index), turns=turns) for index in range(20))


def fit_manager(corpus, nlu):
    return DialogManager("dihana", "nb", language="en", nlu=nlu).fit(corpus)


@pytest.fixture(scope="module")
def manager(corpus):
    return fit_manager(corpus, "combined")


def parse_text(manager, words):
    state, _ = manager.pipeline.open_call(today=TODAY)
    return manager.pipeline.parse_utterance(state, words)[1]


def test_combined_nlu_takes_values_from_grammar_and_concepts_from_logs(corpus, manager):
    text = "is it going to break the bank to Granada tomorrow"
    assert "Price" not in parse_text(fit_manager(corpus, "grammar"), text).concepts
    turn = parse_text(manager, text)
    assert set(turn.concepts) == {"Price"}
    assert turn.attributes["Destination"].value == "Granada"
    assert turn.attributes["Departure-Date"].value == "2027-01-07"


def test_combined_nlu_uses_learned_items_if_grammar_matches_nothing(manager):
    assert set(parse_text(manager, "is it going to break the bank").concepts) == {"Price"}


def test_combined_nlu_keeps_grammar_concept_that_logs_lack(manager):
    assert "Trip-Time" in parse_text(manager, "how long does it take to Soria").concepts


def test_combined_nlu_parses_identically_after_save_and_load(manager, tmp_path):
    manager.save(tmp_path / "bot.dm")
    loaded = DialogManager.load(tmp_path / "bot.dm")
    text = "is it going to break the bank to Granada tomorrow"
    assert parse_text(loaded, text) == parse_text(manager, text)


def test_combined_nlu_without_grammar_raises_input_error(corpus):
    with pytest.raises(InputError, match="nlu='combined' needs grammar="):
        DialogManager(policy="nb", nlu="combined").fit(corpus)
