"""The alternatives that a failed action proposes."""

from collections.abc import Sequence
from copy import replace

from dihana_dm.dialog.action import Action, TransactionState
from dihana_dm.dialog.frozen import FrozenDict
from dihana_dm.dialog.register import is_same_value
from dihana_dm.dialog.situation import FAILURE_EVENTS
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION, UserTurn, Value
from dihana_dm.tracking.confirmation import classify_control_event

_MAX_ALTERNATIVES = 3  # a caller does not listen to more


def keep_changed_arguments(action: Action, argument_names: Sequence[str]) -> Action:
    """Return `action` with each alternative reduced to the `argument_names` that it changes."""
    names = {name.casefold(): name for name in argument_names}
    alternatives = (
        FrozenDict(
            {
                name: value
                for key, value in alternative.items()
                if (name := names.get(key.casefold()))
                and not is_same_value(action.arguments.get(name), value)
            }
        )
        for alternative in action.alternatives
    )
    distinct_alternatives = tuple(dict.fromkeys(filter(None, alternatives)))
    return action._replace(alternatives=distinct_alternatives[:_MAX_ALTERNATIVES])


def apply_reply_to_alternative(
    task: Task, transactions: TransactionState, turn: UserTurn
) -> tuple[UserTurn, int | None]:
    """Interpret a turn as the reply to the alternative that was offered, if one was.

    Accepting an alternative only fills its values. The action needs a read-back like any other.

    Returns:
        The turn with the accepted values, and the index of the alternative to offer next, if any.
    """
    if (index := transactions.alternative_index) is None:
        return turn, None
    action, reply = transactions.history[-1], task.normalize_turn(turn)[0]
    acts = {name.casefold() for name in reply.acts}
    if NEGATION in reply.acts or any("alts" in name for name in acts):
        has_next = index + 1 < len(action.alternatives)
        return turn, index + 1 if has_next and not (
            reply.attributes or CLOSING in reply.acts
        ) else None
    if AFFIRMATION in reply.acts or "select" in acts:
        values = {name: Value(value) for name, value in action.alternatives[index].items()}
        concepts = {action.name: 1.0, **reply.concepts}
        return replace(reply, concepts=concepts, attributes=values | reply.attributes), None
    return turn, index if classify_control_event(reply, task.threshold) in FAILURE_EVENTS else None
