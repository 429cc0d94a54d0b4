"""The execution of actions: the only code that calls the application's action functions."""

import logging
import threading
from annotationlib import Format
from collections.abc import Awaitable, Callable, Collection, Mapping
from concurrent.futures import Future
from contextvars import copy_context
from inspect import isawaitable, iscoroutinefunction, signature
from typing import Any

from dihana_dm.dialog.action import Action, ActionStatus
from dihana_dm.dialog.service_call import parse_values
from dihana_dm.dialog.transaction import DEFAULT_ACTION_TIMEOUT
from dihana_dm.errors import ActionError, InputError
from dihana_dm.utils.validation import format_value, suggest_name

type ActionValues = Mapping[str, Any] | None
type ActionFunction = Callable[[dict[str, str], str], ActionValues | Awaitable[ActionValues]]
"""Takes the confirmed values and the idempotency key; returns values that the answer may state."""

_logger = logging.getLogger(__name__)
_running_tasks: set[object] = set()  # the event loop keeps only weak references


class ActionExecutor:
    """Calls an action's function, and converts whatever happens to a result. It never raises.

    A function that exceeds the timeout is left running, because interrupting a transaction could
    leave it half done.

    Args:
        functions: The function of each transaction.
        timeout: The seconds to wait for a function.

    Raises:
        InputError: If a function does not take two arguments, or `timeout` is not positive.
    """

    def __init__(
        self,
        functions: Mapping[str, ActionFunction] | None = None,
        timeout: float = DEFAULT_ACTION_TIMEOUT,
    ) -> None:
        if not isinstance(functions, Mapping | None):
            raise InputError(f"actions must map names to functions, got {format_value(functions)}")
        if not (isinstance(timeout, int | float) and 0 < timeout <= threading.TIMEOUT_MAX):
            raise InputError(
                f"action_timeout must be positive seconds, got {format_value(timeout)}"
            )
        self.functions, self.timeout = dict(functions or {}), timeout
        for name, function in self.functions.items():
            try:
                signature(function, annotation_format=Format.STRING).bind({}, "")
            except TypeError as error:
                raise InputError(
                    f"actions[{name!r}] must be a function of (values, idempotency_key): {error}"
                ) from None

    def validate_names(self, transactions: Collection[str]) -> None:
        """Raise `InputError` if a function's name is not one of the task's `transactions`."""
        for name in self.functions:
            if name not in transactions:
                raise InputError(
                    f"actions has {format_value(name)}, which is not in the task's [transactions]"
                    f"{suggest_name(str(name), transactions)}"
                )

    def execute_action(self, action: Action) -> Action:
        """Return `action` with its result, blocking for at most the timeout."""
        if (function := self.functions.get(action.name)) is None:
            return action._replace(status=ActionStatus.UNAVAILABLE)
        try:
            return _start_thread(function, action).result(self.timeout)
        except TimeoutError:
            return self._report_timeout(action)

    async def execute_action_async(self, action: Action) -> Action:
        """Return `action` with its result. An `async` function runs in the current event loop."""
        import asyncio

        if (function := self.functions.get(action.name)) is None:
            return action._replace(status=ActionStatus.UNAVAILABLE)
        future: asyncio.Future[Action] = (
            asyncio.create_task(_await_function(function, action))
            if iscoroutinefunction(function)
            else asyncio.wrap_future(_start_thread(function, action))
        )
        _running_tasks.add(future)
        future.add_done_callback(_running_tasks.discard)
        await asyncio.wait([future], timeout=self.timeout)
        return future.result() if future.done() else self._report_timeout(action)

    def _report_timeout(self, action: Action) -> Action:
        return _report_unknown(action, TimeoutError(f"no result within {self.timeout:g} s"))


def _start_thread(function: ActionFunction, action: Action) -> Future[Action]:
    """Call `function` in a daemon thread. A pool's thread would block the exit if it hung."""
    future: Future[Action] = Future()

    def run_function() -> None:
        try:
            values = function(dict(action.arguments), action.idempotency_key)
            if isawaitable(values):
                import asyncio

                values = asyncio.run(asyncio.wait_for(values, None))
            future.set_result(_report_success(action, values))
        except BaseException as error:
            future.set_result(_report_error(action, error))

    threading.Thread(target=run_function, daemon=True, context=copy_context()).start()
    return future


async def _await_function(function: Callable[..., Awaitable[Any]], action: Action) -> Action:
    try:
        values = await function(dict(action.arguments), action.idempotency_key)
        return _report_success(action, values)
    except BaseException as error:  # a cancelled transaction may have taken effect too
        return _report_error(action, error)


def _report_success(action: Action, values: object) -> Action:
    # A function that returns False or an error code must not be reported as a success.
    checked_values = parse_values({} if values is None else values, "an action's return value")
    return action._replace(status=ActionStatus.SUCCEEDED, values=checked_values)


def _report_error(action: Action, error: BaseException) -> Action:
    if not isinstance(error, ActionError):
        return _report_unknown(action, error)
    try:
        alternatives = tuple(parse_values(each, "an alternative") for each in error.alternatives)
    except InputError, TypeError:
        _logger.exception("the alternatives of action %s are invalid", action.name)
        alternatives = ()
    return action._replace(status=ActionStatus.FAILED, error=str(error), alternatives=alternatives)


def _report_unknown(action: Action, error: BaseException) -> Action:
    _logger.error(
        "action %s with idempotency key %s has an unknown outcome",
        action.name,
        action.idempotency_key,
        exc_info=error,
    )
    # Only the type is kept: the message may hold internal details, and clients see `error`.
    return action._replace(status=ActionStatus.UNKNOWN, error=type(error).__name__)
