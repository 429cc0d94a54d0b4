"""Joint goal accuracy: whether the tracked values are exactly the annotated state."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import ANY
from dihana_dm.evaluation import measures
from dihana_dm.evaluation.records import Records


def matches_state(task: Task, situation: Situation, state: Mapping[str, str]) -> bool:
    """Return whether the register of `situation` has exactly the values of `state`.

    Letter case is ignored. A default counts only if `state` has that attribute.
    """
    expected = {name.casefold(): value.casefold() for name, value in state.items() if value != ANY}
    defaults = task.get_field_names(situation.full_register.default_mask & ~task.concept_mask)
    return expected == {
        name.casefold(): value.casefold()
        for name, value in task.get_values(situation.full_register).items()
        if name not in defaults or name.casefold() in expected
    }


def compute_goal_probability(situation: Situation) -> float:
    """Return the belief's probability that every attribute in the register of `situation` is right.

    An empty attribute is right with the probability that its runner-ups leave.
    """
    register = situation.full_register
    probabilities = {
        index: register.confidences[index]
        for index, value in enumerate(register.values)
        if value and not register.default_mask >> index & 1
    }
    for index, _, probability in situation.runner_ups:
        if register.values[index] is None:
            probabilities[index] = max(0.0, probabilities.get(index, 1.0) - probability)
    return math.prod(probabilities.values())


def summarize_goals(
    answers: Records, dialog_indices: NDArray[np.int32], seed: int
) -> dict[str, Any]:
    """Return the joint goal keys of a policy's summary, or none if no turn is annotated.

    Args:
        answers: The policy's records, as `ANSWER_DTYPE`.
        dialog_indices: Shape (turns,): the unit that the interval resamples.
        seed: The seed of that resampling.
    """
    is_annotated = ~np.isnan(answers["goal_probability"])
    if not is_annotated.any():
        return {}
    resamples = measures.bootstrap_percentages(
        dialog_indices, [answers["goal_exact"]], [is_annotated], seed
    )
    goals = answers[is_annotated]
    bins = measures.compute_calibration_bins(
        np.rec.fromarrays(
            [goals["goal_probability"], goals["goal_exact"]], names="probability,exact"
        )
    )
    return {
        "joint_goal_accuracy": measures.percent(goals["goal_exact"]),
        "joint_goal_interval": measures.compute_interval(resamples[:, 0]),
        "joint_goal_calibration_error": measures.compute_calibration_error(bins),
        "joint_goal_calibration": bins,
    }
