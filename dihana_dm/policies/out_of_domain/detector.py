"""Scores each turn, and compares the score with a threshold set by cross-validation."""

import math
from collections.abc import Mapping
from itertools import chain, pairwise
from typing import Any, NamedTuple

from dihana_dm.dialog.answer import FALLBACK
from dihana_dm.dialog.example import Dialogs, iter_labeled_examples
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.words import tokenize_turn_text, words
from dihana_dm.policies.out_of_domain.delexicalization import (
    PLACEHOLDER_PREFIX,
    build_placeholders,
    delexicalize_tokens,
    has_open_vocabulary,
)
from dihana_dm.policies.out_of_domain.likelihood import (
    BOUNDARY,
    LikelihoodRatioModel,
    TextCounts,
)
from dihana_dm.policies.privacy import PublicContent, extract_storable_words
from dihana_dm.utils.privacy import select_public_items

MIN_TURN_COUNT = 300
"""With fewer turns of text, a false positive rate of 1% is indistinguishable from 0."""
MAX_FALSE_POSITIVE_RATE = 0.007
"""The fraction of the training turns that may exceed the threshold in cross-validation."""
_FOLD_COUNT = 5

# Costs, as negative log-odds, of parsing a turn as an out-of-domain prefix and then a request.
_PREFIX_COST, _PREFIX_COST_AFTER_FALLBACK, _NO_PREFIX_COST_AFTER_FALLBACK = 3.0, 1.5, 2.0
_PREFIX_COST_PER_WORD = 0.2
_APOLOGY_COST = -4.0
_APOLOGY_WORDS = frozenset(
    words(
        "sorry apologies apologize apologise pardon excuse mistake fault bad oops whoops "
        "perdón perdona perdone disculpa disculpe disculpas siento equivocado uy ups"
    )
)
# A very short turn is more often a recognition error than an out-of-domain request.
_MIN_REQUEST_LENGTH, _BONUS_PER_MISSING_WORD = 5, 3.0


class _Sample(NamedTuple):
    situation: Situation
    tokens: list[str]
    placeholders: dict[str, str]


class OutOfDomainDetector:
    """Classifies a user turn as out of domain if `score_turn` exceeds `threshold`.

    Args:
        counts: The statistics of the training text.
        threshold: The highest score of an in-domain turn.
    """

    def __init__(self, counts: TextCounts, threshold: float = 0.0) -> None:
        self._counts = counts
        self._model = LikelihoodRatioModel(counts)
        self.threshold = threshold

    @classmethod
    def fit(cls, dialogs: Dialogs, public: PublicContent) -> OutOfDomainDetector | None:
        """Return a detector for `dialogs`, or None if their text is too short or templated.

        It stores only `public.words`, and treats every other word as unknown. A pair of words
        is stored only if it occurs in `public.min_dialog_count` dialogs.
        """
        dialog_samples = [_extract_samples([dialog]) for dialog in dialogs]
        folds = [list(chain(*dialog_samples[index::_FOLD_COUNT])) for index in range(_FOLD_COUNT)]
        utterances = [sample.tokens for fold in folds for sample in fold]
        if len(utterances) < MIN_TURN_COUNT or not has_open_vocabulary(utterances):
            return None
        fold_counts = [_count_samples(fold) for fold in folds]
        pair_sets = [
            {pair for sample in samples for pair in pairwise(sample.tokens)}
            for samples in dialog_samples
        ]
        public_pairs = select_public_items(pair_sets, public.min_dialog_count)
        # A held-out turn must not make its own words or pairs known.
        held_out_words = public.words - public.marginal_words
        held_out_pairs = select_public_items(pair_sets, public.min_dialog_count + 1)
        scores = []
        for held_out, fold in zip(fold_counts, folds, strict=True):
            counts = TextCounts.from_parts(c for c in fold_counts if c is not held_out)
            detector = cls(counts.restrict_content(held_out_words, held_out_pairs))
            scores += [detector._score_tokens(sample.situation, sample.tokens) for sample in fold]
        scores.sort(reverse=True)
        threshold = max(0.0, scores[int(MAX_FALSE_POSITIVE_RATE * len(scores))])
        counts = TextCounts.from_parts(fold_counts).restrict_content(public.words, public_pairs)
        return cls(counts, threshold)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> OutOfDomainDetector:
        """Return the detector that `to_data` serialized as `data`."""
        return cls(TextCounts.from_data(data), float(data["threshold"]))

    def to_data(self) -> dict[str, Any]:
        """Return the threshold and the counts as JSON values."""
        return {"threshold": self.threshold, **self._counts.to_data()}

    @property
    def vocabulary(self) -> frozenset[str]:
        """The known words, and the placeholder tokens."""
        return self._model.vocabulary

    def score_turn(self, situation: Situation) -> float:
        """Return the log-odds that `situation.turn` is out of domain; -inf if no word is new."""
        turn = situation.turn
        turn_words = tokenize_turn_text(turn.text)
        if self._model.vocabulary.issuperset(turn_words):
            return -math.inf
        # The threshold is calibrated without acts, so they can only reduce false positives.
        act_score = self._model.score_acts(situation.pending_answer.label, turn.acts)
        tokens = delexicalize_tokens(list(turn_words), build_placeholders(turn))
        return self._score_tokens(situation, tokens) - act_score

    def is_out_of_domain(self, situation: Situation) -> bool:
        """Return whether the score of `situation.turn` exceeds `threshold`."""
        return self.score_turn(situation) > self.threshold

    def _score_tokens(self, situation: Situation, tokens: list[str]) -> float:
        model = self._model
        if all(token[0] == PLACEHOLDER_PREFIX for token in set(tokens) - model.vocabulary):
            return -math.inf
        tokens = [model.placeholders.get(token, token) for token in tokens]
        after_fallback = situation.after_out_of_domain or situation.last.label == FALLBACK.label
        return -(
            self._score_best_split(tokens, after_fallback)
            + model.score_last_token(situation.pending_answer.label, tokens[-1])
            + _BONUS_PER_MISSING_WORD * max(0, _MIN_REQUEST_LENGTH - len(tokens))
        )

    def _score_best_split(self, tokens: list[str], after_fallback: bool) -> float:
        """Return the highest log ratio over the splits of `tokens` into a prefix and a request.

        The prefix, which may be empty, is out of domain under both models, so its ratio is 0.
        """
        prefix_cost = _PREFIX_COST_AFTER_FALLBACK if after_fallback else _PREFIX_COST
        if not _APOLOGY_WORDS.isdisjoint(tokens):
            prefix_cost += _APOLOGY_COST
        no_prefix_cost = _NO_PREFIX_COST_AFTER_FALLBACK if after_fallback else 0.0
        score_bigram = self._model.score_bigram
        best_score, suffix_score, next_token = -math.inf, 0.0, BOUNDARY
        for start in reversed(range(len(tokens))):
            token = tokens[start]
            suffix_score += score_bigram(token, next_token)
            cost = prefix_cost + _PREFIX_COST_PER_WORD * start if start else no_prefix_cost
            best_score = max(best_score, score_bigram(BOUNDARY, token) + suffix_score - cost)
            next_token = token
        return best_score


def _extract_samples(dialogs: Dialogs) -> list[_Sample]:
    samples = []
    for situation, _ in iter_labeled_examples(dialogs):
        if tokens := extract_storable_words(situation.turn):
            placeholders = build_placeholders(situation.turn)
            tokens = delexicalize_tokens(tokens, placeholders)
            samples.append(_Sample(situation, tokens=tokens, placeholders=placeholders))
    return samples


def _count_samples(samples: list[_Sample]) -> TextCounts:
    counts = TextCounts()
    for sample in samples:
        label, acts = sample.situation.pending_answer.label, sample.situation.turn.acts
        counts.add_turn(label, sample.tokens, sample.placeholders, acts)
    return counts
