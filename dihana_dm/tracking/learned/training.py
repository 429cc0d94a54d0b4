"""Training of the lexicon and the ranking network on annotated states."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from dihana_dm.dialog.belief import ValueEvidence
from dihana_dm.dialog.example import Dialogs, Example
from dihana_dm.dialog.register import is_same_value
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import ANY
from dihana_dm.tracking.belief_tracker import is_restart
from dihana_dm.tracking.learned.cue_training import (
    CUE_FOLD_COUNT,
    AnnotatedDialog,
    AnnotatedTurn,
    CueCounts,
)
from dihana_dm.tracking.learned.evidence import (
    EncodedField,
    HeardValues,
    collect_heard_values,
    encode_turn,
)
from dihana_dm.tracking.learned.lexicon import FieldValue, Lexicon, Speech
from dihana_dm.tracking.learned.network import FIRST_VALUE_ID, Batch, RankingNetwork
from dihana_dm.tracking.learned.optimization import train_network
from dihana_dm.utils.privacy import select_public_items

MAX_TRAINING_TURNS = 30_000
"""A larger corpus is subsampled by dialog, which bounds the time and the memory of training."""
_EPOCH_COUNTS = (2, 5)
_NOT_ANNOTATED = -1
_MIN_EMBEDDING_DIALOGS = 5


class TrainedTracker(NamedTuple):
    """The parameters of the learned tracker."""

    lexicon: Lexicon
    frequent_values: list[FieldValue]
    """The case-folded values that have an embedding, in the order of their ids."""
    network: RankingNetwork


class _Sample(NamedTuple):
    turn_index: int
    field: EncodedField
    target: int
    """The row of the true value, or `_NOT_ANNOTATED`."""


def train_tracker(task: Task, dialogs: Dialogs) -> TrainedTracker:
    """Learn from the `dialogs` of `task`, which the register tracker has replayed.

    The result is a deterministic function of the arguments.
    """
    stride = 1 + sum(map(len, dialogs)) // MAX_TRAINING_TURNS
    annotated = [
        [_annotate_turn(task, example) for example in dialog if not example.out_of_domain]
        for dialog in dialogs[::stride]
    ]
    values_by_dialog = [
        {item for turn in dialog for item in (turn.state or {}).items()} for dialog in annotated
    ]
    values = sorted(select_public_items(values_by_dialog, task.min_dialog_count))
    dialog_counts = Counter(item for items in values_by_dialog for item in items)
    frequent_values = sorted(
        {
            (i, value.casefold())
            for i, value in values
            if dialog_counts[i, value] >= _MIN_EMBEDDING_DIALOGS
        }
    )
    counts = CueCounts(task, annotated, values)
    # A dialog is encoded with cues from other dialogs, or else the network would overrate cues.
    lexicons = [Lexicon(values, counts.select_cues(fold)) for fold in range(CUE_FOLD_COUNT)]
    dialogs_heard = [
        [collect_heard_values(task, lexicon, turn.situation, turn.speech) for turn in dialog]
        for dialog, lexicon in zip(annotated, cycle(lexicons))
    ]
    value_ids = {value: index for index, value in enumerate(frequent_values, FIRST_VALUE_ID)}
    # An answer states the tracker's own values. The first pass substitutes the register's for
    # them, and each later pass those of the network before it.
    tracked_values = [
        list(turn.situation.register.values) for dialog in annotated for turn in dialog
    ]
    for epoch_count in _EPOCH_COUNTS:
        samples = list(_encode_dialogs(task, annotated, dialogs_heard, tracked_values))
        batch = Batch.from_fields([sample.field for sample in samples], value_ids)
        targets = np.array([sample.target for sample in samples])
        # Threads slow down such small products, and change their rounding.
        with threadpool_limits(1):
            network = train_network(
                batch.select_fields(targets != _NOT_ANNOTATED),
                targets[targets != _NOT_ANNOTATED],
                field_count=len(task.fields),
                value_count=FIRST_VALUE_ID + len(value_ids),
                epoch_count=epoch_count,
            )
            best_rows = network.compute_activations(batch).probabilities.argmax(axis=1).tolist()
        tracked_values = [[None] * len(task.fields) for _ in tracked_values]
        for (turn_index, field, _), row in zip(samples, best_rows, strict=True):
            if row:
                tracked_values[turn_index][field.field_index] = field.evidence[row - 1].value
    return TrainedTracker(Lexicon(values, counts.select_cues()), frequent_values, network)


def _annotate_turn(task: Task, example: Example) -> AnnotatedTurn:
    logged_state = example.logged_turn.state if example.logged_turn else None
    state = None
    if logged_state is not None:
        indices = {name.casefold(): index for name, index in task.attribute_indices.items()}
        state = {
            indices[name.casefold()]: value
            for name, value in logged_state.items()
            if name.casefold() in indices and value != ANY
        }
    return AnnotatedTurn(example.situation, Speech.from_turn(example.situation.turn), state)


def _encode_dialogs(
    task: Task,
    dialogs: Sequence[AnnotatedDialog],
    dialogs_heard: Sequence[Sequence[HeardValues]],
    tracked_values: Sequence[Sequence[str | None]],
) -> Iterator[_Sample]:
    """Yield each field of each turn. `tracked_values` has the values after each turn, in order."""
    turn_index = 0
    for dialog, dialog_heard in zip(dialogs, dialogs_heard, strict=True):
        history: list[ValueEvidence] = []
        stated_values: Sequence[str | None] = [None] * len(task.fields)
        for (situation, _, state), heard in zip(dialog, dialog_heard, strict=True):
            if is_restart(task, situation.turn):
                history = []
            fields = encode_turn(task, situation, heard, history, stated_values)
            for field in fields:
                yield _Sample(turn_index, field, _find_target(field, state))
            history = [item for field in fields for item in field.evidence]
            stated_values = tracked_values[turn_index]
            turn_index += 1


def _find_target(field: EncodedField, state: Mapping[int, str] | None) -> int:
    if state is None:
        return _NOT_ANNOTATED
    true_value, rows = state.get(field.field_index), enumerate(field.evidence, 1)
    return next((row for row, item in rows if is_same_value(true_value, item.value)), 0)
