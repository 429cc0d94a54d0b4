"""The meaning that the GTFS reference gives to each field, as the caller hears it."""

from datetime import date

import pytest

from dihana_dm import DialogManager, DihanaError, UserTurn
from dihana_dm.railway import Timetable

THURSDAY, FRIDAY = "2027-01-07", "2027-01-08"
HEADERS = {
    "stops": "stop_id,stop_name,wheelchair_boarding,parent_station",
    "routes": "route_id,route_short_name,route_type,agency_id",
    "trips": "trip_id,route_id,service_id,wheelchair_accessible,block_id",
    "stop_times": "trip_id,stop_id,stop_sequence,departure_time,"
    "pickup_type,drop_off_type,location_id",
    "calendar_dates": "service_id,date,exception_type",
    "fare_attributes": "fare_id,price,currency_type,agency_id",
}
DEFAULT_ROWS = {
    "stops": "A,Alderby B,Brinton M,Midham N,Norby",
    "routes": "ave,AVE,2,rail avlo,Avlo,2,rail bus,Shuttle,3,road",
    "trips": "1,ave,thu",
    "stop_times": "1,A,1,08:00 1,B,2,09:00",
    "calendar_dates": "thu,20270107,1 fri,20270108,1",
    "fare_attributes": "",
}
TWO_TRIP_TIMES = "1,A,1,08:00 1,B,2,09:00 2,A,1,10:00 2,B,2,11:00"


@pytest.fixture
def create_timetable(tmp_path):
    def write_feed(today=date(2027, 1, 6), **rows):
        for name, text in (DEFAULT_ROWS | rows).items():
            (tmp_path / f"{name}.txt").write_text("\n".join([HEADERS[name], *text.split()]))
        return Timetable(tmp_path, today=today)

    return write_feed


def ask_manager(timetable, concept="Hour", language="en", day=THURSDAY, **extra_values):
    values = {"Origin": "Alderby", "Destination": "Brinton", "Departure-Date": day}
    values |= {name.replace("_", "-"): value for name, value in extra_values.items()}
    manager = DialogManager("dihana", "wizard", language=language, backend=timetable, nlu=False)
    turn = UserTurn([concept], {name: value for name, value in values.items() if value})
    call = manager.start(defaults={"Class": None})
    decision = call.respond(turn)
    return (
        decision
        if "Confirmation" not in decision.answer or "Answer" in decision.answer
        else call.respond("(Affirmation)")
    )


def get_departures(decision):
    return [row["departure"] for row in decision.results]


@pytest.mark.parametrize(
    ("flag", "stops", "expected"),
    [
        ("0", "A,Alderby", "The timetable says nothing about wheelchair access"),
        ("1", "A,Alderby", "Yes, that train has wheelchair access"),
        ("2", "A,Alderby", "No, that train doesn't have wheelchair access"),
        ("1", "A,Alderby,2", "No, wheelchairs can't board or alight at Alderby"),
        ("1", "A,Alderby,0,P P,Alderby,2", "No, wheelchairs can't board or alight at Alderby"),
        ("1", "A,Alderby,1,P P,Alderby,2", "Yes, that train has wheelchair access"),
    ],
)
def test_wheelchair_answer_follows_trip_and_stop(create_timetable, flag, stops, expected):
    timetable = create_timetable(trips=f"1,ave,thu,{flag} 2,ave,fri,1", stops=f"{stops} B,Brinton")
    assert expected in ask_manager(timetable, "Services", Services="wheelchairs").text


def test_service_constraint_keeps_train_without_data_and_says_so(create_timetable):
    timetable = create_timetable(trips="1,ave,thu,0 2,ave,thu,2", stop_times=TWO_TRIP_TIMES)
    decision = ask_manager(timetable, Services="wheelchairs")
    assert get_departures(decision) == ["08:00"]
    assert "says nothing about wheelchair access" in decision.text


@pytest.mark.parametrize("concept", ["Hour", "Trip-Time", "Train-Type"])
@pytest.mark.parametrize(("language", "expected"), [("en", " bus "), ("es", " autobús ")])
def test_bus_is_not_called_a_train(create_timetable, concept, language, expected):
    assert expected in ask_manager(create_timetable(trips="1,bus,thu"), concept, language).text


def test_mixed_vehicles_are_named_for_each_ride(create_timetable):
    timetable = create_timetable(trips="1,ave,thu 2,bus,thu", stop_times=TWO_TRIP_TIMES)
    text = ask_manager(timetable).text
    assert "2 services" in text
    assert "9:00 am, by train" in text
    assert "11:00 am, by bus" in text


def test_fare_applies_only_to_its_agency(create_timetable):
    timetable = create_timetable(fare_attributes="a,2,EUR,road b,20,EUR,rail")
    assert [row["price"] for row in ask_manager(timetable, "Price").results] == [20]


def test_expired_feed_quotes_no_fare_for_today(create_timetable):
    timetable = create_timetable(today=date(2037, 1, 1), fare_attributes="b,20,EUR")
    lookup = timetable(["Price"], {"Origin": "Alderby", "Destination": "Brinton"})
    assert (lookup.results, lookup.facts["problem"]) == ([], "outside-calendar")


def test_flex_row_is_skipped(create_timetable):
    timetable = create_timetable(stop_times="1,A,1,08:00 1,,2,,2,2,zone 1,B,3,09:00")
    assert get_departures(ask_manager(timetable)) == ["08:00"]


@pytest.mark.parametrize("stop_times", ["", "9,A,1,08:00 9,B,2,09:00", "1,A,1 1,B,2"])
def test_feed_without_usable_stop_time_is_refused(create_timetable, stop_times):
    with pytest.raises(DihanaError, match=r"stop_times\.txt has no timed row"):
        create_timetable(stop_times=stop_times)


@pytest.mark.parametrize(
    ("blocks", "expected"), [("xxx", [("08:00", "10:00", None, 5)]), ("xyz", [])]
)
def test_block_is_one_through_train(create_timetable, blocks, expected):
    timetable = create_timetable(
        trips=" ".join(f"{number},ave,thu,,{block}" for number, block in enumerate(blocks, 1)),
        stop_times="1,A,1,08:00 1,M,2,08:30 2,M,1,08:32 2,N,2,09:00 3,N,1,09:02 3,B,2,10:00",
        fare_attributes="flat,5,EUR",
    )
    rows = ask_manager(timetable).results
    assert [
        (row["departure"], row["arrival"], row["change"], row["price"]) for row in rows
    ] == expected


def test_block_gives_no_ride_to_terminus_and_back(create_timetable):
    timetable = create_timetable(
        trips="1,ave,thu,,x 2,ave,thu,,x",
        stop_times="1,A,1,08:00 1,M,2,08:30 2,M,1,08:32 2,A,2,09:00 2,B,3,10:00",
    )
    assert get_departures(ask_manager(timetable)) == ["09:00"]


@pytest.mark.parametrize(
    ("stop_times", "station"),
    [("1,A,1,08:00,2 1,B,2,09:00", "Alderby"), ("1,A,1,08:00 1,B,2,09:00,,3", "Brinton")],
)
def test_arranged_stop_is_announced(create_timetable, stop_times, station):
    text = ask_manager(create_timetable(stop_times=stop_times)).text
    assert f"the stop at {station} must be booked" in text


@pytest.mark.parametrize(
    ("day", "constraint", "expected"),
    [
        (FRIDAY, {"Departure_Hour": "before 04:00"}, ["01:30", "03:35"]),
        (FRIDAY, {"Arrival_Hour": "before 04:00"}, ["01:30"]),
        (THURSDAY, {"Departure_Hour": "23:00-04:00"}, ["01:30", "03:35"]),
    ],
)
def test_hours_reach_across_start_of_service_day(create_timetable, day, constraint, expected):
    timetable = create_timetable(
        trips="1,ave,thu 2,ave,fri", stop_times="1,A,1,25:30 1,B,2,26:30 2,A,1,03:35 2,B,2,04:35"
    )
    assert get_departures(ask_manager(timetable, day=day, **constraint)) == expected


@pytest.mark.parametrize(
    ("arrival", "expected"),
    [
        ("22:00", "10:00 pm."),
        ("30:00", "6:00 am the next day."),
        ("54:00", "6:00 am 2 days later."),
    ],
)
def test_arrival_day_is_counted_from_departure(create_timetable, arrival, expected):
    timetable = create_timetable(stop_times=f"1,A,1,20:00 1,B,2,{arrival}")
    assert expected in ask_manager(timetable).text


def test_cheapest_without_fares_picks_no_train(create_timetable):
    timetable = create_timetable(trips="1,ave,thu 2,ave,thu", stop_times=TWO_TRIP_TIMES)
    decision = ask_manager(timetable, Order_Number="cheapest")
    assert get_departures(decision) == ["08:00", "10:00"]
    assert "can't tell which is cheapest" in decision.text


@pytest.mark.parametrize("train_type", ["AVE", "Avlo"])
@pytest.mark.parametrize(
    "stop_times",
    [
        "1,A,1,08:00 1,B,2,09:00 2,A,1,08:00 2,B,2,09:00",
        "1,A,1,07:00 1,M,2,08:00 2,A,1,07:30 2,M,2,08:00 3,M,1,08:30 3,B,2,09:00",
    ],
)
def test_train_of_each_type_is_found_beside_an_equal_one(create_timetable, train_type, stop_times):
    timetable = create_timetable(trips="1,ave,thu 2,avlo,thu 3,bus,thu", stop_times=stop_times)
    (row,) = ask_manager(timetable, Train_Type=train_type).results
    assert row["type"].startswith(train_type)
