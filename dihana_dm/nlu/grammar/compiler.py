"""Compiles each rule's tree to a minimal deterministic network.

Tags and references to other rules are symbols like any word. Rules are therefore not copied into
their users: the networks stay small, and a backend's names need no new compilation.

The automata of the bundled rules ship in `PRECOMPILED_PATH`, so those rules do not need pynini.
The key is a digest of the rule's structure, which excludes words and rule names, so it also
matches when another grammar refers to the rule through a `bundled:` URI.
"""

import json
from functools import cache
from hashlib import sha256
from typing import Any

from dihana_dm.bundled import GRAMMARS
from dihana_dm.nlu.grammar.automaton import Automaton, Structure, build_automaton
from dihana_dm.nlu.grammar.parser import CompiledRule
from dihana_dm.nlu.grammar.srgs import Tree, read_srgs

PRECOMPILED_PATH = GRAMMARS / "compiled.json"


def compile_rule(tree: Tree) -> CompiledRule:
    """Compile one rule.

    Args:
        tree: The rule, as `read_srgs` returns it.

    Returns:
        The smallest network that accepts the same sequences of steps as `tree`.

    Raises:
        MissingExtraError: The rule is not precompiled, and pynini is not installed.
    """
    structure, steps = _label_steps(tree)
    automaton = _load_precompiled().get(_compute_digest(structure)) or build_automaton(structure)
    return {
        "start": automaton["start"],
        "finals": list(automaton["finals"]),
        "arcs": [[[target, *steps[label]] for target, label in arcs] for arcs in automaton["arcs"]],
    }


def compile_bundled_grammars() -> str:
    """Compile every bundled rule with pynini.

    Returns:
        The content of `PRECOMPILED_PATH`: JSON with one automaton on each line, sorted by digest.

    Raises:
        MissingExtraError: pynini is not installed.
    """
    lines = {
        f'"{_compute_digest(structure)}":{_encode_json(build_automaton(structure))}'
        for path in GRAMMARS.rglob("*.grxml")
        for structure, _ in map(_label_steps, read_srgs(path)["rules"].values())
    }
    return "{\n" + ",\n".join(sorted(lines)) + "\n}\n"


def _label_steps(tree: Tree) -> tuple[Structure, dict[int, Tree]]:
    """Return the structure of `tree`, and the step that each of its labels stands for."""
    labels: dict[str, int] = {}
    steps: dict[int, Tree] = {}

    def replace_steps(node: Tree) -> Structure:
        match node:
            case ["sequence" | "choice" as operator, *children]:
                return [operator, *map(replace_steps, children)]
            case ["repeat", min_count, max_count, child]:
                return ["repeat", min_count, max_count, replace_steps(child)]
        label = labels.setdefault(repr(node), len(labels) + 1)
        steps[label] = node
        return label

    return replace_steps(tree), steps


def _compute_digest(structure: Structure) -> str:
    return sha256(_encode_json(structure).encode()).hexdigest()[:24]


def _encode_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


@cache
def _load_precompiled() -> dict[str, Automaton]:
    automata: dict[str, Automaton] = json.loads(PRECOMPILED_PATH.read_bytes())
    return automata
