"""The reduction of an n-best list to the one turn that the register is updated with."""

from collections.abc import Sequence

from dihana_dm.dialog.hypotheses import sum_item_confidences
from dihana_dm.dialog.turn import ScoredTurn, UserTurn


def find_best_index(hypotheses: Sequence[ScoredTurn]) -> int:
    """Return the index of the best-scored hypothesis, preferring those with an item.

    Of equal ones the earliest wins. `hypotheses` must not be empty.
    """
    ranks = [(hypothesis.turn.has_items, hypothesis.score) for hypothesis in hypotheses]
    return ranks.index(max(ranks))


def merge_hypotheses(hypotheses: Sequence[ScoredTurn]) -> UserTurn:
    """Return the best hypothesis, with each item's confidence summed over all that share it.

    Args:
        hypotheses: The n-best list, which must not be empty.

    Returns:
        The merged turn. If there are alternatives, its `hypotheses` is the whole list.
    """
    best, best_score = hypotheses[find_best_index(hypotheses)]
    if len(hypotheses) == 1 and best_score == 1:
        return best
    turn = sum_item_confidences(best, hypotheses)
    return turn._replace(hypotheses=tuple(hypotheses)) if len(hypotheses) > 1 else turn
