import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dihana_dm import DihanaError, UserTurn, read_corpus, write_corpus

RESERVED = "Affirmation Negation Not-Understood Closing No-Input Restart Transfer".split()  # noqa: SIM905
TEXT = st.text('()@=\\ ,"\t\r\n\x00\x85\u20281añÑ車🚆', max_size=6).filter(str.strip)
CONFIDENCE = st.floats(0, 1)
ITEMS = {
    "hypotheses": st.none(),
    "transcripts": st.none(),
    "concepts": st.dictionaries(TEXT, CONFIDENCE, max_size=3),
    "attributes": st.dictionaries(TEXT, st.tuples(TEXT, CONFIDENCE), max_size=3),
    "acts": st.dictionaries(st.sampled_from(RESERVED), CONFIDENCE, max_size=2),
}


def test_notation_and_json_give_equal_turns():
    data = {
        "concepts": {"Hour": 0.9},
        "acts": {"Affirmation": 1.0},
        "attributes": {"Destination": {"value": "Granada", "confidence": 0.4}},
    }
    turn = UserTurn.from_notation("(Affirmation)(Hour@0.9)(Destination=Granada@0.4)")
    assert turn == UserTurn.from_json(data)
    assert turn.to_json() == data


def test_confidence_defaults_to_1():
    turn = UserTurn.from_json({"attributes": {"Origin": {"value": "Vigo"}}, "concepts": ["Hour"]})
    assert (
        turn
        == UserTurn.from_notation("(Hour)(Origin=Vigo)")
        == UserTurn.from_notation("(Hour@1)(Origin=Vigo@1)")
    )


@pytest.mark.parametrize("name", RESERVED)
def test_from_notation_parses_reserved_names_as_acts(name):
    assert UserTurn.from_notation(f"({name}@0.5)").to_json() == {"acts": {name: 0.5}}


def test_from_notation_separates_task_acts_from_concepts():
    turn = UserTurn.from_notation("(thanks)(Services)(Services=wifi)", acts=["thanks"])
    assert (turn.acts, turn.concepts) == ({"thanks": 1}, {"Services": 1})
    assert turn.attributes == {"Services": ("wifi", 1)}


def test_from_notation_unescapes_backslashes():
    turn = UserTurn.from_notation(r"(Note=a\@b \(c\) d\=e \\@0.5)")
    assert turn.attributes == {"Note": ("a@b (c) d=e \\", 0.5)}


def test_from_notation_ignores_whitespace():
    assert UserTurn.from_notation(" ( Hour @ 0.9 ) (Origin = San Sebastián)\n") == UserTurn(
        {"Hour": 0.9}, {"Origin": "San Sebastián"}
    )


@pytest.mark.parametrize(
    "turn",
    [
        *("Hour", "(Hour", "Hour)", "()", "(=a)", "(a=)", "(a=b=c)", "(a)b", "((a))", "(a\\)"),
        *("(a@)", "(a@high)", "(a@nan)", "(a@inf)", "(a@1.01)", "(a@-0.1)", "(a@0.5@0.5)"),
        *(None, 3, ["(Hour)"], {"concept": {}}, {"concepts": "Hour"}, {"text": 3}),
        *(
            {"concepts": {"a": invalid}}
            for invalid in (float("nan"), 2, -1, "0.5", True, [1], 10**400)
        ),
        *({"concepts": {"a": invalid}} for invalid in (-(10**400), 1j)),
        *({"attributes": {"a": invalid}} for invalid in ("", None, {}, {"value": "b", "score": 1})),
        {"attributes": {"a": float("nan")}},
        {"context": {"a": [1]}},
        {"context": {"a": float("inf")}},
    ],
    ids=lambda turn: str(turn)[:40],
)
def test_from_input_rejects_malformed_turn(turn):
    with pytest.raises(DihanaError):
        UserTurn.from_input(turn)


def test_turn_is_immutable():
    concepts = {"Hour": 0.5}
    turn = UserTurn(concepts)
    concepts.clear()
    with pytest.raises(TypeError):
        turn.concepts["Hour"] = 1
    assert turn.concepts == {"Hour": 0.5}


@given(st.builds(UserTurn, text=st.none(), context=st.none(), **ITEMS))
def test_notation_round_trips(turn):
    assert UserTurn.from_notation(str(turn)) == turn


@given(
    st.builds(
        UserTurn,
        text=TEXT,
        context=st.dictionaries(TEXT, st.none() | st.booleans() | st.integers() | TEXT, max_size=2),
        **ITEMS,
    )
)
def test_json_and_corpus_file_round_trip(tmp_path_factory, dialog, turn):
    assert UserTurn.from_json(json.loads(json.dumps(turn.to_json()))) == turn
    path, logged_dialog = (
        tmp_path_factory.getbasetemp() / "turn.jsonl",
        dialog(turn, "(A:B:C)", group="g"),
    )
    write_corpus([logged_dialog], path)
    assert list(read_corpus(path)) == [logged_dialog]


@given(st.text("()@=\\ a1.e-"))
def test_from_notation_round_trips_or_rejects_any_text(text):
    try:
        turn = UserTurn.from_notation(text)
    except DihanaError:
        return
    assert UserTurn.from_notation(str(turn)) == turn
    assert bool(turn.to_json()) == bool(text.strip())


def test_replace_validates_and_converts_changes():
    turn = UserTurn(concepts=["Hour"], text="hello")
    assert copy.replace(turn, attributes={"Class": 1}) == UserTurn(
        concepts=["Hour"], attributes={"Class": "1"}, text="hello"
    )
    with pytest.raises(DihanaError, match="confidence"):
        copy.replace(turn, concepts={"Hour": 2})


def test_has_items_ignores_text_and_context():
    assert not UserTurn(text="hello", context={"matches": 1}).has_items
    for notation in "(Hour)", "(Origin=Vigo)", "(Negation)":
        assert UserTurn.from_notation(notation).has_items
