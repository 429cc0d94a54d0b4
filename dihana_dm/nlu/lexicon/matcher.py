"""Matches lexicon patterns against the tokens of one utterance.

Each pattern compiles to a graph of states. A state indexes its arcs by the tokens that can follow
them, so the search never enters a branch that the next two tokens rule out.
"""

from collections.abc import Callable, Container, Mapping
from collections.abc import Sequence as SequenceType
from dataclasses import dataclass
from typing import Any, NamedTuple

from dihana_dm.nlu.lexicon.notation import (
    Assignment,
    Boundary,
    Choice,
    Lookahead,
    Lookbehind,
    Node,
    Reference,
    Sequence,
    Word,
)
from dihana_dm.nlu.tokens import Token

type Parts = Mapping[str, Any]
"""The named values that a match has collected. A scalar is stored under the key `value`."""
type Matches = list[tuple[int, Parts]]
"""The end index and the parts of each match."""

DIGITS = "#"
"""In a first set: any token of digits."""
ANY_TOKEN = "*"
"""In a first set: any token."""
_NULLABLE = ""  # in a first set: a match may consume no token
_NO_KEYS = frozenset[str]()
_WILDCARDS = frozenset({ANY_TOKEN, _NULLABLE})


class Terminal(NamedTuple):
    """A rule that is implemented as a function.

    Attributes:
        match: Returns the matches that start at a token index.
        first_set: The tokens that can start a match.
        second_set: The tokens that can be the second one of a match.
    """

    match: Callable[[Chart, int], Matches]
    first_set: frozenset[str]
    second_set: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class _Arc:
    """A step to `target`. With no `node`, it accepts. `test` starts a lookaround's pattern."""

    node: Node | None
    target: _State | None
    first_set: frozenset[str]
    test: _State | None = None


type _Branches = list[tuple[_Arc, frozenset[str] | None]]
"""Arcs, each with the tokens of which one must come second, or None if any may."""


class _State:
    """The arcs that leave a state, in order of priority, and their indexes by first token."""

    __slots__ = ("arcs", "branches_by_key", "first_set", "second_sets")

    def __init__(self, arcs: list[_Arc]) -> None:
        self.arcs = arcs
        self.first_set = _NO_KEYS.union(*(arc.first_set for arc in arcs))
        self.branches_by_key: dict[str, _Branches] = {}
        self.second_sets: dict[str, frozenset[str]] = {}


_FINAL_STATE = _State([_Arc(None, None, frozenset({_NULLABLE}))])


class RuleSet:
    """Compiled patterns. Threads can share one.

    Args:
        rules: The syntax tree of each rule. No rule may refer to itself, even indirectly.
        terminals: Rules implemented as functions.

    Attributes:
        vocabulary: Every word that occurs in a pattern.
        first_sets: The tokens that can start a match of each rule.
        wildcard_rules: The rules that can match at any token.
    """

    def __init__(self, rules: Mapping[str, Node], terminals: Mapping[str, Terminal]) -> None:
        self.vocabulary: set[str] = set()
        self.first_sets = {name: terminal.first_set for name, terminal in terminals.items()}
        self.terminals = terminals
        self.start_states: dict[str, _State] = {}
        self._rules = rules
        for name in rules:
            self._compile_rule(name)
        self.wildcard_rules = {name for name, keys in self.first_sets.items() if keys & _WILDCARDS}

    def select_branches(self, state: _State, key: str) -> _Branches:
        """Return the arcs of `state` that the token `key` can follow, and index them."""
        key = key if key in state.first_set else ANY_TOKEN
        if (branches := state.branches_by_key.get(key)) is None:
            branches, second_sets = [], []
            for arc in state.arcs:
                if key in arc.first_set or not _WILDCARDS.isdisjoint(arc.first_set):
                    second_sets.append(keys := self._compute_second_set(arc, key))
                    is_open = _NULLABLE in arc.first_set or not _WILDCARDS.isdisjoint(keys)
                    branches.append((arc, None if is_open else keys))
            state.second_sets[key] = _unite_sets(second_sets)
            state.branches_by_key[key] = branches
        return branches

    def _get_second_set(self, state: _State, key: str) -> frozenset[str]:
        self.select_branches(state, key)
        return state.second_sets[key if key in state.first_set else ANY_TOKEN]

    def _compute_second_set(self, arc: _Arc, key: str) -> frozenset[str]:
        """Return the tokens that can come next on a path by `arc` that starts with `key`."""
        node, target = arc.node, arc.target
        if target is None:
            return _NO_KEYS
        if type(node) is Word:
            return target.first_set
        if type(node) is not Reference:
            return self._get_second_set(target, key)
        if terminal := self.terminals.get(node.rule):
            return _unite_sets([target.first_set, terminal.second_set])
        second_set = self._get_second_set(self.start_states[node.rule], key)
        if _NULLABLE in second_set:
            second_set = second_set - {_NULLABLE} | target.first_set
        if _NULLABLE in self.first_sets[node.rule]:
            second_set |= self._get_second_set(target, key)
        return second_set

    def _compile_rule(self, name: str) -> frozenset[str]:
        if name not in self.first_sets:
            state = self.start_states[name] = _State(
                self._compile_node(self._rules[name], _FINAL_STATE)
            )
            self.first_sets[name] = state.first_set
        return self.first_sets[name]

    def _compile_node(self, node: Node, target: _State) -> list[_Arc]:
        """Return the first arcs of the paths that match `node` and continue at `target`."""
        match node:
            case Word(text):
                self.vocabulary.add(text)
                return [_Arc(node, target, frozenset({text}))]
            case Reference(rule):
                first_set = self._compile_rule(rule)
                if _NULLABLE in first_set:
                    first_set = first_set - {_NULLABLE} | target.first_set
                return [_Arc(node, target, first_set)]
            case Choice(options):
                return [arc for option in options for arc in self._compile_node(option, target)]
            case Sequence(items):
                for item in reversed(items[1:]):
                    target = _State(self._compile_node(item, target))
                return self._compile_node(items[0], target) if items else target.arcs
            case Lookahead(item) | Lookbehind(item):
                return [
                    _Arc(
                        node,
                        target,
                        target.first_set,
                        _State(self._compile_node(item, _FINAL_STATE)),
                    )
                ]
        return [_Arc(node, target, target.first_set)]


class Chart:
    """The memoized matches of a rule set in one utterance.

    Args:
        rule_set: The compiled patterns.
        tokens: The utterance.
        known_words: The task's vocabulary, which terminals must not treat as unknown.
    """

    def __init__(
        self, rule_set: RuleSet, tokens: SequenceType[Token], known_words: Container[str] = ()
    ) -> None:
        self.rule_set, self.tokens, self.known_words = rule_set, tokens, known_words
        self.texts = [*(token.text for token in tokens), _NULLABLE]
        self.keys = [DIGITS if text.isdecimal() else text for text in self.texts]
        self._second_keys = [*self.keys[1:], _NULLABLE]
        self._memo: dict[tuple[str, int], dict[int, Parts]] = {}

    def match_rule(self, name: str, start: int) -> dict[int, Parts]:
        """Return the parts of rule `name` for each end of a match from `start`, longest first."""
        rule_set = self.rule_set
        if (
            self.keys[start] not in rule_set.first_sets[name]
            and name not in rule_set.wildcard_rules
        ):
            return {}
        if (matches := self._memo.get((name, start))) is None:
            if terminal := rule_set.terminals.get(name):
                matches = dict(terminal.match(self, start))
            else:
                matches = {}
                self._search_paths(rule_set.start_states[name], start, {}, matches)
            if len(matches) > 1:  # so that "treinta y uno" is one number, and not two
                matches = {end: matches[end] for end in sorted(matches, reverse=True)}
            self._memo[name, start] = matches
        return matches

    def list_possible_starts(self, name: str) -> SequenceType[int]:
        """Return the indices of the tokens at which rule `name` may match, judged by two tokens."""
        rule_set = self.rule_set
        if name in rule_set.wildcard_rules:
            return range(len(self.tokens))
        first_set = rule_set.first_sets[name]
        if first_set.isdisjoint(self.keys):
            return ()
        starts = [index for index, key in enumerate(self.keys) if key in first_set]
        if (state := rule_set.start_states.get(name)) is None:
            return starts
        return [
            index
            for index in starts
            if (keys := state.second_sets.get(self.keys[index])) is None
            or self._second_keys[index] in keys
            or not _WILDCARDS.isdisjoint(keys)
        ]

    def find_longest_matches(self, name: str) -> list[tuple[int, int, Parts]]:
        """Return start, end and parts of the leftmost longest disjoint matches of rule `name`."""
        found, next_start = [], 0
        for start in self.list_possible_starts(name):
            if start >= next_start:
                matches = self.match_rule(name, start)
                if matches and (end := max(matches)) > start:
                    found.append((start, end, matches[end]))
                    next_start = end
        return found

    def has_boundary(self, symbol: str, index: int) -> bool:
        """Return whether the boundary `symbol` of the notation holds before token `index`."""
        if symbol == "^":
            return index == 0
        if index == len(self.tokens):
            return symbol in "$,"
        if symbol == ",":
            return self.tokens[index].follows_pause
        separator = self.tokens[index].separator
        if "¿" in separator:
            return "¿" in symbol
        if not self.tokens[index].follows_pause or "-" in separator:
            separator = separator.strip() or separator
        return len(separator) == 1 and separator in symbol[1:-1]

    def _search_paths(
        self, state: _State, index: int, parts: Parts, matches: dict[int, Parts]
    ) -> None:
        """Add to `matches` the first path from `state` at token `index` to each end index."""
        key, second_key = self.keys[index], self._second_keys[index]
        branches = state.branches_by_key.get(key) or self.rule_set.select_branches(state, key)
        for arc, second_set in branches:
            if second_set is not None and second_key not in second_set:
                continue
            node, target = arc.node, arc.target
            if target is None:
                matches.setdefault(index, parts)
            elif type(node) is Word:
                self._search_paths(target, index + 1, parts, matches)
            elif type(node) is Reference:
                for end, inner_parts in self.match_rule(node.rule, index).items():
                    if node.allowed_values is None or inner_parts["value"] in node.allowed_values:
                        self._search_paths(
                            target, end, _combine_parts(node, parts, inner_parts), matches
                        )
            elif type(node) is Assignment:
                self._search_paths(target, index, {**parts, **node.parts}, matches)
            elif type(node) is Boundary:
                if self.has_boundary(node.symbol, index):
                    self._search_paths(target, index, parts, matches)
            elif (test := arc.test) is not None:
                test_matches: dict[int, Parts] = {}
                if (test_index := index - (type(node) is Lookbehind)) >= 0:
                    self._search_paths(test, test_index, parts, test_matches)
                if bool(test_matches) == (type(node) is not Lookahead or node.is_positive):
                    self._search_paths(target, index, parts, matches)


def _unite_sets(sets: list[frozenset[str]]) -> frozenset[str]:
    """Return the union of `sets`, which is not a copy if only one of them has members."""
    nonempty = [each for each in sets if each]
    return nonempty[0] if len(nonempty) == 1 else _NO_KEYS.union(*nonempty)


def _combine_parts(reference: Reference, parts: Parts, inner_parts: Parts) -> Parts:
    key = reference.key
    if key is None:
        return {**parts, **inner_parts}
    if key == "_":
        return parts
    if reference.sign:
        return {**parts, key: parts.get(key, 0) + reference.sign * inner_parts["value"]}
    return {**parts, key: inner_parts.get("value", inner_parts)}
