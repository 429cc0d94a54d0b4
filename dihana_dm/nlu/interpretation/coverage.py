"""Lowers the confidence of the mentions near words that nothing accounts for."""

from dihana_dm.dialog.turn import AFFIRMATION
from dihana_dm.nlu.interpretation.mentions import Mention, Polarity
from dihana_dm.nlu.interpretation.utterance import DOUBT, Utterance

UNKNOWN_WORD_FACTOR = 0.8
"""The confidence factor for each unknown word near a value, after the first."""
MAX_DISTANCE = 3
"""The distance in tokens up to which a word affects a value."""


def apply_coverage(utterance: Utterance) -> None:
    """Scale the confidence of each value, and of a yes, by the unexplained words around it.

    An unexplained number, negation or word of time makes a value a guess. Fillers, politeness
    and the task's own vocabulary cost nothing.
    """
    is_confirming = utterance.context.is_confirming
    if not (is_confirming or any(mention.has_value for mention in utterance.mentions)):
        return
    factors = _compute_token_factors(utterance)
    if min(factors, default=1) == 1 and not is_confirming:
        return
    is_qualified_yes = is_confirming and _has_reservation(utterance, factors)
    for mention in utterance.mentions:
        if mention.has_value and _has_uncertain_polarity(utterance, mention, factors):
            mention.confidence *= DOUBT
        elif mention.has_value:
            mention.confidence *= _get_mention_factor(utterance, mention, factors)
        elif mention.name == AFFIRMATION and is_qualified_yes:
            mention.confidence *= DOUBT


def _compute_token_factors(utterance: Utterance) -> list[float]:
    """Return the confidence factor of each token, which is 1 if it is explained or harmless."""
    chart, classes = utterance.chart, utterance.lexicon.word_classes
    number_starts = chart.list_possible_starts("significant_number")
    number_indices = {i for i in number_starts if chart.match_rule("significant_number", i)}
    time_words, negations = classes["time"], classes["negation"]
    factors = [1.0] * len(utterance.tokens)
    for index, is_explained in enumerate(utterance.is_explained):
        if is_explained:
            continue
        text = utterance.texts[index]
        if index in number_indices or text in time_words or text in negations:
            factors[index] = DOUBT
        elif utterance.is_unknown(index) and not text.endswith(tuple(classes["adverb_suffix"])):
            factors[index] = UNKNOWN_WORD_FACTOR
    return factors


def _has_uncertain_polarity(utterance: Utterance, mention: Mention, factors: list[float]) -> bool:
    """Return whether an unexplained word may negate `mention`, which is an optional value.

    The word is a negation anywhere in the clause, or an unknown word that directly governs a
    categorical value: "ditch the AVE".
    """
    context = utterance.context
    is_required = context.get_kind(mention) in context.required_kinds
    if is_required or mention.polarity is not Polarity.POSITIVE:
        return False
    clause = utterance.get_clause(mention.start)
    if any(not utterance.is_explained[i] and utterance.is_in_class(i, "negation") for i in clause):
        return True
    for index in range(mention.start - 1, clause.start - 1, -1):
        if not utterance.is_in_class(index, "determiner"):
            is_categorical = isinstance(mention.value, str)
            return is_categorical and factors[index] < 1
    return False


def _get_mention_factor(utterance: Utterance, mention: Mention, factors: list[float]) -> float:
    """Multiply the factors on each side of `mention`, up to the next value."""
    costs = []
    before = range(mention.start - 1, max(0, mention.start - MAX_DISTANCE) - 1, -1)
    after = range(mention.end, min(len(factors), mention.end + MAX_DISTANCE))
    for indices, own_index in ((before, mention.start), (after, mention.end - 1)):
        for index in indices:
            if utterance.list_values(index, index + 1):
                break
            is_same_clause = utterance.clause_indices[index] == utterance.clause_indices[own_index]
            if factors[index] == DOUBT or (is_same_clause and factors[index] < 1):
                costs.append(factors[index])
    # No vocabulary is complete, so a single unknown word is no evidence of an error.
    return DOUBT if DOUBT in costs else max(DOUBT, UNKNOWN_WORD_FACTOR ** max(0, len(costs) - 1))


def _has_reservation(utterance: Utterance, factors: list[float]) -> bool:
    """Return whether a yes comes with an objection that was not understood: "yes, but..."."""
    has_item = any(
        mention.is_attribute or mention.name in utterance.context.concepts
        for mention in utterance.mentions
        if mention.polarity is not Polarity.DISCARDED
    )
    if has_item:
        return False
    has_contrast = utterance.has_word(0, len(factors), "contrast")
    has_hedge = bool(utterance.chart.find_longest_matches("hedge"))
    return has_contrast or has_hedge or DOUBT in factors or utterance.wants_to_continue
