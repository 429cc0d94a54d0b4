"""Model files and stored conversations: whole, damaged, foreign and newer."""

import json
import os
import pickle
import subprocess
import sys
import zipfile
from functools import reduce
from operator import getitem

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dihana_dm import DialogManager, DihanaError

TURNS = "(Hour@0.9)(Destination=Granada@0.4)", "(Affirmation)", "(Services@0.2)(Class=a)", ""
INVALID_VALUES = [
    None,
    True,
    -1,
    0,
    10**6,
    0.5,
    float("nan"),
    "",
    "x",
    "(A:B:C)",
    [],
    [[]],
    {},
    {"a": 1},
]
DOCUMENT = "dihana-dm.json"


def run_call(call):
    decisions = [call.respond(turn) for turn in TURNS if not call.done]
    json.dumps(call.state)
    return [(item.to_json(), item.explain(), item.text) for item in decisions]


def iter_json_paths(data):
    """Yield the path of each node of a JSON document, truncating long containers."""
    yield ()
    if isinstance(data, dict | list):
        for key in list(data)[:20] if isinstance(data, dict) else range(min(len(data), 16)):
            yield from ((key, *suffix) for suffix in iter_json_paths(data[key]))


def corrupt_document(document, data):
    root = [json.loads(document)]
    *path, last = 0, *data.draw(st.sampled_from(list(iter_json_paths(root[0]))[1:]), label="path")
    parent = reduce(getitem, path, root)
    if data.draw(st.integers(0, 7), label="0 deletes"):
        parent[last] = data.draw(st.sampled_from(INVALID_VALUES), label="invalid_value")
    else:
        del parent[last]
    return root[0]


def rewrite_document(source, target, edit_document):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, json.dumps(edit_document(content)) if name == DOCUMENT else content)
    return target


@pytest.fixture(scope="module", params=["nb", "blend"])
def manager(request, corpus):
    return DialogManager(policy=request.param, guard=True).fit(corpus[:40])


@pytest.fixture(scope="module")
def model_path(manager, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.dm"
    manager.save(path)
    return path


def test_load_restores_answers_and_continues_call(manager, model_path):
    loaded = DialogManager.load(model_path)
    assert run_call(loaded.start()) == run_call(manager.start())
    call = manager.start()
    call.respond(TURNS[0])
    assert run_call(loaded.resume(json.loads(json.dumps(call.state)))) == run_call(call)


def test_observed_state_survives_json(manager):
    observed = manager.observe(manager.start().state, TURNS[0])
    assert manager.decide(json.loads(json.dumps(observed))) == manager.decide(observed)


def test_load_keeps_inferred_task(corpus, tmp_path):
    manager = DialogManager(policy="nb").fit(list(corpus))
    manager.save(tmp_path / "model.dm")
    assert DialogManager.load(tmp_path / "model.dm").task == manager.task


def test_respond_imports_no_heavy_library(model_path):
    script = """
import sys
from dihana_dm import DialogManager
DialogManager.load(sys.argv[1]).start().respond("(Hour)").explain()
print(sys.modules.keys() & {"scipy", "sklearn", "lxml", "torch", "pynini", "rich", "click"})
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, model_path], text=True) == "set()\n"
    )


def test_load_requires_saved_rules_and_backend(corpus, tmp_path):
    def check_answer(moment, answer): ...

    def query_data(concepts, values):
        return "found", {}

    path = tmp_path / "model.dm"
    DialogManager(policy="nb", rules=[check_answer], backend=query_data).fit(corpus).save(path)
    with pytest.raises(DihanaError, match="check_answer"):
        DialogManager.load(path, backend=query_data)
    with pytest.raises(DihanaError, match="query_data"):
        DialogManager.load(path, rules=[check_answer])
    loaded = DialogManager.load(path, rules=[check_answer], backend=query_data)
    assert loaded.start().respond("(Hour)").results == "found"


def test_save_keeps_old_file_on_failure(manager, tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    DialogManager("dihana", "wizard").save(path := tmp_path / "model.dm")
    old_content = path.read_bytes()
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(DihanaError, match=r"model\.dm: No space"):
        manager.save(path)
    assert [item.read_bytes() for item in tmp_path.iterdir()] == [old_content]


def test_save_and_load_name_invalid_path(manager, tmp_path):
    for path in tmp_path, tmp_path / "nowhere" / "model.dm":
        for operation in manager.save, DialogManager.load:
            with pytest.raises(DihanaError, match=path.name):
                operation(path)


@pytest.mark.parametrize("content", [b"", b'{"turns": []}', pickle.dumps([1]), "a zip"])
def test_load_rejects_foreign_file(tmp_path, content):
    path = tmp_path / "other.dm"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("readme", content)
    with pytest.raises(DihanaError, match=r"other\.dm: not a dihana-dm model"):
        DialogManager.load(path)


def test_load_rejects_newer_format(model_path, tmp_path):
    path = rewrite_document(
        model_path, tmp_path / "new.dm", lambda old: json.loads(old) | {"format": 99}
    )
    with pytest.raises(DihanaError, match=r"new\.dm.*newer.*upgrade"):
        DialogManager.load(path)


@given(data=st.data())
def test_load_rejects_truncated_model(model_path, data):
    content, path = model_path.read_bytes(), model_path.with_name("cut.dm")
    path.write_bytes(content[: -data.draw(st.integers(1, len(content) - 2))])
    with pytest.raises(DihanaError, match=r"cut\.dm.*truncated"):
        DialogManager.load(path)


@given(offset=st.integers(-400, 400) | st.integers(), bit_mask=st.integers(1, 255))
def test_load_rejects_or_ignores_flipped_byte(manager, model_path, offset, bit_mask):
    content, path = bytearray(model_path.read_bytes()), model_path.with_name("flipped.dm")
    content[offset % len(content)] ^= bit_mask
    path.write_bytes(content)
    try:
        loaded = DialogManager.load(path)
    except DihanaError:
        return
    assert run_call(loaded.start()) == run_call(manager.start())


@settings(max_examples=150)
@given(data=st.data())
def test_load_rejects_edited_model_or_answers(model_path, data):
    path = rewrite_document(
        model_path, model_path.with_name("edited.dm"), lambda old: corrupt_document(old, data)
    )
    try:
        decisions = run_call(DialogManager.load(path).start())
    except DihanaError:
        return
    assert decisions


def test_load_rejects_numeric_dependency_name(model_path):
    path = rewrite_document(
        model_path, model_path.with_name("edited.dm"), lambda old: json.loads(old) | {"needs": [1]}
    )
    with pytest.raises(DihanaError, match=r"edited\.dm"):
        DialogManager.load(path)


@pytest.mark.parametrize("smoothing", [-1, 0, float("nan"), float("inf")])
def test_load_rejects_invalid_blend_smoothing(corpus, tmp_path, smoothing):
    def edit_document(old):
        document = json.loads(old)
        document["fitted"]["smoothing"] = smoothing
        return document

    DialogManager().fit(corpus[:5]).save(tmp_path / "blend.dm")
    with pytest.raises(DihanaError, match=r"edited\.dm.*smoothing"):
        DialogManager.load(
            rewrite_document(tmp_path / "blend.dm", tmp_path / "edited.dm", edit_document)
        )


@pytest.mark.parametrize("invalid_value", [None, [], ["x"] * 99, [{}] * 99])
def test_load_rejects_mismatched_labels(model_path, invalid_value):
    def edit_document(old):
        document = json.loads(old)
        document["fitted"]["labels"] = (
            invalid_value and invalid_value[: len(document["fitted"]["labels"])]
        )
        return document

    with pytest.raises(DihanaError, match=r"edited\.dm"):
        DialogManager.load(
            rewrite_document(model_path, model_path.with_name("edited.dm"), edit_document)
        )


@settings(max_examples=300)
@given(data=st.data(), committed=st.booleans())
def test_resume_rejects_damaged_state_or_answers(manager, replay_exchanges, data, committed):
    exchanges = [TURNS[0], "(Confirmation:Origin:Origin)", "(Negation)(Price@0.3)(Origin=Vigo)"]
    state = replay_exchanges(manager, *exchanges, *["(Question:Date:Nil)"] * committed)
    try:
        call = manager.resume(corrupt_document(json.dumps(state), data))
    except DihanaError:
        return
    assert call.done or manager.decide(call.state).explain()
    assert call.done or run_call(call)


@pytest.mark.parametrize("state", [None, "", "text", 1, [], {}, [1, 2], {"format": 1}])
def test_step_rejects_non_state(manager, state):
    with pytest.raises(DihanaError, match="conversation"):
        manager.step(state, "(Hour)")


def test_resume_rejects_foreign_or_newer_state(manager, dialog):
    other = DialogManager(policy="nb").fit([dialog("(tea)", "(Answer:tea:Nil)")])
    with pytest.raises(DihanaError, match="another model"):
        manager.resume(other.start().state)
    with pytest.raises(DihanaError, match="upgrade"):
        manager.resume([99, *manager.start().state[1:]])
