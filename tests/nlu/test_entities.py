from datetime import date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dihana_dm import DihanaError
from dihana_dm.nlu.entities import ENTITY_TYPES, find_entities

FRIDAY = date(2019, 3, 1)
SPANISH_MONTHS = (
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
)


def list_entities(text, entity_type, language="en", today=FRIDAY):
    entities = find_entities(text, language, today, [entity_type])
    return [(entity.text, *entity.values) for entity in entities if not entity.is_weak]


@pytest.mark.parametrize(
    ("text", "entity_type", "expected"),
    [
        (
            "make it at half past six in the evening",
            "time",
            [("half past six in the evening", "18:30")],
        ),
        ("evening 6:30 works", "time", [("evening 6:30", "18:30")]),
        ('6 o"clock in the morning', "time", [('6 o"clock in the morning', "06:00")]),
        ("at 8", "time", [("8", "08:00", "20:00")]),
        ("tonight at 8", "time", [("8", "20:00")]),
        ("by 5 pm", "time", [("5 pm", "17:00")]),
        ("by 5 pm", "time_range", [("by 5 pm", "before 17:00")]),
        ("for about 10 people", "time", []),
        ("on the 8th of this month", "date", [("the 8th of this month", "2019-03-08")]),
        ("checking in the day after tomorrow", "date", [("the day after tomorrow", "2019-03-03")]),
        ("next Saturday", "date", [("next Saturday", "2019-03-02", "2019-03-09")]),
        ("on 5/4", "date", [("5/4", "2019-05-04", "2019-04-05")]),
        ("February 30", "date", [("February 30",)]),
        (
            "from April 3 until the 8th",
            "date",
            [("April 3", "2019-04-03"), ("the 8th", "2019-04-08", "2019-03-08")],
        ),
        ("send $22,869.21 now", "number", [("$22,869.21", "22869.21")]),
        ("twelve hundred bucks", "number", [("twelve hundred bucks", "1200")]),
        (
            "one thousand three hundred and eighty",
            "number",
            [("one thousand three hundred and eighty", "1380")],
        ),
        ("the second one, or a cheaper one, for one", "number", [("one", "1")]),
        ("two, three", "number", [("two", "2"), ("three", "3")]),
        ("that one, on March 8 at 8 pm", "number", []),
        ("no more than 50 euros", "number_range", [("no more than 50 euros", "at most 50")]),
    ],
)
def test_find_entities_gives_span_and_readings(text, entity_type, expected):
    assert list_entities(text, entity_type) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dos mil trescientos cuarenta y cinco", "2345"),
        ("1.200,50 euros", "1200.50"),
        ("una persona", "1"),
    ],
)
def test_find_entities_reads_spanish_numbers(text, expected):
    assert [value for _, value in list_entities(text, "number", "es")] == [expected]


def test_find_entities_marks_bare_number_as_weak_time_and_date():
    entities = find_entities("8", today=FRIDAY)
    assert {entity.type: entity.is_weak for entity in entities} == {
        "number": False,
        "time": True,
        "date": True,
    }


@settings(max_examples=60, derandomize=True)
@given(st.datetimes(datetime(2020, 1, 1), datetime(2099, 1, 1)))
def test_find_entities_inverts_strftime(moment):
    expected = [moment.strftime("%Y-%m-%d"), moment.strftime("%H:%M")]
    spanish_month = SPANISH_MONTHS.split()[moment.month - 1]
    for language, text in (
        ("en", moment.strftime("%B %d, %Y at %I:%M %p")),
        ("en", moment.strftime("on %d %b %Y at %I%M%p")),
        ("es", f"el {moment.day} de {spanish_month} de {moment:%Y a las %H:%M}"),
    ):
        entities = find_entities(text, language, FRIDAY, ["date", "time"])
        assert [entity.values[0] for entity in entities if not entity.is_weak] == expected, text


@settings(max_examples=40, derandomize=True)
@given(st.dates(date(2020, 1, 1), date(2099, 1, 1)), st.integers(2, 50))
def test_find_entities_offsets_match_timedelta(today, count):
    expected = (today + timedelta(days=1, weeks=count)).isoformat()
    for language, text in (
        ("en", f"{count} weeks from tomorrow"),
        ("es", f"{count} semanas después de mañana"),
    ):
        assert list_entities(text, "date", language, today) == [(text, expected)]


WORDS = """at 0 5 12 30 2099 99999999999999999999 to past half pm may next week of
las menos y de mil : / - $ ,"""


@settings(max_examples=150, derandomize=True)
@given(
    st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join),
    st.sampled_from(["en", "es"]),
)
def test_find_entities_spans_index_any_text(text, language):
    entities = find_entities(text, language, date(9999, 12, 20), ENTITY_TYPES)
    assert [text[entity.start : entity.end] for entity in entities] == [
        entity.text for entity in entities
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"language": "fr"}, "en, es, got 'fr'"), ({"types": ["day"]}, r"got \['day'\]")],
)
def test_find_entities_rejects_unknown_argument(options, message):
    with pytest.raises(DihanaError, match=message):
        find_entities("today", **options)
