import json

import pytest

from dihana_dm import DialogManager
from dihana_dm.nlu.digit_strings import DIGITS, add_digit_strings
from dihana_dm.nlu.entities import find_entities
from dihana_dm.nlu.statistical.value_types import TEXT, infer_attribute_format


@pytest.mark.parametrize(
    "text", ["between 10.30-11.30", "on 2027-01-08", "at 9 for 4", "account 123", "a@b.org"]
)
def test_add_digit_strings_keeps_other_entities(text):
    entities = find_entities(text)
    assert add_digit_strings(text, entities) == entities


def test_add_digit_strings_replaces_nested_entities():
    text = "a las 8, el nueve uno dos tres cuatro cinco seis"
    entities = add_digit_strings(text, find_entities(text, "es"))
    assert [(each.type, each.values) for each in entities if each.start > 9] == [
        (DIGITS, ("9123456",))
    ]


@pytest.mark.parametrize(
    ("value", "expected"), [("555-0102", DIGITS), ("08/01/2027", TEXT), ("2027.1.18", TEXT)]
)
def test_infer_attribute_format_does_not_take_date_for_digit_string(value, expected):
    assert infer_attribute_format([value]).type == expected


@pytest.fixture(scope="module")
def manager(tmp_path_factory):
    def build_dialog(index):
        phone, seats = f"07700 9001{index:02}", str(index % 5 + 2)
        request = {"text": f"a boat for {seats}", "concepts": ["Book"]}
        reply = {"text": ["", "it's "][index % 2] + phone, "attributes": {"phone": phone}}
        turns = [
            {"user": request | {"attributes": {"seats": seats}}, "answer": "(Question:phone:Nil)"},
            {"user": reply, "answer": "(Confirmation:phone:phone)"},
        ]
        return json.dumps({"turns": turns})

    path = tmp_path_factory.mktemp("digits") / "calls.jsonl"
    path.write_text("\n".join(map(build_dialog, range(20))))
    return DialogManager(policy="nb").fit(path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("07911123456", "07911123456"),
        ("it's 020 7946 0958", "020 7946 0958"),
        ("+44 7700 900123", "+44 7700 900123"),
        ("(415) 555-0102", "(415) 555-0102"),
        ("0 7 7 0 0 9 0 0 1 2 3", "07700900123"),
        ("oh double seven double oh nine oh oh one two three", "07700900123"),
    ],
)
def test_learned_nlu_reads_whole_phone_number_in_unseen_form(manager, text, expected):
    call = manager.start()
    call.hear("a boat for 3")
    attributes = call.hear(text).turn.attributes
    assert {name: each.value for name, each in attributes.items()} == {"phone": expected}
