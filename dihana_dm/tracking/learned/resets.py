"""The attributes that a new query does not inherit, such as the amount of a finished transfer."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.field_mask import get_field_indices, merge_masks
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn

MIN_RESET_COUNT = 5
MIN_RESET_SHARE = 0.5


class Reset(NamedTuple):
    """A field that is reset when the caller names a concept after another was fulfilled."""

    fulfilled_index: int
    concept_index: int
    field_index: int


def infer_resets(task: Task, dialogs: Dialogs) -> list[Reset]:
    """Return the resets at which the annotated states of `dialogs` usually lose a value."""
    chances: Counter[Reset] = Counter()
    losses: Counter[Reset] = Counter()
    for dialog in dialogs:
        for earlier, later in pairwise(dialog):
            old_state = earlier.logged_turn.state if earlier.logged_turn else None
            new_state = later.logged_turn.state if later.logged_turn else None
            if not old_state or new_state is None:
                continue
            situation = later.situation
            names = old_state.keys() & task.attribute_indices.keys()
            for concept_index in get_field_indices(situation.added_mask & task.concept_mask):
                for fulfilled_index in get_field_indices(situation.last_concept_mask):
                    for name in names - situation.turn.attributes.keys():
                        reset = Reset(fulfilled_index, concept_index, task.attribute_indices[name])
                        chances[reset] += 1
                        losses[reset] += name not in new_state
    return sorted(
        reset
        for reset, count in losses.items()
        if count >= max(MIN_RESET_COUNT, MIN_RESET_SHARE * chances[reset])
    )


def apply_resets(
    task: Task, resets: Iterable[Reset], situation: Situation, turn: UserTurn
) -> Situation:
    """Return `situation` with the fields that `resets` name for `turn` back at their defaults."""
    new_concepts = set(_iter_new_concepts(task, situation, turn))
    reset_mask = merge_masks(
        1 << reset.field_index
        for reset in resets
        if reset.concept_index in new_concepts
        and situation.last_concept_mask >> reset.fulfilled_index & 1
    )
    if not reset_mask:
        return situation
    initial = situation.initial_register
    defaults = [
        (index, initial.values[index] or "", initial.confidences[index])
        for index in get_field_indices(reset_mask & initial.filled_mask)
    ]
    register = situation.register.clear_fields(reset_mask)
    return situation._replace(
        register=register.update_fields(defaults, task.threshold, is_default=True),
        runner_ups=tuple(x for x in situation.runner_ups if not reset_mask >> x.field_index & 1),
        evidence=tuple(x for x in situation.evidence if not reset_mask >> x.field_index & 1),
    )


def _iter_new_concepts(task: Task, situation: Situation, turn: UserTurn) -> Iterator[int]:
    """Yield the inactive concepts of `turn`. An unsure one must not discard the caller's values."""
    active_mask = situation.register.filled_mask & ~situation.register.default_mask
    for name, confidence in task.normalize_turn(turn)[0].concepts.items():
        index = task.concept_indices[name]
        if confidence >= task.threshold and not active_mask >> index & 1:
            yield index
