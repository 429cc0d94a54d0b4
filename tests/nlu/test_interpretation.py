"""The general mechanisms, on a user's own grammar and on mentions from another NLU."""

from pathlib import Path

import pytest

from dihana_dm import DialogManager
from dihana_dm.nlu.interpretation import DialogContext, Mention, Polarity, interpret_mentions
from dihana_dm.nlu.lexicon import load_lexicon
from dihana_dm.nlu.lexicon.matcher import Chart
from dihana_dm.nlu.tokens import find_tokens
from dihana_dm.railway import Timetable

GRAMMAR = """<grammar root="phrase" xml:lang="{language}"><rule id="phrase"><one-of>
  <item>Leeds <tag>out.Destination = "Leeds"</tag></item>
  <item>Sheffield <tag>out.Destination = "Sheffield"</tag></item>
  <item><ruleref uri="bundled:en/when.grxml#date"/>
    <tag>out["Departure-Date"] = rules.date</tag></item>
  <item><ruleref uri="bundled:en/when.grxml#time"/>
    <tag>out["Departure-Hour"] = rules.time</tag></item>
</one-of></rule></grammar>"""


def hear_with_grammar(directory: Path, text, language="en"):
    pytest.importorskip("pynini")
    path = directory / "grammar.grxml"
    path.write_text(GRAMMAR.format(language=language), encoding="utf-8")
    return str(
        DialogManager("dihana", "wizard", grammar=path).start(today="2027-01-06").hear(text).turn
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Leeds, not Sheffield", "(Destination=Leeds)"),
        ("Leeds, I mean Sheffield", "(Destination=Sheffield)"),
        ("Shefield", "(Destination=Sheffield@0.4)"),
        ("I can't leave before 5 pm", "(Departure-Hour=after 17:00)"),
        ("um, Leeds please, thank you very much", "(Destination=Leeds)"),
        ("glorious Leeds", "(Destination=Leeds)"),
        ("glorious windswept rainy Leeds", "(Destination=Leeds@0.64)"),
        ("seven moons before tomorrow", "(Departure-Date=2027-01-07@0.4)"),
    ],
)
def test_own_grammar_gets_scope_coverage_and_near_names(tmp_path, text, expected):
    assert hear_with_grammar(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("history", "text", "expected"),
    [
        ([], "Morning!", None),
        ([], "hi, evening all", None),
        ([], "Afternoon, trains to Seville please", None),
        (["to Seville"], "Morning! And to Madrid?", None),
        ([], "Afternoon, please", "12:00-18:00"),
        ([], "morning trains to Seville", "05:00-13:00"),
        (["to Seville"], "Morning", "05:00-13:00"),
        ([], "ten to nine in the morning", "08:50"),
        ([], "ten to nine", "08:50"),
    ],
)
def test_hear_tells_greeting_from_time_of_day(history, text, expected):
    call = DialogManager("dihana", "wizard", language="en").start(today="2027-01-06")
    for earlier_text in history:
        call.hear(earlier_text)
    hour = call.hear(text).turn.attributes.get("Departure-Hour")
    assert (hour and hour.value) == expected


def test_grammar_in_language_without_lexicon_keeps_confidence(tmp_path):
    assert hear_with_grammar(tmp_path, "je veux aller à Leeds", "fr") == "(Destination=Leeds)"


def test_interpret_mentions_accepts_text_values():
    text, lexicon = "not sushi, and nothing over 50", load_lexicon("en")
    mentions = [Mention("food", "sushi", 1, 2), Mention("price", "over 50", 4, 6)]
    chart = Chart(lexicon.rule_set, find_tokens(text))
    result = interpret_mentions(text, chart, lexicon, mentions, DialogContext())
    assert [(mention.value, mention.polarity) for mention in result.mentions] == [
        ("sushi", Polarity.NEGATED),
        ("at most 50", Polarity.POSITIVE),
    ]


@pytest.fixture(scope="module")
def manager():
    return DialogManager("dihana", "wizard", language="en", backend=Timetable())


def hear_all(manager, *utterances):
    conversation = manager.start(today="2027-01-06")
    return [conversation.hear(utterance) for utterance in utterances][-1]


@pytest.mark.parametrize(
    ("wish", "quoted_text"),
    [
        ("with a student discount", '"student discount"'),
        ("for three passengers", '"three passengers"'),
        ("on a direct train", '"direct"'),
        ("via Cordoba", '"via Cordoba"'),
        ("with a hammock", '"with a hammock"'),
    ],
)
def test_answer_names_unsupported_wish(manager, wish, quoted_text):
    decision = hear_all(manager, f"Madrid to Seville tomorrow {wish}")
    assert decision.text.startswith(f"I can't take {quoted_text} into account.")
    assert decision.results


def test_notice_lasts_one_answer(manager):
    conversation = manager.start(today="2027-01-06")
    assert "discount" in conversation.hear("Madrid to Seville tomorrow with a discount").text
    assert "discount" not in conversation.respond("(Price)").text


@pytest.mark.parametrize(
    ("utterance", "expected_text"),
    [
        ("from Madrid to Narnia", 'I don\'t know "Narnia".'),
        ("I want to go to narnia", 'I don\'t know "narnia".'),
        ("from Madrid to Paris", "no station in Paris"),
        ("from Madrid to Seville on February 30", 'no such date as "on February 30"'),
    ],
)
def test_first_answer_reports_unknown_value(manager, utterance, expected_text):
    assert expected_text in hear_all(manager, utterance).text


def test_unknown_destination_withdraws_previous_one(manager):
    assert (
        "Destination"
        not in hear_all(manager, "Madrid to Seville tomorrow", "and to Narnia?").values
    )


def test_new_day_withdraws_hour_window(manager):
    decision = hear_all(manager, "Madrid to Seville tomorrow morning", "and on Friday?")
    assert "Departure-Hour" not in decision.values


def test_corrected_day_reads_back_hour_window(manager):
    decision = hear_all(manager, "Madrid to Seville tomorrow morning", "not tomorrow, Friday")
    assert "Friday 8 January in the morning" in decision.text


@pytest.mark.parametrize(
    "unit", ["not ", "no, ", "at 5 ", "Madird ", "to Soria or ", "any time but "]
)
def test_hear_accepts_repetitive_text_at_length_limit(manager, unit):
    assert hear_all(manager, unit * (10_000 // len(unit))).text


def test_unsure_no_does_not_end_call(manager):
    conversation = manager.start(today="2027-01-06")
    conversation.hear("Madrid to Seville tomorrow")
    assert [conversation.hear("no", confidence=0.6).done for _ in range(2)] == [False, True]
