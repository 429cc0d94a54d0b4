"""`blend`'s memory: a summary of the dialog, whose size is bounded."""

from functools import lru_cache
from typing import NamedTuple

from dihana_dm.dialog.answer import ActionLabel
from dihana_dm.dialog.field_mask import FieldMask
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.utils.records import get_constructor

MEMORY_KEY = "blend history 1"
"""The version of `History`'s field order, which is the format of a stored memory."""

_MAX_LABEL_LENGTH = 2_000
_MAX_TURN_COUNT = 9


class History(NamedTuple):
    """The dialog up to and including the current user turn.

    A label is empty until such an answer exists. An act mask is a set of the task's `coded_acts`.
    """

    turn_count: int = 0
    first_label: str = ""
    """The label of the first answer, which identifies the system in a mixed corpus."""
    last_label: str = ""
    second_last_label: str = ""
    earlier_acts_label: str = ""
    """One label with the acts of all answers before the last."""
    fulfilment_label: str = ""
    """The label of the latest answer that fulfilled a query."""
    confirmed_mask: FieldMask = 0
    updated_mask: FieldMask = 0
    """The fields that got a new value since the latest fulfilment."""
    earlier_act_mask: FieldMask = 0
    """The acts of all user turns before the current one."""
    act_mask_since_fulfilment: FieldMask = 0
    previous_act_mask: FieldMask = 0
    previous_mentioned_mask: FieldMask = 0
    act_mask: FieldMask = 0
    mentioned_mask: FieldMask = 0


EMPTY_HISTORY = History()
_create_history = get_constructor(History)


def update_history(task: Task, situation: Situation, history: History) -> History:
    """Return `history` extended by the last answer and the user turn of `situation`."""
    last_answer = task.resolve_answer(situation.last)
    last_label, role = situation.last.label, last_answer.primary_role
    turn_count, previous_act_mask = history.turn_count, history.act_mask
    is_fulfilled = role is Role.FULFILS
    updated_mask = situation.added_mask | situation.changed_mask
    return _create_history(
        turn_count=turn_count + (turn_count < _MAX_TURN_COUNT),
        first_label=last_label if turn_count == 1 else history.first_label,
        last_label=last_label,
        second_last_label=history.last_label,
        earlier_acts_label=_merge_labels(history.earlier_acts_label, history.last_label),
        fulfilment_label=last_label if is_fulfilled else history.fulfilment_label,
        confirmed_mask=history.confirmed_mask
        | (last_answer.confirmed_mask if role is Role.CONFIRMS else 0),
        updated_mask=updated_mask if is_fulfilled else updated_mask | history.updated_mask,
        earlier_act_mask=history.earlier_act_mask | previous_act_mask,
        act_mask_since_fulfilment=previous_act_mask
        | (0 if is_fulfilled else history.act_mask_since_fulfilment),
        previous_act_mask=previous_act_mask,
        previous_mentioned_mask=history.mentioned_mask,
        act_mask=_parse_act_codes(situation.act_codes),
        mentioned_mask=situation.mentioned_mask,
    )


def split_label(label: str) -> list[str]:
    """Return the acts of the valid or empty `label`, each as a label: `["(kind:topic)", ...]`."""
    return label.replace(")(", "):::(").split(":::") if label else []


def is_valid_history(task: Task, memory: object) -> bool:
    """Return whether `memory` has the types and ranges of a `History` for `task`."""
    if not isinstance(memory, tuple) or len(memory) != len(EMPTY_HISTORY):
        return False
    for value, default in zip(memory, EMPTY_HISTORY, strict=True):
        if not isinstance(value, type(default)) or isinstance(value, bool):
            return False
    history = History._make(memory)
    try:
        for label in filter(None, (history.last_label, history.earlier_acts_label)):
            ActionLabel(label)
    except InputError:
        return False
    limit = 1 << max(len(task.fields), len(task.coded_acts))
    masks = (value for value in history._replace(turn_count=0) if isinstance(value, int))
    return 0 <= history.turn_count <= _MAX_TURN_COUNT and all(0 <= mask < limit for mask in masks)


@lru_cache(maxsize=1024)
def _parse_act_codes(act_codes: str) -> FieldMask:
    return int(act_codes[::-1].replace("2", "1"), 2)


@lru_cache(maxsize=4096)
def _merge_labels(merged_label: str, label: str) -> str:
    if label in merged_label or len(merged_label) > _MAX_LABEL_LENGTH:
        return merged_label
    return "".join(sorted({*split_label(merged_label + label)}))
