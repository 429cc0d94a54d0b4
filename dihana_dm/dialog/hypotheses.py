"""The reduction of an n-best list to one turn."""

from collections.abc import Iterable, Sequence

from dihana_dm.dialog.register import is_same_value
from dihana_dm.dialog.turn import ScoredTurn, UserTurn, Value


def sum_item_confidences(best: UserTurn, hypotheses: Sequence[ScoredTurn]) -> UserTurn:
    """Return `best` with each item's confidence summed over the `hypotheses` that share it.

    confidence(item) = sum(min(confidence_h(item), score_h)) / max(1, sum(score_h))
    """
    total_score = max(1.0, sum(hypothesis.score for hypothesis in hypotheses))

    def sum_confidences(confidences: Iterable[float]) -> float:
        pairs = zip(confidences, hypotheses, strict=True)
        total = sum(min(confidence, hypothesis.score) for confidence, hypothesis in pairs)
        return total if len(hypotheses) == 1 else min(1.0, round(total / total_score, 6))

    turns = [hypothesis.turn for hypothesis in hypotheses]
    return UserTurn(
        concepts={
            name: sum_confidences(turn.concepts.get(name, 0) for turn in turns)
            for name in best.concepts
        },
        attributes={
            name: Value(value, sum_confidences(_get_support(turn, name, value) for turn in turns))
            for name, (value, _) in best.attributes.items()
        },
        acts={
            name: sum_confidences(turn.acts.get(name, 0) for turn in turns) for name in best.acts
        },
        text=best.text,
        context=best.context,
    )


def complete_turn(turn: UserTurn) -> UserTurn:
    """Return `turn`, which has hypotheses and no item, with the items of the best-scored one."""
    best = max(turn.hypotheses, key=lambda hypothesis: hypothesis.score).turn
    return sum_item_confidences(best, turn.hypotheses)._replace(
        text=turn.text or best.text,
        context=turn.context or best.context,
        hypotheses=turn.hypotheses,
        transcripts=turn.transcripts,
    )


def _get_support(turn: UserTurn, name: str, value: str) -> float:
    attribute = turn.attributes.get(name)
    return attribute.confidence if attribute and is_same_value(attribute.value, value) else 0.0
