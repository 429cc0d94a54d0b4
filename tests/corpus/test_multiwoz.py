"""The layouts follow the READMEs of MultiWOZ 2.1 and 2.2. The dialog is synthetic."""

import json
import zipfile

import pytest

from dihana_dm import read_corpus
from dihana_dm.errors import InputError

TEXTS = ["A cheap hotel", "Try Alpha.", "For two", "Booked: X1.", "And a taxi", "Where to?"]
LOG_ACTS = [
    {"Hotel-Inform": [["Price", "cheap"]]},
    {
        "Hotel-Inform": [["Choice", "2"]],
        "Hotel-Recommend": [["Name", "Alpha"]],
        "Booking-Inform": [["none", "none"]],
    },
    {"Hotel-Inform": [["People", "2"]], "Hotel-Request": [["Ref", "?"]]},
    {"Booking-Book": [["Ref", "X1"]], "general-reqmore": [["none", "none"]]},
    {"Taxi-Inform": [["none", "none"]], "general-thank": [["none", "none"]]},
    {"Taxi-Request": [["Dest", "?"]]},
]
FRAME_SLOTS = {"Price": "pricerange", "People": "bookpeople", "Dest": "destination"}
STATES = [{"pricerange": "cheap"}, *[{"pricerange": "cheap", "name": "alpha", "people": "2"}] * 2]
EXPECTED_ANSWERS = [
    "(Inform-Count:hotel.find:Nil)(Recommend:hotel.name:hotel.name)(Offer-Book:hotel.book:Nil)",
    "(Book:hotel.ref:hotel.ref)(New-Query:Nil:Nil)",
    "(Question:taxi.destination:Nil)",
]


def build_log(has_acts=True):
    log = [{"text": text, "metadata": {}} for text in TEXTS]
    for index, state in enumerate(STATES):
        booked = [{"name": "alpha", "reference": "X1"}] if index else []
        log[2 * index + 1]["metadata"]["hotel"] = {
            "book": {"booked": booked, "people": state.get("people", "")},
            "semi": {key: state.get(key, "not mentioned") for key in ("pricerange", "name")},
        }
    for turn, acts in zip(log, LOG_ACTS if has_acts else (), strict=False):
        turn["dialog_act"] = acts
    return {"goal": {}, "log": log}


def write_version_2_1(directory):
    path = directory / "MultiWOZ_2.1.zip"
    with zipfile.ZipFile(path, "w") as archive:
        dialogs = {"MUL0001.json": build_log(), "MUL0002.json": build_log()}
        archive.writestr("MultiWOZ_2.1/data.json", json.dumps(dialogs))
        archive.writestr("MultiWOZ_2.1/testListFile.txt", "MUL0002.json\n")
        rows = [{"name": name, "pricerange": "cheap"} for name in ("alpha", "beta")]
        archive.writestr("MultiWOZ_2.1/hotel_db.json", json.dumps(rows))
    return path


def write_version_2_2(directory):
    turns = [
        {"turn_id": str(index), "utterance": text, "frames": []} for index, text in enumerate(TEXTS)
    ]
    for turn, state in zip(turns[::2], STATES, strict=True):
        values = {f"hotel-{FRAME_SLOTS.get(key.title(), key)}": [state[key]] for key in state}
        turn["frames"] = [{"actions": [], "service": "hotel", "state": {"slot_values": values}}]
    acts = {
        str(index): {
            "dialog_act": {
                name: [[FRAME_SLOTS.get(slot, slot.lower()), value] for slot, value in pairs]
                for name, pairs in turn_acts.items()
            }
        }
        for index, turn_acts in enumerate(LOG_ACTS)
    }
    (directory / "dev").mkdir()
    dialog = {"dialogue_id": "MUL0001.json", "services": ["hotel", "taxi"], "turns": turns}
    (directory / "dev" / "dialogues_001.json").write_text(json.dumps([dialog]))
    (directory / "dialog_acts.json").write_text(json.dumps({"MUL0001.json": acts}))
    return directory


@pytest.mark.parametrize("write_corpus", [write_version_2_1, write_version_2_2])
def test_read_corpus_returns_acts_states_and_bookings(tmp_path, write_corpus):
    turns = read_corpus(write_corpus(tmp_path))[0].turns
    assert [turn.answer for turn in turns] == EXPECTED_ANSWERS
    assert [str(turn.user) for turn in turns] == [
        "(hotel.find)(hotel.pricerange=cheap)",
        "(hotel.book)(hotel.ref)(hotel.people=2)",
        "(Thank-You)(taxi.book)",
    ]
    assert turns[0].answer_values == {"count": "2", "hotel.name": "Alpha"}
    assert turns[1].state == {f"hotel.{key}": value for key, value in STATES[1].items()}
    first_call, booking, last_call = (turn.service_call for turn in turns)
    assert first_call is last_call is None
    assert booking.name == "hotel.book"
    assert booking.arguments == {"hotel.name": "alpha", "hotel.people": "2"}
    assert booking.results[0]["hotel.ref"] == "X1"


def test_read_corpus_uses_split_lists_and_databases(tmp_path):
    corpus = read_corpus(write_version_2_1(tmp_path))
    assert [dialog.id for dialog in corpus] == ["train/MUL0001", "test/MUL0002"]
    assert corpus[0].turns[0].user.context == {"matches": "many"}


def test_read_corpus_without_user_acts_uses_state_changes(tmp_path):
    (tmp_path / "data.json").write_text(json.dumps({"MUL0001.json": build_log(has_acts=False)}))
    acts = {"1": LOG_ACTS[1], "2": LOG_ACTS[3], "3": "No Annotation"}
    (tmp_path / "dialogue_acts.json").write_text(json.dumps({"MUL0001": acts}))
    turns = read_corpus(tmp_path)[0].turns
    assert [turn.answer for turn in turns] == [*EXPECTED_ANSWERS[:2], "(Undefined:Nil:Nil)"]
    assert set(turns[1].user.attributes) == {"hotel.name", "hotel.people"}


def test_read_corpus_finds_acts_in_parent_directory(tmp_path):
    directory = write_version_2_2(tmp_path)
    assert read_corpus(directory / "dev")[0].turns == read_corpus(directory)[0].turns
    (directory / "dialog_acts.json").unlink()
    with pytest.raises(InputError, match=r"dialogues_001\.json: .*dialog_acts\.json"):
        read_corpus(directory)


def test_read_corpus_names_malformed_dialog(tmp_path):
    dialog = build_log()
    del dialog["log"][3]["text"]
    (tmp_path / "data.json").write_text(json.dumps({"MUL0001.json": dialog}))
    with pytest.raises(InputError, match=r"dialog MUL0001\.json: the key 'text' is missing"):
        read_corpus(tmp_path)


def test_read_corpus_with_service_keeps_single_domain_dialogs(tmp_path):
    single = build_log()
    del single["log"][4:]
    (tmp_path / "data.json").write_text(json.dumps({"MUL1": build_log(), "SNG1": single}))
    (dialog,) = read_corpus(tmp_path, service="Hotel")
    assert str(dialog.turns[0].user) == "(find)(pricerange=cheap)"
    with pytest.raises(InputError, match="'taxi' alone; choose from hotel"):
        read_corpus(tmp_path, service="taxi")


def test_read_corpus_opens_published_validation_split(shared):
    corpus = read_corpus(shared / "multiwoz")
    assert (len(corpus), corpus.turn_count) == (999, 7365)
    calls = [turn.service_call for turn in corpus.turns() if turn.service_call]
    # The last states of the dialogs list 313 booked trains.
    assert sum(call.name == "train.book" and not call.error for call in calls) == 313
