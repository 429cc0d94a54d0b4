"""Rides that stay on one vehicle while it runs consecutive trips of a GTFS block."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from dihana_dm.railway.rides import NO_BOARDING, TRIP_COLUMNS, Ride, RideBuilder, StopEvent, Trip

MAX_LAYOVER_MINUTES = 30
"""After a longer stop between two trips, passengers are not assumed to stay on board."""

_BLOCKS_AT_STOPS_SQL = """
select block_id from stop_times join trips using (trip_id)
where stop_id in (select value from json_each({stop_ids}))
  and +service_id in (select value from json_each(:service_ids))
"""
BLOCK_STOPS_SQL = f"""
select block_id, stop_id, arrival_time, departure_time, pickup_type, drop_off_type, {TRIP_COLUMNS}
from trips cross join stop_times using (trip_id) join routes using (route_id)
where block_id in ({_BLOCKS_AT_STOPS_SQL.format(stop_ids=":origin_ids")}
                   intersect {_BLOCKS_AT_STOPS_SQL.format(stop_ids=":destination_ids")})
  and +service_id in (select value from json_each(:service_ids))
  and arrival_time is not null and trip_id not in (select trip_id from runs)
order by block_id, (select min(departure_time) from stop_times where trip_id = trips.trip_id),
         trip_id, stop_sequence
"""
"""The stops, in order, of one day's blocks that serve both an origin and a destination."""


class _BlockStop(NamedTuple):
    block_id: str
    arrival: StopEvent
    departure: StopEvent
    trip: Trip


def iter_through_rides(
    rows: Iterable[Any],
    origin_ids: Collection[str],
    destination_ids: Collection[str],
    builder: RideBuilder,
    day_offset: int,
) -> Iterator[Ride]:
    """Yield the rides from `origin_ids` to `destination_ids` that span several trips.

    Args:
        rows: the result of `BLOCK_STOPS_SQL`.
        origin_ids, destination_ids: stop ids.
        builder: builds the rides.
        day_offset: the days from the queried day to the service day of `rows`.
    """
    start: StopEvent | None = None
    trips: list[Trip] = []
    previous = None
    for stop in map(_parse_row, rows):
        if stop.arrival.stop_id not in builder.station_by_stop:
            continue
        if previous and start and stop.trip != previous.trip:
            trips.append(stop.trip)
            start = start if _is_continuation(previous, stop, builder) else None
        elif start and _allows_boarding(stop.arrival, destination_ids):
            if len(trips) > 1:
                yield builder.build_ride(trips, start, stop.arrival, day_offset)
            start = None
        # The latest boarding wins, so a ride never runs to a terminus and back past its origin.
        if _allows_boarding(stop.departure, origin_ids):
            start, trips = stop.departure, [stop.trip]
        previous = stop


def _parse_row(row: Any) -> _BlockStop:
    block_id, stop_id, arrival, departure, pickup_type, drop_off_type, *trip = row
    return _BlockStop(
        block_id=block_id,
        arrival=StopEvent(stop_id, arrival, drop_off_type),
        departure=StopEvent(stop_id, departure, pickup_type),
        trip=Trip._make(trip),
    )


def _allows_boarding(event: StopEvent, stop_ids: Collection[str]) -> bool:
    return event.stop_id in stop_ids and event.boarding_type != NO_BOARDING


def _is_continuation(last: _BlockStop, first: _BlockStop, builder: RideBuilder) -> bool:
    stations = builder.station_by_stop
    return (
        last.block_id == first.block_id
        and stations[last.arrival.stop_id] is stations[first.departure.stop_id]
        and 0 <= first.departure.seconds - last.arrival.seconds <= MAX_LAYOVER_MINUTES * 60
    )
