import csv
import io
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from dihana_dm import DihanaError
from dihana_dm.railway import Timetable

FEED = {
    "stops": """stop_id,stop_name,stop_lat,stop_lon,zone_id
n,Alba-North,40.00,0,1
s,Alba-South,40.02,0,1
x,Alba de Lejos,43,0,
m,Mesa,41,0,
b,Brena,42,0,2
c,Cumbre,42,1,3""",
    "routes": "route_id,route_short_name,services\nf,Flash,cafe wifi\nl,Local,",
    "trips": """trip_id,route_id,service_id,bikes_allowed
early,l,week,1
quick,f,week,2
night,l,week,1
feast,f,feast,
hill,l,week,""",
    "stop_times": """trip_id,arrival_time,departure_time,stop_id,stop_sequence,pickup_type
early,7:00:00,7:00:00,n,1,
early,07:10:00,07:10:00,s,2,
early,,,m,9,
early,09:10:00,09:10:00,b,10,
quick,12:00:00,12:00:00,n,1,
quick,12:30:00,12:30:00,m,2,1
quick,13:00:00,13:00:00,b,3,
night,23:30:00,23:30:00,n,1,
night,24:40:00,24:40:00,m,2,
night,27:30:00,27:30:00,b,3,
feast,10:00:00,10:00:00,x,1,
feast,11:00:00,11:00:00,b,2,
hill,00:00:00,00:00:00,b,1,
hill,00:30:00,00:30:00,c,2,""",
    "frequencies": "trip_id,start_time,end_time,headway_secs\nhill,09:15:00,14:15:00,3600",
    "calendar": """\
service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date
week,1,1,1,1,1,0,0,20270101,20270131""",
    "calendar_dates": "service_id,date,exception_type\nweek,20270106,2\nfeast,20270106,1",
    "fare_attributes": "fare_id,price,currency_type\nslow,10,EUR\nfast,25.5,EUR\nup,2,EUR",
    "fare_rules": "fare_id,route_id,origin_id,destination_id\nslow,l,1,2\nfast,f,1,2\nup,,2,3",
}
MONDAY, HOLIDAY, SATURDAY, SUNDAY = "2027-01-04", "2027-01-06", "2027-01-09", "2027-01-10"


def write_feed(directory, transform=lambda text: text, **files):
    directory.mkdir(exist_ok=True)
    for name, text in (FEED | files).items():
        if text is not None:
            (directory / f"{name}.txt").write_bytes(transform(text).encode())
    return directory


@pytest.fixture(scope="module")
def small_timetable(tmp_path_factory):
    return Timetable(write_feed(tmp_path_factory.mktemp("feed")), today=date(2027, 1, 9))


@pytest.fixture(scope="module")
def renfe_timetable(shared):
    return Timetable(shared / "gtfs" / "renfe-2022.zip")


def query_timetable(timetable, origin="Alba", destination="Brena", day=MONDAY, **extra_values):
    values = {
        "Origin": origin,
        "Destination": destination,
        "Departure-Date": day,
        "Class": "turista",
    }
    values |= {name.replace("_", "-"): value for name, value in extra_values.items()}
    return timetable(("Hour",), {name: value for name, value in values.items() if value})


def get_departures(lookup):
    return [row["departure"] for row in lookup.results]


@pytest.mark.parametrize(
    ("constraints", "expected"),
    [
        ({}, ["07:00", "12:00", "23:30"]),
        ({"day": None}, ["07:00", "12:00", "23:30"]),
        ({"origin": "alba south"}, ["07:10"]),
        ({"Departure_Hour": "after 12:00"}, ["12:00", "23:30"]),
        ({"Arrival_Hour": "before 10:00"}, ["07:00"]),
        ({"Departure_Hour": "11:55"}, ["12:00"]),
        ({"Departure_Hour": "10:00"}, ["07:00", "12:00"]),
        ({"Departure_Hour": "12:00", "Order_Number": "2"}, ["23:30"]),
        ({"Order_Number": "1"}, ["07:00"]),
        ({"Order_Number": "last"}, ["23:30"]),
        ({"Order_Number": "last-1"}, ["12:00"]),
        ({"Order_Number": "fastest"}, ["12:00"]),
        ({"Order_Number": "cheapest", "Departure_Hour": "after 08:00"}, ["23:30"]),
        ({"Train_Type": "local"}, ["07:00", "23:30"]),
        ({"Services": "wifi"}, ["12:00"]),
        ({"Services": "bicycles"}, ["07:00", "23:30"]),
        ({"origin": "Alba de Lejos", "day": HOLIDAY}, ["10:00"]),
        # Mesa has an interpolated time, a train without pickup, and one after midnight.
        ({"origin": "Mesa"}, ["08:10", "00:40"]),
        ({"origin": "Mesa", "day": SATURDAY}, ["00:40"]),
        ({"origin": "Mesa", "day": "2027-01-05", "Departure_Hour": "before 02:00"}, ["00:40"]),
        ({"day": None, "Arrival_Date": SATURDAY}, ["23:30"]),
        ({"day": None, "Arrival_Date": MONDAY}, ["07:00", "12:00"]),
        (
            {"origin": "Brena", "destination": "Cumbre"},
            ["09:15", "10:15", "11:15", "12:15", "13:15"],
        ),
    ],
)
def test_timetable_returns_departures_matching_constraints(small_timetable, constraints, expected):
    assert get_departures(query_timetable(small_timetable, **constraints)) == expected


@pytest.mark.parametrize(
    ("constraints", "problem"),
    [
        ({"day": HOLIDAY}, "no-train"),
        ({"day": SUNDAY}, "no-train"),
        ({"origin": "Brena", "destination": "Alba"}, "no-train"),
        ({"day": "2027-03-01"}, "outside-calendar"),
        ({"day": "viernes"}, "unknown-date"),
        ({"origin": "Narnia"}, "unknown-place"),
        ({"origin": "Brena"}, "same-place"),
        ({"Departure_Hour": "13:00-15:00"}, "not-at-that-hour"),
        ({"Departure_Hour": "soon"}, "unknown-hour"),
        ({"Train_Type": "AVE"}, "no-such-type"),
        ({"Order_Number": "4"}, "no-such-position"),
    ],
)
def test_timetable_reports_problem_without_results(small_timetable, constraints, problem):
    lookup = query_timetable(small_timetable, **constraints)
    assert (lookup.results, lookup.context, lookup.facts["problem"]) == (
        [],
        {"matches": "none"},
        problem,
    )


def test_timetable_rows_contain_type_duration_and_price(small_timetable):
    _, quick, night = query_timetable(small_timetable).results
    assert (quick["type"], quick["duration"], quick["price"]) == ("Flash", 60, 25.5)
    assert (night["arrival"], night["arrives_next_day"], night["duration"]) == ("03:30", True, 240)
    assert query_timetable(small_timetable, "Mesa").facts["unpriced"]


def test_timetable_transfer_respects_minimum_wait(small_timetable):
    rows = query_timetable(small_timetable, "Alba-North", "Cumbre").results
    actual = [(row["departure"], row["arrival"], row["change"], row["price"]) for row in rows]
    assert actual == [("07:00", "10:45", "Brena", 12), ("12:00", "13:45", "Brena", 27.5)]


def test_timetable_loads_feed_with_bom_padding_and_subdirectory(small_timetable, tmp_path):
    def add_formatting_noise(text):
        header, *rows = text.splitlines()
        lines = ["", header.upper(), *(row.replace(",", " , ") + "   " for row in rows), ",,", "  "]
        return "\ufeff" + "\r\n".join(lines)

    write_feed(tmp_path / "feed", add_formatting_noise)
    archive_path = shutil.make_archive(tmp_path / "feed", "zip", tmp_path, "feed")
    assert query_timetable(Timetable(archive_path)) == query_timetable(small_timetable)


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"trips": None}, "lacks trips.txt"),
        ({"calendar": None, "calendar_dates": None}, "calendar.txt or calendar_dates.txt"),
        (
            {"routes": "route_id;route_short_name\nf;Flash"},
            "routes.txt, line 1: no column route_id",
        ),
        (
            {"stop_times": FEED["stop_times"].replace("12:30:00", "noon")},
            "line 7: arrival_time 'noon'",
        ),
        ({"calendar_dates": "service_id,date,exception_type\nweek,06/01/2027,2"}, "YYYYMMDD"),
        (
            {"fare_attributes": "fare_id,price,currency_type\nup,2,50,EUR"},
            "more values than columns",
        ),
    ],
)
def test_timetable_rejects_malformed_feed(tmp_path, files, expected_message):
    with pytest.raises(DihanaError, match=expected_message):
        Timetable(write_feed(tmp_path, **files))


def test_timetable_rejects_non_zip_file(tmp_path):
    with pytest.raises(DihanaError, match="zip file or a directory"):
        Timetable(write_feed(tmp_path) / "stops.txt")


def test_bundled_timetable_returns_same_rides_for_any_date_and_thread():
    timetable = Timetable()
    days = ["0001-01-01", "1999-12-31", "2028-02-29", "2100-07-04", "9999-12-31"]
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(
                lambda day: query_timetable(timetable, "Valencia", "Bilbao", day).results, days
            )
        )
    assert results[0]
    assert all(rows == results[0] for rows in results)


def scan_feed(path, origin, destination, day):
    """Return the departure and arrival times on `day`, by a linear scan of the feed."""

    def read_rows(name):
        with zipfile.ZipFile(path) as feed, feed.open(f"{name}.txt") as file:
            return list(
                csv.DictReader(line.rstrip() for line in io.TextIOWrapper(file, "utf-8-sig"))
            )

    gtfs_date, weekday = f"{day:%Y%m%d}", f"{day:%A}".lower()
    active_services = {
        row["service_id"]
        for row in read_rows("calendar")
        if row[weekday] == "1" and row["start_date"] <= gtfs_date <= row["end_date"]
    }
    for row in (row for row in read_rows("calendar_dates") if row["date"] == gtfs_date):
        (active_services.add if row["exception_type"] == "1" else active_services.discard)(
            row["service_id"]
        )
    trips = {row["trip_id"] for row in read_rows("trips") if row["service_id"] in active_services}
    names = {row["stop_id"]: row["stop_name"] for row in read_rows("stops")}
    stop_times = [row for row in read_rows("stop_times") if row["trip_id"] in trips]
    departures = {
        row["trip_id"]: row["departure_time"].zfill(8)
        for row in stop_times
        if names[row["stop_id"]] == origin
    }
    arrivals = {
        row["trip_id"]: row["arrival_time"].zfill(8)
        for row in stop_times
        if names[row["stop_id"]] == destination
    }
    times = {
        (departures[trip], arrivals[trip])
        for trip in departures
        if arrivals.get(trip, "") > departures[trip]
    }
    return [tuple(f"{int(time[:2]) % 24:02}{time[2:5]}" for time in pair) for pair in sorted(times)]


@pytest.mark.parametrize("day", [date(2017, 8, 1), date(2017, 8, 5), date(2017, 9, 4)])
def test_caltrain_rides_match_reference_scan(shared, day):
    feed = shared / "gtfs" / "caltrain-2017.zip"
    rows = query_timetable(Timetable(feed), "San Francisco", "Palo Alto", str(day)).results
    expected = scan_feed(feed, "San Francisco Caltrain", "Palo Alto Caltrain", day)
    assert [(row["departure"], row["arrival"]) for row in rows] == expected
    assert {(row["price"], row["currency"]) for row in rows} == {(7.75, "USD")}  # three zones


def test_renfe_rides_match_reference_scan(shared, renfe_timetable):
    lookup = query_timetable(renfe_timetable, "Madrid-Puerta de Atocha", "Córdoba", "2022-07-08")
    expected = scan_feed(
        shared / "gtfs" / "renfe-2022.zip", "Madrid-Puerta de Atocha", "Cordoba", date(2022, 7, 8)
    )
    assert len(expected) > 10
    assert [(row["departure"], row["arrival"]) for row in lookup.results] == expected
    assert lookup.facts["unpriced"]


def test_renfe_place_names_resolve_to_stations(renfe_timetable):
    origins = {
        row["origin"]
        for row in query_timetable(renfe_timetable, "Valencia", "Castellón", "2022-07-08").results
    }
    assert {"Valencia-Estacio del Nord", "Valencia Joaquin Sorolla"} <= origins
    assert all(
        map(
            renfe_timetable.has_place, ["La Coruña", "Logroño", "Lérida", "San Sebastián", "Orense"]
        )
    )
    rows = query_timetable(renfe_timetable, "Orense", "Santiago", "2022-07-08").results
    assert {row["destination"] for row in rows} == {"Santiago de Compostela"}
    assert renfe_timetable.names["places"]["Atocha"] == "Madrid-Puerta de Atocha"
