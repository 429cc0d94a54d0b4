"""Finds where a story still needs a submitted form's slots in a later turn."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec import Struct

from dihana_dm.rasa.core.rules import RuleStep
from dihana_dm.rasa.core.story_memory import HISTORY_LENGTH, StoryMemory
from dihana_dm.rasa.domain import LISTEN, Domain


class FormFollowUps(Struct):
    """What stories and rules do after a form.

    Attributes:
        actions: The irreversible actions that follow a form.
        questions: The actions after which the bot listens on its way to one of them, or back to
            the form.
    """

    actions: set[str] = set()
    questions: set[str] = set()


def find_form_follow_ups(
    domain: Domain, memory: StoryMemory, rules: Iterable[RuleStep]
) -> FormFollowUps:
    """Return the follow-ups of the forms of `domain` in the stories of `memory` and in `rules`."""
    follow_ups = FormFollowUps()
    for precedent in memory.precedents:
        snapshots = [memory.snapshots[index] for index in precedent.snapshot_indices]
        history = [
            snapshot.action
            for snapshot in snapshots
            if snapshot.intent or snapshot.action != LISTEN
        ]
        _add_step(follow_ups, domain, precedent.action, history)
    for rule in rules:
        history = [pattern.action or LISTEN for pattern in reversed(rule.patterns)]
        _add_step(follow_ups, domain, rule.action, history)
    return follow_ups


def _add_step(
    follow_ups: FormFollowUps, domain: Domain, action: str, history: Sequence[str]
) -> None:
    """Add the step that runs `action` after the actions in `history`, which are newest first."""
    form_index = next((i for i, name in enumerate(history) if name in domain.forms), None)
    if form_index is not None:
        history = history[: form_index + 1]
    if domain.is_irreversible_action(action):
        # A history that is cut off, or that starts with an action, may continue a form's story.
        if form_index is None and len(history) < HISTORY_LENGTH and history[-1:] == [LISTEN]:
            return
        follow_ups.actions.add(action)
    elif (
        history[-1:] != [action]
        or form_index is None
        or any(map(domain.is_irreversible_action, history))
    ):
        return
    follow_ups.questions.update(name for later, name in pairwise(history) if later == LISTEN)
