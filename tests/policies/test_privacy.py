"""A saved model has no rare word or value and no identifier, whichever policy it has."""

import random
import string
import zipfile
from copy import replace

import pytest

from dihana_dm import DialogManager, UserTurn
from dihana_dm.corpus.corpus import Dialog, Turn
from dihana_dm.dialog.answer import Answer
from dihana_dm.policies.registry import BUILT_IN_POLICIES
from dihana_dm.training.task_inference import infer_task

NEURAL_POLICIES = {
    "hcn": "Hcn",
    "ae-hcn": "AeHcn",
    "ae-hcn-indep": "AeHcnIndep",
    "ae-hcn-cnn": "AeHcnCnn",
    "hcn-plus": "HcnPlus",
}
NEURAL_SETTINGS = {"epochs": 1, "autoencoder_size": 8, "hidden_size": 8, "members": 1}
RARE_STRINGS = ("quixtrel", "zorbathon")
IDENTIFIER_PARTS = ("4111", "7391", "wexmoor", "48213")


def build_dialog(texts, attributes, context):
    user_turns = [UserTurn(attributes=attributes, context=context, text=text) for text in texts]
    answers = [Answer("(Question:city:Nil)"), Answer("(Answer:city:Nil)")] * len(texts)
    return Dialog(tuple(map(Turn, user_turns, answers, strict=False)))


@pytest.fixture(scope="module")
def dialogs():
    rng = random.Random(0)
    common = [
        build_dialog(
            [f"tickets for {''.join(rng.sample(string.ascii_lowercase, 6))}" for _ in range(4)],
            {"city": "Soria"},
            {"tier": "gold"},
        )
        for _ in range(80)
    ]
    rare = build_dialog(["I am Quixtrel"] * 12, {"city": "Zorbathon"}, {"tier": "Quixtrel"})
    identified = build_dialog(
        ["card 4111 1111 1111 7391", "mail wexmoor@example.org", "48213"] * 2,
        {"city": "4111111111117391", "account_number": "48213"},
        {"tier": "wexmoor@example.org"},
    )
    return [*common, *[rare] * 2, *[identified] * 5]


def read_saved_text(manager, tmp_path):
    manager.save(tmp_path / "model.dm")
    with zipfile.ZipFile(tmp_path / "model.dm") as archive:
        strings = archive.read("dihana-dm.json").decode().lower().split('"')[1::2]
    return " ".join(strings)


def fit_manager(policy, dialogs, task=None):
    return DialogManager(task, policy, nlu=False, nlg=False).fit(dialogs)


@pytest.mark.parametrize("name", sorted(BUILT_IN_POLICIES.keys() - {"wizard", "sklearn"}))
def test_saved_model_has_only_public_content(name, dialogs, tmp_path):
    policy = name
    if name in NEURAL_POLICIES:
        neural = pytest.importorskip("dihana_dm.policies.neural", exc_type=ImportError)
        policy = getattr(neural, NEURAL_POLICIES[name])(**NEURAL_SETTINGS)
    text = read_saved_text(fit_manager(policy, dialogs), tmp_path)
    assert "gold" in text
    assert [secret for secret in (*RARE_STRINGS, *IDENTIFIER_PARTS) if secret in text] == []


def test_lowered_count_admits_rare_words_but_no_identifier(dialogs, tmp_path):
    manager = fit_manager("blend", dialogs, replace(infer_task(dialogs), min_dialog_count=2))
    text = read_saved_text(manager, tmp_path)
    assert manager.policy.detector is not None
    assert {secret for secret in (*RARE_STRINGS, *IDENTIFIER_PARTS) if secret in text} == set(
        RARE_STRINGS
    )


def test_shared_reconstruction_loses_words_that_are_rare_in_corpus(dialogs, tmp_path):
    neural = pytest.importorskip("dihana_dm.policies.neural", exc_type=ImportError)
    texts = [turn.user.text for dialog in dialogs for turn in dialog.turns]
    reconstruction = neural.Reconstruction.fit(texts, neural.Settings(**NEURAL_SETTINGS))
    policy = neural.AeHcn(reconstruction=reconstruction, **NEURAL_SETTINGS)
    text = read_saved_text(fit_manager(policy, dialogs), tmp_path)
    assert [secret for secret in (*RARE_STRINGS, *IDENTIFIER_PARTS) if secret in text] == []
