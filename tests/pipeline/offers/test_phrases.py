"""Expressions about offers."""

import pytest

from dihana_dm.pipeline.offers import phrases


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The first one, please", 1),
        ("second option", 2),
        ("I'd like the third hotel", 3),
        ("not that, the 2nd", 2),
        ("not the first one, the second one", 2),
        ("a table for the first one", 1),
        ("el último", phrases.LAST),
        ("the previous one", phrases.PREVIOUS),
        ("I don't want the first one", None),
        ("cheaper than the first one", None),
        ("on the first", None),
        ("the first of March", None),
        ("first class", None),
    ],
)
def test_find_position_word_skips_dates_and_negations(text, expected):
    word = phrases.find_position_word(text, "hotel", allows_bare_ordinal=True)
    assert (word and phrases.parse_position(word)) == expected


def test_find_position_word_leaves_bare_ordinal_after_question():
    assert phrases.find_position_word("the first", "", allows_bare_ordinal=False) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("show me another", True),
        ("something else?", True),
        ("otra opción", True),
        ("I don't need another one", False),
        ("another day", False),
    ],
)
def test_requests_alternative_skips_negations(text, expected):
    assert phrases.requests_alternative(text) == expected


def test_find_superlative_skips_negation():
    assert phrases.find_superlative("the cheapest")[1].direction == "lowest"
    assert phrases.find_superlative("it needn't be the cheapest") is None


def test_is_acceptance_requires_whole_utterance():
    assert phrases.is_acceptance("OK, that one.")
    assert not phrases.is_acceptance("ok, but not that one")
