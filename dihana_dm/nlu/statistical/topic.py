"""The probability that an utterance is about the task, judged by its unknown words.

A linear model ignores the words that it lacks, so "what is the main cause of inflation" would ask
for whatever "what is the" most often asks for.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import exp, log
from typing import NamedTuple

from dihana_dm.nlu.statistical.candidates import Utterance
from dihana_dm.nlu.statistical.cues import REPLY_CUES
from dihana_dm.nlu.statistical.frame_model import CONCEPTS, Label
from dihana_dm.nlu.statistical.parse import Parse
from dihana_dm.nlu.statistical.value_finder import ValueFinder
from dihana_dm.nlu.tokens import Token

_OFF_TOPIC_UNKNOWN_RATE = 0.4
_MIN_UNKNOWN_RATE = 0.02
_LIVE_RATE_FACTOR = 2
"""Live callers use more new words than held-out logs do."""
_PRIOR_LOG_ODDS = 3.0
_MIN_UNKNOWN_COUNT = 1.5
"""No vocabulary is complete, so a single unknown word is no evidence."""
_ON_TOPIC_CUES = REPLY_CUES | {"gratitude"}
_MIN_PROBABILITY_WITH_VALUE = 0.5
"""A value among unknown words is confirmed, and not dropped."""
_MIN_EVIDENCE_PROBABILITY = 0.3


class _WordCounts(NamedTuple):
    known: float
    unknown: float


def estimate_unknown_rate(finder: ValueFinder, parses: Iterable[tuple[Utterance, Parse]]) -> float:
    """Return the share of unknown words to expect on topic, given held-out `parses`."""
    counts = [_count_words(finder, utterance, parse, {}) for utterance, parse in parses]
    unknown_count, known_count = sum(x.unknown for x in counts), sum(x.known for x in counts)
    if not known_count:
        return _OFF_TOPIC_UNKNOWN_RATE
    rate = _LIVE_RATE_FACTOR * unknown_count / (unknown_count + known_count)
    return round(min(max(rate, _MIN_UNKNOWN_RATE), _OFF_TOPIC_UNKNOWN_RATE), 4)


def compute_topic_probability(
    finder: ValueFinder,
    utterance: Utterance,
    parse: Parse,
    probabilities: Mapping[Label, float],
    unknown_rate: float,
) -> float:
    """Return the probability that `utterance` is on topic, by a binomial likelihood ratio.

    It is 1 if the utterance has a reply such as a yes, a listed value or a requested entity.

    Args:
        finder: Supplies the words of the logs.
        utterance: The utterance.
        parse: Its hypotheses.
        probabilities: The calibrated probability of each of their items.
        unknown_rate: The result of `estimate_unknown_rate`.
    """
    if finder.word_value_shares.keys() >= set(utterance.words):
        return 1.0
    counts = _count_words(finder, utterance, parse, probabilities)
    if counts.unknown < _MIN_UNKNOWN_COUNT:
        return 1.0
    values = [label for label in parse.hypotheses[0][0] if parse.evidence[label].span]
    sources = {label.name: parse.evidence[label].source for label in values}
    if (
        any(cue.name in _ON_TOPIC_CUES for cue in utterance.cues)
        or "listed" in sources.values()
        or any(sources.get(name) == "entity" for name in utterance.context.requested)
    ):
        return 1.0
    log_odds = (
        _PRIOR_LOG_ODDS
        + counts.unknown * log(unknown_rate / _OFF_TOPIC_UNKNOWN_RATE)
        + counts.known * log((1 - unknown_rate) / (1 - _OFF_TOPIC_UNKNOWN_RATE))
    )
    has_value = any(probabilities[label] > 0.5 for label in values) or has_topic_evidence(
        finder, utterance, parse, probabilities
    )
    return max(1 / (1 + exp(min(-log_odds, 50))), _MIN_PROBABILITY_WITH_VALUE * has_value)


def has_topic_evidence(
    finder: ValueFinder, utterance: Utterance, parse: Parse, probabilities: Mapping[Label, float]
) -> bool:
    """Return whether `utterance` has unknown words, but a concept's keyword and a task's value.

    The value is listed, or is an unlisted name, or comes with no unknown words other than names.
    A date or a time is otherwise no evidence: "remind me to take my pills tomorrow at 6".
    The arguments are those of `compute_topic_probability`.
    """
    known_words, tokens = finder.word_value_shares, utterance.tokens
    if known_words.keys() >= set(utterance.words):
        return False
    items = {
        label: parse.evidence[label]
        for label in parse.hypotheses[0][0]
        if probabilities[label] >= _MIN_EVIDENCE_PROBABILITY
    }
    if not any(label.kind == CONCEPTS and each.has_keyword for label, each in items.items()):
        return False
    generic_words = utterance.chart.rule_set.vocabulary
    has_only_unknown_names = all(
        _is_name(tokens, index)
        for index, word in enumerate(utterance.words)
        if word.isalpha() and word not in known_words and word not in generic_words
    )
    return any(
        each.source == "listed"
        or has_only_unknown_names
        or (each.source != "entity" and _is_name(tokens, each.span[0]))
        for each in items.values()
        if each.span
    )


def _is_name(tokens: Sequence[Token], index: int) -> bool:
    return index > 0 and tokens[index].is_capitalized and not tokens[index].follows_pause


def _count_words(
    finder: ValueFinder, utterance: Utterance, parse: Parse, probabilities: Mapping[Label, float]
) -> _WordCounts:
    """Count the words outside values, except those that the lexicon has and the logs lack.

    A word of an unlisted name counts by the probability that the name is wrong.
    """
    weights = [1.0] * len(utterance.words)
    for label in parse.hypotheses[0][0]:
        evidence = parse.evidence[label]
        weight = 1 - probabilities.get(label, 1) if evidence.source == "verbatim" else 0
        for index in range(*evidence.span) if evidence.span else ():
            weights[index] = weight
    known_count = unknown_count = 0.0
    for word, weight in zip(utterance.words, weights, strict=True):
        if word in finder.word_value_shares:
            known_count += weight
        elif word.isalpha() and word not in utterance.chart.rule_set.vocabulary:
            unknown_count += weight
    return _WordCounts(known_count, unknown_count)
