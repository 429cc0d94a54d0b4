import json

import pytest

from dihana_dm import DihanaError, read_corpus
from dihana_dm.simulation import Noise


def build_act(name, *slots):
    return {"act": name, "slots": [list(slot) for slot in slots]}


def build_turn(prompt, *hypotheses):
    live = {
        "asr-hyps": [{"asr-hyp": "some words", "score": -1.0}],
        "slu-hyps": [{"slu-hyp": acts, "score": score} for score, *acts in hypotheses],
    }
    return {"output": {"transcript": "A prompt", "dialog-acts": prompt}, "input": {"live": live}}


THAI, PHONE = build_act("inform", ("food", "thai")), build_act("request", ("slot", "phone"))
TURNS = [
    build_turn(
        [build_act("welcomemsg")],
        (0.5, THAI),
        (0.3, build_act("affirm"), THAI),
        (0.2, build_act("null")),
    ),
    build_turn(
        [build_act("impl-conf", ("food", "thai")), build_act("request", ("slot", "hastv"))],
        (0.9, build_act("inform", ("this", "dontcare"))),
    ),
    build_turn(
        [build_act("offer", ("name", "a pub")), build_act("inform", ("count", 3))],
        (0.6, PHONE),
        (0.4,),
    ),
    build_turn(
        [build_act("canthelp", ("food", "thai"), ("area", "east"))], (1.0, build_act("bye"))
    ),
]


def write_call(directory, turns=TURNS, **files):
    for name, data in {"log": {"turns": turns}, **files}.items():
        ids = {"session-id": "call-1", "caller-id": "ana"}
        (directory / f"{name}.json").write_text(json.dumps(ids | data))


def test_read_corpus_converts_dstc_call(tmp_path):
    write_call(tmp_path)
    (dialog,) = read_corpus(tmp_path)
    assert (dialog.id, dialog.group, dialog.turns[0].user.text) == ("call-1", "ana", "some words")
    assert [(str(turn.user), turn.answer) for turn in dialog.turns] == [
        ("(food=thai@0.8)", "(Confirmation:food:food)(Question:hastv:Nil)"),
        ("(hastv=dontcare@0.9)", "(Answer:count:count)(Offer:name:name)"),
        ("(phone@0.6)", "(Rejection:area:area)(Rejection:food:food)"),
    ]
    assert read_corpus(tmp_path / "log.json")[0] == dialog


def test_noise_measure_counts_errors_against_labels(tmp_path):
    def build_label(*acts):
        return {"transcription": "", "semantics": {"json": acts}}

    turns = [build_turn([], (score, THAI)) for score in (0.2, 0.4, 0.6, 0.8)]
    labels = [
        build_label(build_act("inform", ("food", "greek"))),
        build_label(),
        build_label(THAI, PHONE),
        build_label(THAI),
    ]
    write_call(tmp_path, turns, label={"turns": labels})
    noise = Noise.measure(tmp_path)
    assert (noise.substitutions, noise.drops, noise.insertions) == (1, 1, 1)
    assert (noise.wrong[::5], noise.right[::5]) == ((0.2, 0.3, 0.4), (0.6, 0.7, 0.8))


@pytest.mark.parametrize(
    ("invalid_turn", "cause"),
    [
        ({"output": {"dialog-acts": []}}, "key 'input' is missing"),
        (build_turn([], ("high", THAI)), "a value has the wrong type"),
        (build_turn([], (-0.5, THAI)), "confidence"),
        (None, "a value has the wrong type"),
    ],
)
def test_read_corpus_names_file_and_cause_for_invalid_log(tmp_path, invalid_turn, cause):
    write_call(tmp_path, [invalid_turn, *TURNS])
    with pytest.raises(DihanaError, match=rf"log\.json.*{cause}"):
        read_corpus(tmp_path)


def test_read_corpus_matches_independent_conversion_of_real_calls(shared):
    reference = {
        dialog.id: dialog
        for path in shared.glob("bench/dstc2-*.jsonl")
        for dialog in read_corpus(path)
    }
    corpus = read_corpus(shared / "dstc2" / "calls.tar.gz")
    pairs = [
        pair
        for dialog in corpus
        for pair in zip(dialog.turns, reference[dialog.id].turns, strict=True)
    ]
    assert len(corpus) == 200
    assert all(actual.answer.label == expected.answer.label for actual, expected in pairs)
    # The conversions assign "dontcare" to different slots when no slot was requested.
    comparable_pairs = [
        pair for pair in pairs if "care" not in f"{pair[0].user}{pair[1].user}".lower()
    ]
    assert len(comparable_pairs) > 1000
    assert all(
        actual.user.attributes == expected.user.attributes for actual, expected in comparable_pairs
    )
