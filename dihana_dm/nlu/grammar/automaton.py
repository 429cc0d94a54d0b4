"""Minimizes the structure of a grammar rule with pynini."""

from typing import Any, TypedDict

from dihana_dm.errors import import_optional

type Structure = int | list[Any]
"""A rule's tree in which each step is replaced by a label, numbered from 1."""

_EPSILON = 0


class Automaton(TypedDict):
    """An acceptor of label sequences. `arcs[state]` lists `[next state, label]`."""

    start: int
    finals: list[int]
    arcs: list[list[list[int]]]


def build_automaton(structure: Structure) -> Automaton:
    """Build the minimal deterministic automaton of a rule.

    Args:
        structure: The rule's tree of sequences, choices, repeats and labels.

    Returns:
        An automaton that accepts the same label sequences as `structure`.

    Raises:
        MissingExtraError: pynini is not installed.
    """
    pynini = import_optional("pynini", "fst")
    fst = pynini.Fst()
    unit_weight = pynini.Weight.one(fst.weight_type())

    def add_arc(source: int, label: int, target: int | None = None) -> int:
        target = int(fst.add_state()) if target is None else target
        fst.add_arc(source, pynini.Arc(label, label, unit_weight, target))
        return target

    def add_paths(node: Structure, state: int) -> int:
        """Add the paths of `node` from `state`, and return their end state."""
        match node:
            case int(label):
                return add_arc(state, label)
            case ["sequence", *children]:
                for child in children:
                    state = add_paths(child, state)
                return state
            case ["choice", *children]:
                end_state: int = fst.add_state()
                for child in children:
                    add_arc(add_paths(child, state), _EPSILON, end_state)
                return end_state
        _, min_count, max_count, child = node
        state = add_paths(["sequence", *[child] * min_count], state)
        if max_count is None:
            loop_state = add_arc(state, _EPSILON)
            add_arc(add_paths(child, loop_state), _EPSILON, loop_state)
            return add_arc(loop_state, _EPSILON)
        optional_child = ["choice", ["sequence"], child]
        return add_paths(["sequence", *[optional_child] * (max_count - min_count)], state)

    fst.set_start(fst.add_state())
    fst.set_final(add_paths(structure, fst.start()))
    fst.optimize()
    if not fst.num_states():  # the rule is VOID
        return {"start": 0, "finals": [], "arcs": [[]]}
    return {
        "start": fst.start(),
        "finals": [state for state in fst.states() if float(fst.final(state)) == 0],
        "arcs": [
            [[arc.nextstate, arc.ilabel] for arc in fst.arcs(state)] for state in fst.states()
        ],
    }
