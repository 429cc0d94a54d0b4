"""Answers that `blend` composes from acts, and its two decodings."""

import pickle
import random
from collections import Counter, defaultdict
from itertools import combinations, count

import numpy as np
import pytest
from click.testing import CliRunner

from dihana_dm import (
    Answer,
    Corpus,
    Dialog,
    DialogManager,
    DihanaError,
    Turn,
    UserTurn,
    evaluate,
    read_corpus,
    read_task,
    write_corpus,
)
from dihana_dm.cli.main import main
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.policies.blend import ensemble
from dihana_dm.policies.blend.composition import act_network, fitting
from dihana_dm.policies.blend.composition.inventory import ActInventory
from dihana_dm.policies.blend.composition.skip_layer import SkipLayer
from dihana_dm.policies.blend.domain_encoding import create_encoder
from dihana_dm.policies.blend.history import EMPTY_HISTORY
from dihana_dm.policies.blend.policy import Blend

FIELDS = [f"field{index}" for index in range(10)]
SUBSETS = [subset for size in (1, 2, 3, 4) for subset in combinations(FIELDS, size)]
random.Random(0).shuffle(SUBSETS)


def build_corpus(pairs):
    dialogs = [
        Dialog(turns=(Turn(user=UserTurn.from_input(user), answer=Answer(answer)),), id=str(index))
        for index, (user, answer) in enumerate(pairs)
    ]
    return Corpus(dialogs, "synthetic")


def build_request_corpus(subsets):
    """Each answer has one act for each requested field, so no two answers are equal."""
    return build_corpus(
        ("".join(f"({name})" for name in names), "".join(f"(Answer:{name}:Nil)" for name in names))
        for names in subsets
    )


TRAINING, TEST = build_request_corpus(SUBSETS[:200]), build_request_corpus(SUBSETS[200:260])


def compute_exact_score(manager):
    return evaluate(TEST, models={"model": manager}).to_json()["policies"]["model"]["all"]["exact"]


@pytest.fixture(scope="module")
def manager():
    return DialogManager(policy=Blend(folds=2)).fit(TRAINING)


def test_default_decoding_composes_answers_absent_from_training(manager):
    assert not {turn.answer for turn in TEST.turns()} & {turn.answer for turn in TRAINING.turns()}
    assert compute_exact_score(manager) > 90


def test_saved_and_pickled_models_give_same_composed_decisions(manager, tmp_path):
    manager.save(tmp_path / "model.dm")
    loaded, policy = (
        DialogManager.load(tmp_path / "model.dm"),
        pickle.loads(pickle.dumps(manager.policy)),
    )
    for turn in TEST[:5].turns():
        state = manager.observe(manager.start().state, turn.user)
        expected = manager.decide(state)
        assert loaded.decide(state) == expected
        assert policy.score(state.situation, state.memory).labels == expected.scores.labels
        assert expected.scores.probabilities.sum() == pytest.approx(1, abs=1e-4)


def test_capped_classes_and_sampled_acts_keep_accuracy(monkeypatch):
    for module in ensemble, fitting:
        monkeypatch.setattr(module, "MAX_CLASS_COUNT", 20)
    monkeypatch.setattr(act_network, "MAX_DENSE_ACTS", 4)
    manager = DialogManager(policy=Blend(folds=2)).fit(TRAINING)
    assert manager.policy.to_data()["network"]["bias"].shape == (20,)
    assert compute_exact_score(manager) > 90


def test_corpus_with_repeated_answers_gets_no_composer():
    manager = DialogManager(policy=Blend(folds=2)).fit(read_corpus("synthetic-dihana")[:40])
    assert manager.policy.composer is None


def test_each_decoding_maximizes_its_own_measure(tmp_path):
    # The mode is (a), but b and c are each in 60% of the answers.
    answers = ["a"] * 4 + ["bcd", "bcd", "bce", "bce", "bcf", "bcf"]
    corpus = build_corpus(
        ("(field)", "".join(f"(Say:{topic}:Nil)" for topic in topics)) for topics in answers * 6
    )
    write_corpus(corpus, tmp_path / "calls.jsonl")
    labels = {}
    for decoding in "exact", "f1":
        path = tmp_path / f"{decoding}.dm"
        arguments = ["train", tmp_path / "calls.jsonl", "-o", path, "--decoding", decoding]
        assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
        labels[decoding] = DialogManager.load(path).start().respond("(field)").answer.label
    assert labels["exact"] == "(Say:a)"
    assert "(Say:b)(Say:c)" in labels["f1"]


@pytest.mark.parametrize(
    ("ranked_labels", "expected"),
    [
        (["(New-Query:Nil)", "(Answer:Hour)"], "(Answer:Hour:Hour)(New-Query:Nil:Nil)"),
        (["(Closing:Nil)", "(New-Query:Nil)"], "(Closing:Nil:Nil)"),
        (["(Answer:Hour)", "(Answer:Price)"], "(Answer:Hour:Hour)"),
        (["(Confirmation:Origin)", "(Answer:Hour)"], None),
        ([], None),
    ],
)
def test_compose_answer_keeps_only_logged_combinations_of_kinds(ranked_labels, expected):
    logged = [
        "(Answer:Price:Price)(New-Query:Nil:Nil)",
        "(Confirmation:Origin:Origin)(Answer:Hour:Hour)",
        "(Closing:Nil:Nil)(Waiting:Nil:Nil)",
        "(Answer:Hour:Hour)",
    ]
    inventory = ActInventory.from_answers(read_task("dihana"), Counter(map(Answer, logged)))
    assert inventory.compose_answer(tuple(map(inventory.indices.get, ranked_labels))) == expected


def test_decoding_is_rejected_when_invalid_or_unsupported():
    with pytest.raises(DihanaError, match="decoding must be one of exact, f1, got 'F2'"):
        DialogManager(decoding="F2")
    with pytest.raises(DihanaError, match="decoding='f1' needs a policy that composes answers"):
        DialogManager(policy="nb", decoding="f1")
    with pytest.raises(DihanaError, match="decoding='f1' needs a policy that composes answers"):
        evaluate(TEST, policies=["nb", "nearest"], decoding="f1")


def test_skip_layer_ties_weights_across_topics():
    task = read_task("dihana")
    origin, destination = (task.attribute_indices[name] for name in ("Origin", "Destination"))
    acts = Answer("(Question:Origin:Nil)(Question:Destination:Nil)(Closing:Nil:Nil)").acts
    features = ["", f"missing {origin}", f"missing {destination}", "last (Closing:Nil)", "word"]
    layer = SkipLayer.from_features(task, features, acts)
    layer = layer._replace(weights=np.array([2, 5], np.float32))
    assert layer.compute_logits([1, 4], len(acts)).tolist() == [2, 0, 0]
    assert layer.compute_logits([2, 3], len(acts)).tolist() == [0, 2, 5]


def test_like_attributes_of_two_domains_share_features():
    task = task_from_data(
        {
            "domains": {
                name: {"attributes": ["area"], "concepts": {"find": []}} for name in ("inn", "bar")
            }
        }
    )
    index = defaultdict(count(1).__next__)
    encoder, manager = create_encoder(task, index.__getitem__, False), DialogManager(task, "wizard")
    states = (manager.observe(manager.start().state, f"({x}.area=north)") for x in task.domains)
    first, second = (set(encoder.encode_frame_features(x.situation, EMPTY_HISTORY)) for x in states)
    assert index["local given 0 area"] in first & second
    assert index["domain inn"] in first - second
