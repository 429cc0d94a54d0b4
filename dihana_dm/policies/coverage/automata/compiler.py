"""Compiles the automata of all classes into two arrays, which score a row without pynini."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dihana_dm.policies.coverage.automata.alphabet import START, Alphabet, History
from dihana_dm.policies.coverage.automata.estimation import WEIGHT_SCALE, Fst
from dihana_dm.policies.coverage.protocol import IntArray
from dihana_dm.policies.protocol import Probabilities


class CompiledGraph(NamedTuple):
    """A graph with one layer for each variable, whose arcs have one weight for each class.

    A state's arcs are contiguous and ordered by value, so after arc `a` the value `v` takes arc
    `next_arcs[a] + v`. A traversal starts with `a = -1`.
    """

    next_arcs: IntArray
    """Shape (arcs,): the index of the first arc that leaves each arc's target state."""
    log_weights: Probabilities
    """Shape (arcs, classes). The last layer includes the final weights."""


class _Layer(NamedTuple):
    symbols: IntArray
    targets: IntArray
    """Shape (states * symbols,): each arc's state in the next layer."""
    incoming_arcs: IntArray
    """For each state of the next layer, one arc that leads to it."""


def compile_automata(
    alphabet: Alphabet, automata: Iterable[Fst], class_count: int
) -> CompiledGraph:
    """Return the graph of `class_count` complete `automata` over `alphabet`."""
    layers = _build_layers(alphabet)
    ends = np.cumsum([len(layer.targets) for layer in layers])
    next_arcs = np.zeros(ends[-1], np.int32)
    for layer, end, next_layer in zip(layers, ends, layers[1:], strict=False):
        next_arcs[end - len(layer.targets) : end] = end + layer.targets * len(next_layer.symbols)
    log_weights = np.empty((ends[-1], class_count), np.float32)
    for class_index, fst in enumerate(automata):
        weights = _collect_arc_weights(fst, layers, len(alphabet.symbols))
        log_weights[:, class_index] = -np.round(weights * WEIGHT_SCALE)
    log_weights /= WEIGHT_SCALE
    return CompiledGraph(next_arcs=next_arcs, log_weights=log_weights)


def _build_layers(alphabet: Alphabet) -> list[_Layer]:
    layers = []
    histories: Iterable[History] = [(START,)]
    for symbols in alphabet.ids_by_variable:
        states: dict[History, int] = {}
        next_histories = (
            alphabet.extend_history(history, symbol) for history in histories for symbol in symbols
        )
        targets = np.array([states.setdefault(history, len(states)) for history in next_histories])
        incoming_arcs = np.unique(targets, return_index=True)[1]
        layers.append(_Layer(np.array(symbols), targets=targets, incoming_arcs=incoming_arcs))
        histories = states
    return layers


def _collect_arc_weights(fst: Fst, layers: list[_Layer], symbol_count: int) -> Probabilities:
    """Return the weight that `fst` gives to each arc of the shared graph."""
    targets = np.zeros((fst.num_states(), symbol_count), np.intp)
    weights = np.zeros(targets.shape)
    for state in fst.states():
        for arc in fst.arcs(state):
            targets[state, arc.ilabel] = arc.nextstate
            weights[state, arc.ilabel] = float(arc.weight)
    states, layer_weights = np.array([fst.start()]), []
    for layer in layers:
        arcs = states[:, None], layer.symbols
        layer_weights.append(weights[arcs].ravel())
        states = targets[arcs].ravel()[layer.incoming_arcs]
    final_weights = np.array([float(fst.final(state)) for state in states])
    layer_weights[-1] += final_weights[layers[-1].targets]
    return np.concatenate(layer_weights)
