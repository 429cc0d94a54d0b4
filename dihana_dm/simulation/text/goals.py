"""The goals of the callers in held-out dialogs."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from dihana_dm.corpus.corpus import Dialog
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task
from dihana_dm.simulation.text.wordings import Wording, get_dialog_date


class Request(NamedTuple):
    """A concept, and the attribute values that the caller wants it for."""

    concept: str
    values: Mapping[str, str]


class Goal(NamedTuple):
    """What one caller wants: a query, a transaction, or a query and then a transaction.

    Attributes:
        today: The day of the call.
        query: The search that the call starts with, if any.
        transaction: The transaction that it ends with, if any.
        offered_names: The transaction's arguments that come from the offer that the caller accepts.
    """

    today: date
    query: Request | None
    transaction: Request | None = None
    offered_names: frozenset[str] = frozenset()


def extract_goal(task: Task, dialog: Dialog, wordings: Sequence[Wording]) -> Goal | None:
    """Return the first query of `dialog` and its first transaction, or None if it has neither.

    `wordings` has the wording of each of its turns.
    """
    today, query, concept = get_dialog_date(dialog), None, None
    values: dict[str, str] = {}
    accepted_names: set[str] = set()
    for turn, wording in zip(dialog.turns, wordings, strict=True):
        values |= {name: wording.turn.attributes[name].value for name in wording.stated_names}
        accepted_names = (accepted_names | wording.accepted_names) - wording.stated_names
        concept = concept or next(iter(wording.turn.concepts), None)
        if (call := turn.service_call) and call.name in task.transactions:
            offered_names = frozenset(accepted_names.intersection(call.arguments if query else ()))
            return Goal(today, query, Request(call.name, call.arguments), offered_names)
        is_result = task.resolve_answer(turn.answer).primary_role == Role.FULFILS
        if is_result and concept and concept not in task.transactions and query is None:
            query = Request(concept, dict(values))
    return Goal(today, query) if query else None
