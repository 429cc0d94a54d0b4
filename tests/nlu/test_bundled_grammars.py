"""Phrases drawn from the bundled grammars themselves, to reach the paths that no example takes."""

from random import Random

import pytest

from dihana_dm import DialogManager, DihanaError
from dihana_dm.bundled import CORPORA
from dihana_dm.nlu.grammar.srgs import read_srgs

DRAWS = 40


def draw(tree, rules, rng):
    match tree:
        case ["sequence", *parts]:
            return [word for part in parts for word in draw(part, rules, rng)]
        case ["choice", *parts]:
            return draw(rng.choice(parts), rules, rng)
        case ["repeat", least, most, part]:
            return draw(["sequence", *[part] * rng.randint(least, most or least + 1)], rules, rng)
        case ["rule", name]:
            return draw(rules[name], rules, rng)
        case ["digits", least, most]:
            return [str(rng.choice([least, most, rng.randint(least, most)]))]
        case ["word", word, _]:
            return [word]
    return []


@pytest.mark.parametrize(("language", "before_an_hour"), [("es", "a las ocho"), ("en", "at eight")])
def test_whatever_a_rule_accepts_gets_an_answer(managers, language, before_an_hour):
    manager, rng = managers[language], Random(0)
    rules = read_srgs(CORPORA / manager.task.languages[language]["grammar"])["rules"]
    for tree in rules.values():
        for phrase in sorted({" ".join(draw(tree, rules, rng)) for _ in range(DRAWS)}):
            for words in phrase, f"{before_an_hour} {phrase}":
                assert manager.start(today="2027-01-04").hear(words).text


def test_a_lone_zero_is_on_the_hour(hear):
    assert hear("es", "a las ocho cero")[1]["Departure-Hour"] == "08:00"


@pytest.mark.parametrize(
    ("tag", "cause"),
    [
        ("out.hour = 8; out.minute = 'zero'", "'zero' as the minute"),
        ("out.day = null", "as the day"),
        ("out.hour = 8; out.until = 9", "9 as the until"),
    ],
)
def test_a_part_of_the_wrong_kind_is_named(managers, tmp_path, tag, cause):
    grammar = tmp_path / "slip.grxml"
    grammar.write_text(
        '<grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0" root="all">'
        '<rule id="all"><ruleref uri="#when"/><tag>out["Departure-Hour"] = rules.when</tag></rule>'
        f'<rule id="when">eight <tag>{tag}</tag></rule></grammar>'
    )
    with pytest.raises(DihanaError, match=f"{cause} of Departure-Hour"):
        DialogManager("dihana", "wizard", grammar=grammar).start().hear("eight")
