"""Estimates one class's automaton from its training strings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import log
from typing import Any

from dihana_dm.errors import import_optional
from dihana_dm.policies.coverage.automata.alphabet import END, START, Alphabet, History

type Fst = Any
"""A `pynini.Fst`. pynini is optional, so its types cannot be named here."""

WEIGHT_SCALE = 2**16
"""Weights are multiples of 1/WEIGHT_SCALE, exact in float32, so ties are platform-independent."""


class WittenBell:
    """An n-gram model that interpolates each history h with its next shorter suffix h':

        P(s | h) = (N(h, s) + T(h) P(s | h')) / (N(h) + T(h))

    T(h) is the number of distinct symbols after h. The empty history backs off to uniform.

    Args:
        alphabet: Defines the symbols and the histories.
        strings: Pairs of a sequence of symbol ids and its count.
    """

    def __init__(self, alphabet: Alphabet, strings: Iterable[tuple[Sequence[int], int]]) -> None:
        ngram_counts: Counter[tuple[History, int]] = Counter()
        for string, count in strings:
            history: History = (START,)
            for symbol in (*string, END):
                ngram_counts[history, symbol] += count
                history = alphabet.extend_history(history, symbol)
        self._counts: dict[History, Counter[int]] = defaultdict(Counter)
        for (history, symbol), count in ngram_counts.items():
            for start in range(len(history) + 1):
                self._counts[history[start:]][symbol] += count
        self._denominators = {
            history: counts.total() + len(counts) for history, counts in self._counts.items()
        }
        self._uniform_probability = 1 / len(alphabet.symbols)

    def find_seen_suffix(self, history: History) -> History:
        """Return the longest suffix of `history` in training, which has the same distribution."""
        while history not in self._denominators:
            history = history[1:]
        return history

    def has_ngram(self, history: History, symbol: int) -> bool:
        """Return whether `symbol` follows `history` in training."""
        return symbol in self._counts[history]

    def compute_probability(self, history: History, symbol: int) -> float:
        """Return P(symbol | history), for a `history` that occurs in training."""
        backoff = (
            self.compute_probability(history[1:], symbol) if history else self._uniform_probability
        )
        counts = self._counts[history]
        return (counts.get(symbol, 0) + len(counts) * backoff) / self._denominators[history]

    def compute_weight(self, history: History, symbol: int) -> float:
        """Return -log P(symbol | history), rounded to a multiple of 1/WEIGHT_SCALE."""
        return round(-log(self.compute_probability(history, symbol)) * WEIGHT_SCALE) / WEIGHT_SCALE


def build_automaton(alphabet: Alphabet, model: WittenBell, complete: bool = True) -> Fst:
    """Build a deterministic acceptor that gives each row's string the weight -log P(string).

    A state is a history. The arc weights include smoothing and there are no backoff arcs, so
    ordinary composition is exact. A state has arcs only for symbols that can follow it in a row.

    Args:
        alphabet: Defines the symbols and the histories.
        model: Supplies the weights.
        complete: If false, omit the arcs that exist only through smoothing.

    Returns:
        A `pynini.Fst` with arcs sorted by input label.
    """
    pynini = import_optional("pynini", "fst")
    fst = pynini.Fst()
    states: dict[History, int] = defaultdict(fst.add_state)
    fst.set_start(states[START,])
    targets: dict[tuple[History, int], History] = {}
    histories: Iterable[History] = [(START,)]
    for symbols in alphabet.ids_by_variable:
        transitions = [
            (history, symbol)
            for history in histories
            for symbol in symbols
            if complete or model.has_ngram(history, symbol)
        ]
        for history, symbol in transitions:
            if (history, symbol) not in targets:
                target = model.find_seen_suffix(alphabet.extend_history(history, symbol))
                targets[history, symbol] = target
                weight = model.compute_weight(history, symbol)
                arc = pynini.Arc(symbol, symbol, weight, states[target])
                fst.add_arc(states[history], arc)
        histories = dict.fromkeys(map(targets.__getitem__, transitions))
    for history in histories:
        if complete or model.has_ngram(history, END):
            fst.set_final(states[history], model.compute_weight(history, END))
    return fst.arcsort("ilabel")
