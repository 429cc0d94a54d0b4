from datetime import date

import pytest

from dihana_dm.labeling.calls import UtteranceId, read_calls
from dihana_dm.labeling.candidates import CandidateFinder
from dihana_dm.labeling.export import build_labelled_dialog
from dihana_dm.labeling.labels import Label

TODAY = date(2027, 1, 6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("okay 07700 900413", ["07700 900413"]),
        ("call 415-555-0102 at 2 pm", ["415-555-0102"]),
        ("91 234 56 78", ["91 234 56 78"]),
        ("my card is 4111 1111 1111 1111", []),
        ("on 2027-01-08", []),
    ],
)
def test_analyze_text_proposes_phone_numbers(text, expected):
    candidates = CandidateFinder().analyze_text(text, TODAY).candidates.values()
    assert [value for each in candidates for value in each.get("phone_number", ())] == expected


def test_implied_value_of_agent_becomes_answer_value(tmp_path):
    (tmp_path / "call.txt").write_text("Caller: Can I park?\nAgent: No, you cannot.\n")
    [call] = read_calls(tmp_path / "call.txt")
    labels = {
        UtteranceId(call.key, 0): Label(("parking",)),
        UtteranceId(call.key, 1): Label(("Answer:parking", "parking=no")),
    }
    [turn] = build_labelled_dialog(call, labels, TODAY).turns
    assert (turn.answer, turn.answer_values) == ("(Answer:parking:parking)", {"parking": "no"})
