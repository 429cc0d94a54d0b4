"""The only code that approves an action. It reads no output of a policy, a rule or the guard."""

import json
import re
import secrets
from hashlib import blake2b

from dihana_dm.dialog.action import Action, ActionStatus, TransactionState
from dihana_dm.dialog.frozen import FrozenDict
from dihana_dm.dialog.register import Register, is_same_value
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import DEFAULT_THRESHOLD, Task
from dihana_dm.dialog.turn import AFFIRMATION, UserTurn
from dihana_dm.pipeline.transactions.arguments import (
    find_active_queries,
    find_unusable_arguments,
    get_arguments,
)

# Any other user act may qualify the yes, as "yes, or is there another one?" does.
_AGREEING_ACT_PATTERN = re.compile(r"affirm.*|thank.*|closing|select|greet.*", re.IGNORECASE)
_encode_json = json.JSONEncoder(sort_keys=True).encode


def create_call_key() -> str:
    """Return a new value for `TransactionState.call_key`."""
    return secrets.token_hex(16)


def is_read_back(
    task: Task, name: str, register: Register, resolved: ResolvedAnswer, needs_concept: bool
) -> bool:
    """Return whether an answer asks for a yes to exactly the arguments of a transaction.

    Args:
        task: The task that defines the transaction.
        name: The transaction.
        register: The register whose values the answer states.
        resolved: The answer.
        needs_concept: Whether the answer must name the transaction even if no other is active.
    """
    if resolved.roles != (Role.CONFIRMS,) or find_unusable_arguments(task, name, register):
        return False
    concept_bit = 1 << task.concept_indices[name]
    named_mask = resolved.confirmed_mask & task.concept_mask
    stated_names = task.get_field_names(
        resolved.confirmed_mask & register.filled_mask & ~named_mask
    )
    is_implied = (
        not (named_mask or needs_concept) and find_active_queries(task, register) == concept_bit
    )
    return bool(is_implied or named_mask == concept_bit) and stated_names == tuple(
        get_arguments(task, name, register)
    )


def create_action(transactions: TransactionState, name: str, arguments: FrozenDict[str]) -> Action:
    """Return the request to execute `name` with `arguments`, after the history in `transactions`.

    The key changes only after a definite failure. A retry after an unknown outcome keeps it, so
    that the application can recognise an execution that did take effect.
    """
    statuses = get_statuses(transactions, name, arguments)
    identity = (
        transactions.call_key,
        name,
        _fold_case(arguments),
        statuses.count(ActionStatus.FAILED),
    )
    key = blake2b(_encode_json(identity).encode(), digest_size=16).hexdigest()
    return Action(name=name, arguments=arguments, idempotency_key=key)


def get_statuses(
    transactions: TransactionState, name: str, arguments: FrozenDict[str]
) -> list[ActionStatus]:
    """Return the outcome of each execution of `name` with `arguments`, in any letter case."""
    return [
        action.status
        for action in transactions.history
        if action.name == name and _fold_case(action.arguments) == _fold_case(arguments)
    ]


def has_only_agreeing_acts(turn: UserTurn) -> bool:
    """Return whether each act of `turn` is compatible with a yes, as a thanks is."""
    return all(map(_AGREEING_ACT_PATTERN.fullmatch, turn.acts))


def is_approved(
    task: Task, transactions: TransactionState, before: Register, situation: Situation
) -> bool:
    """Return whether a turn is a sure yes, with no change, to a read-back of a new action.

    Args:
        task: The task, whose threshold can raise the required confidence but not lower it.
        transactions: The transactions before the turn.
        before: The register before the turn.
        situation: The situation after the turn.
    """
    action, turn = transactions.read_back, situation.turn
    if action is None or situation.event != Event.ORDINARY or situation.ignored_names:
        return False
    values = task.get_values(before)
    arguments = get_arguments(task, action.name, situation.register)
    return (
        turn.acts.get(AFFIRMATION, 0) >= max(task.threshold, DEFAULT_THRESHOLD)
        and has_only_agreeing_acts(turn)
        and all(name == action.name or name not in task.transactions for name in turn.concepts)
        and all(is_same_value(values.get(key), item.value) for key, item in turn.attributes.items())
        and _fold_case(arguments) == _fold_case(action.arguments)
        and ActionStatus.SUCCEEDED not in get_statuses(transactions, action.name, action.arguments)
    )


def _fold_case(arguments: FrozenDict[str]) -> dict[str, str]:
    return {name: value.casefold() for name, value in arguments.items()}
