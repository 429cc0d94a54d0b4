"""Keeps an utterance within one domain.

A date or a city looks the same in every domain. So all domains' examples decide whether a span is
a value, and the turn's own domain decides which attribute it fills.
"""

import re
from collections.abc import Sequence

import numpy as np

from dihana_dm.dialog.domain import get_prefix
from dihana_dm.nlu.statistical.frame_model import ACTS, CONCEPTS, Label
from dihana_dm.nlu.statistical.linear import Weights, compute_softmax
from dihana_dm.nlu.statistical.parse import Evidence
from dihana_dm.nlu.statistical.turn_context import TurnContext
from dihana_dm.nlu.statistical.value_finder import Analysis, ValueFinder
from dihana_dm.nlu.statistical.value_types import TEXT

_ALTERNATIVE_PATTERN = re.compile(r"req(uest)?\W?alt", re.IGNORECASE)
_MIN_TEXT_SHARE = 0.01
"""A name moves only to a domain that has this share of its probability: a city is no genre."""
_MIN_MOVED_MASS = 1e-3  # Most candidates are no value at all, and are skipped.
_MIN_PROBABILITY = 1e-30

type LabelSets = list[tuple[list[Label], float]]


def keep_alternatives_in_domain(
    label_sets: LabelSets, context: TurnContext, evidence: dict[Label, Evidence]
) -> LabelSets:
    """Return `label_sets` in which "anything else?" continues the search of the active domain."""
    if not context.default_concept:
        return label_sets
    search, corrected_sets = Label(CONCEPTS, context.default_concept), []
    for labels, probability in label_sets:
        acts = [x for x in labels if x.kind == ACTS and _ALTERNATIVE_PATTERN.match(x.name)]
        kept = [x for x in labels if x.kind == ACTS or get_prefix(x.name) == context.domain]
        if acts and kept != labels:
            evidence[search] = evidence[acts[0]]
            corrected_sets.append((list(dict.fromkeys((*kept, search))), probability))
        else:
            corrected_sets.append((labels, probability))
    return corrected_sets


def confine_span_scores(
    finder: ValueFinder, analysis: Analysis, scores: Weights, labels: Sequence[Label]
) -> Weights:
    """Move the probability of other domains' attributes to those of the turn's domain.

    Args:
        finder: Supplies the attributes and their types.
        analysis: The candidates.
        scores: Shape (candidates, attributes + 2), from the span model.
        labels: The likeliest acts and concepts, which name the domain if the turn changes it.

    Returns:
        The new scores, of the same shape.
    """
    context = analysis.utterance.context
    named_domains = {get_prefix(label.name) for label in labels if label.kind == CONCEPTS}
    named_domains.intersection_update(context.domains)
    other_domains = set(context.domains) - (named_domains or {context.domain})
    is_other = np.array([get_prefix(name) in other_domains for name in finder.formats])
    types = np.array([each.type for each in finder.formats.values()])
    probabilities = compute_softmax(scores + analysis.offsets)
    rows = probabilities[:, :-2]
    for index in (rows @ is_other > _MIN_MOVED_MASS).nonzero()[0].tolist():
        candidate, row = analysis.candidates[index], rows[index]
        # A value that the system has stated may be selected as the caller leaves its domain.
        if any(get_prefix(name) == context.domain for name in candidate.context_values):
            continue
        for value_type in set(types[is_other]):
            sources, targets = (types == value_type) & is_other, (types == value_type) & ~is_other
            source_mass, target_mass = row[sources].sum(), row[targets].sum()
            # Without a concept, a listed name is what returns the call to its domain.
            is_movable = value_type != TEXT or (
                target_mass >= _MIN_TEXT_SHARE * source_mass
                and (named_domains or not candidate.listed_values)
            )
            if is_movable and target_mass > _MIN_PROBABILITY:
                row[targets] *= 1 + source_mass / target_mass
                row[sources] = 0
    confined_scores: Weights = np.log(np.maximum(probabilities, _MIN_PROBABILITY))
    return confined_scores
