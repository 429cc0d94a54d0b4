"""Finds a compiled grammar's phrases anywhere in an utterance. It does not need pynini."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from dihana_dm.nlu.grammar.builtins import BUILTIN_RULES, get_builtin_value
from dihana_dm.nlu.grammar.tags import evaluate_tag
from dihana_dm.nlu.interpretation.mentions import NO_ITEM, Mention
from dihana_dm.nlu.lexicon import load_lexicon
from dihana_dm.nlu.lexicon.matcher import ANY_TOKEN, DIGITS, Chart
from dihana_dm.nlu.lexicon.terminals import MAX_DIGIT_COUNT
from dihana_dm.nlu.tokens import Token, split_tokens

type Names = Mapping[str, Mapping[str, str]]
"""For each `backend:LIST` of a grammar: what callers say, and the value that it stands for."""
type _Trace = tuple[Any, ...]
"""The steps of a match that bear on its value. Only those of the winners are evaluated."""

WILDCARD_PREFIX = "\0"
"""A token of this prefix and a list's name matches `backend:LIST`, with itself as the value."""
_NULLABLE = ""  # in a first set: the rule may match no token
_NAME = "@"  # in a first set: any name of the backend
_ANCHOR_WEIGHT = 0.01  # of two readings of the same words, one tied to the start or the end wins


class CompiledRule(TypedDict):
    """One rule. `arcs[state]` lists `[next state, *step]`, and a step is one of:

    `"word", word, spelling` | `"rule", name` | `"tag", assignments` | `"weight", logarithm` |
    `"digits", minimum, maximum` | `"names", list` | `"builtin", name, language` |
    `"start"` | `"end"`
    """

    start: int
    finals: list[int]
    arcs: list[list[list[Any]]]


class Phrase(NamedTuple):
    """The tokens `[start:end]` of an utterance, and the root rule's value for them."""

    start: int
    end: int
    value: Any


class _Match(NamedTuple):
    weight: float
    trace: _Trace


class _IndexedRule:
    """A compiled rule whose word arcs are indexed by word, and other arcs by their first sets."""

    def __init__(self, rule: CompiledRule, get_first_set: Callable[[list[Any]], set[str]]) -> None:
        self.start, self.finals = rule["start"], set(rule["finals"])
        self.word_arcs: list[dict[str, list[tuple[int, str]]]] = [{} for _ in rule["arcs"]]
        self.other_arcs = [
            [(arc, get_first_set(arc[1:])) for arc in arcs if arc[1] != "word"]
            for arcs in rule["arcs"]
        ]
        for arcs_by_word, arcs in zip(self.word_arcs, rule["arcs"], strict=True):
            for target, kind, *arguments in arcs:
                if kind == "word":
                    arcs_by_word.setdefault(arguments[0], []).append((target, arguments[1]))


class Grammar:
    """Compiled rules, ready to match. Read-only, so threads can share one.

    Args:
        root: The name of the rule that describes one phrase.
        rules: Each compiled rule, by name.
        names: The backend's name lists.

    Attributes:
        vocabulary: Every word of the rules and the names.
        name_words: The words of the names, and those that the rules spell with a capital.
        assigned_names: The names that the tags assign.
        list_names: The `backend:` lists that the rules refer to.
        builtin_languages: The languages of the `builtin:` rules that they refer to.
    """

    def __init__(
        self, root: str, rules: Mapping[str, CompiledRule], names: Names | None = None
    ) -> None:
        self.root = root
        self._compiled_rules, self.rules = rules, dict[str, _IndexedRule]()
        steps = defaultdict(list)
        for _, kind, *arguments in (
            arc for rule in rules.values() for arcs in rule["arcs"] for arc in arcs
        ):
            steps[kind].append(arguments)
        self.assigned_names: set[str] = {key for (tag,) in steps["tag"] for key, _ in tag if key}
        self.list_names = sorted({list_name for (list_name,) in steps["names"]})
        self.builtin_languages: list[str] = sorted({language for _, language in steps["builtin"]})
        self.name_words = {word for word, spelling in steps["word"] if spelling[:1].isupper()}
        self.names_by_first_word: dict[str, dict[str, list[tuple[list[str], str]]]] = {}
        for list_name in self.list_names:
            wildcard = WILDCARD_PREFIX + list_name
            self.names_by_first_word[wildcard] = {list_name: [([wildcard], wildcard)]}
            for spoken_name, value in (names or {}).get(list_name, {}).items():
                if name_tokens := split_tokens(spoken_name):
                    lists = self.names_by_first_word.setdefault(name_tokens[0], {})
                    lists.setdefault(list_name, []).append((name_tokens, value))
                    self.name_words.update(name_tokens)
        self.vocabulary = self.name_words | {word for word, _ in steps["word"]}
        self.first_sets: dict[str, set[str]] = {}
        for name in rules:
            self._compute_first_set(name)

    def _compute_first_set(self, name: str) -> set[str]:
        """Return the tokens that can start a match of rule `name`."""
        if name not in self.first_sets:
            rule = _IndexedRule(self._compiled_rules[name], self._get_step_first_set)
            self.rules[name], first_set = rule, set[str]()
            reached_states = [rule.start]
            for state in reached_states:
                first_set.update(rule.word_arcs[state], [_NULLABLE] * (state in rule.finals))
                for (target, *_), step_first_set in rule.other_arcs[state]:
                    first_set |= step_first_set - {_NULLABLE}
                    if _NULLABLE in step_first_set and target not in reached_states:
                        reached_states.append(target)
            self.first_sets[name] = first_set
        return self.first_sets[name]

    def _get_step_first_set(self, step: list[Any]) -> set[str]:
        match step:
            case ["rule", name]:
                return self._compute_first_set(name)
            case ["builtin", name, language]:
                return set(load_lexicon(language).rule_set.first_sets[BUILTIN_RULES[name]])
        return {{"digits": DIGITS, "names": _NAME}.get(step[0], _NULLABLE)}

    def find_matches(self, tokens: Sequence[Token], chart: Chart | None = None) -> list[Phrase]:
        """Return the root rule's matches that cover most tokens; then fewest; then heaviest.

        Args:
            tokens: The utterance.
            chart: A lexicon chart of `tokens` to share, for the `builtin:` rules of its language.
        """
        parse = _Parse(self, tokens, chart)
        scores = [(0, 0, 0.0)] * (len(tokens) + 1)
        best_ends = [0] * len(tokens)
        for start in reversed(range(len(tokens))):
            scores[start] = scores[start + 1]
            if self.first_sets[self.root].isdisjoint(parse.keys[start]):
                continue
            for end, match in sorted(parse.match_rule(self.root, start).items()):
                covered_count, phrase_score, weight = scores[end]
                score = (covered_count + end - start, phrase_score - 1, weight + match.weight)
                if end > start and score >= scores[start]:
                    scores[start], best_ends[start] = score, end
        phrases, start = [], 0
        while start < len(tokens):
            if end := best_ends[start]:
                value, _ = _evaluate_trace(parse.match_rule(self.root, start)[end].trace)
                phrases.append(Phrase(start, end, value))
            start = end or start + 1
        return phrases


class _Parse:
    """The memoized matches of each rule from each token of one utterance."""

    def __init__(self, grammar: Grammar, tokens: Sequence[Token], chart: Chart | None) -> None:
        self._grammar, self._texts = grammar, [*(token.text for token in tokens), ""]
        self.keys = [
            (
                _NULLABLE,
                ANY_TOKEN,
                text,
                DIGITS * text.isdecimal(),
                _NAME * (text in grammar.names_by_first_word),
            )
            for text in self._texts
        ]
        self._charts = {}
        for language in grammar.builtin_languages:
            rule_set = load_lexicon(language).rule_set
            is_shared = chart is not None and chart.rule_set is rule_set
            self._charts[language] = (
                chart if chart and is_shared else Chart(rule_set, tokens, grammar.vocabulary)
            )
        self._memo: dict[tuple[str, int], dict[int, _Match]] = {}

    def match_rule(self, name: str, start: int) -> dict[int, _Match]:
        """Return the heaviest match of rule `name` from token `start`, for each end index."""
        if (matches := self._memo.get((name, start))) is None:
            matches = self._memo[name, start] = self._search_rule(self._grammar.rules[name], start)
        return matches

    def _search_rule(self, rule: _IndexedRule, start: int) -> dict[int, _Match]:
        matches: dict[int, _Match] = {}
        best_weights: dict[tuple[int, int], float] = {}
        # More steps without a token than there are states means an empty loop.
        paths: list[tuple[int, int, float, _Trace, int]] = [(rule.start, start, 0.0, (), 0)]
        while paths:
            state, index, weight, trace, empty_step_count = paths.pop()
            is_dominated = weight <= best_weights.get((state, index), -math.inf)
            if is_dominated or empty_step_count > len(rule.other_arcs):
                continue
            best_weights[state, index] = weight
            if state in rule.finals and (index not in matches or weight > matches[index].weight):
                matches[index] = _Match(weight, trace)
            keys = self.keys[index]
            for arc, first_set in rule.other_arcs[state]:
                if first_set.isdisjoint(keys):
                    continue
                if arc[1] != "rule":
                    for end, gain, steps in self._follow_arc(arc, index):
                        next_count = (empty_step_count + 1) * (end == index)
                        paths.append((arc[0], end, weight + gain, trace + steps, next_count))
                    continue
                for end, match in self.match_rule(arc[2], index).items():
                    next_trace = (*trace, ("rule", arc[2], match.trace))
                    next_count = (empty_step_count + 1) * (end == index)
                    paths.append((arc[0], end, weight + match.weight, next_trace, next_count))
            for target, spelling in rule.word_arcs[state].get(self._texts[index], ()):
                paths.append((target, index + 1, weight, (*trace, ("word", spelling)), 0))
        return matches

    def _follow_arc(self, arc: list[Any], index: int) -> Iterator[tuple[int, float, _Trace]]:
        text = self._texts[index]
        match arc:
            case [_, "tag", assignments]:
                yield index, 0.0, (("tag", assignments),)
            case [_, "builtin", name, language]:
                for end, parts in (
                    self._charts[language].match_rule(BUILTIN_RULES[name], index).items()
                ):
                    spelling = " ".join(self._texts[index:end])
                    yield end, 0.0, (("value", name, get_builtin_value(parts), spelling),)
            case [_, "weight", gain]:
                yield index, gain, ()
            case [_, "start"] if index == 0:
                yield index, _ANCHOR_WEIGHT, ()
            case [_, "end"] if not text:
                yield index, _ANCHOR_WEIGHT, ()
            case [_, "digits", minimum, maximum] if text.isdecimal():
                if len(text) <= MAX_DIGIT_COUNT and minimum <= int(text) <= maximum:
                    yield index + 1, 0.0, (("value", "digits", int(text), text),)
            case [_, "names", list_name]:
                lists = self._grammar.names_by_first_word.get(text, {})
                for name_tokens, value in lists.get(list_name, ()):
                    if self._texts[index : index + len(name_tokens)] == name_tokens:
                        yield index + len(name_tokens), 0.0, (("value", list_name, value, value),)


def convert_phrases(phrases: Sequence[Phrase]) -> list[Mention]:
    """Return a mention for each name that the value of a phrase assigns."""
    mentions = []
    for start, end, value in phrases:
        items = value if isinstance(value, dict) and value else {NO_ITEM: True}
        is_weak = "weak" in items
        mentions += [
            Mention(name, item, start, end, is_weak=is_weak) for name, item in items.items()
        ]
    return mentions


def _evaluate_trace(trace: _Trace) -> tuple[Any, str]:
    """Return a match's value and text. With no tag, the value is the last reference's or text."""
    out: Any = {}
    rule_values: dict[str, Any] = {}
    spellings, has_tag = [], False
    for kind, argument, *results in trace:
        if kind == "tag":
            out, has_tag = evaluate_tag(argument, out, rule_values), True
        elif kind == "word":
            spellings.append(argument)
        else:
            name = argument.rpartition("#")[2]
            rule_values.pop(name, None)
            rule_values[name], text = _evaluate_trace(results[0]) if kind == "rule" else results
            spellings.append(text)
    text = " ".join(filter(None, spellings))
    return out if has_tag else next(reversed(rule_values.values()), text), text
