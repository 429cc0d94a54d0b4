import json
import math
import pickle
import random
import runpy
from dataclasses import fields, replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from dihana_dm import DialogManager, DihanaError, UserTurn, evaluate, read_corpus
from dihana_dm.corpus.augment import augment
from dihana_dm.policies.registry import create_policy
from dihana_dm.testing import check_policy
from dihana_dm.training.replay import replay_dialogs

torch = pytest.importorskip("torch")
neural = pytest.importorskip("dihana_dm.policies.neural")

SMALL_SETTINGS = {
    "embedding_size": 16,
    "hidden_size": 32,
    "filters": 16,
    "autoencoder_size": 32,
    "latent_size": 16,
    "learning_rate": 0.02,
    "epochs": 6,
    "progress": False,
}
ONE_EPOCH_SETTINGS = {**SMALL_SETTINGS, "epochs": 1}
MODELS = ["Hcn", "AeHcnIndep", "AeHcn", "AeHcnCnn", "HcnPlus"]
OUT_OF_DOMAIN_TURN = UserTurn(
    attributes={"price": "cheap"}, text="Is my dentist cheap on Tuesdays?"
)


@pytest.fixture(scope="module")
def training_corpus(babi_splits):
    return babi_splits[0][:150]


@pytest.fixture(scope="module")
def augmented_corpus(babi_splits, out_of_domain_utterances):
    return augment(babi_splits[0][-25:], *out_of_domain_utterances)


def create_small_policy(model):
    return getattr(neural, model)(**SMALL_SETTINGS, members=2 if model == "HcnPlus" else 1)


@pytest.fixture(scope="module", params=MODELS)
def manager(request, training_corpus):
    return DialogManager(policy=create_small_policy(request.param)).fit(training_corpus)


def iter_scores(manager, corpus):
    """Yield each turn's out-of-domain flag and probabilities."""
    for dialog in replay_dialogs(manager.task, corpus):
        memory = None
        for example in dialog:
            memory, out_of_domain = manager.policy.listen(example.situation, memory)
            yield (
                out_of_domain,
                manager.policy.score(example.situation, memory).probabilities.tolist(),
            )


def test_default_layer_sizes_match_paper(training_corpus):
    policy = neural.AeHcnCnn(epochs=1, progress=False, always_detect=True)
    data = DialogManager(policy=policy).fit(training_corpus[:1]).policy.to_data()
    network, autoencoder = data["networks"][0], data["reconstruction"]["weights"]
    assert network["lstm.weight_hh_l0"].shape == (4 * 200, 200)
    assert network["lstm.weight_ih_l0"].shape[1] == 200 + len(data["features"]) + 1
    assert [network[f"encoder.kernels.{k}.weight"].shape for k in "01"] == [(100, 200), (100, 300)]
    assert autoencoder["to_latent.weight"].shape == (200, 512)
    assert autoencoder["decoder.weight_ih_l0"].shape == (3 * 512, 100)


@pytest.mark.parametrize("name", ["hcn", "ae-hcn-indep", "ae-hcn", "ae-hcn-cnn", "hcn-plus"])
def test_create_policy_resolves_neural_names(name):
    assert create_policy(name).name == name


@pytest.mark.parametrize("model", MODELS)
def test_policy_passes_conformance_checks(training_corpus, model):
    check_policy(getattr(neural, model)(**ONE_EPOCH_SETTINGS, members=1), training_corpus[:20])


def test_policy_learns_answers_and_detects_out_of_domain_turns(manager, augmented_corpus):
    from sklearn.metrics import f1_score

    predictions, probabilities = zip(*iter_scores(manager, augmented_corpus), strict=True)
    answers = np.array(manager.policy.labels)[np.argmax(probabilities, 1)]
    turns = list(augmented_corpus.turns())
    is_correct = [
        a == t.answer.label for a, t in zip(answers, turns, strict=True) if not t.out_of_domain
    ]
    assert np.mean(is_correct) > 0.45  # the majority class gives 0.13
    f1 = f1_score([turn.out_of_domain for turn in turns], predictions)
    assert f1 == 0 if manager.policy.name == "hcn" else f1 > 0.5


def test_out_of_domain_turn_leaves_register_unchanged(manager):
    call = manager.start()
    call.respond(UserTurn())
    before = call.respond(UserTurn(attributes={"food": "thai"}, text="thai food"))
    decision = call.respond(OUT_OF_DOMAIN_TURN)
    is_detected = manager.policy.name != "hcn"
    assert (decision.source == "fallback") == is_detected
    assert (decision.values == before.values) == is_detected


def test_domain_score_is_positive_exactly_for_out_of_domain_turns(manager, augmented_corpus):
    for [first, *_] in replay_dialogs(
        manager.task, [replace(d, turns=d.turns[1:]) for d in augmented_corpus]
    ):
        score = manager.policy.domain_score(first.situation, None)
        assert (score > 0) == manager.policy.listen(first.situation, None)[1]


def test_load_restores_scores_and_resumes_state(manager, augmented_corpus, tmp_path):
    manager.save(tmp_path / "model.dm")
    loaded = DialogManager.load(tmp_path / "model.dm")
    assert list(iter_scores(loaded, augmented_corpus[:3])) == list(
        iter_scores(manager, augmented_corpus[:3])
    )

    turns = [turn.user for turn in augmented_corpus[0].turns]
    state = manager.step(manager.start().state, turns[0])[0]
    stored = json.loads(json.dumps(state))
    assert loaded.step(stored, turns[1])[0] == manager.step(state, turns[1])[0]


@pytest.mark.parametrize("memory", ["", "AAAA", "é", 3, (0.5,)])
def test_accepts_memory_rejects_corrupt_memory(manager, memory):
    assert not manager.policy.accepts_memory(memory)


@pytest.mark.parametrize("model", ["AeHcnCnn", "HcnPlus"])
def test_live_decisions_match_evaluation_records(training_corpus, augmented_corpus, model):
    manager = DialogManager(policy=create_small_policy(model), guard=False).fit(
        training_corpus[:80]
    )
    result = evaluate(
        training_corpus[:80], test=augmented_corpus, policies={"neural": create_small_policy(model)}
    )
    records = iter(result.policies["neural"].unguarded)
    comparison_count = 0
    for dialog in augmented_corpus:
        state, in_sync = manager.start().state, True
        for turn, record in zip(dialog.turns, records, strict=False):
            if in_sync:
                state = manager.observe(state, turn.user)
                decision = manager.decide(state)
                if decision.outcome == "transferred":  # evaluation never escalates
                    in_sync = False
                    continue
                assert decision.answer == record["answer"]
                assert decision.probability == pytest.approx(record["probability"])
                comparison_count += 1
                state = manager.commit(state, turn.answer)
                # Evaluation continues from the true out-of-domain flag, a call from the prediction.
                in_sync = record["fell_back"] == turn.out_of_domain and not state.outcome
    assert comparison_count > 100


@pytest.mark.parametrize("encoder", ["BagOfWordsEncoder", "ConvolutionalEncoder"])
def test_network_batch_matches_single_turns(encoder):
    from dihana_dm.policies.neural import network

    settings = neural.Settings(**SMALL_SETTINGS)
    model = network.HcnNetwork(getattr(network, encoder)(9, settings, {}), 3, 4, settings).eval()
    EncodedTurn = network.EncodedTurn
    dialogs = [
        [
            EncodedTurn((3, 4, 5, 6, 1), [0], 1.5),
            EncodedTurn((), [], 0),
            EncodedTurn((7,), [1, 2], 9),
        ],
        [EncodedTurn((8, 3), [2], 0.5)],
    ]
    turn_logits = []
    for dialog in dialogs:
        state = None
        for turn in dialog:
            logits, state = model([[turn]], state)
            turn_logits.append(logits)
    torch.testing.assert_close(model(dialogs)[0], torch.cat(turn_logits))


def test_autoencoder_score_is_negative_log_likelihood_per_token():
    from dihana_dm.policies.neural.autoencoder import Autoencoder

    model = Autoencoder(5, neural.Settings(**SMALL_SETTINGS), {}).requires_grad_(False)
    assert model.score_utterances([(3,), (4, 3, 4)])[3,] == pytest.approx(
        model.score_utterances([(3,)])[3,]
    )
    model.output.weight.zero_()
    model.output.bias.copy_(torch.tensor([0.05, 0.05, 0.1, 0.3, 0.5]).log())  # index 2 ends
    assert model.score_utterances([(3, 4)])[3, 4] == pytest.approx(-math.log(0.3 * 0.5 * 0.1) / 3)


def test_counterfeit_sampler_follows_rate_and_score_range():
    from dihana_dm.policies.neural.counterfeit import CounterfeitSampler
    from dihana_dm.policies.neural.network import EncodedTurn

    dialog = [EncodedTurn((n,) if n % 2 else (), [n], 1.0, 0) for n in range(4000)]
    turns = CounterfeitSampler(
        rate=0.15, min_score=6.0, max_score=30.0, fallback_class=9
    ).insert_turns(dialog, np.random.default_rng(0))
    counterfeits = [
        (turn, turns[index + 1]) for index, turn in enumerate(turns) if turn.target == 9
    ]
    assert [turn for turn in turns if turn.target != 9] == dialog
    assert len(counterfeits) / len(dialog) == pytest.approx(0.15, abs=0.02)
    assert all(
        counterfeit.features == real.features and counterfeit.utterance
        for counterfeit, real in counterfeits
    )
    scores = [counterfeit.reconstruction_score for counterfeit, _ in counterfeits]
    assert np.quantile(scores, [0, 0.5, 1]) == pytest.approx([6, 18, 30], abs=1.5)


def test_train_model_stops_early_and_keeps_best_epoch():
    from dihana_dm.policies.neural.training import train_model

    model, losses, weights = torch.nn.Linear(1, 1), iter([3, 1, 2, 2, 0]), []

    def compute_validation_loss():
        weights.append(model.weight.item())
        return next(losses)

    train_model(
        model,
        lambda: iter([model.weight.sum()]),
        compute_validation_loss,
        neural.Settings(patience=2),
    )
    assert len(set(weights)) == 4
    assert model.weight.item() == weights[1]


@pytest.mark.parametrize("model", MODELS[1:])
def test_detection_is_disabled_for_templated_text(templated_corpus, model):
    manager = DialogManager(policy=getattr(neural, model)(**ONE_EPOCH_SETTINGS, members=1)).fit(
        templated_corpus[:160]
    )
    turn = UserTurn(attributes={"size": "large"}, text="oh gosh could we possibly get a large one")
    assert manager.start().respond(turn).values == {"size": "large"}


def test_always_detect_enables_detection_for_templated_text(templated_corpus):
    policy = neural.AeHcnIndep(**SMALL_SETTINGS, always_detect=True)
    call = DialogManager(policy=policy).fit(templated_corpus[:50]).start()
    assert call.respond(UserTurn(text="will it rain tomorrow")).source == "fallback"


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("split", ["dialog", "turn"])
def test_cross_validation_works_without_text(model, split):
    policy = getattr(neural, model)(**{**ONE_EPOCH_SETTINGS, "members": 1})
    corpus = read_corpus("synthetic-dihana")[:12]
    result = evaluate(corpus, policies={"neural": policy}, folds=2, split=split).to_json()
    assert result["policies"]["neural"]["all"]["turns"] == corpus.turn_count
    assert result["policies"]["neural"]["false_fallbacks"] == 0


def test_word_vectors_initialize_embeddings(templated_corpus, tmp_path):
    path = tmp_path / "glove.txt"
    path.write_text("3 2\nwant 1 -1\nWant 9 9\n\nzebra 2 2\n")
    policy = neural.Hcn(**{**ONE_EPOCH_SETTINGS, "learning_rate": 1e-9}, word_vectors=path)
    DialogManager(policy=policy).fit(templated_corpus[:9]).save(tmp_path / "model.dm")
    path.unlink()
    data = DialogManager.load(tmp_path / "model.dm").policy.to_data()
    table = data["networks"][0]["encoder.embedding.weight"]
    assert table[3 + data["words"].index("want")] == pytest.approx([1, -1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("i 1 2\nwant 1\n", "line 2: expected a word and 2 numbers"),
        ("i 1 nan\n", "line 1: expected a word and 2 numbers"),
        ("zebra 1 2\n", "no line starts with a word of the training text"),
    ],
)
def test_fit_rejects_malformed_word_vectors(templated_corpus, tmp_path, text, message):
    (tmp_path / "glove.txt").write_text(text)
    with pytest.raises(DihanaError, match=f"glove.txt.*{message}"):
        DialogManager(policy=neural.Hcn(word_vectors=tmp_path / "glove.txt")).fit(templated_corpus)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 3}, "nearest known one is 'epochs'"),
        ({"epochs": 0}, "epochs must be an integer of at least 1"),
        ({"dropout": 1}, r"dropout must be a number in \[0, 1\), got 1"),
        ({"learning_rate": "fast"}, "learning_rate must be a finite number above 0"),
    ],
)
def test_constructor_rejects_invalid_settings(settings, message):
    with pytest.raises(DihanaError, match=message):
        neural.AeHcn(**settings)


def test_fit_is_seeded_and_preserves_global_random_state(templated_corpus):
    before = torch.get_rng_state()
    first, repeated, other = (
        DialogManager(policy=neural.Hcn(**ONE_EPOCH_SETTINGS), seed=seed)
        .fit(templated_corpus[:9])
        .policy.memory_key
        for seed in (1, 1, 2)
    )
    assert first == repeated != other
    assert torch.equal(before, torch.get_rng_state())


def test_reproduction_script_writes_tables_and_figure(shared, tmp_path, capsys):
    script = runpy.run_path(str(Path(__file__).parents[2] / "examples/reproduce_ae_hcn.py"))
    options = {
        "babi": shared / "babi",
        "gm": shared / "sim-M",
        "pool": shared / "out-of-domain/kvret.txt",
        "interjections": shared / "out-of-domain/interjections.txt",
        "figure": tmp_path / "figure.svg",
    }
    script["main"](["--quick", *(f"--{name}={path}" for name, path in options.items())])
    tables = capsys.readouterr().out.split("### ")[1:]
    rows = {table.splitlines()[0]: table.count("|\n") - 2 for table in tables}
    assert rows == {
        "Table 3: GM": 6,
        "Table 3: bAbI6": 6,
        "Table 4: ae-hcn-indep on bAbI6": 10,
        "Table 5: ae-hcn-cnn on bAbI6": 6,
    }
    assert len(ElementTree.parse(tmp_path / "figure.svg").findall("{*}rect")) > 100


def test_settings_round_trip_includes_every_field():
    settings = neural.Settings(**SMALL_SETTINGS, seed=3)
    data = settings.to_data(settings.embedding_size)
    assert list(data) == [field.name for field in fields(settings)]
    assert neural.Settings.from_data(data) == settings


def test_reconstruction_single_score_equals_batch_score():
    rng = random.Random(0)
    tokens = ["thai", "cheap", "food", "north", "please", "unknown"]
    texts = [" ".join(rng.choices(tokens, k=rng.randrange(70))) for _ in range(30)] + ["", "thai"]
    settings = neural.Settings(**ONE_EPOCH_SETTINGS)
    reconstruction = neural.Reconstruction.fit(texts, settings, tokens[:-1])
    scores = {text: reconstruction.score(text) for text in texts}
    assert scores == pytest.approx(reconstruction.score_texts(texts), abs=1e-5)


def test_reconstruction_is_picklable_after_scoring():
    settings = neural.Settings(**ONE_EPOCH_SETTINGS)
    reconstruction = neural.Reconstruction.fit(["thai food", "cheap food"], settings)
    expected = reconstruction.score("cheap thai"), reconstruction.highest
    restored = pickle.loads(pickle.dumps(reconstruction))
    assert (restored.score("cheap thai"), restored.highest) == expected


@pytest.mark.parametrize(("progress", "expected_totals"), [(True, [2]), (False, [])])
def test_train_model_tracks_epochs_only_if_progress_is_set(monkeypatch, progress, expected_totals):
    from dihana_dm.policies.neural import training

    model, totals = torch.nn.Linear(1, 1), []

    def record_total(epochs, description, total):
        totals.append(total)
        return epochs

    monkeypatch.setattr(training, "track_progress", record_total)
    settings = neural.Settings(epochs=2, progress=progress)
    training.train_model(model, lambda: iter([model.weight.sum()]), None, settings)
    assert totals == expected_totals
