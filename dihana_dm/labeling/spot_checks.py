"""Random spot checks, and the accuracy that they estimate.

The other questions would give a biased figure, because they are chosen for uncertainty.
"""

from hashlib import blake2b
from math import sqrt
from typing import NamedTuple

from dihana_dm.labeling.calls import UtteranceId
from dihana_dm.labeling.edits import AcceptedLabels
from dihana_dm.labeling.pool import Pool

_FIRST_SPOT_CHECK, _SPOT_CHECK_INTERVAL = 18, 6
_MIN_CHECK_COUNT, _MAX_CHECK_COUNT = 8, 40
_Z_SCORE = 1.96


class Estimate(NamedTuple):
    """The share of proposals that were entirely right in spot checks, with a 95% interval."""

    accuracy: float
    lower: float
    upper: float
    check_count: int


def is_spot_check_due(accepted: AcceptedLabels) -> bool:
    """Return whether the next question after the edits in `accepted` is a spot check."""
    count = accepted.edit_count
    return count >= _FIRST_SPOT_CHECK and count % _SPOT_CHECK_INTERVAL == 0


def shuffle_utterances(pool: Pool) -> list[UtteranceId]:
    """Return the utterances of `pool` in a random order that is the same after a restart."""
    return sorted(pool.analyses, key=lambda key: blake2b(repr(key).encode()).digest())


def estimate_accuracy(spot_checks: tuple[bool, ...]) -> Estimate | None:
    """Return the Wilson interval of the latest `spot_checks`, or None if there are too few."""
    latest = spot_checks[-_MAX_CHECK_COUNT:]
    if (count := len(latest)) < _MIN_CHECK_COUNT:
        return None
    share, weight = sum(latest) / count, _Z_SCORE**2 / count
    center = (share + weight / 2) / (1 + weight)
    radius = sqrt(weight * (share * (1 - share) + weight / 4)) / (1 + weight)
    return Estimate(share, max(center - radius, 0), min(center + radius, 1), count)
