"""The state that a conversation carries from turn to turn."""

from enum import StrEnum
from typing import NamedTuple

from dihana_dm.backends.protocol import EMPTY_LOOKUP, Lookup
from dihana_dm.dialog.action import NO_TRANSACTIONS, TransactionState
from dihana_dm.dialog.frozen import EMPTY_MAPPING, FrozenDict
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.pipeline.offers.memory import NO_OFFERS, OfferMemory
from dihana_dm.policies.protocol import Memory
from dihana_dm.selection.attempts import NO_ATTEMPTS, AttemptHistory

STATE_FORMAT = 2


class Outcome(StrEnum):
    """How a call ended."""

    COMPLETED = "completed"
    TRANSFERRED = "transferred"
    GAVE_UP = "gave-up"


class State(NamedTuple):
    """An immutable conversation state.

    `json.dumps` writes it, and a manager accepts the result of `json.loads`. The stored order of
    its fields, and of the records in it, is defined by `state_codec`.

    Attributes:
        format: The version of the stored format.
        model_key: Equal for all models that can continue this conversation.
        situation: The tracker's state.
        memory: The policy's state.
        attempt_history: The answers since the caller was last served, for loop detection.
        nlu_context: The conversation's variables, such as `today`. No policy sees them.
        outcome: How the call ended, or None while it continues.
        lookup_result: The backend's result, from `observe` until `commit`.
        offer_memory: The rows that a `Database` has offered.
        transactions: The read-backs, approvals and results of the call's actions.
    """

    format: int
    model_key: str
    situation: Situation
    memory: Memory = None
    attempt_history: AttemptHistory = NO_ATTEMPTS
    nlu_context: FrozenDict[str] = EMPTY_MAPPING
    outcome: Outcome | None = None
    lookup_result: Lookup = EMPTY_LOOKUP
    offer_memory: OfferMemory = NO_OFFERS
    transactions: TransactionState = NO_TRANSACTIONS


def get_outcome(task: Task, situation: Situation, answer: ResolvedAnswer) -> Outcome | None:
    """Return how the call ends if `situation` gets `answer`, or None if it continues."""
    if Role.TRANSFERS in answer.roles:
        return Outcome.TRANSFERRED
    if Role.CLOSES not in answer.roles:
        return None
    recent_roles = {answer.primary_role, task.resolve_answer(situation.pending_answer).primary_role}
    has_active_concept = situation.register.filled_mask & task.concept_mask
    if has_active_concept and recent_roles.isdisjoint((Role.FULFILS, Role.REJECTS)):
        return Outcome.GAVE_UP
    return Outcome.COMPLETED
