"""The candidates of a policy that plans its answers."""

from collections.abc import Iterator

from dihana_dm.answers.strategy import can_answer
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.policies.protocol import Plan, Scores, Source
from dihana_dm.selection.candidate import Candidate, CandidateSource, SelectionContext


def generate_plan_candidates(
    plan: Plan, scores: Scores, context: SelectionContext
) -> Iterator[Candidate]:
    """Yield the answers of `plan` for `context`, then the results in `scores` if it allows them.

    Like a repair, they skip the coherence rules, which forbid a second check of a value. They pass
    the application's rules and the filters for unsure fields, loops and denied summaries.
    """
    for answer in plan.answers:
        resolved = context.task.resolve_answer(answer)
        yield Candidate(resolved, 1.0, Source.RULE, CandidateSource.PLAN, plan.reason)
    if plan.allows_result:
        for resolved in _iter_results(scores, context):
            yield Candidate(resolved, 1.0, Source.RULE, CandidateSource.PLAN, plan.reason)


def _iter_results(scores: Scores, context: SelectionContext) -> Iterator[ResolvedAnswer]:
    """Yield the policy's results that fit the situation, likeliest first, then a built one."""
    task, situation, probabilities = context.task, context.situation, scores.probabilities
    for rank, index in enumerate((-probabilities).argsort(kind="stable").tolist()):
        if not probabilities.item(index):
            break
        resolved = context.action_space.complete_answer(scores.labels[index], situation)
        if Role.CLOSES in resolved.roles or Role.TRANSFERS in resolved.roles:
            continue
        if resolved.primary_role == Role.FULFILS:
            if can_answer(task, situation, resolved):
                yield resolved
        elif resolved.primary_role == Role.REJECTS and (not rank or situation.turn.context):
            yield resolved
    register = situation.register
    concept_mask = register.filled_mask & task.concept_mask
    yield task.resolve_answer(context.builder.build_fulfilment(concept_mask, register))
