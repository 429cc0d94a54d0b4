"""Two policies that learn nothing, which show how much of a result is due to the guard."""

import copy

import numpy as np

from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.policies.protocol import Data, Memory, Policy, Scores, Source


class _ControlPolicy(Policy):
    """A policy without parameters."""

    learns = False

    def fit(self, task: Task, dialogs: Dialogs) -> None:
        """Do nothing."""

    def to_data(self) -> Data:
        """Return no parameters."""
        return {}

    def restore(self, task: Task, data: Data) -> None:
        """Do nothing."""


class _ConstantPolicy(_ControlPolicy):
    name = "constant"

    def __init__(self, labels: tuple[str, ...]) -> None:
        self._scores = Scores(labels, np.full(len(labels), 1 / len(labels)), Source.CLASSIFIER)

    def score(self, situation: Situation, memory: Memory) -> Scores:
        return self._scores


class _PlainPolicy(_ControlPolicy):
    name = "plain"

    def __init__(self, task: Task) -> None:
        self._builder, self._probabilities = AnswerBuilder(task), np.ones(1)

    def score(self, situation: Situation, memory: Memory) -> Scores:
        answer = next(self._builder.generate_candidates(situation))
        return Scores((answer,), self._probabilities, Source.RULE)


def create_constant_control(manager: DialogManager) -> DialogManager:
    """Return `manager`, guarded, with a policy that always ranks its labels in the same order."""
    labels = manager.pipeline.model.action_space.labels
    closing = AnswerBuilder(manager.task).build_role_answer(Role.CLOSES)
    return _create_guarded_manager(manager, _ConstantPolicy(labels or (closing,)))


def create_plain_control(manager: DialogManager, threshold: float) -> DialogManager:
    """Return `manager` with the plain strategy: confirm each field below `threshold`, else proceed.

    Raises:
        InputError: If `threshold` is not above 0 and at most 1.
    """
    manager = manager.with_threshold(threshold)
    return _create_guarded_manager(manager, _PlainPolicy(manager.task))


def _create_guarded_manager(manager: DialogManager, policy: Policy) -> DialogManager:
    manager = copy.copy(manager)
    manager.guarded = True
    return manager.with_policy(policy)
