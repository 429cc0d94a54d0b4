"""The rule-based belief tracker, which needs no labels."""

from typing import NamedTuple, override

from dihana_dm.dialog.field_mask import FieldMask, get_field_indices, has_multiple_bits, merge_masks
from dihana_dm.dialog.register import is_same_value
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import NEGATION, RESTART, UserTurn
from dihana_dm.tracking import confirmation
from dihana_dm.tracking.distribution import (
    Distribution,
    collect_evidence,
    find_value,
    get_distribution,
    restore_fields,
    store_distributions,
)
from dihana_dm.tracking.rule_tracker import RuleTracker

AGREEMENT_WEIGHT = 4.0
"""How strongly an unsure belief reorders the values of a new n-best list."""
DENIED_WEIGHT = 0.1
"""The weight of a denied value against the other values of a new n-best list."""
MIN_OFFER_PROBABILITY = 0.1
"""After a denial, a runner-up below this is not offered, and the caller is asked again."""
MIN_FILL_PROBABILITY = 0.5
"""The probability at which a value that was in no best hypothesis fills an empty field."""
_BELOW = 0.99  # the factor that keeps one probability just below another
UPDATING_EVENTS = frozenset((Event.ORDINARY, Event.FINISHED, Event.EMPTY))


class _Reply(NamedTuple):
    """The effect of a user turn on the fields that the pending answer read back."""

    accepted_mask: FieldMask = 0
    denied_mask: FieldMask = 0
    """The attributes whose value in the register is wrong."""
    suspected_mask: FieldMask = 0
    """The attribute that is the likeliest cause of a bare no to several fields."""
    excused_mask: FieldMask = 0
    """The fields that the register denied, although another field explains the no."""


class BeliefTracker(RuleTracker):
    """Keeps a distribution over each attribute's values, from every hypothesis of every turn.

        belief'(v) = evidence(v) + (1 - sum(evidence)) * belief(v)

    A denied value loses its probability to the runner-ups. Input without alternatives and without
    doubt costs no more than in `RuleTracker`, which also tracks the concepts.
    """

    name = "belief"

    @override
    def update_state(self, task: Task, situation: Situation, turn: UserTurn) -> Situation:
        updated = super().update_state(task, situation, turn)
        if (
            turn.hypotheses
            or situation.runner_ups
            or updated.changed_mask & updated.register.unsure_mask
            or NEGATION in turn.acts
        ):
            return update_belief(task, get_prior_situation(task, situation, turn), updated)
        return updated


def is_restart(task: Task, turn: UserTurn) -> bool:
    """Return whether `turn` has a Restart that reaches the threshold of `task`."""
    return turn.acts.get(RESTART, 0) >= task.threshold


def get_prior_situation(task: Task, situation: Situation, turn: UserTurn) -> Situation:
    """Return the situation that `turn` updates: `situation`, or the initial one on a restart."""
    if not is_restart(task, turn):
        return situation
    return situation._replace(register=situation.initial_register, runner_ups=(), evidence=())


def update_belief(task: Task, previous: Situation, updated: Situation) -> Situation:
    """Return `updated`, the register's own update of `previous`, revised with the belief."""
    if updated.event not in UPDATING_EVENTS:
        return updated._replace(runner_ups=previous.runner_ups)
    reply, before = _interpret_reply(task, previous, updated), previous.register
    if reply.excused_mask:
        updated = updated._replace(
            register=restore_fields(updated.register, before, reply.excused_mask)
        )
    register, evidence = updated.register, collect_evidence(task, updated.turn)
    mentioned_mask = updated.mentioned_mask & ~task.concept_mask
    opposed_mask = reply.denied_mask | reply.suspected_mask
    # The register has settled these: withdrawn by the caller, or denied along with other fields.
    void_mask = mentioned_mask & ~register.filled_mask | register.denied_mask & ~opposed_mask
    void_mask &= ~(mentioned_mask & register.filled_mask) & ~task.concept_mask
    field_mask = merge_masks(1 << index for index in evidence) | opposed_mask | reply.accepted_mask
    # A replaced value is not offered again if it was a default, found no result, or lost to a
    # sure value.
    is_rejection = Role.REJECTS in task.resolve_answer(updated.pending_answer).roles
    obsolete_mask = before.filled_mask & ~opposed_mask if is_rejection else 0
    obsolete_mask |= before.default_mask | mentioned_mask & ~register.unsure_mask & ~opposed_mask
    distributions: dict[int, Distribution] = {}
    filled_mask, promoted_mask = register.filled_mask & ~opposed_mask | mentioned_mask, 0
    for index in get_field_indices(field_mask | void_mask):
        field, old_value = 1 << index, before.values[index]
        if field & void_mask:
            distributions[index] = get_distribution(updated, index)
            continue
        belief = get_distribution(previous, index)
        if old_value and field & reply.accepted_mask:
            belief = {old_value: 1.0}
        elif old_value and field & opposed_mask:
            belief = _deny_value(belief, old_value, is_certain=bool(field & reply.denied_mask))
        belief = _add_evidence(belief, evidence.get(index, {}), task, bool(field & mentioned_mask))
        top_value = max(belief, key=belief.__getitem__)
        if old_value and field & obsolete_mask and not is_same_value(old_value, top_value):
            belief.pop(old_value, None)
        if field & opposed_mask & ~mentioned_mask:
            if belief[top_value] >= MIN_OFFER_PROBABILITY:
                belief = _limit_probability(belief, _BELOW * task.threshold)
                promoted_mask |= field
        elif belief[top_value] >= MIN_FILL_PROBABILITY:
            filled_mask |= field
        distributions[index] = belief
    situation = store_distributions(
        task, previous, updated, distributions, filled_mask | promoted_mask
    )
    return situation._replace(promoted_mask=promoted_mask) if promoted_mask else situation


def _interpret_reply(task: Task, previous: Situation, updated: Situation) -> _Reply:
    before, turn, attribute_mask = previous.register, updated.turn, ~task.concept_mask
    pending = task.resolve_answer(updated.pending_answer)
    if updated.event == Event.EMPTY:
        return _Reply()
    if Role.INVITES in pending.roles or not confirmation.is_negation(turn.acts):
        after = confirmation.apply_confirmation(
            task, before, pending, turn.acts, updated.mentioned_mask
        )
        indices = get_field_indices(before.filled_mask & attribute_mask)
        return _Reply(
            accepted_mask=merge_masks(
                1 << index
                for index in indices
                if before.confidences[index] < after.confidences[index]
            )
        )
    confirmed_mask = pending.confirmed_mask & before.filled_mask
    read_back_mask = confirmed_mask or pending.restated_mask & before.unsure_mask
    replaced_mask = updated.changed_mask | updated.added_mask
    excused_mask = confirmed_mask & updated.register.denied_mask & ~updated.mentioned_mask
    if corrected_mask := read_back_mask & updated.mentioned_mask & attribute_mask:
        # In "no, from Madrid to Soria" the repeated Soria is not denied.
        return _Reply(denied_mask=corrected_mask & replaced_mask or corrected_mask)
    if replaced_mask & pending.confirmed_mask:  # it corrects a default of the logged system
        return _Reply(excused_mask=excused_mask)
    if not has_multiple_bits(read_back_mask):
        is_denied = confirmed_mask or not updated.mentioned_mask
        cleared_mask = ~updated.register.filled_mask if confirmed_mask else read_back_mask
        return _Reply(
            denied_mask=read_back_mask & attribute_mask & cleared_mask if is_denied else 0
        )
    rivals = [
        runner_up
        for runner_up in previous.runner_ups
        if (read_back_mask & before.unsure_mask) >> runner_up.field_index & 1
        and runner_up.probability >= MIN_OFFER_PROBABILITY
    ]
    if not rivals or updated.mentioned_mask:
        return _Reply()
    suspected_mask = 1 << max(rivals, key=lambda rival: rival.probability).field_index
    return _Reply(suspected_mask=suspected_mask, excused_mask=excused_mask & ~suspected_mask)


def _deny_value(belief: Distribution, denied_value: str, is_certain: bool) -> Distribution:
    """Condition `belief` on the denial. If another field may be the cause, the value stays."""
    denied_probability = belief[denied_value]
    others = {value: mass for value, mass in belief.items() if value != denied_value}
    kept_probability = 0 if is_certain else min(denied_probability, *filter(None, others.values()))
    kept_probability /= 2
    total = max(1 - denied_probability, sum(others.values())) + kept_probability or 1
    belief = others | {denied_value: kept_probability}
    return {value: mass / total for value, mass in belief.items()}


def _add_evidence(
    belief: Distribution, evidence: Distribution, task: Task, is_mentioned: bool
) -> Distribution:
    if not evidence:
        return belief
    # A caller repeats an unsure value, but mentions a sure one to change it.
    agreement = AGREEMENT_WEIGHT if max(belief.values(), default=0) < task.threshold else 0
    weights, remainder = {}, dict(belief)
    priors = {value: remainder.pop(find_value(remainder, value), None) for value in evidence}
    for value, prior in priors.items():
        factor = 1 if prior is None else 1 + agreement * prior if prior else DENIED_WEIGHT
        weights[value] = evidence[value] * factor
    heard_mass = min(1.0, sum(evidence.values()))
    heard = {
        value: heard_mass * (weight / (sum(weights.values()) or 1))
        + (1 - heard_mass) * (priors[value] or 0)
        for value, weight in weights.items()
    }
    # The caller's latest word stands, and the value that it replaces becomes the runner-up.
    limit = _BELOW * max(heard.values()) if is_mentioned else 1
    return heard | {
        value: min((1 - heard_mass) * mass, limit)
        for value, mass in remainder.items()
        if heard_mass < 1
    }


def _limit_probability(belief: Distribution, limit: float) -> Distribution:
    scale = min(1.0, limit / max(belief.values()))
    return {value: mass * scale for value, mass in belief.items()}
