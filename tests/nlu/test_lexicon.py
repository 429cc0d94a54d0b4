import random
import re

import pytest

from dihana_dm.nlu.lexicon import LANGUAGES, load_lexicon
from dihana_dm.nlu.lexicon.matcher import Chart, RuleSet
from dihana_dm.nlu.lexicon.notation import parse_pattern
from dihana_dm.nlu.tokens import find_tokens


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("a [b] | c", "a b c a", [(0, 2, {}), (2, 3, {}), (3, 4, {})]),
        ("a {x=1} | a {x=2}", "a", [(0, 1, {"x": 1})]),
        ("<n:two> <-n:two> <+n:two 0-5>", "two two two", [(0, 3, {"n": 2})]),
        ("<n:two 3-9>", "two", []),
        ("a !b", "a b a c", [(2, 3, {})]),
        ("~b a &c", "a c b a c", [(3, 4, {})]),
        ("^ a | b $", "a a b b", [(0, 1, {}), (3, 4, {})]),
        ("a ':' b | c , d", "a b a:b c d c, d", [(2, 4, {}), (6, 8, {})]),
    ],
)
def test_chart_matches_notation(pattern, text, expected):
    rule_set = RuleSet({"main": parse_pattern(pattern), "two": parse_pattern("two {value=2}")}, {})
    assert Chart(rule_set, find_tokens(text)).find_longest_matches("main") == expected


def generate_pattern(rng, rule_expressions, depth=0):
    """Return a random pattern over the words a, b and c, and the same as a regular expression."""
    kind = rng.choice("wwr" if depth > 2 else "wrsssco!")
    if kind in "wr":
        return rng.choice([*zip("abc", "abc", strict=True), *rule_expressions.items()])
    (first, first_regex), (second, second_regex) = (
        generate_pattern(rng, rule_expressions, depth + 1) for _ in range(2)
    )
    return {
        "s": (f"({first} {second})", f"({first_regex}{second_regex})"),
        "c": (f"({first} | {second})", f"({first_regex}|{second_regex})"),
        "o": (f"[{first}]", f"({first_regex})?"),
        "!": (f"(!{first} {second})", f"((?!{first_regex}){second_regex})"),
    }[kind]


@pytest.mark.parametrize("seed", range(40))
def test_match_rule_equals_regular_expression(seed):
    rng, patterns, expressions = random.Random(seed), {}, {}
    for name in "inner", "middle", "main":
        patterns[name], expressions[f"<{name}>"] = generate_pattern(rng, expressions)
    rule_set = RuleSet({name: parse_pattern(text) for name, text in patterns.items()}, {})
    for _ in range(10):
        letters = "".join(rng.choices("abcd", k=6))
        chart = Chart(rule_set, find_tokens(" ".join(letters)))
        for start in range(6):
            expected_ends = {
                end
                for end in range(start, 7)
                if re.fullmatch(f"{expressions['<main>']}.{{{6 - end}}}", letters[start:])
            }
            assert set(chart.match_rule("main", start)) == expected_ends
            assert not expected_ends or start in chart.list_possible_starts("main")


@pytest.mark.parametrize("pattern", ["(a", "a ]", "[a)", "a %"])
def test_parse_pattern_rejects_malformed_pattern(pattern):
    with pytest.raises(ValueError, match="pattern"):
        parse_pattern(pattern)


def test_lexicons_define_the_same_word_classes_and_sentences():
    first, *others = map(load_lexicon, LANGUAGES)
    for lexicon in others:
        assert lexicon.word_classes.keys() == first.word_classes.keys()
        assert lexicon.sentences.keys() == first.sentences.keys()
