"""The corpus keys that record what the system did."""

import json
from copy import replace

import pytest

from dihana_dm import Dialog, DialogManager, ServiceCall, read_corpus, write_corpus
from dihana_dm.errors import InputError
from dihana_dm.training.replay import replay_dialogs
from dihana_dm.training.task_inference import infer_task

DIALOG = {
    "id": "a",
    "today": "2027-01-06",
    "defaults": {"seats": "2", "city": {"value": "León", "confidence": 0.5}, "time": None},
    "turns": [
        {
            "user": {
                "concepts": {"Find": 1.0},
                "hypotheses": [{"concepts": {"Find": 1.0}, "score": 0.9}],
            },
            "answer": "(Offer:Find:name)",
            "answer_values": {"name": "=Roma"},
            "service_call": {"name": "Find", "arguments": {}, "results": [{"name": "=Roma"}]},
            "state": {},
        },
        {
            "user": {"attributes": {"time": {"value": "20:00", "confidence": 1.0}}},
            "answer": "(Notify-Failure:Book:Nil)",
            "service_call": {"name": "Book", "arguments": {"time": "20:00"}, "error": "full"},
            "state": {"time": "20:00"},
        },
        {"user": {"acts": {"Closing": 1.0}}, "answer": "(Closing:Nil:Nil)"},
    ],
}


@pytest.fixture
def read_dialog(tmp_path):
    def read(data):
        (tmp_path / "in.jsonl").write_text(json.dumps(data))
        return read_corpus(tmp_path / "in.jsonl")[0]

    return read


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".tsv"])
def test_write_corpus_preserves_annotations(read_dialog, tmp_path, suffix):
    write_corpus([read_dialog(DIALOG)], tmp_path / f"first{suffix}")
    write_corpus(read_corpus(tmp_path / f"first{suffix}"), tmp_path / "second.jsonl")
    assert json.loads((tmp_path / "second.jsonl").read_text()) == DIALOG


def test_service_call_converts_values_to_text():
    results = {"seats": 2, "note": None, "tags": ["a"]}
    call = ServiceCall.from_json({"name": "Book", "results": results})
    assert call.results == ({"seats": "2", "tags": '["a"]'},)


@pytest.mark.parametrize(
    ("dialog_keys", "turn_keys", "message"),
    [
        ({"today": "Friday"}, {}, "line 1: today must be a date"),
        ({"defaults": ["a"]}, {}, "line 1: defaults must be an object"),
        ({}, {"state": "a"}, "turn 1: state must be an object"),
        ({}, {"service_call": {"results": []}}, 'turn 1: a service call needs a "name"'),
        ({}, {"service_call": {"name": "a", "result": []}}, "unknown key 'result'"),
    ],
)
def test_read_corpus_locates_invalid_annotation(read_dialog, dialog_keys, turn_keys, message):
    with pytest.raises(InputError, match=message):
        read_dialog({"turns": [DIALOG["turns"][2] | turn_keys]} | dialog_keys)


def test_turn_table_rejects_conflicting_dates(tmp_path):
    rows = [f"a,(Find),(Closing:Nil:Nil),2027-01-0{day}" for day in (6, 7)]
    (tmp_path / "in.csv").write_text("\n".join(["dialog,user,answer,today", *rows]))
    with pytest.raises(InputError, match="line 3: dialog a has two values for today"):
        read_corpus(tmp_path / "in.csv")


def test_replay_starts_from_dialog_defaults_like_live_call(read_dialog):
    dialog = read_dialog(DIALOG)
    manager = DialogManager(policy="nb").fit([dialog])
    ((example, *_),) = replay_dialogs(manager.task, [dialog])
    state = manager.start(dialog.defaults, dialog.today).state
    assert example.situation == manager.observe(state, dialog.turns[0].user).situation
    assert manager.task.get_values(example.situation.register) == {"city": "León", "seats": "2"}
    assert (example.today, example.logged_turn) == ("2027-01-06", dialog.turns[0])


def test_replay_ignores_states_and_service_results(read_dialog):
    dialog = read_dialog(DIALOG)
    turns = (
        replace(turn, answer_values={}, service_call=None, state=None) for turn in dialog.turns
    )
    annotated, plain = replay_dialogs(
        infer_task([dialog]), [dialog, replace(dialog, turns=tuple(turns))]
    )
    assert [each.situation for each in annotated] == [each.situation for each in plain]


def test_infer_task_adopts_only_shared_defaults(read_dialog):
    turns = read_dialog(DIALOG).turns
    dialogs = [Dialog(turns, defaults={"seats": "2", "city": city}) for city in "ABC"]
    assert infer_task(dialogs).defaults == {"seats": ("2", 1.0)}


def test_sgd_reader_gives_canonical_values_that_match_service_arguments(shared):
    corpus = read_corpus(shared / "sgd-services/Services_1-train.tar.xz", service="Services_1")
    bookings = [
        turn
        for turn in corpus.turns()
        if turn.service_call and turn.service_call.name == "BookAppointment"
    ]
    assert len(bookings) > 50
    assert all(turn.service_call.arguments.items() <= turn.state.items() for turn in bookings)
    assert {dialog.today for dialog in corpus} == {"2019-03-01"}
    failures = [turn for turn in bookings if turn.service_call.error]
    assert failures == [turn for turn in bookings if "Notify-Failure" in turn.answer]


def test_babi_reader_attaches_facts_to_preceding_query(tmp_path):
    lines = [
        "1 thai food\tapi_call thai R_location cheap",
        "2 siam R_cuisine thai",
        "3 siam R_phone siam_phone",
        "4 <SILENCE>\tsiam is a nice restaurant",
    ]
    (tmp_path / "dialogs.txt").write_text("\n".join(lines))
    query, offer = read_corpus(tmp_path / "dialogs.txt")[0].turns
    row = {"name": "siam", "food": "thai", "phone": "siam_phone"}
    assert query.service_call == ("api_call", {"food": "thai", "price": "cheap"}, (row,), "")
    assert offer.service_call is None
