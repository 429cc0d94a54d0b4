"""The parameters of the planner."""

from typing import NamedTuple


class PlannerSettings(NamedTuple):
    """The parameters that `optimize` searches. A risk is the probability of an error."""

    summary_risk: float = 0.05
    """The risk of the whole query from which it is read back before it is answered."""
    repair_risk: float = 0.5
    """The risk of one field from which it is asked for again, or confirmed alone."""
    cleared_risk: float = 0.15
    """The risk from which an attribute that a denial has cleared is asked for."""
    combination_risk: float = 1.0
    """The risk of the query from which a question also reads it back. 1 means never."""
    question_count: int = 1
    """The maximum number of attributes that one answer asks for."""
    repeats_summary: bool = False
    """Whether an empty reply gets the summary again, and not a request to repeat the reply."""
