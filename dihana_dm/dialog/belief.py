"""The records in which a tracker keeps more than the register's one value for each field."""

from typing import NamedTuple

MAX_RUNNER_UPS = 3
"""The number of values that a field keeps besides the register's, which bounds a state's size."""
MAX_CANDIDATES = 5
"""The number of values of a field that the learned tracker keeps evidence for."""
STATISTIC_COUNT = 11
"""The length of `ValueEvidence.statistics`, which `tracking.learned.evidence` defines."""


class RunnerUp(NamedTuple):
    """A possible value of an attribute that is not the register's value."""

    field_index: int
    value: str
    probability: float
    """0 for a value that the caller has denied."""


class ValueEvidence(NamedTuple):
    """What the conversation so far says about one value: the learned tracker's memory."""

    field_index: int
    value: str
    statistics: tuple[float, ...]
    """Running sums, each from 0 to 1."""
