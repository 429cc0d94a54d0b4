"""The tracker protocol and its registry."""

from abc import abstractmethod
from typing import Protocol, runtime_checkable

from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.stage import Stage
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.utils.registry import Registry

DEFAULT_TRACKER = "register"


@runtime_checkable
class Tracker(Stage, Protocol):
    """Updates the situation with each user turn and each answer.

    To change one aspect of tracking, subclass `dihana_dm.tracking.rule_tracker.RuleTracker`.
    """

    @abstractmethod
    def update_state(self, task: Task, situation: Situation, turn: UserTurn) -> Situation:
        """Apply a user turn.

        Args:
            task: The task that defines the register's fields.
            situation: The situation before the turn.
            turn: The user turn. `turn.hypotheses` is its n-best list, if it has alternatives.

        Returns:
            The situation that the policy answers.

        Raises:
            InputError: If the turn has a name that the task does not define.
        """

    @abstractmethod
    def commit_answer(self, task: Task, situation: Situation, answer: ResolvedAnswer) -> Situation:
        """Return `situation` as it is after the caller has heard `answer`."""


TRACKER_REGISTRY = Registry[Tracker](
    "tracker",
    Tracker,
    "dihana_dm.trackers",
    {
        "register": "dihana_dm.tracking.rule_tracker:RuleTracker",
        "belief": "dihana_dm.tracking.belief_tracker:BeliefTracker",
        "learned": "dihana_dm.tracking.learned.tracker:LearnedTracker",
    },
)
