"""The values that an answer states."""

import pytest

from dihana_dm import DialogManager, Lookup, UserTurn
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.pipeline.answer_values import compute_answer_values

TASK = task_from_data(
    {
        "concepts": {"Find": ["city"], "phone": []},
        "attributes": ["city", "name", "day"],
        "labels": {"Place": ["city"]},
        "roles": {"Offer": "fulfils", "Inform-Count": "fulfils"},
    }
)
ROWS = [{"name": "Roma", "city": "León", "phone": 5550102}, {"name": "Oslo"}]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("(Question:city:Nil)", {}),
        ("(Confirmation:city:city)", {"city": "león"}),
        ("(Confirmation:Find:Place,day)", {"city": "león", "day": "Friday"}),
        ("(Offer:Find:name,city)", {"name": "Roma", "city": "León"}),
        ("(Offer:Find:name,day)", {"name": "Roma", "day": "Friday"}),
        ("(Inform-Count:Find:Nil)", {"count": "2"}),
        ("(Answer:phone:phone)(New-Query:Nil:Nil)", {"phone": "5550102"}),
        ("(Rejection:Find:city)", {"city": "león"}),
    ],
)
def test_compute_answer_values_takes_each_value_from_its_source(answer, expected):
    manager = DialogManager(TASK, "wizard")
    state = manager.observe(manager.start().state, "(Find)(city=león)(day=Friday)")
    resolved, register = TASK.resolve_answer(answer), state.situation.register
    assert compute_answer_values(TASK, resolved, register, Lookup(ROWS)) == expected


def test_decision_answer_values_holds_confirmed_value():
    turn = UserTurn(["Find"], {"city": ("León", 0.3)})
    decision = DialogManager(TASK, "wizard").start().respond(turn)
    assert decision.answer_values == {"city": "León"}
