"""Detection of loops and of repeated failures in a conversation."""

from typing import NamedTuple

from dihana_dm.dialog import roles
from dihana_dm.dialog.field_mask import FieldMask, has_multiple_bits
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import FAILURE_EVENTS, Event, Situation
from dihana_dm.dialog.task import Task
from dihana_dm.utils.records import get_constructor

WINDOW = 12
"""The maximum number of stored attempts, which bounds the cost of a turn."""
MAX_ATTEMPTS_PER_REGISTER = 6


class Attempt(NamedTuple):
    """The label of a committed answer, and the state of the register that it responded to."""

    label: str
    unsure_mask: FieldMask
    values: tuple[str | None, ...]


class AttemptHistory(NamedTuple):
    """The answers since the last fulfilment. Each method takes an answer and its situation."""

    attempts: tuple[Attempt, ...] = ()
    failures: int = 0
    """The number of consecutive turns in which either party did not understand the other."""

    def add_attempt(
        self, task: Task, situation: Situation, resolved: ResolvedAnswer
    ) -> AttemptHistory:
        """Return the history after `resolved` is committed in `situation`."""
        failures = self.failures + 1 if _is_failure(task, situation, resolved) else 0
        is_fulfilled = resolved.primary_role is Role.FULFILS and situation.event == Event.ORDINARY
        earlier_attempts = () if is_fulfilled else self.attempts[1 - WINDOW :]
        register = situation.register
        attempt = _create_attempt(resolved.answer.label, register.unsure_mask, register.values)
        return _create_history((*earlier_attempts, attempt), failures)

    def detect_loop(self, situation: Situation, resolved: ResolvedAnswer) -> bool:
        """Return whether the register of `situation` already got the label of `resolved` twice."""
        attempts, register = self.attempts, situation.register
        # A plain tuple equals the `Attempt`, and is faster to construct.
        return attempts.count((resolved.answer.label, register.unsure_mask, register.values)) > 1

    def repeats_denied_summary(self, situation: Situation, resolved: ResolvedAnswer) -> bool:
        """Return whether `resolved` jointly confirms denied fields that have not changed since."""
        if not (self.attempts and resolved.primary_role is Role.CONFIRMS):
            return False
        register = situation.register
        confirmed_mask = resolved.confirmed_mask & register.filled_mask
        return (
            has_multiple_bits(confirmed_mask)
            and self.attempts[-1].values == register.values
            and bool(confirmed_mask & register.denied_mask)
        )

    def should_escalate(self, task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
        """Return whether `resolved` would exceed the limit of failures or of attempts."""
        if self.failures >= task.failure_limit and _is_failure(task, situation, resolved):
            return True
        if len(self.attempts) < MAX_ATTEMPTS_PER_REGISTER:
            return False
        limit = max(MAX_ATTEMPTS_PER_REGISTER, task.failure_limit)
        if resolved.primary_role in (Role.FULFILS, Role.CLOSES):
            return False
        register = situation.register
        register_values = [
            attempt.values
            for attempt in self.attempts
            if attempt.unsure_mask == register.unsure_mask
        ]
        return register_values.count(register.values) >= limit


NO_ATTEMPTS = AttemptHistory()
_create_attempt, _create_history = get_constructor(Attempt), get_constructor(AttemptHistory)


def _is_failure(task: Task, situation: Situation, resolved: ResolvedAnswer) -> bool:
    if resolved.primary_role is Role.CLARIFIES:
        return True
    if situation.event == Event.EMPTY:  # in some corpora an empty turn only yields to the system
        return roles.EMPTY in task.enforced_rules
    return situation.event in FAILURE_EVENTS
