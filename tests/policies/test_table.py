import os
import subprocess
import sys

import pytest

from dihana_dm import Answer, Dialog, DialogManager, Turn, UserTurn

DATE, DESTINATION = "(Question:Date:Nil)", "(Question:Destination:Nil)"


def build_corpus(*turns):
    return [Dialog((Turn(UserTurn.from_input(user), Answer(answer)),)) for user, answer in turns]


def fit_and_respond(corpus, turn, policy="nb"):
    return DialogManager("dihana", policy).fit(corpus).start().respond(turn)


@pytest.fixture(params=["nb", "bigram", "trigram", "mggi", "nearest", "sklearn"])
def policy(request):
    if request.param in ("bigram", "trigram", "mggi"):
        pytest.importorskip("pynini")
    return request.param


def test_score_returns_relative_frequencies_for_seen_situation(policy):
    corpus = build_corpus(
        *[("(Hour)", DATE)] * 3, ("(Hour)", DESTINATION), *[("(Price)", DESTINATION)] * 9
    )
    decision = fit_and_respond(corpus, "(Hour@0.8)", policy)
    assert (decision.answer, decision.probability, decision.source) == (DATE, 0.75, "table")
    assert decision.alternatives == [(DESTINATION, 0.25)]
    assert "seen 4 times" in decision.explain()


@pytest.mark.parametrize(
    ("turn", "source"),
    [
        ("(Hour)(Destination=Vigo@0.9)", "table"),  # values and exact confidences are ignored
        ("(Hour)(Destination=Soria@0.1)", "classifier"),
        ("(Hour)", "classifier"),
        ("(Affirmation)(Hour)(Destination=Soria)", "classifier"),
    ],
)
def test_row_depends_on_register_code_and_acts(turn, source):
    assert fit_and_respond(build_corpus(("(Hour)(Destination=Soria)", DATE)), turn).source == source


def test_row_ignores_third_level_of_last_answer():
    turns = ("(Hour)", "(Confirmation:Origin:Origin)"), ("(Price)", DATE)
    dialog = Dialog(
        tuple(Turn(UserTurn.from_input(user), Answer(answer)) for user, answer in turns)
    )
    manager = DialogManager("dihana", "nb").fit([dialog])
    observed = manager.observe(manager.start().state, "(Hour)")
    for last, source in {"(Confirmation:Origin:Class)": "table", DATE: "classifier"}.items():
        assert manager.step(manager.commit(observed, last), "(Price)")[1].source == source


def test_row_depends_on_context(policy):
    def build_turn(matches, concept="Hour"):
        return {"concepts": [concept], "context": {"matches": matches}}

    corpus = build_corpus(*[(build_turn("one"), DATE), (build_turn("many"), DESTINATION)] * 3)
    for concept in "Hour", "Price":
        assert fit_and_respond(corpus, build_turn("one", concept), policy).answer == DATE
        assert fit_and_respond(corpus, build_turn("many", concept), policy).answer == DESTINATION
    assert fit_and_respond(corpus, build_turn("unseen"), policy).source == "classifier"


def test_tie_goes_to_more_frequent_class_then_earlier_name(policy):
    tied = [("(Hour)", DESTINATION), ("(Hour)", DATE)]
    for turns in tied, tied[::-1]:
        assert fit_and_respond(build_corpus(*turns), "(Hour)", policy).answer == DATE
        assert fit_and_respond(build_corpus(*turns), "(Services)", policy).answer == DATE
        assert (
            fit_and_respond(build_corpus(*turns, ("(Price)", DESTINATION)), "(Hour)", policy).answer
            == DESTINATION
        )


def test_variables_match_paper_for_dihana(corpus):
    manager = DialogManager(policy="nb").fit(corpus)
    variables = manager.policy.variables
    state = manager.observe(manager.start().state, "(Negation@0.2)(Hour@0.9)(Destination=X@0.4)")
    last, *digits = variables.encode_situation(state.situation)
    assert variables.values[0][last] == "(Opening:Nil)"
    assert digits == [*map(int, "100002200001000"), 0, 2, 0]


def test_save_is_independent_of_hash_seed(tmp_path):
    pytest.importorskip("pynini")
    script = """
import sys
from dihana_dm import DialogManager, read_corpus
corpus = read_corpus("synthetic-dihana")[:40]
for name in "nb", "trigram", "mggi", "nearest":
    DialogManager(policy=name).fit(corpus).save(f"{name}.{sys.argv[1]}")
"""
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run(
            [sys.executable, "-c", script, seed], cwd=tmp_path, env=environment, check=True
        )
    files = [path.read_bytes() for path in sorted(tmp_path.iterdir())]
    assert len(files) == 8
    assert files[::2] == files[1::2]
