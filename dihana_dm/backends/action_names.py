"""Lets the action functions of a task with one domain omit the prefix of that domain."""

from collections.abc import Awaitable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from inspect import isawaitable, iscoroutinefunction
from typing import Any

from dihana_dm.backends.actions import ActionFunction, ActionValues
from dihana_dm.dialog.domain import SEPARATOR, get_prefix
from dihana_dm.dialog.task import Task
from dihana_dm.errors import ActionError


def qualify_action_names(
    functions: Mapping[str, ActionFunction], task: Task
) -> dict[str, ActionFunction]:
    """Return `functions` under the full names of the transactions, if `task` has one domain.

    A function with a plain name, such as `Book` for `Salon.Book`, also receives and returns plain
    attribute names. Every other entry is unchanged.
    """
    qualified = dict(functions)
    prefixes = {get_prefix(name) + SEPARATOR for name in task.transactions}
    if len(prefixes) == 1 and len(task.domains) <= 1:
        (prefix,) = prefixes
        for full_name in task.transactions:
            name = full_name.removeprefix(prefix)
            if name in functions and full_name not in functions:
                qualified[full_name] = _wrap_function(qualified.pop(name), prefix)
    return qualified


def _wrap_function(function: ActionFunction, prefix: str) -> ActionFunction:
    async def await_result(result: Awaitable[ActionValues]) -> Any:
        with _qualify_alternatives(prefix):
            return _add_prefix(await result, prefix)

    def call_function(values: dict[str, str], idempotency_key: str) -> Any:
        arguments = {name.removeprefix(prefix): value for name, value in values.items()}
        with _qualify_alternatives(prefix):
            result = function(arguments, idempotency_key)
        return await_result(result) if isawaitable(result) else _add_prefix(result, prefix)

    async def call_coroutine_function(values: dict[str, str], idempotency_key: str) -> Any:
        return await call_function(values, idempotency_key)

    wrapper = call_coroutine_function if iscoroutinefunction(function) else call_function
    return wraps(function)(wrapper)


@contextmanager
def _qualify_alternatives(prefix: str) -> Iterator[None]:
    try:
        yield
    except ActionError as error:
        error.alternatives = [_add_prefix(each, prefix) for each in error.alternatives]
        raise


def _add_prefix(values: Any, prefix: str) -> Any:
    """Return `values` with `prefix` on each key. The executor reports any other type."""
    if not isinstance(values, Mapping):
        return values
    return {prefix + str(name).removeprefix(prefix): value for name, value in values.items()}
