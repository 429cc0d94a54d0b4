"""The decisions of a task with transactions."""

from typing import override

from dihana_dm.dialog.action import Action, ActionStatus
from dihana_dm.dialog.transaction import TransactionLabel
from dihana_dm.pipeline.answer_values import compute_answer_values
from dihana_dm.pipeline.decision import Decision


class TransactionDecision(Decision):
    """A decision whose answer can state the results of the call's actions."""

    __slots__ = ("_action",)

    def set_action(self, action: Action | None) -> None:
        """Record the `action` that the answer requests or reports."""
        self._action = action

    @property
    @override
    def action(self) -> Action | None:
        return self._action

    @property
    @override
    def answer_values(self) -> dict[str, str]:
        state, action = self._state, self._action
        if action and action.status == ActionStatus.FAILED:
            index = state.transactions.alternative_index or 0
            is_offer = self.answer.acts[-1].kind == TransactionLabel.ALTERNATIVE
            return dict(action.alternatives[index]) if is_offer else {}
        register_values = self.values
        returned_values: dict[str, str] = {}
        for finished in state.transactions.history:
            # A result describes what was booked, and not another item that is now being discussed.
            if finished.arguments.items() <= register_values.items():
                returned_values |= finished.values
        values = compute_answer_values(
            self._model.task,
            self.candidate.resolved,
            state.situation.register,
            state.lookup_result,
            returned_values,
        )
        return values | action.values if action else values


class PredictedDecision(Decision):
    """A policy's prediction of a transaction's result, which no function has executed.

    Its answer can be compared with a log. Its text must not tell a caller that it happened.
    """

    __slots__ = ("spoken_decision",)
    spoken_decision: Decision

    @property
    @override
    def text(self) -> str | None:
        return self.spoken_decision.text
