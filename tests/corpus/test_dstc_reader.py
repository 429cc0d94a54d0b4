import json
import math

import pytest

from dihana_dm import DihanaError, read_corpus


def build_act(name, *slots):
    return {"act": name, "slots": slots}


def write_call(directory, labels=None):
    live = {
        "asr-hyps": [
            {"asr-hyp": "tie food", "score": -1},
            {"asr-hyp": "thai food", "score": -1 - math.log(3)},
        ],
        "slu-hyps": [
            {"slu-hyp": [build_act("inform", ["food", "thai"])], "score": 0.3},
            {"slu-hyp": [], "score": 0.7},
        ],
    }
    prompts = [
        [build_act("welcomemsg")],
        [build_act("select", ["food", "thai"]), build_act("select", ["food", "greek"])],
        [build_act("request", ["slot", "area"])],
    ]
    turns = [{"output": {"dialog-acts": acts}, "input": {"live": live}} for acts in prompts]
    (directory / "log.json").write_text(json.dumps({"session-id": "call", "turns": turns}))
    if labels is not None:
        (directory / "label.json").write_text(json.dumps({"session-id": "call", "turns": labels}))


def test_read_corpus_keeps_both_n_best_lists_without_label_file(tmp_path):
    write_call(tmp_path)
    first, second = read_corpus(tmp_path)[0].turns
    assert [(str(turn), score) for turn, score in first.user.hypotheses] == [
        ("", 0.7),
        ("(food=thai)", 0.3),
    ]
    assert first.user.transcripts == (("tie food", 0.75), ("thai food", 0.25))
    assert not first.user.has_items
    assert (first.answer_values, second.answer_values) == ({"food": "thai", "food#2": "greek"}, {})
    assert first.state is None


def test_read_corpus_takes_states_from_label_file(tmp_path):
    write_call(tmp_path, [{"goal-labels": goal} for goal in ({}, {"food": "thai"}, {"area": "x"})])
    assert [turn.state for turn in read_corpus(tmp_path).turns()] == [{}, {"food": "thai"}]


def test_read_corpus_names_malformed_label_file(tmp_path):
    write_call(tmp_path, [{"goal-labels": ["thai"]}])
    with pytest.raises(DihanaError, match=r"label\.json.*goal-labels must be an object"):
        read_corpus(tmp_path)
