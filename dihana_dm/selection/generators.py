"""The candidate answers of a turn.

The selector consumes them only up to the first that it accepts, so each is computed on demand.
"""

from collections.abc import Iterator

from dihana_dm.dialog import roles
from dihana_dm.dialog.situation import NOT_UNDERSTOOD_EVENTS, Event
from dihana_dm.policies.protocol import Scores, Source
from dihana_dm.selection.candidate import (
    FALLBACK_SOURCE,
    Candidate,
    CandidateSource,
    SelectionContext,
)
from dihana_dm.selection.plans import generate_plan_candidates
from dihana_dm.selection.repair import find_repair

# These events have a built-in answer, because a corpus may contain no example of them.
_REASON_BY_EVENT = {
    Event.TRANSFER: "the caller asked for a person",
    Event.RESTART: "the caller asked to start again",
    Event.REPEAT: "the caller did not understand, so the answer is repeated",
    Event.SILENT: "the caller was silent",
    Event.EMPTY: "the turn was empty",
    Event.OUT_OF_DOMAIN: "the turn is out of domain",
}
_STRATEGY_REASON = "no learned answer fits, so the wizard's strategy answers"


def generate_candidates(scores: Scores, context: SelectionContext) -> Iterator[Candidate]:
    """Yield the candidates for `context`, in order of preference.

    They are the plan in `scores`, the built-in answer to an event, the repair of a denied summary,
    the answers in `scores` from best to worst, and the answers of the wizard's strategy.
    """
    situation, source, probabilities = context.situation, scores.source, scores.probabilities
    if scores.plan:
        yield from generate_plan_candidates(scores.plan, scores, context)
    if situation.event in _REASON_BY_EVENT:
        yield from _generate_event_candidates(context)
    if situation.register.unsure_mask and context.guarded and source != Source.RULE:
        yield from _generate_repair_candidates(context)
    space, labels = context.action_space, scores.labels
    # The first candidate is almost always accepted, so the sort is deferred.
    ranks = probabilities if scores.utilities is None else scores.utilities
    index = int(ranks.argmax())
    resolved = space.complete_answer(labels[index], situation)
    yield Candidate(resolved, probabilities.item(index), source, CandidateSource.POLICY)
    for index in (-ranks).argsort(kind="stable")[1:].tolist():
        if not (probability := probabilities.item(index)):
            break
        resolved = space.complete_answer(labels[index], situation)
        yield Candidate(resolved, probability, source, CandidateSource.POLICY)
    yield from _generate_strategy_candidates(context)


def _generate_event_candidates(context: SelectionContext) -> Iterator[Candidate]:
    situation, task = context.situation, context.task
    event = situation.event
    # The policy handles an empty turn that has text, or that is normal in the task's corpus.
    if event == Event.EMPTY and (situation.turn.text or roles.EMPTY not in task.enforced_rules):
        return
    yield Candidate(
        resolved=task.resolve_answer(next(context.builder.generate_candidates(situation))),
        probability=1.0,
        source=FALLBACK_SOURCE if event in NOT_UNDERSTOOD_EVENTS else Source.RULE,
        origin=CandidateSource.EVENT_HANDLER,
        reason=_REASON_BY_EVENT[event],
    )


def _generate_repair_candidates(context: SelectionContext) -> Iterator[Candidate]:
    if repair := find_repair(context.builder, context.situation, context.attempt_history):
        yield Candidate(
            resolved=context.task.resolve_answer(repair.answer),
            probability=1.0,
            source=Source.RULE,
            origin=CandidateSource.REPAIR,
            reason=repair.reason,
        )


def _generate_strategy_candidates(context: SelectionContext) -> Iterator[Candidate]:
    for answer in context.builder.generate_candidates(context.situation):
        yield Candidate(
            resolved=context.task.resolve_answer(answer),
            probability=1.0,
            source=Source.RULE,
            origin=CandidateSource.STRATEGY,
            reason=_STRATEGY_REASON,
        )
