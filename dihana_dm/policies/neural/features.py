"""The networks' binary input features, apart from the words.

Feature names are stored in models, and an unknown name is ignored: do not change the strings.
"""

from collections.abc import Iterator

from dihana_dm.dialog.field_mask import get_field_indices
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import ContextValue


def iter_context_features(task: Task, situation: Situation) -> Iterator[str]:
    """Yield the paper's features of `situation`: last answer, register, acts and context."""
    register, turn = situation.register, situation.turn
    yield f"last {situation.last.label}"
    yield from (f"holds {index}" for index in get_field_indices(register.filled_mask))
    yield from (f"unsure {index}" for index in get_field_indices(register.unsure_mask))
    for act, confidence in turn.acts.items():
        yield f"act {act}" if confidence >= task.threshold else f"unsure act {act}"
    yield from (f"context {name}={_round_number(value)}" for name, value in turn.context.items())


def iter_update_features(situation: Situation) -> Iterator[str]:
    """Yield features for the fields that the turn of `situation` mentioned, added and changed."""
    yield from (f"given {index}" for index in get_field_indices(situation.mentioned_mask))
    yield from (f"added {index}" for index in get_field_indices(situation.added_mask))
    yield from (f"changed {index}" for index in get_field_indices(situation.changed_mask))


def _round_number(value: ContextValue) -> ContextValue:
    """Return a number with one significant digit, so that similar numbers share a feature."""
    return f"{value:.1g}" if type(value) is float or type(value) is int else value
