from datetime import date

import pytest

from dihana_dm import DialogManager
from dihana_dm.railway import Timetable

QUERY = {"Origin": "Madrid", "Destination": "Sevilla", "Departure-Date": "2027-01-07"}


@pytest.fixture(scope="module")
def timetable():
    return Timetable(today=date(2027, 1, 7))


@pytest.mark.parametrize(
    ("attribute", "exclusion", "is_kept"),
    [
        ("Train-Type", "except AVE", lambda row: row["type"] != "AVE"),
        ("Departure-Hour", "except 05:00-13:00", lambda row: row["departure"] > "13:00"),
        (
            "Order-Number",
            "except 1",
            lambda row: row["departure"] != "06:30" or row["type"] != "AVE",
        ),
    ],
)
def test_timetable_removes_excluded_rides(timetable, attribute, exclusion, is_kept):
    all_rows = timetable(["Hour"], QUERY).results
    rows = timetable(["Hour"], QUERY | {attribute: exclusion}).results
    assert 0 < len(rows) < len(all_rows)
    assert rows == list(filter(is_kept, all_rows))


def test_timetable_skips_excluded_date(timetable):
    lookup = timetable(["Hour"], QUERY | {"Departure-Date": "except 2027-01-07"})
    assert lookup.facts["chosen_date"] == "2027-01-08"


def test_timetable_prices_other_class(timetable):
    rows = timetable(["Price"], QUERY | {"Class": "except turista"}).results
    assert rows == timetable(["Price"], QUERY | {"Class": "preferente"}).results


def test_timetable_reports_that_all_rides_are_excluded(timetable):
    lookup = timetable(["Hour"], QUERY | {"Departure-Hour": "except 00:00-23:59"})
    assert (lookup.results, lookup.facts["problem"]) == ([], "all-excluded")


@pytest.mark.parametrize(
    ("language", "utterance", "read_back"),
    [
        ("en", "Madrid to Seville tomorrow, anything but the AVE", "but not by AVE"),
        ("es", "de Madrid a Sevilla mañana, que no sea AVE", "pero no en AVE"),
    ],
)
def test_hear_honours_and_reads_back_exclusion(timetable, language, utterance, read_back):
    manager = DialogManager("dihana", "wizard", language=language, backend=timetable)
    decision = manager.start(today="2027-01-06").hear(utterance)
    assert decision.exclusions == {"Train-Type": ("AVE",)}
    assert "Train-Type" not in decision.values
    assert read_back in decision.text
    assert decision.results
    assert "AVE" not in {row["type"] for row in decision.results}
