"""Plain action names in a task whose names have the prefix of its only domain."""

import asyncio
from types import SimpleNamespace

import pytest

from dihana_dm import ActionError
from dihana_dm.backends.action_names import qualify_action_names
from dihana_dm.backends.actions import ActionExecutor
from dihana_dm.dialog.action import Action
from dihana_dm.dialog.frozen import FrozenDict

TASK = SimpleNamespace(transactions=["Salon.Book"], domains={})


def book_salon(values, idempotency_key):
    if values["time"] == "20:00":
        raise ActionError("full", [{"time": "20:30"}])
    return {"phone": "555-0102"}


async def book_salon_async(values, idempotency_key):
    return book_salon(values, idempotency_key)


@pytest.mark.parametrize("function", [book_salon, book_salon_async])
@pytest.mark.parametrize(
    ("time", "expected"),
    [
        ("19:00", {"status": "succeeded", "values": {"Salon.phone": "555-0102"}}),
        ("20:00", {"status": "failed", "alternatives": ({"Salon.time": "20:30"},)}),
    ],
)
def test_qualify_action_names_translates_attribute_names(function, time, expected):
    executor = ActionExecutor(qualify_action_names({"Book": function}, TASK))
    arguments = FrozenDict({"Salon.time": time})
    action = Action(name="Salon.Book", arguments=arguments, idempotency_key="key")
    for result in (
        executor.execute_action(action),
        asyncio.run(executor.execute_action_async(action)),
    ):
        assert {field: getattr(result, field) for field in expected} == expected


@pytest.mark.parametrize(
    ("task", "name"),
    [
        (TASK, "Salon.Book"),
        (TASK, "Cancel"),
        (SimpleNamespace(transactions=["Book"], domains={}), "Book"),
        (SimpleNamespace(transactions=["Salon.Book"], domains={"Salon": 0, "Taxi": 0}), "Book"),
    ],
)
def test_qualify_action_names_keeps_other_names(task, name):
    assert qualify_action_names({name: book_salon}, task) == {name: book_salon}
