"""The guard's filter for a task with domains.

Its policy has one set of answers for all domains and few logs of each, so it guesses more often.
"""

from dihana_dm.answers.strategy import follows_strategy
from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event
from dihana_dm.selection.candidate import Candidate, SelectionContext, Violation, ViolationKind


def check_domain(candidate: Candidate, context: SelectionContext) -> Violation | None:
    """Reject an untrusted `candidate` that does not fit the active domain of `context`."""
    situation, task = context.situation, context.task
    if not situation.domain or candidate.is_trusted:
        return None
    domains = {task.find_domain(act.topic) for act in candidate.resolved.answer.acts}
    if domains - {"", situation.domain}:
        return Violation(
            ViolationKind.DOMAIN, f"is not about the active domain, {situation.domain}"
        )
    message = situation.event == Event.ORDINARY and _describe_guess(candidate.resolved, context)
    if not message or follows_strategy(task, situation, candidate.resolved):
        return None
    return Violation(ViolationKind.DOMAIN, message)


def _describe_guess(resolved: ResolvedAnswer, context: SelectionContext) -> str | None:
    task, situation = context.task, context.situation
    register, answered_mask = situation.register, context.action_space.answered_concept_mask
    requested_mask = register.filled_mask & task.concept_mask
    if answered_mask and requested_mask and not requested_mask & answered_mask:
        return "departs from the strategy for a request that the logs never answer"
    given_mask = situation.mentioned_mask & register.filled_mask & ~register.unsure_mask
    if merge_masks(resolved.question_masks) & given_mask & ~task.concept_mask:
        return "asks for what the caller has just given"
    missing_mask = merge_masks(task.find_missing_attributes(requested_mask, register.filled_mask))
    if any(each.subject_mask & missing_mask for each in resolved.confirmations):
        return "confirms a value that is missing"
    # An inferred task reproduces its logs, in which an offer to book may answer a request.
    is_ignored = given_mask & requested_mask & ~register.default_mask and not task.inferred
    return "ignores the request" if is_ignored and resolved.primary_role == Role.INVITES else None
