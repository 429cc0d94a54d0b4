"""The records of a call's actions, which are the executions of its transactions."""

from enum import StrEnum
from typing import NamedTuple

from dihana_dm.dialog.frozen import EMPTY_MAPPING, FrozenDict
from dihana_dm.dialog.service_call import ServiceCall


class ActionStatus(StrEnum):
    """The outcome of an action."""

    PENDING = "pending"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown"
    UNAVAILABLE = "unavailable"


class Action(NamedTuple):
    """A request to execute a transaction, and its result once it has one.

    Attributes:
        name: The transaction's concept.
        arguments: The attribute values that were read back.
        idempotency_key: Equal for every execution of this request, and for no other request.
        status: The outcome.
        values: The values that the function returned.
        error: The message of the `ActionError`, or the cause of an unknown outcome.
        alternatives: The argument values that the `ActionError` proposed.
    """

    name: str
    arguments: FrozenDict[str]
    idempotency_key: str
    status: ActionStatus = ActionStatus.PENDING
    values: FrozenDict[str] = EMPTY_MAPPING
    error: str = ""
    alternatives: tuple[FrozenDict[str], ...] = ()

    def to_service_call(self) -> ServiceCall:
        """Return the action as a corpus logs it. Any outcome but success is an error."""
        if self.status == ActionStatus.SUCCEEDED:
            return ServiceCall(self.name, self.arguments, (self.values,) if self.values else ())
        return ServiceCall(self.name, self.arguments, self.alternatives, self.error or self.status)


class TransactionState(NamedTuple):
    """The progress of a call's transactions. No policy, rule or tracker can read or change it.

    Attributes:
        call_key: A random string that makes the idempotency keys differ between calls.
        read_back: The action that the last committed answer read back.
        replied_read_back: The `read_back` that the observed turn replies to.
        approved: The action that the observed turn approves with a sure yes.
        requested: The action to execute now.
        history: The finished actions, oldest first.
        is_result_unreported: Whether the caller has yet to hear the last result in `history`.
        alternative_index: The index of the last result's alternative that awaits a reply.
    """

    call_key: str = ""
    read_back: Action | None = None
    replied_read_back: Action | None = None
    approved: Action | None = None
    requested: Action | None = None
    history: tuple[Action, ...] = ()
    is_result_unreported: bool = False
    alternative_index: int | None = None


NO_TRANSACTIONS = TransactionState()
