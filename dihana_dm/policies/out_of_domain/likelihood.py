"""Log-likelihood ratios of an in-domain model to an out-of-domain model of an utterance.

The in-domain model is a smoothed bigram model. In the out-of-domain model the same phrases occur
("can you find me a") with lower probability, and unknown words are common. The constants were
tuned on the development sets of five corpora, and the results are insensitive to them.
"""

import math
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import Any

from dihana_dm.policies.out_of_domain.delexicalization import PLACEHOLDER_PREFIX

BOUNDARY = ""
"""The token before the first word and after the last."""
RARE_WORD = "?"
"""The token that replaces each word that a model may not store."""
_PRIVATE_PAIR = "*"
"""The token that replaces the other word in each half of a word pair that may not be stored."""
_ANY_LABEL = ""

_DISCOUNT = 0.9
_UNKNOWN_WORD_RATIO = 0.14  # the likelihood ratio of an unknown word, before the backoff weight
_UNSEEN_LAST_TOKEN_PROBABILITY = 0.001

# Parameters of the out-of-domain model.
_OOD_UNIGRAM_WEIGHT, _OOD_BIGRAM_WEIGHT = 0.6, 0.13
_OOD_PLACEHOLDER_WEIGHT = 0.13
_OOD_END_PROBABILITY = 0.06
_OOD_ACT_PROBABILITY = 0.01

type PairCounts = Counter[tuple[str, str]]


class _ConditionalDistribution:
    """P(outcome | condition), smoothed by absolute discounting.

    The whole count of the outcome `_PRIVATE_PAIR` goes to the backoff distribution.
    """

    def __init__(self, counts: PairCounts) -> None:
        self._rows: dict[str, dict[str, int]] = {}
        for (condition, outcome), count in counts.items():
            self._rows.setdefault(condition, {})[outcome] = count
        self.totals = {condition: sum(row.values()) for condition, row in self._rows.items()}
        self._backoff_counts = {
            condition: row.pop(_PRIVATE_PAIR, 0) + _DISCOUNT * len(row)
            for condition, row in self._rows.items()
        }

    def get_probability(self, condition: str, outcome: str, backoff: float) -> float:
        row = self._rows.get(condition)
        if row is None:
            return backoff
        discounted_count = row[outcome] - _DISCOUNT if outcome in row else 0
        backoff_count = self._backoff_counts[condition]
        return (discounted_count + backoff_count * backoff) / self.totals[condition]


class TextCounts:
    """The sufficient statistics of the training text.

    Attributes:
        bigrams: Counts of (token, next token).
        last_tokens: Counts of (pending answer's label, last token of the user turn).
        value_words: Counts of (word of a value, placeholder of its attribute).
        acts: Counts of (pending answer's label, act of the user turn).
    """

    def __init__(self) -> None:
        self.bigrams: PairCounts = Counter()
        self.last_tokens: PairCounts = Counter()
        self.value_words: PairCounts = Counter()
        self.acts: PairCounts = Counter()

    def add_turn(
        self,
        pending_label: str,
        tokens: list[str],
        placeholders: dict[str, str],
        acts: Iterable[str] = (),
    ) -> None:
        """Count one user turn.

        Args:
            pending_label: The label of the answer that the turn replies to.
            tokens: The delexicalized utterance, which must not be empty.
            placeholders: The result of `build_placeholders` for the turn.
            acts: The names of the turn's acts.
        """
        self.bigrams.update(zip([BOUNDARY, *tokens], [*tokens, BOUNDARY], strict=True))
        self.last_tokens[pending_label, tokens[-1]] += 1
        self.last_tokens[_ANY_LABEL, tokens[-1]] += 1
        for word, placeholder in placeholders.items():
            self.value_words[word, placeholder] += 1
        for act in acts:
            self.acts[pending_label, act] += 1

    def restrict_content(
        self, public_words: Container[str], public_pairs: Container[tuple[str, str]]
    ) -> TextCounts:
        """Return the counts that a model may store.

        Args:
            public_words: The words to keep. `RARE_WORD` replaces any other.
            public_pairs: The pairs of such words to keep, since rare pairs chain into a caller's
                sentence. Any other pair only adds a successor to its first word and a predecessor
                to its second.
        """

        def mask_token(token: str) -> str:
            is_public = token in public_words or token[:1] in (BOUNDARY, PLACEHOLDER_PREFIX)
            return token if is_public else RARE_WORD

        restricted = TextCounts()
        for (previous, token), count in self.bigrams.items():
            is_word_pair = previous in public_words and token in public_words
            if is_word_pair and (previous, token) not in public_pairs:
                restricted.bigrams[previous, _PRIVATE_PAIR] += 1
                restricted.bigrams[_PRIVATE_PAIR, token] += 1
            else:
                restricted.bigrams[mask_token(previous), mask_token(token)] += count
        for (label, token), count in self.last_tokens.items():
            restricted.last_tokens[label, mask_token(token)] += count
        for (word, placeholder), count in self.value_words.items():
            if word in public_words:
                restricted.value_words[word, placeholder] = count
        restricted.acts = self.acts
        return restricted

    @classmethod
    def from_parts(cls, parts: Iterable[TextCounts]) -> TextCounts:
        """Return the sum of `parts`."""
        total = cls()
        for part in parts:
            for key, counter in part._get_counters().items():
                total._get_counters()[key].update(counter)
        return total

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> TextCounts:
        """Return the counts that `to_data` serialized as `data`."""
        counts = cls()
        for key, counter in counts._get_counters().items():
            counter.update({(first, second): count for first, second, count in data[key]})
        return counts

    def to_data(self) -> dict[str, Any]:
        """Return each counter as a list of `[first, second, count]`.

        The lists are sorted, because the order of first occurrence would disclose sentences.
        """
        return {
            key: [[*pair, count] for pair, count in sorted(counter.items())]
            for key, counter in self._get_counters().items()
        }

    def _get_counters(self) -> dict[str, PairCounts]:
        """Return the counters by their keys in a model file."""
        return {
            "bigrams": self.bigrams,
            "endings": self.last_tokens,
            "values": self.value_words,
            "acts": self.acts,
        }


class LikelihoodRatioModel:
    """Computes log-likelihood ratios, which are positive if in-domain is more likely.

    Args:
        counts: The statistics of the training text.

    Attributes:
        placeholders: For each word that occurs mostly in values, its most frequent placeholder.
        vocabulary: The tokens and the value words of the training text.
    """

    def __init__(self, counts: TextCounts) -> None:
        self._bigrams = _ConditionalDistribution(counts.bigrams)
        self._last_tokens = _ConditionalDistribution(counts.last_tokens)
        self._act_counts = counts.acts
        # As in Kneser-Ney smoothing, a token counts once for each distinct predecessor.
        continuation_counts: Counter[str] = Counter()
        for (previous, token), count in counts.bigrams.items():
            if token != _PRIVATE_PAIR:
                continuation_counts[token] += count if previous == _PRIVATE_PAIR else 1
        pair_count = continuation_counts.total()
        self._unigrams = {token: count / pair_count for token, count in continuation_counts.items()}
        by_ascending_count = sorted(counts.value_words.items(), key=lambda item: item[::-1])
        self.placeholders = {
            word: placeholder
            for (word, placeholder), count in by_ascending_count
            if count > self._bigrams.totals.get(word, 0)
        }
        self.vocabulary = frozenset((*continuation_counts, *self.placeholders))

    def score_bigram(self, previous: str, token: str) -> float:
        """Return the log ratio for `token` after `previous`. Either may be `BOUNDARY`."""
        unigram = self._unigrams.get(token)
        if unigram is None:
            return math.log(self._bigrams.get_probability(previous, token, _UNKNOWN_WORD_RATIO))
        in_domain = self._bigrams.get_probability(previous, token, unigram)
        if token == BOUNDARY:
            return math.log(in_domain / _OOD_END_PROBABILITY)
        out_of_domain = _OOD_UNIGRAM_WEIGHT * unigram + _OOD_BIGRAM_WEIGHT * in_domain
        if token[0] == PLACEHOLDER_PREFIX:
            out_of_domain *= _OOD_PLACEHOLDER_WEIGHT
        return math.log(in_domain / out_of_domain)

    def score_last_token(self, pending_label: str, token: str) -> float:
        """Return log(P(token | pending_label) / P(token)) for the last token of a turn."""
        get_probability = self._last_tokens.get_probability
        marginal = get_probability(_ANY_LABEL, token, _UNSEEN_LAST_TOKEN_PROBABILITY)
        return math.log(get_probability(pending_label, token, marginal) / marginal)

    def score_acts(self, pending_label: str, acts: Mapping[str, float]) -> float:
        """Return the top confidence-weighted log ratio of `acts` after `pending_label`, or 0."""
        weighted_count = max(
            (self._act_counts[pending_label, act] * confidence for act, confidence in acts.items()),
            default=0,
        )
        in_domain = weighted_count / (self._last_tokens.totals.get(pending_label, 0) + 1)
        return math.log(max(in_domain / _OOD_ACT_PROBABILITY, 1))
