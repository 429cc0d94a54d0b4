import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

from dihana_dm import Answer, Corpus, Dialog, DialogManager, Turn, UserTurn, evaluate, read_corpus
from dihana_dm.errors import ModelError
from dihana_dm.pipeline.model_file import read_model, write_model
from dihana_dm.policies.blend.history import History, is_valid_history
from dihana_dm.policies.blend.network import FeedForwardNetwork, merge_networks
from dihana_dm.policies.blend.policy import Blend
from dihana_dm.policies.blend.training import build_component_matrix
from dihana_dm.testing import check_policy
from dihana_dm.training import replay

OFFER, REJECTION = Answer("(Offer:Search:Nil)"), Answer("(Rejection:Search:Nil)")


@pytest.fixture(scope="module")
def corpus():
    return read_corpus("synthetic-dihana")[::8]


def build_single_turn_corpus(count, sample_turn):
    rng = random.Random(0)
    return Corpus(Dialog((Turn(*sample_turn(rng)),)) for _ in range(count))


def get_first_decision(manager, **turn):
    return manager.start().respond(UserTurn(["Search"], **turn))


def test_blend_passes_conformance_checks():
    check_policy("blend")


def test_fit_is_determined_by_seed(corpus, tmp_path):
    def serialize_model(seed):
        DialogManager(policy=Blend(folds=2), seed=seed).fit(corpus[:25]).save(tmp_path / "model.dm")
        return (tmp_path / "model.dm").read_bytes()

    assert serialize_model(1) == serialize_model(1) != serialize_model(2)


def test_fit_gives_same_model_with_lazy_replay(corpus, tmp_path, monkeypatch):
    DialogManager(policy=Blend(folds=2)).fit(corpus[:25]).save(tmp_path / "eager.dm")
    monkeypatch.setattr(replay, "MAX_CACHED_TURNS", 10)
    DialogManager(policy=Blend(folds=2)).fit(corpus[:25]).save(tmp_path / "lazy.dm")
    assert (tmp_path / "eager.dm").read_bytes() == (tmp_path / "lazy.dm").read_bytes()


def test_merge_networks_gives_weighted_sum_of_logits():
    rng = np.random.default_rng(0)
    shapes = (6, 4), (4, 3), (3,)
    networks = [
        FeedForwardNetwork(*(rng.standard_normal(s, np.float32) for s in shapes)) for _ in range(3)
    ]
    inputs, weights = np.array([0, 1, 0, 1, 1, 0]), [0.25, 0, 0.9]
    expected = sum(
        weight * (np.maximum(inputs @ n.embeddings, 0) @ n.output_weights + n.bias)
        for n, weight in zip(networks, weights, strict=True)
    )
    assert merge_networks(networks, weights).compute_logits([1, 3, 4]) == pytest.approx(
        expected, abs=1e-5
    )


def test_component_matrix_shares_acts_and_kinds():
    components = build_component_matrix(
        ["(Ask:a)", "(Ask:a)(Ask:b)", "(Ask:c)", "(Tell:a)"]
    ).toarray()
    shared = (components > 0).astype(int) @ (components > 0).T
    assert shared[0, 1:].tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("field", "offer_input", "rejection_input"),
    [
        ("text", "something nearby", "something cheap"),
        ("attributes", {"food": "thai"}, {"food": "cuban"}),
        ("context", {"matches": "many"}, {"matches": "none"}),
    ],
)
def test_blend_learns_from_text_values_and_context(field, offer_input, rejection_input):
    def sample_turn(rng):
        value, answer = rng.choice([(offer_input, OFFER), (rejection_input, REJECTION)])
        return UserTurn(["Search"], **{field: value}), answer

    manager = DialogManager(guard=False).fit(build_single_turn_corpus(80, sample_turn))
    assert get_first_decision(manager, **{field: offer_input}).answer == OFFER
    assert get_first_decision(manager, **{field: rejection_input}).answer == REJECTION


def test_blend_learns_from_earlier_turns():
    def build_dialog(act, answer):
        question = Answer("(Question:area:Nil)")
        turns = UserTurn(acts=[act]), UserTurn(acts=["Other"]), UserTurn(["Search"])
        return Dialog(tuple(map(Turn, turns, (question, question, answer), strict=False)))

    dialogs = [build_dialog("Hello", OFFER), build_dialog("Hurry", REJECTION)]
    longer_dialogs = [Dialog((*dialog.turns, dialog.turns[1])) for dialog in dialogs]
    evaluation = evaluate(longer_dialogs * 20, test=dialogs, policies="blend")
    assert evaluation.policies["blend"].unguarded["exact"].all()


def test_blend_ignores_uninformative_words():
    def sample_turn(rng):
        text = " ".join(f"w{rng.randrange(300)}" for _ in range(6))
        return UserTurn(["Search"], text=text), OFFER if rng.random() < 0.7 else REJECTION

    manager = DialogManager(policy=Blend(out_of_domain=False)).fit(
        build_single_turn_corpus(400, sample_turn)
    )
    assert manager.policy.content_share <= 0.25
    assert get_first_decision(manager, text="w1 w2 w3").probability == pytest.approx(0.7, abs=0.12)


def test_blend_ignores_text_when_words_is_false():
    def sample_turn(rng):
        text, answer = rng.choice([("yes", OFFER), ("no", REJECTION)])
        return UserTurn(["Search"], text=text), answer

    manager = DialogManager(policy=Blend(words=False)).fit(
        build_single_turn_corpus(40, sample_turn)
    )
    assert get_first_decision(manager, text="yes") == get_first_decision(manager, text="no")


def test_score_smooths_counts_toward_networks():
    turns = [Turn(UserTurn(["Search"]), answer) for answer in (OFFER, OFFER, OFFER, REJECTION)]
    manager = DialogManager(guard=False).fit([Dialog((turn,)) for turn in turns])
    policy, data = manager.policy, manager.policy.to_data()
    policy.restore(manager.task, {**data, "smoothing": 1e9})
    prior = get_first_decision(manager).probability
    policy.restore(manager.task, {**data, "smoothing": 2})
    decision = get_first_decision(manager)
    assert decision.probability == pytest.approx((3 + 2 * prior) / (4 + 2))
    assert decision.source == "table"


def test_blend_halves_naive_bayes_errors_on_unseen_situations():
    corpus = read_corpus("synthetic-dihana")
    test, train = corpus[::5], [dialog for index, dialog in enumerate(corpus) if index % 5]
    scores = evaluate(train, test=test, task="dihana", policies=["nb", "blend"]).to_json()
    nb, blend = (policy["unguarded"]["unseen"] for policy in scores["policies"].values())
    for measure in "strategy", "correct":
        assert 100 - blend[measure] <= (100 - nb[measure]) / 2


@pytest.mark.parametrize(
    ("name", "rasa_accuracy"), [("dihana", 50.1), ("dstc2", 66.6), ("movies", 43.4)]
)
def test_blend_beats_rasa_and_is_calibrated_on_real_corpora(shared, name, rasa_accuracy):
    train, test = (shared / "bench" / f"{name}-{field}.jsonl" for field in ("train", "test"))
    evaluation = evaluate(train, test=test, task="dihana" if name == "dihana" else None)
    blend = evaluation.to_json()["policies"]["blend"]
    assert blend["unguarded"]["all"]["intervals"]["exact"][0] > rasa_accuracy
    assert blend["calibration_error"] < 0.07


@pytest.mark.parametrize("policy", ["blend", "nb"])
def test_loaded_model_imports_only_numpy(corpus, tmp_path, policy):
    DialogManager(policy=policy).fit(corpus).save(tmp_path / "model.dm")
    program = (
        "import sys; from dihana_dm import DialogManager;"
        "DialogManager.load(sys.argv[1]).start().respond('(Hour)'); print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, tmp_path / "model.dm"]
    modules = set(subprocess.check_output(command, text=True).split())
    assert modules & {"numpy", "scipy", "sklearn", "torch", "pynini", "lxml", "rich"} == {"numpy"}


@pytest.mark.parametrize("turn", ["(Destination=Vigo@0.2)", "(Hour@0.9)(Destination=Vigo@0.4)"])
def test_blend_confirms_unsure_value_without_low_confidence_training(shared, turn):
    manager = DialogManager("dihana").fit(read_corpus(shared / "bench/dihana-train.jsonl")[:150])
    acts = manager.start().respond(turn).answer.acts
    assert {act.kind for act in acts} == {"Confirmation"}
    assert any("Destination" in act.details for act in acts)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_load_rejects_non_finite_weights(corpus, tmp_path):
    DialogManager(policy=Blend(folds=2)).fit(corpus[:10]).save(path := tmp_path / "model.dm")
    data = read_model(path)
    data["fitted"]["network"]["bias"][0] = np.inf
    write_model(path, data)
    with pytest.raises(ModelError, match="damaged"):
        DialogManager.load(path)


def test_fitted_policy_is_picklable_after_scoring(corpus):
    manager = DialogManager(policy=Blend(folds=2)).fit(corpus[:10])
    situation = manager.observe(manager.start().state, "(Hour@0.8)").situation
    expected = manager.policy.score(situation, None).probabilities
    restored = pickle.loads(pickle.dumps(manager.policy))
    assert restored.score(situation, None).probabilities.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "changes",
    [
        {"last_label": "(Opening"},
        {"earlier_acts_label": "text"},
        {"turn_count": True},
        {"act_mask": -1},
    ],
)
def test_is_valid_history_rejects_corrupt_field(corpus, changes):
    history = History(turn_count=1, last_label=OFFER.label)
    assert is_valid_history(corpus.task, tuple(history))
    assert not is_valid_history(corpus.task, tuple(history._replace(**changes)))
