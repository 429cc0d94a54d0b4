"""Ranks served calls by how likely they are to have failed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dihana_dm.corpus.corpus import Dialog, Turn
from dihana_dm.dialog.roles import STANDARD_ROLES, Role
from dihana_dm.dialog.task import DEFAULT_THRESHOLD, Task
from dihana_dm.dialog.turn import CLOSING, NEGATION, NOT_UNDERSTOOD
from dihana_dm.labeling.calls import Call

SIGNAL_WEIGHTS = {
    "loop": 4.0,
    "transfer": 4.0,
    "hang-up": 2.5,
    "correction": 2.0,
    "not understood": 1.5,
    "low confidence": 1.0,
    "unseen situation": 0.5,
}
_LOOP_COUNT = 3


class Signal(NamedTuple):
    """A sign of failure, which is a key of `SIGNAL_WEIGHTS`, at the turn `turn_index`."""

    kind: str
    turn_index: int


class RankedCall(NamedTuple):
    """A served call with its signals, and the sum of their weights."""

    call: Call
    signals: tuple[Signal, ...]
    score: float


def rank_calls(
    calls: Sequence[Call], training_dialogs: Iterable[Dialog], task: Task | None = None
) -> list[RankedCall]:
    """Return the served `calls`, the likeliest failure first.

    Args:
        calls: The calls. One without logged labels is omitted.
        training_dialogs: The corpus that the bot learned from. Without any, nothing is unseen.
        task: The source of roles and of the confidence threshold. By default the standard ones.
    """
    seen = {each for dialog in training_dialogs for each in _iter_situations(dialog)}
    ranked = []
    for call in calls:
        if call.logged:
            signals = list(_iter_signals(call.logged, task))
            signals += (
                Signal("unseen situation", index)
                for index, situation in enumerate(_iter_situations(call.logged))
                if seen and situation not in seen
            )
            # The square root keeps a long call with one recurring weak signal from leading.
            counts = Counter(signal.kind for signal in signals)
            score = sum(SIGNAL_WEIGHTS[kind] * count**0.5 for kind, count in counts.items())
            ranked.append(RankedCall(call, tuple(signals), score))
    return sorted(ranked, key=lambda each: -each.score)


def _iter_situations(dialog: Dialog) -> Iterator[tuple[object, ...]]:
    """Yield, for each turn, the class of the previous answer and the names of the user's items."""
    previous_label = ""
    for turn in dialog.turns:
        user = turn.user
        yield (
            previous_label,
            frozenset(user.acts),
            frozenset(user.concepts),
            frozenset(user.attributes),
        )
        previous_label = turn.answer.label


def _iter_signals(dialog: Dialog, task: Task | None) -> Iterator[Signal]:
    role_by_kind = task.all_roles if task else STANDARD_ROLES
    threshold = task.threshold if task else DEFAULT_THRESHOLD
    prompt_counts: Counter[object] = Counter()
    roles: set[str | None] = set()
    for index, turn in enumerate(dialog.turns):
        user = turn.user
        if Role.CONFIRMS in roles and NEGATION in user.acts:
            yield Signal("correction", index)
        roles = {role_by_kind.get(act.kind) for act in turn.answer.acts}
        is_empty = not (user.acts or user.concepts or user.attributes)
        if is_empty or turn.out_of_domain or NOT_UNDERSTOOD in user.acts or Role.CLARIFIES in roles:
            yield Signal("not understood", index)
        if _find_lowest_confidence(turn) < threshold:
            yield Signal("low confidence", index)
        prompt_counts[prompt := (turn.answer, *turn.answer_values.values())] += 1
        if prompt_counts[prompt] >= _LOOP_COUNT and Role.INVITES not in roles:
            yield Signal("loop", index)
        if Role.TRANSFERS in roles:
            yield Signal("transfer", index)
    has_open_prompt = not roles.isdisjoint((Role.ASKS, Role.CONFIRMS, Role.CLARIFIES, Role.REJECTS))
    if (
        has_open_prompt
        and Role.TRANSFERS not in roles
        and CLOSING not in dialog.turns[-1].user.acts
    ):
        yield Signal("hang-up", len(dialog.turns) - 1)


def _find_lowest_confidence(turn: Turn) -> float:
    user = turn.user
    value_confidences = (value.confidence for value in user.attributes.values())
    return min((*user.acts.values(), *user.concepts.values(), *value_confidences), default=1)
