"""From the classifier's logits to each utterance's likeliest set of items."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from dihana_dm.labeling.classifier import Logits
from dihana_dm.labeling.features import Scores

_KIND_BONUS = 1  # regularization biases rare kinds towards absence
_ACCEPTED_SET_BONUS = 1.5


class Decoding(NamedTuple):
    """The items of each row.

    Attributes:
        selected: The binary likeliest set, with the shape (rows, items).
        confidences: Its probability in each row.
        marginals: The probability of each item, with the shape (rows, items).
    """

    selected: Scores
    confidences: Scores
    marginals: Scores


def decode_item_sets(
    logits: Logits, kinds: Scores, accepted: Scores, allows_empty: bool
) -> Decoding:
    """Return the likeliest sets in a mixture of independent kinds and of the `accepted` sets.

    Args:
        logits: The classifier's output.
        kinds: The one-hot kind of each item.
        accepted: The binary sets that a person accepted.
        allows_empty: Whether a row may have no item.
    """
    item_logits, kind_logits = logits.labels, logits.kinds + _KIND_BONUS
    # A kind that is present has at least one item, so its items are normalized without that case.
    log_partitions = np.logaddexp(0, item_logits) @ kinds
    non_empty_shares = -np.expm1(-log_partitions)
    kind_scores = kind_logits - log_partitions - np.log(non_empty_shares)

    def score_sets(sets: Scores) -> Scores:
        has_kind = np.minimum(sets @ kinds, 1)
        return np.asarray((item_logits * sets).sum(axis=1) + (kind_scores * has_kind).sum(axis=1))

    maxima = np.stack([item_logits[:, members > 0].max(axis=1) for members in kinds.T], axis=1)
    free_sets = ((item_logits > 0) | (item_logits == maxima @ kinds.T)).astype(np.float32)
    gains = (item_logits * free_sets) @ kinds + kind_scores
    is_kept = gains > 0
    if not allows_empty:
        is_kept[np.arange(len(gains)), gains.argmax(axis=1)] = True
    free_sets *= is_kept @ kinds.T

    known_sets = np.unique(accepted, axis=0)
    known_scores = item_logits @ known_sets.T + kind_scores @ np.minimum(known_sets @ kinds, 1).T
    known_scores += _ACCEPTED_SET_BONUS
    best_known = known_scores.max(axis=1)
    is_new = score_sets(free_sets) > best_known
    selected = np.where(is_new[:, None], free_sets, known_sets[known_scores.argmax(axis=1)])

    independent_mass = np.logaddexp(0, kind_logits).sum(axis=1)
    total_mass = np.logaddexp(logsumexp(known_scores, axis=1), independent_mass)
    selected_mass = np.logaddexp(np.where(is_new, -np.inf, best_known), score_sets(selected))
    independent = expit(item_logits) * ((expit(kind_logits) / non_empty_shares) @ kinds.T)
    marginals = np.exp(known_scores - total_mass[:, None]) @ known_sets
    marginals += np.exp(independent_mass - total_mass)[:, None] * independent
    return Decoding(selected, np.exp(selected_mass - total_mass), marginals)
