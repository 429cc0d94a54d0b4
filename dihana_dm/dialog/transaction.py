"""Transactions: the concepts whose fulfilment has a side effect, and their answers."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from dihana_dm.dialog.answer import Answer

DEFAULT_ACTION_TIMEOUT = 10.0
TODAY_DEFAULT = "today"
"""A default with this value stands for the date of the call."""


class Transaction(NamedTuple):
    """The definition of a transaction. Its required attributes are those of its concept.

    Attributes:
        optional: The other attributes that are arguments when they are filled.
        defaults: The value of each argument that the caller need not provide.
        success: The answer that reports a success.
        failure: The answer that reports a failure.
    """

    optional: tuple[str, ...]
    defaults: Mapping[str, str]
    success: Answer
    failure: Answer


class TransactionLabel(StrEnum):
    """The level-1 labels that a task with transactions defines. Their topic is the transaction."""

    PENDING = "Notify-Pending"
    """The action is requested, and has no result yet."""
    UNKNOWN = "Notify-Unknown"
    """The action timed out or crashed, so it may or may not have taken effect."""
    UNAVAILABLE = "Notify-Unavailable"
    """The manager has no function for the action."""
    DUPLICATE = "Notify-Duplicate"
    """The action has already succeeded with the same arguments in this call."""
    ALTERNATIVE = "Offer-Alternative"
    """Proposes other values for the attributes in its details, after a failure."""
