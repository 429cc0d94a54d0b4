"""Estimation of a simulated caller from logged calls."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.simulation.caller import Caller
from dihana_dm.simulation.environment import DEFAULT_HABITS
from dihana_dm.simulation.habits import Habits
from dihana_dm.simulation.logged_call import extract_call
from dihana_dm.simulation.logged_goals import LoggedGoalSampler
from dihana_dm.simulation.noise_fitting import estimate_noise, has_confidences
from dihana_dm.simulation.user_simulator import MAX_QUERIES
from dihana_dm.tracking.confirmation import is_negation
from dihana_dm.training.replay import replay_dialogs

if TYPE_CHECKING:
    from dihana_dm.corpus.reading import CorpusLike

_PRIOR_COUNT = 5
"""The number of observations that a habit's default is worth."""


def fit_caller(manager: DialogManager, corpus: CorpusLike) -> Caller:
    """Estimate goals, habits and recognition errors from logged calls.

    Args:
        manager: Supplies the task and the tracker.
        corpus: A corpus, its bundled name or path, some dialogs, or a list of those.

    Returns:
        The caller. Parameters that the logs do not show have their defaults. Its goals hold the
        logged values, so it is as private as `corpus`.

    Raises:
        InputError: If `corpus` cannot be read, does not fit the task, or has no answered query.
    """
    from dihana_dm.corpus.reading import load_corpus

    task, corpus = manager.task, load_corpus(corpus)
    dialogs = replay_dialogs(task, corpus, manager.pipeline.model.tracker)
    # A recogniser's empty turns are deletions, which the error model adds again.
    keeps_empty_turns = not has_confidences(dialogs)
    calls = [extract_call(task, dialog, keeps_empty_turns) for dialog in dialogs]
    calls = [call for call in calls if call.queries]
    if not calls:
        raise InputError(
            f"corpus must have a query with a result to fit a caller, got none in {corpus.name}"
        )
    habits = _estimate_habits(task, dialogs, [len(call.queries) for call in calls])
    caller = Caller(habits=habits, goals=LoggedGoalSampler(task, calls))
    if estimate := estimate_noise(task, dialogs):
        error_rate, noise = estimate
        return caller._replace(error_rate=error_rate, noise=noise)
    return caller


def _estimate_habits(task: Task, dialogs: Dialogs, query_counts: Sequence[int]) -> Habits:
    """Return the relative frequency of each habit, smoothed towards its default."""
    counts: Counter[tuple[str, bool]] = Counter()
    for count in query_counts:
        counts["follows_up", True] += min(count, MAX_QUERIES) - 1
        counts["follows_up", False] += count < MAX_QUERIES
    for dialog in dialogs:
        for situation, *_ in dialog:
            pending, register = task.resolve_answer(situation.pending_answer), situation.register
            if pending.primary_role in (Role.CONFIRMS, Role.ASKS):  # only these cause a lapse
                counts["lapses", situation.event in (Event.SILENT, Event.REPEAT)] += 1
            is_denial = pending.primary_role == Role.CONFIRMS and is_negation(situation.turn.acts)
            if is_denial:
                counts["corrects", bool(situation.mentioned_mask)] += 1
            elif situation.event == Event.ORDINARY:
                # Each required group that is open and was not asked for is one opportunity.
                asked_mask = merge_masks(pending.question_masks)
                earlier_mask = register.filled_mask & ~situation.added_mask
                concept_mask = register.filled_mask & task.concept_mask
                for group in task.find_missing_attributes(concept_mask, earlier_mask):
                    if not group & asked_mask:
                        counts["volunteers", bool(group & situation.added_mask)] += 1

    def estimate_rate(name: str) -> float:
        prior: float = _PRIOR_COUNT * getattr(DEFAULT_HABITS, name)
        total = counts[name, True] + counts[name, False] + _PRIOR_COUNT
        return round((counts[name, True] + prior) / total, 3)

    return DEFAULT_HABITS._replace(
        volunteers=estimate_rate("volunteers"),
        corrects=estimate_rate("corrects"),
        follows_up=estimate_rate("follows_up"),
        lapses=estimate_rate("lapses"),
    )
