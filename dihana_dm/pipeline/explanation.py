"""The explanation of a decision, as text."""

from collections.abc import Sequence

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.pipeline.causes import describe_cause
from dihana_dm.pipeline.model import Model
from dihana_dm.policies.protocol import Scores
from dihana_dm.selection.candidate import Candidate, CandidateSource
from dihana_dm.tracking.distribution import get_belief

_MAX_LEADING_REJECTIONS = 2


def format_explanation(
    model: Model,
    situation: Situation,
    candidate: Candidate,
    scores: Scores | None,
    alternatives: Sequence[tuple[Answer, float]],
) -> str:
    """Explain in a few lines why an answer was selected: first the cause, then the evidence.

    Args:
        model: The model that answered.
        situation: The situation that was answered.
        candidate: The selected answer, with the candidates that were rejected before it.
        scores: The policy's scores, or None for the opening.
        alternatives: The policy's other answers with their probabilities, the likeliest first.
    """
    register = situation.register
    evidence, cause = candidate.reason or _format_evidence(model, candidate, scores), ""
    # The reason of any other candidate is its cause.
    if candidate.origin in (CandidateSource.POLICY, CandidateSource.STRATEGY):
        cause = describe_cause(model.task, situation, candidate.resolved, candidate.implicit_mask)
    lines = [
        f"Answer: {candidate.resolved.answer}",
        *((f"Why: {cause}", f"Evidence: {evidence}") if cause else (f"Why: {evidence}",)),
        f"Register {register.code}: {', '.join(_format_fields(model.task, register)) or 'empty'}",
    ]
    if distributions := _format_belief(model.task, situation):
        lines.append(f"Belief: {'; '.join(distributions)}")
    if scores is not None:
        lines.append(f"Heard: {str(situation.turn) or 'nothing'} after {situation.last}")
    if situation.ignored_names:
        lines.append(f"Ignored, as training never met them: {', '.join(situation.ignored_names)}")
    if rejections := candidate.rejected_candidates:
        # The last rejection is always shown, because it is the cause of a transfer.
        *leading, last = rejections
        for rejected in (*leading[:_MAX_LEADING_REJECTIONS], last):
            lines.append(f"Not {rejected.resolved.answer}: it {rejected.violation}")
    elif alternatives:
        answer, probability = alternatives[0]
        lines.append(f"Next best: {answer} ({probability:.2f})")
    return "\n".join(lines)


def _format_evidence(model: Model, candidate: Candidate, scores: Scores | None) -> str:
    count = scores.seen if scores else 0
    basis = {
        "table": f"the situation was seen {count} time{'s' * (count != 1)} in training",
        "classifier": "the situation is unseen, so the classifier answers",
        "network": "the network answers",
    }.get(candidate.source, "the strategy allows it")
    return f"{basis}; {model.policy.name} gives it probability {min(candidate.probability, 1):.2f}"


def _format_belief(task: Task, situation: Situation) -> list[str]:
    """Describe each attribute that has more than one possible value."""
    return [
        f"{name} is " + " or ".join(f"{value} ({score:.2f})" for value, score in values.items())
        for name, values in get_belief(task, situation).items()
        if len(values) > 1
    ]


def _format_fields(task: Task, register: Register) -> list[str]:
    descriptions = []
    for index, (name, value) in enumerate(zip(task.fields, register.values, strict=True)):
        if value is None:
            continue
        flags = ["assumed"] if register.default_mask >> index & 1 else []
        if register.unsure_mask >> index & 1:
            flags.append("unsure" if flags else f"unsure, {register.confidences[index]:.2f}")
        field = f"{name}={value}" if value else name
        descriptions.append(f"{field} ({', '.join(flags)})" if flags else field)
    return descriptions
