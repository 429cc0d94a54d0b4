"""Estimation of a recogniser's errors from logged calls."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from dihana_dm.dialog.example import Dialogs, Example
from dihana_dm.dialog.register import is_same_value
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task
from dihana_dm.simulation.items import iter_items
from dihana_dm.simulation.noise import Noise, compute_deciles

_MIN_COUNT = 20
"""The number of observations below which a parameter keeps its default."""
_MIN_UNCERTAIN_SHARE = 0.1
"""Transcripts have fewer confidences below 1 than this share, such as those of ambiguous words."""


@dataclass(slots=True)
class _HeardValues:
    """The confidences of the heard values, by their relation to the reference."""

    correct: list[float] = field(default_factory=list)
    substituted: list[float] = field(default_factory=list)
    inserted: list[float] = field(default_factory=list)
    deletion_count: int | None = None
    """None if the logs have no states."""


def has_confidences(dialogs: Dialogs) -> bool:
    """Return whether the items of `dialogs` have a recogniser's confidences."""
    turns = (example.situation.turn for dialog in dialogs for example in dialog)
    are_uncertain = [confidence < 1 for turn in turns for _, confidence in iter_items(turn)]
    return sum(are_uncertain) > _MIN_UNCERTAIN_SHARE * len(are_uncertain)


def estimate_noise(task: Task, dialogs: Dialogs) -> tuple[float, Noise] | None:
    """Estimate the recognition errors in `dialogs` of `task`.

    Returns:
        The error rate and its distribution. None if the logs show too few errors, or have no
        confidences: a value that differs from its reference is then a change of mind.
    """
    if not has_confidences(dialogs):
        return None
    heard, default = _compare_values(task, dialogs), Noise()
    incorrect = heard.substituted + heard.inserted
    if len(heard.correct) < _MIN_COUNT:
        return None
    recognised_count = len(heard.correct) + len(heard.substituted)
    drops = heard.deletion_count
    if drops is None:
        drops = _estimate_deletion_count(dialogs, recognised_count)
    noise = default._replace(right=compute_deciles(heard.correct))
    if len(incorrect) >= _MIN_COUNT:
        if drops is None:
            drops = round(
                len(incorrect) * default.drops / (default.substitutions + default.insertions)
            )
        error_count: float = len(incorrect) + drops
        noise = noise._replace(
            substitutions=len(heard.substituted),
            drops=drops,
            insertions=len(heard.inserted),
            wrong=compute_deciles(incorrect),
        )
    elif drops is not None and drops >= _MIN_COUNT:
        error_count = drops * (1 + (default.substitutions + default.insertions) / default.drops)
    else:
        return None
    return round(min(error_count / (recognised_count + drops), 1), 3), noise


def _compare_values(task: Task, dialogs: Dialogs) -> _HeardValues:
    heard = _HeardValues()
    for dialog in dialogs:
        previous: dict[str, str] = {}
        for example, reference in zip(dialog, _find_references(task, dialog), strict=True):
            if reference is None:
                continue
            attributes = example.situation.turn.attributes
            for name, (value, confidence) in attributes.items():
                errors = heard.substituted if name in reference else heard.inserted
                is_correct = is_same_value(reference.get(name), value)
                (heard.correct if is_correct else errors).append(confidence)
            if example.logged_turn and example.logged_turn.state is not None:
                changes = reference.items() - previous.items()
                deletion_count = sum(name not in attributes for name, _ in changes)
                heard.deletion_count = (heard.deletion_count or 0) + deletion_count
                previous = reference
    return heard


def _estimate_deletion_count(dialogs: Dialogs, recognised_count: int) -> int | None:
    """Return the deletions per `recognised_count` items, or None if too few turns are empty.

    An empty turn is taken for a turn of one item that was deleted.
    """
    turns = (example.situation.turn for dialog in dialogs for example in dialog)
    turn_counts = Counter(len(list(iter_items(turn))) for turn in turns)
    if min(turn_counts[0], turn_counts[1]) < _MIN_COUNT:
        return None
    return round(recognised_count * turn_counts[0] / turn_counts[1])


def _find_references(task: Task, dialog: Sequence[Example]) -> list[dict[str, str] | None]:
    """Return each turn's true values: its logged state, else the register of the next result."""
    references: list[dict[str, str] | None] = []
    result_values = None
    for situation, answer, _, logged_turn, *_ in reversed(dialog):
        if answer and task.resolve_answer(answer).primary_role in (Role.FULFILS, Role.REJECTS):
            result_values = task.get_values(situation.register)
        state = logged_turn.state if logged_turn else None
        references.append(result_values if state is None else dict(state))
    return references[::-1]
