"""The most typical wording of a set of responses, built only from phrases that recur.

Agents rarely repeat a long response verbatim, but they repeat its parts. The consensus is the most
probable path through the n-grams that occur in enough dialogs, as in multi-sentence compression
(Filippova, 2010). Longer n-grams are tried first, because they yield the better grammar.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from dihana_dm.training.phrases.delexicalization import MASK, Tokens, is_slot, split_sentences

_BOUNDARY = ""
_NGRAM_ORDERS = (6, 5, 4, 3)
_MAX_EXPANSIONS = 3000

type _Transitions = dict[Tokens, list[tuple[str, float]]]
"""For each context, the tokens that may follow it and their negative log probabilities."""


class Response(NamedTuple):
    """A delexicalized response, the index of its dialog, and its weight as evidence."""

    tokens: Tokens
    dialog_index: int
    weight: float


def find_verbatim_wording(
    responses: Sequence[Response], slots: Collection[str], min_dialog_count: int
) -> Tokens | None:
    """Return the most frequent response that has exactly `slots`.

    The result is None if no such response occurs in `min_dialog_count` dialogs.
    """
    weights = _sum_supported_weights(
        [(response.tokens, response) for response in responses], min_dialog_count
    )
    complete = [tokens for tokens in weights if set(filter(is_slot, tokens)) == set(slots)]
    return max(complete, key=lambda tokens: (weights[tokens], -len(tokens)), default=None)


def find_consensus_wording(
    responses: Sequence[Response],
    slots: Collection[str],
    min_dialog_count: int,
    is_allowed: Callable[[Tokens], bool],
) -> Tokens | None:
    """Search for the most probable wording.

    Args:
        responses: The logged wordings of one answer.
        slots: The slots that the wording must contain, once each.
        min_dialog_count: The number of dialogs in which each of its n-grams must occur.
        is_allowed: Tests a complete wording.

    Returns:
        The wording, or None if there is none.
    """
    # A wording that is shorter than nearly all responses has probably lost a necessary word.
    min_length = sorted(len(response.tokens) for response in responses)[len(responses) // 10]
    outlines = {outline for response in responses for outline in _list_outlines(response.tokens)}
    for order in _NGRAM_ORDERS:
        transitions = _build_transitions(responses, order, min_dialog_count)
        queue: list[tuple[float, Tokens]] = [(0.0, (_BOUNDARY,) * (order - 1))]
        for _ in range(_MAX_EXPANSIONS):
            if not queue:
                break
            cost, path = heapq.heappop(queue)
            if len(path) >= order and path[-1] == _BOUNDARY:
                tokens = path[order - 1 : -1]
                is_complete = len(tokens) >= min_length and set(slots) <= set(tokens)
                if is_complete and _is_well_formed(tokens, outlines) and is_allowed(tokens):
                    return tokens
                continue
            for token, token_cost in transitions.get(path[1 - order :], ()):
                if not (token in path and is_slot(token)):
                    heapq.heappush(queue, (cost + token_cost, (*path, token)))
    return None


def _is_well_formed(tokens: Tokens, outlines: set[Tokens]) -> bool:
    """Return whether each sentence starts and ends as a logged one does, and repeats no phrase."""
    return outlines.issuperset(_list_outlines(tokens)) and all(
        len(set(pairwise(sentence))) == len(sentence) - 1 for sentence in split_sentences(tokens)
    )


def _list_outlines(tokens: Tokens) -> list[Tokens]:
    return [(*sentence[:2], *sentence[-2:]) for sentence in split_sentences(tokens)]


def _build_transitions(
    responses: Sequence[Response], order: int, min_dialog_count: int
) -> _Transitions:
    ngrams = []
    for response in responses:
        padded = (*(_BOUNDARY,) * (order - 1), *response.tokens, _BOUNDARY)
        ngrams += [
            (padded[start : start + order], response) for start in range(len(padded) - order + 1)
        ]
    totals: dict[Tokens, float] = defaultdict(float)
    for ngram, response in ngrams:
        totals[ngram[:-1]] += response.weight
    transitions: _Transitions = defaultdict(list)
    for ngram, weight in _sum_supported_weights(ngrams, min_dialog_count).items():
        transitions[ngram[:-1]].append((ngram[-1], math.log(totals[ngram[:-1]] / weight)))
    return transitions


def _sum_supported_weights(
    occurrences: Sequence[tuple[Tokens, Response]], min_dialog_count: int
) -> dict[Tokens, float]:
    """Return the total weight of each unmasked phrase that `min_dialog_count` dialogs contain."""
    pairs = {(phrase, response.dialog_index) for phrase, response in occurrences}
    dialog_counts = Counter(phrase for phrase, _ in pairs)
    weights: dict[Tokens, float] = defaultdict(float)
    for phrase, response in occurrences:
        if dialog_counts[phrase] >= min_dialog_count and MASK not in phrase:
            weights[phrase] += response.weight
    return weights
