"""The executor, through its blocking and its asynchronous entry point."""

import asyncio
import threading
from contextvars import ContextVar

import pytest
from transaction_fixtures import RecordingFunction

from dihana_dm import ActionError
from dihana_dm.backends.actions import ActionExecutor
from dihana_dm.dialog.action import Action
from dihana_dm.dialog.frozen import FrozenDict
from dihana_dm.errors import InputError

ACTION = Action(name="Book", arguments=FrozenDict(Time="20:00"), idempotency_key="key")


@pytest.fixture(params=["blocking", "asynchronous"])
def execute_function(request):
    def execute_function(function, timeout=5):
        executor = ActionExecutor({"Book": function}, timeout)
        if request.param == "blocking":
            return executor.execute_action(ACTION)
        return asyncio.run(executor.execute_action_async(ACTION))

    return execute_function


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        (None, {"status": "succeeded"}),
        ({"Seats": 2}, {"status": "succeeded", "values": {"Seats": "2"}}),
        (False, {"status": "unknown", "error": "InputError"}),
        (OSError("password=secret"), {"status": "unknown", "error": "OSError"}),
        (TimeoutError(), {"status": "unknown", "error": "TimeoutError"}),
        (SystemExit(), {"status": "unknown", "error": "SystemExit"}),
        (ActionError("full", ["20:30"]), {"status": "failed", "error": "full"}),
        (
            ActionError("full", [{"Time": "20:30"}]),
            {"status": "failed", "error": "full", "alternatives": ({"Time": "20:30"},)},
        ),
    ],
)
def test_outcome_becomes_result(execute_function, is_async, outcome, expected):
    function = RecordingFunction(outcome)

    async def await_function(values, idempotency_key):
        await asyncio.sleep(0)
        return function(values, idempotency_key)

    assert execute_function(await_function if is_async else function) == ACTION._replace(**expected)
    assert (function.values, function.keys) == ([{"Time": "20:00"}], ["key"])


def test_timeout_gives_unknown_outcome_and_logs_the_key(execute_function, caplog):
    release = threading.Event()
    action = execute_function(lambda *_: release.wait(5), timeout=0.02)
    release.set()
    assert (action.status, action.error) == ("unknown", "TimeoutError")
    assert "idempotency key key has an unknown outcome" in caplog.text


def test_function_sees_context_variables(execute_function):
    variable = ContextVar("caller")
    variable.set("555-0100")
    assert execute_function(lambda *_: {"Caller": variable.get()}).values == {"Caller": "555-0100"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"Book": lambda values: None},), r"actions\['Book'\] must be a function of"),
        (({"Book": "book"},), r"actions\['Book'\] must be a function of"),
        (([print],), "actions must map names to functions"),
        (({}, 0), "action_timeout must be positive seconds, got 0"),
    ],
)
def test_invalid_argument_is_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        ActionExecutor(*arguments)
