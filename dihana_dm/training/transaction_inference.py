"""Inference of a task's transactions from the service calls in its logs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import replace
from typing import NamedTuple

from dihana_dm.dialog.answer import NIL, Act, Answer
from dihana_dm.dialog.domain import get_local_name
from dihana_dm.dialog.example import Dialogs, Example
from dihana_dm.dialog.roles import STANDARD_ROLES, Role
from dihana_dm.dialog.service_call import ServiceCall
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_values import validate_name
from dihana_dm.dialog.transaction import TODAY_DEFAULT, Transaction
from dihana_dm.dialog.turn import AFFIRMATION
from dihana_dm.pipeline.domains.names import split_name
from dihana_dm.utils.privacy import contains_identifier

_MIN_EVIDENCE_SHARE = 2 / 3
_MIN_SUPPORT = 0.9
_NOTIFICATION_PATTERN = re.compile(r"notify.*|(no.?)?book", re.IGNORECASE)
_SIDE_EFFECT_VERBS = frozenset((
    *("book", "reserve", "buy", "purchase", "cancel", "pay", "transfer", "create", "delete"),
    *("make", "send", "submit", "update", "reservar", "comprar", "cancelar", "anular", "pagar"),
))  # fmt: skip
_QUERY_WORDS = frozenset(
    ("search", "find", "get", "check", "lookup", "list", "status", "info", "detail", "history")
)


class _LoggedCall(NamedTuple):
    call: ServiceCall
    example: Example
    answer: Answer
    dialog_index: int


def infer_transactions(task: Task, examples: Dialogs) -> Task:
    """Return `task` with the transactions that the service calls in `examples` show.

    A service is a transaction if it never returns several rows, as a search does, and at least two
    thirds of its calls follow a yes to a confirmation or are reported by a notification act, or
    if its name has a verb such as `book` or `cancel`, because a logged system may never confirm.
    """
    concepts = {name.casefold(): name for name in task.concepts}
    calls_by_name: dict[str, list[_LoggedCall]] = defaultdict(list)
    for dialog_index, dialog in enumerate(examples):
        for example in dialog:
            if (turn := example.logged_turn) and (call := turn.service_call) and example.answer:
                name = concepts.setdefault(call.name.casefold(), call.name)
                calls_by_name[name].append(_LoggedCall(call, example, example.answer, dialog_index))
    transaction_calls = {
        validate_name(name): calls
        for name, calls in sorted(calls_by_name.items())
        if _is_transaction(task, calls)
    }
    task = replace(
        task,
        attributes=(*task.attributes, *_find_offered_arguments(task, examples, transaction_calls)),
    )
    required_groups, transactions = dict(task.concepts), {}
    for name, calls in transaction_calls.items():
        required, transactions[name] = _infer_transaction(task, name, calls)
        required_groups[name] = tuple((attribute,) for attribute in required)
    labels = {
        label: names
        for label, names in task.labels.items()
        if label not in (*transactions, *task.attributes)
    }
    return replace(task, concepts=required_groups, labels=labels, transactions=transactions)


def _find_offered_arguments(
    task: Task, examples: Dialogs, calls: Mapping[str, Sequence[_LoggedCall]]
) -> list[str]:
    """Return the arguments of `calls` that no caller gives, but that the system states.

    A train's ID is one. It must be an attribute, so that an accepted offer can supply it.
    """
    known_names = {name.casefold() for name in task.attributes}
    names = {name for group in calls.values() for logged in group for name in logged.call.arguments}
    if not (names := {name for name in names if name.casefold() not in known_names}):
        return []
    turns = (example.logged_turn for dialog in examples for example in dialog)
    stated_names = {
        name for turn in turns if turn and not turn.service_call for name in turn.answer_values
    }
    return sorted(names & stated_names & task.label_masks.keys())


def _is_transaction(task: Task, calls: Sequence[_LoggedCall]) -> bool:
    def has_evidence(logged: _LoggedCall) -> bool:
        situation = logged.example.situation
        is_confirmed = Role.CONFIRMS in task.resolve_answer(situation.pending_answer).roles
        return (is_confirmed and AFFIRMATION in situation.turn.acts) or any(
            _NOTIFICATION_PATTERN.fullmatch(act.kind) for act in logged.answer.acts
        )

    if any(len(logged.call.results) > 1 and not logged.call.error for logged in calls):
        return False
    name_words = split_name(get_local_name(calls[0].call.name))
    if name_words & _SIDE_EFFECT_VERBS and not name_words & _QUERY_WORDS:
        return True
    return sum(map(has_evidence, calls)) >= _MIN_EVIDENCE_SHARE * len(calls)


def _infer_transaction(
    task: Task, name: str, calls: Sequence[_LoggedCall]
) -> tuple[list[str], Transaction]:
    """Return the required attributes and the definition of the transaction `name`."""
    counts = Counter(key.casefold() for logged in calls for key in logged.call.arguments)
    arguments = [attribute for attribute in task.attributes if counts[attribute.casefold()]]
    defaults = {key: value for key in arguments if (value := _infer_default(task, key, calls))}
    required = [
        key
        for key in arguments
        if key not in defaults and counts[key.casefold()] >= _MIN_SUPPORT * len(calls)
    ]
    successes = (logged.answer for logged in calls if not logged.call.error)
    failures = (logged.answer for logged in calls if logged.call.error)
    return required, Transaction(
        optional=tuple(key for key in arguments if key not in required),
        defaults=defaults,
        success=_infer_report(task, Act("Answer", name), successes),
        failure=_infer_report(task, Act("Rejection", name), failures),
    )


def _infer_default(task: Task, attribute: str, calls: Sequence[_LoggedCall]) -> str | None:
    """Return the value that nearly every call had when the caller had not provided one."""
    dialogs_by_value: dict[str | None, set[int]] = defaultdict(set)
    index = task.attribute_indices[attribute]
    for call, example, _, dialog_index in calls:
        register = example.situation.register
        if not (register.filled_mask & ~register.default_mask) >> index & 1:
            folded_arguments = {key.casefold(): value for key, value in call.arguments.items()}
            value = folded_arguments.get(attribute.casefold())
            is_today = example.today and value == example.today.partition("T")[0]
            dialogs_by_value[TODAY_DEFAULT if is_today else value].add(dialog_index)
    total_count = sum(map(len, dialogs_by_value.values()))
    for value, dialog_indices in dialogs_by_value.items():
        is_common = len(dialog_indices) >= max(task.min_dialog_count, _MIN_SUPPORT * total_count)
        if value and is_common and not contains_identifier(value):
            return value
    return None


def _infer_report(task: Task, default: Act, answers: Iterable[Answer]) -> Answer:
    """Return the act in most `answers` that has the role of `default` and reports its topic."""
    role = STANDARD_ROLES[default.kind]
    counts = Counter(
        act._replace(details=())
        for answer in answers
        for act in answer.acts
        if task.all_roles.get(act.kind) == role
        and (act.topic in (default.topic, NIL) or _NOTIFICATION_PATTERN.fullmatch(act.kind))
    )
    return Answer.from_acts([max(counts, key=counts.__getitem__, default=default)])
