"""No dialog is both trained and tested on, and a learning curve has the requested sizes."""

from copy import replace

import pytest

from dihana_dm import DihanaError, evaluate, read_corpus
from dihana_dm.corpus.copies import find_originals
from dihana_dm.evaluation.folds import SPLITS, assign_folds


@pytest.fixture(scope="module")
def calls():
    return read_corpus("synthetic-dihana")[:30]


def test_evaluate_leaves_test_dialogs_out_of_training(calls):
    overlapping = evaluate(calls, test=calls[20:], policies="nb")
    disjoint = evaluate(calls[:20], test=calls[20:], policies="nb")
    assert overlapping.to_json()["policies"] == disjoint.to_json()["policies"]
    assert "test dialogs left out of training: 10" in str(overlapping)


def test_evaluate_refuses_test_corpus_that_leaves_no_training_dialog(calls):
    with pytest.raises(DihanaError, match="none is left to train on"):
        evaluate(calls, test=calls, policies="nb")


@pytest.mark.parametrize("split", SPLITS)
def test_assign_folds_keeps_copies_together(calls, split):
    grouped = [replace(dialog, group=str(index)) for index, dialog in enumerate(calls + calls)]
    folds = assign_folds(type(calls)(grouped), split, 5, 0)
    assert folds[:30] == folds[30:]


def test_find_originals_ignores_id_only_if_text_is_distinctive(calls):
    turn = calls[0].turns[0]
    spoken_turn = replace(turn, user=replace(turn.user, text="to Soria"))
    short, long = (replace(calls[0], turns=(spoken_turn,) * count) for count in (1, 3))
    assert find_originals([short, replace(short, id="x"), long, replace(long, id="x")]) == [
        0,
        1,
        2,
        2,
    ]


def test_evaluate_trains_on_requested_curve_sizes(calls):
    evaluation = evaluate(calls, policies="nb", folds=3, curve=[10, 5])
    assert [point.dialogs for point in evaluation.curve] == [5, 10, 20]
    with pytest.raises(DihanaError, match="from 1 to 20"):
        evaluate(calls, policies="nb", folds=3, curve=[21])
