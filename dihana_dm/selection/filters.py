"""The guard: a sequence of pure filters.

Each filter takes a candidate and the context of the turn, and returns a `Violation` or None.
"""

from dihana_dm.answers.coherence import RULES, find_unconfirmed_fields, find_violated_rule
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import AFFIRMATION, CLOSING
from dihana_dm.selection.candidate import Candidate, SelectionContext, Violation, ViolationKind
from dihana_dm.selection.domain_filters import check_domain

_LOOP_VIOLATION = Violation(
    ViolationKind.LOOP, "would come a third time with no progress, and the call must not stall"
)
_DENIED_SUMMARY_VIOLATION = Violation(
    ViolationKind.DENIED_SUMMARY,
    "reads back together what the caller has refused, so cannot show which is wrong",
)
_COHERENCE_VIOLATIONS = {
    name: Violation(ViolationKind.COHERENCE, rule.violation_message) for name, rule in RULES.items()
}


def check_required_confirmation(
    candidate: Candidate, context: SelectionContext
) -> Violation | None:
    """Reject an untrusted `candidate` that confirms no field that `context` requires."""
    required_mask = context.required_confirmation_mask
    if candidate.is_trusted:
        return None
    resolved = candidate.resolved
    if resolved.primary_role == Role.CONFIRMS and resolved.confirmed_mask & required_mask:
        return None
    names = ", ".join(context.task.get_field_names(required_mask))
    return Violation(ViolationKind.MISSING_CONFIRMATION, f"does not confirm unsure {names}")


def check_unconfirmed_fields(candidate: Candidate, context: SelectionContext) -> Violation | None:
    """Reject a `candidate` that fulfils or rejects a query with unsure fields in `context`."""
    unsure_mask = find_unconfirmed_fields(context.task, context.situation, candidate.resolved)
    if not unsure_mask & ~candidate.implicit_mask:
        return None
    return Violation(
        kind=ViolationKind.UNCONFIRMED_FIELDS,
        message=f"would rest on unsure {', '.join(context.task.get_field_names(unsure_mask))}",
        required_confirmation_mask=unsure_mask,
    )


def check_denied_summary(candidate: Candidate, context: SelectionContext) -> Violation | None:
    """Reject a `candidate` that repeats a summary denied in `context`, unless a rule allows it."""
    if candidate.is_allowed_by_rule:
        return None
    is_repeat = context.attempt_history.repeats_denied_summary(
        context.situation, candidate.resolved
    )
    return _DENIED_SUMMARY_VIOLATION if is_repeat else None


def check_coherence(candidate: Candidate, context: SelectionContext) -> Violation | None:
    """Reject a `candidate` that violates a rule that the task in `context` enforces."""
    task, situation, resolved = context.task, context.situation, candidate.resolved
    name = find_violated_rule(task, situation, resolved, task.enforced_rules)
    if name and name in (exempt_rules := _find_exempt_rules(candidate, context)):
        name = find_violated_rule(task, situation, resolved, task.enforced_rules - exempt_rules)
    return _COHERENCE_VIOLATIONS[name] if name else None


def _find_exempt_rules(candidate: Candidate, context: SelectionContext) -> set[str]:
    exempt_rules: set[str] = set()
    # Only the caller's words can show that the items are wrong, and so justify an exception.
    if context.conventions.relaxed_rules and context.situation.turn.text:
        label, attempts = candidate.resolved.answer.label, context.attempt_history.attempts
        if all(attempt.label != label for attempt in attempts):  # a repeated exception is a loop
            exempt_rules |= context.conventions.relaxed_rules
    if candidate.resolved.question_masks == (0,) and context.situation.register.denied_mask:
        exempt_rules.add(Role.ASKS)  # "What would you like to change?" follows a bare no
    return exempt_rules


def check_premature_closing(candidate: Candidate, context: SelectionContext) -> Violation | None:
    """Reject a `candidate` that closes although `context` has a new or an open request.

    Ending a call is irreversible, so this holds even if the task does not enforce `closes`.
    """
    if Role.CLOSES not in candidate.resolved.roles:
        return None
    task, situation = context.task, context.situation
    acts = situation.turn.acts
    is_request = situation.mentioned_mask and CLOSING not in acts
    if acts.keys() == {AFFIRMATION}:  # a yes to "anything else?"
        pending = task.resolve_answer(situation.pending_answer)
        is_request = is_request or pending.primary_role == Role.INVITES
    if acts.get(CLOSING, 0) < task.threshold:
        is_request = is_request or _has_open_request(task, situation)
    return _COHERENCE_VIOLATIONS[Role.CLOSES] if is_request else None


def _has_open_request(task: Task, situation: Situation) -> bool:
    """Return whether a question other than "anything else?", or an incomplete request, is open."""
    pending = task.resolve_answer(situation.pending_answer)
    if any(
        task.all_roles.get(act.kind) == Role.INVITES and act.topic in task.transactions
        for act in pending.answer.acts
    ):
        return True  # a no or a thanks only declines "shall I book it?"
    if situation.event == Event.FINISHED:
        return False
    if Role.ASKS in pending.roles or pending.primary_role == Role.CONFIRMS:
        return True
    register = situation.register
    requested_mask = register.filled_mask & ~register.default_mask & task.concept_mask
    is_answered = pending.primary_role in (Role.FULFILS, Role.REJECTS)
    return not is_answered and bool(
        task.find_missing_attributes(requested_mask, register.filled_mask)
    )


def find_violation(candidate: Candidate, context: SelectionContext) -> Violation | None:
    """Return the first violation that the filters find for `candidate` in `context`, or None."""
    situation = context.situation
    has_unsure_fields = situation.register.unsure_mask
    if situation.domain and (violation := check_domain(candidate, context)):
        return violation
    if context.required_confirmation_mask and (
        violation := check_required_confirmation(candidate, context)
    ):
        return violation
    if has_unsure_fields and (violation := check_unconfirmed_fields(candidate, context)):
        return violation
    if context.attempt_history.detect_loop(situation, candidate.resolved):
        return _LOOP_VIOLATION
    if has_unsure_fields and (violation := check_denied_summary(candidate, context)):
        return violation
    if candidate.is_trusted:
        return None
    return check_coherence(candidate, context) or check_premature_closing(candidate, context)
