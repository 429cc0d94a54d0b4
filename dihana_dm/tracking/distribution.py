"""The belief, a distribution over each attribute's values, and its storage in a situation.

The likeliest value of a field is in the register, and the others are `Situation.runner_ups`. The
probabilities of a field sum to at most 1; the remainder is for "no value, or one never heard".
"""

from collections.abc import Mapping

from dihana_dm.dialog.belief import MAX_RUNNER_UPS, RunnerUp
from dihana_dm.dialog.field_mask import FieldMask, get_field_indices
from dihana_dm.dialog.register import Register, is_same_value
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import ANY, UserTurn

MIN_PROBABILITY = 0.01
"""A runner-up below this is forgotten, unless it is the record of a denial."""

type Distribution = dict[str, float]
"""The probability of each value of one field."""


def get_belief(task: Task, situation: Situation) -> dict[str, Distribution]:
    """Return the distribution of each attribute that has one in `situation`, likeliest first."""
    register, belief = situation.register, {}
    for name, value in task.get_values(register).items():
        belief[name] = {value: register.confidences[task.attribute_indices[name]]}
    for index, value, probability in situation.runner_ups:
        if probability:
            belief.setdefault(task.fields[index], {})[value] = probability
    return belief


def get_distribution(situation: Situation, field_index: int) -> Distribution:
    """Return the distribution of one field of `situation`, including denied values."""
    top_value = situation.register.values[field_index]
    distribution = {top_value: situation.register.confidences[field_index]} if top_value else {}
    for index, value, probability in situation.runner_ups:
        if index == field_index:
            distribution[value] = probability
    return distribution


def find_value(values: Mapping[str, object], value: str) -> str:
    """Return the key of `values` that equals `value` in any letter case, or else `value`."""
    if value in values:
        return value
    return next((known for known in values if is_same_value(known, value)), value)


def collect_evidence(task: Task, turn: UserTurn) -> dict[int, Distribution]:
    """Return, by field index, the probability that the normalised `turn` states each value.

    A value's probability is summed over the n-best list. For the turn's own values it is their
    confidence.

    Raises:
        InputError: If a hypothesis has a name that `task` does not define.
    """
    evidence: dict[int, Distribution] = {}
    total_score = max(1.0, sum(score for _, score in turn.hypotheses))
    for hypothesis, score in turn.hypotheses:
        for name, (value, confidence) in task.normalize_turn(hypothesis)[0].attributes.items():
            if value != ANY and confidence and score:
                masses = evidence.setdefault(task.attribute_indices[name], {})
                value = find_value(masses, value)
                masses[value] = masses.get(value, 0) + min(confidence, score) / total_score
    for name, (value, confidence) in turn.attributes.items():
        masses = evidence.pop(index := task.attribute_indices[name], {})
        if value != ANY:
            masses.pop(find_value(masses, value), None)
            scale = min(1.0, (1 - confidence) / (sum(masses.values()) or 1))
            others = {other: mass * scale for other, mass in masses.items() if scale}
            evidence[index] = {value: confidence, **others}
    return evidence


def store_distributions(
    task: Task,
    previous: Situation,
    updated: Situation,
    distributions: Mapping[int, Distribution],
    filled_mask: FieldMask,
) -> Situation:
    """Write the distributions of some fields into a situation.

    Args:
        task: The task, with the threshold.
        previous: The situation before the user turn, whose other runner-ups are kept.
        updated: The situation after the register's own update with that turn.
        distributions: The new distribution of each field index.
        filled_mask: The fields whose likeliest value enters the register. The rest are cleared.

    Returns:
        `updated` with the new register and runner-ups, and with masks that describe the change.
    """
    if not distributions and updated.runner_ups == previous.runner_ups:
        return updated
    before, register = previous.register, updated.register
    runner_ups = [item for item in previous.runner_ups if item.field_index not in distributions]
    updates, revised_mask, replaced_mask = [], 0, 0
    for index, distribution in distributions.items():
        revised_mask |= 1 << index
        ranked = sorted(distribution.items(), key=lambda item: -item[1])
        if ranked and filled_mask >> index & 1:
            value, probability = ranked.pop(0)
            updates.append((index, value, min(probability, 1.0)))
            replaced_mask |= (not is_same_value(before.values[index], value)) << index
        kept = [RunnerUp(index, *item) for item in ranked if not 0 < item[1] < MIN_PROBABILITY]
        runner_ups += kept[:MAX_RUNNER_UPS]
    default_mask = register.default_mask & ~replaced_mask
    register = register.clear_fields(revised_mask).update_fields(updates, task.threshold)
    is_understood = updated.event == Event.EMPTY and replaced_mask
    return updated._replace(
        register=register._replace(default_mask=default_mask & register.filled_mask),
        runner_ups=tuple(runner_ups),
        event=Event.ORDINARY if is_understood else updated.event,
        mentioned_mask=updated.mentioned_mask | replaced_mask,
        added_mask=(updated.added_mask & (register.filled_mask | ~revised_mask))
        | replaced_mask & ~(before.filled_mask & ~before.default_mask),
        changed_mask=updated.changed_mask & ~revised_mask | replaced_mask & before.filled_mask,
    )


def restore_fields(register: Register, source: Register, fields: FieldMask) -> Register:
    """Return `register` with the confidences and flags that `fields` have in `source`."""
    confidences = list(register.confidences)
    for index in get_field_indices(fields):
        confidences[index] = source.confidences[index]
    return register._replace(
        confidences=tuple(confidences),
        unsure_mask=register.unsure_mask & ~fields | source.unsure_mask & fields,
        default_mask=register.default_mask & ~fields | source.default_mask & fields,
    )
