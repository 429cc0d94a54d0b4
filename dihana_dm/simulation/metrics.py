"""Additive counts that describe simulated episodes."""

from dataclasses import dataclass, fields

from dihana_dm.errors import InputError

DEFAULT_WRONG_ANSWER_COST = 40.0
"""The number of turns that one wrong answer is as bad as."""
MAX_WRONG_ANSWER_COST = 1000


@dataclass(slots=True, kw_only=True)
class EpisodeMetrics:
    """The counts of one episode (a simulated call). `+` sums those of several episodes."""

    episode_count: int = 0
    turn_count: int = 0
    query_count: int = 0
    right_first_time_count: int = 0
    """Queries that were completed with no incorrect result before the accepted one."""
    success_count: int = 0
    """Episodes in which every query ended with a correct result."""
    loop_count: int = 0
    """Episodes with three identical consecutive prompts within one query."""
    transfer_count: int = 0
    hang_up_count: int = 0

    @property
    def wrong_answer_count(self) -> int:
        """The queries that were not right first time, including those never answered."""
        return self.query_count - self.right_first_time_count

    def __add__(self, other: EpisodeMetrics) -> EpisodeMetrics:
        return EpisodeMetrics(
            **{name: getattr(self, name) + getattr(other, name) for name in _FIELD_NAMES}
        )


_FIELD_NAMES = tuple(field.name for field in fields(EpisodeMetrics))


def validate_wrong_answer_cost(cost: float) -> None:
    """Raise `InputError` unless `cost` is above 0 and at most `MAX_WRONG_ANSWER_COST`."""
    if not 0 < cost <= MAX_WRONG_ANSWER_COST:
        raise InputError(
            f"wrong_answer_cost must be above 0 and at most {MAX_WRONG_ANSWER_COST} turns, "
            f"got {cost:g}"
        )
