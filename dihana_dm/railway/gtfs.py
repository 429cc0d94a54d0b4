"""Loads a GTFS feed, a zip file or a directory, into an in-memory SQLite database."""

import csv
import itertools
import math
import sqlite3
import zipfile
import zlib
from collections.abc import Callable, Iterator
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from dihana_dm.errors import InputError
from dihana_dm.utils.files import translate_file_errors
from dihana_dm.utils.validation import format_value

MAX_UNCOMPRESSED_BYTES = 2_000_000_000
MAX_RUNS = 5_000_000
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

type FeedPath = Path | zipfile.Path


@lru_cache(maxsize=100_000)
def _parse_time(text: str) -> int:
    """Return the seconds since the start of the service day. `text` may exceed 24:00:00."""
    hours, minutes, *seconds = map(int, text.split(":"))
    if not (0 <= hours < 240 and 0 <= minutes < 60 and len(seconds) < 2):
        raise ValueError
    return hours * 3600 + minutes * 60 + sum(seconds)


@lru_cache(maxsize=10_000)
def _parse_date(text: str) -> int:
    digits = text.replace("-", "")
    return date(int(digits[:4]), int(digits[4:6]), int(digits[6:])).toordinal()


def _parse_integer(text: str) -> int:
    if not 0 <= int(text) < 2**62:
        raise ValueError
    return int(text)


def _parse_number(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError
    return float(text)


_FORMAT_DESCRIPTIONS = {
    _parse_time: "a time (HH:MM:SS)",
    _parse_date: "a date (YYYYMMDD)",
    _parse_integer: "a non-negative integer",
    _parse_number: "a number",
}

# The parser of each column that is read. A name that ends in "?" marks an optional column.
_COLUMNS_BY_TABLE: dict[str, dict[str, Callable[[str], Any]]] = {
    "stops": {
        "stop_id": str,
        "stop_name?": str,
        "stop_lat?": _parse_number,
        "stop_lon?": _parse_number,
        "zone_id?": str,
        "parent_station?": str,
        "wheelchair_boarding?": _parse_integer,
    },
    "routes": {
        "route_id": str,
        "agency_id?": str,
        "route_type?": _parse_integer,
        "route_short_name?": str,
        "route_long_name?": str,
        "services?": str,
    },
    "trips": {
        "trip_id": str,
        "route_id": str,
        "service_id": str,
        "block_id?": str,
        "wheelchair_accessible?": _parse_integer,
        "bikes_allowed?": _parse_integer,
    },
    "stop_times": {
        "trip_id": str,
        "stop_id": str,
        "stop_sequence": _parse_integer,
        "arrival_time?": _parse_time,
        "departure_time?": _parse_time,
        "pickup_type?": _parse_integer,
        "drop_off_type?": _parse_integer,
    },
    "calendar": {
        "service_id": str,
        "start_date": _parse_date,
        "end_date": _parse_date,
        **dict.fromkeys(WEEKDAYS, _parse_integer),
    },
    "calendar_dates": {"service_id": str, "date": _parse_date, "exception_type": _parse_integer},
    "frequencies": {
        "trip_id": str,
        "start_time": _parse_time,
        "end_time": _parse_time,
        "headway_secs": _parse_integer,
    },
    "fare_attributes": {
        "fare_id": str,
        "price": _parse_number,
        "currency_type": str,
        "agency_id?": str,
        "class?": str,
    },
    "fare_rules": {
        "fare_id": str,
        "route_id?": str,
        "origin_id?": str,
        "destination_id?": str,
        "contains_id?": str,
    },
}
# A GTFS-Flex row has an area or a time window, and so no departure that could be announced.
_FLEX_COLUMNS = ("location_id", "location_group_id", "start_pickup_drop_off_window")
_REQUIRED_TABLES = ("stops", "routes", "trips", "stop_times")

_SETUP_SQL = """
create index stop_times_by_trip on stop_times (trip_id, stop_sequence);
create index stop_times_by_stop on stop_times (stop_id, trip_id);
create index trip_by_id on trips (trip_id, service_id);
create index trips_of_block on trips (block_id) where block_id is not null;
create index route_by_id on routes (route_id);
create index exceptions_on_day on calendar_dates (date);
create index rules_from_zone on fare_rules (origin_id);
create index rules_of_fare on fare_rules (fare_id);
update stop_times set arrival_time = departure_time where arrival_time is null;
update stop_times set departure_time = arrival_time where departure_time is null;
-- One row for each run of a trip in frequencies.txt; shift is its offset in seconds.
create table runs (trip_id, shift);
create index runs_of_trip on runs (trip_id);
"""
_USABLE_STOP_TIME_SQL = """
select 1 from stop_times cross join trips using (trip_id) cross join routes using (route_id)
where arrival_time is not null and stop_id in (select stop_id from stops)
"""


def load_feed(path: Path) -> sqlite3.Connection:
    """Return a database with one table for each file of the feed at `path`.

    Raises:
        InputError: if the feed is unreadable, malformed, empty or larger than the limits above.
    """
    database = sqlite3.connect(":memory:", check_same_thread=False)
    try:
        with translate_file_errors(path):
            if path.is_dir():
                _load_tables(database, path, path)
            else:
                with zipfile.ZipFile(path) as archive:
                    if (
                        sum(member.file_size for member in archive.infolist())
                        > MAX_UNCOMPRESSED_BYTES
                    ):
                        raise InputError(
                            f"{path}: uncompressed size exceeds {MAX_UNCOMPRESSED_BYTES:,} bytes"
                        )
                    _load_tables(database, zipfile.Path(archive), path)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{path}: a GTFS feed must be a zip file or a directory: {error}"
        ) from error
    return database


def _load_tables(database: sqlite3.Connection, root: FeedPath, path: Path) -> None:
    # An archive of the feed's directory has the files one level below its root.
    directories = [root, *(child for child in root.iterdir() if child.is_dir())]
    directory = next(
        (candidate for candidate in directories if (candidate / "stops.txt").exists()), root
    )
    present_tables = [name for name in _COLUMNS_BY_TABLE if (directory / f"{name}.txt").exists()]
    missing_files = [f"{name}.txt" for name in _REQUIRED_TABLES if name not in present_tables]
    if "calendar" not in present_tables and "calendar_dates" not in present_tables:
        missing_files.append("calendar.txt or calendar_dates.txt")
    if missing_files:
        raise InputError(f"{path}: not a GTFS feed: it lacks {', '.join(missing_files)}")
    for name, columns in _COLUMNS_BY_TABLE.items():
        database.execute(
            f"create table {name} ({', '.join(column.rstrip('?') for column in columns)})"
        )
        if name in present_tables:
            rows = _read_rows(directory / f"{name}.txt", columns, f"{path}: {name}.txt")
            database.executemany(
                f"insert into {name} values ({', '.join('?' * len(columns))})", rows
            )
    database.executescript(_SETUP_SQL)
    if not database.execute(_USABLE_STOP_TIME_SQL).fetchone():
        raise InputError(
            f"{path}: stop_times.txt has no timed row whose trip, route and stop the feed defines"
        )
    _interpolate_stop_times(database)
    _insert_runs(database, path)


def _read_rows(
    file: FeedPath, columns: dict[str, Callable[[str], Any]], location: str
) -> Iterator[list[Any]]:
    with translate_file_errors(location), file.open("r", encoding="utf-8-sig", newline="") as text:
        reader = csv.reader(text, skipinitialspace=True)
        try:
            header = [name.strip().lower() for name in next(filter(any, reader), [])]
            flex_indices = [header.index(name) for name in _FLEX_COLUMNS if name in header]
            column_specs = []
            for column, convert in columns.items():
                name, is_required = column.rstrip("?"), not column.endswith("?")
                if is_required and header and name not in header:
                    raise InputError(
                        f"{location}, line {reader.line_num}: no column {name}; "
                        "the first line must be a comma-separated header"
                    )
                column_specs.append(
                    (
                        name,
                        header.index(name) if name in header else len(header),
                        convert,
                        is_required,
                    )
                )
            for row in reader:
                if not any(row) or (len(row) == 1 and row[0].isspace()):
                    continue
                if any(cell.strip() for cell in row[len(header) :]):
                    raise InputError(
                        f"{location}, line {reader.line_num}: more values than columns"
                    )
                row += [""] * (len(header) + 1 - len(row))
                if flex_indices and any(row[index].strip() for index in flex_indices):
                    continue
                values = []
                for name, index, convert, is_required in column_specs:
                    cell = row[index].strip()
                    try:
                        if is_required and not cell:
                            raise ValueError
                        values.append(convert(cell) if cell else None)
                    except ValueError:
                        cause = (
                            f"{format_value(cell)} is not {_FORMAT_DESCRIPTIONS[convert]}"
                            if cell
                            else "is empty"
                        )
                        raise InputError(
                            f"{location}, line {reader.line_num}: {name} {cause}"
                        ) from None
                yield values
        except csv.Error as error:
            raise InputError(f"{location}, line {reader.line_num}: {error}") from error
        except UnicodeDecodeError:
            raise InputError(f"{location}: GTFS files must be encoded in UTF-8") from None


class _StopTime(NamedTuple):
    trip_id: str
    row_id: int
    arrival: Any
    departure: Any


def _interpolate_stop_times(database: sqlite3.Connection) -> None:
    """Fill in linearly the times that GTFS allows a feed to omit between two timed stops."""
    rows = database.execute(
        """select trip_id, rowid, arrival_time, departure_time from stop_times
           where trip_id in (select trip_id from stop_times where arrival_time is null)
           order by trip_id, stop_sequence"""
    ).fetchall()
    for _, group in itertools.groupby(map(_StopTime._make, rows), lambda stop: stop.trip_id):
        stops = list(group)
        timed_indices = [index for index, stop in enumerate(stops) if stop.arrival is not None]
        for start, end in itertools.pairwise(timed_indices):
            departure, arrival = stops[start].departure, stops[end].arrival
            for index in range(start + 1, end):
                time = departure + (arrival - departure) * (index - start) // (end - start)
                database.execute(
                    "update stop_times set arrival_time = ?, departure_time = ? where rowid = ?",
                    (time, time, stops[index].row_id),
                )


def _insert_runs(database: sqlite3.Connection, path: Path) -> None:
    """Expand frequencies.txt into the `runs` table."""
    rows = database.execute(
        """select trip_id, start_time, end_time, max(headway_secs, 1),
                  (select min(departure_time) from stop_times where trip_id = f.trip_id) as first
           from frequencies f where first is not null"""
    )
    shifts_by_trip = [
        (trip_id, range(start - first_departure, end - first_departure, headway))
        for trip_id, start, end, headway, first_departure in rows
    ]
    if (run_count := sum(len(shifts) for _, shifts in shifts_by_trip)) > MAX_RUNS:
        raise InputError(
            f"{path}: frequencies.txt must define at most {MAX_RUNS:,} runs, got {run_count:,}"
        )
    runs = ((trip_id, shift) for trip_id, shifts in shifts_by_trip for shift in shifts)
    database.executemany("insert into runs values (?, ?)", runs)
