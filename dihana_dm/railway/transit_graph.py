"""Searches a loaded feed for rides between stations, direct or with one transfer."""

import json
import math
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import Any

from dihana_dm.language.hours import DAY
from dihana_dm.railway.gtfs import WEEKDAYS
from dihana_dm.railway.rides import (
    TRIP_COLUMNS,
    Fare,
    Ride,
    RideBuilder,
    StopEvent,
    Ticket,
    Trip,
    join_rides,
)
from dihana_dm.railway.stations import Station, StationIndex
from dihana_dm.railway.through_trips import BLOCK_STOPS_SQL, iter_through_rides

MIN_TRANSFER_MINUTES = 10
MIN_STATION_CHANGE_MINUTES = 50
MAX_TRANSFER_MINUTES = 240

_ACTIVE_SERVICES_SQL = """
select service_id from calendar where :day between start_date and end_date and {weekday} = 1
union select service_id from calendar_dates where date = :day and exception_type = 1
except select service_id from calendar_dates where date = :day and exception_type = 2
"""
_LEGS_SQL = """
select coalesce(shift, 0), a.stop_id, a.departure_time, a.pickup_type,
       b.stop_id, b.arrival_time, b.drop_off_type, {trip_columns}
from stop_times {indexed} cross join trips using (trip_id)  -- join order: most trips are inactive
     cross join stop_times {other} using (trip_id)
     join routes using (route_id) left join runs using (trip_id)
where {indexed}.stop_id in (select value from json_each(:stop_ids))
  and (:other_stop_ids is null
       or +{other}.stop_id in (select value from json_each(:other_stop_ids)))
  and +service_id in (select value from json_each(:service_ids))
  and a.stop_sequence < b.stop_sequence
  and a.pickup_type is not 1 and b.drop_off_type is not 1 and a.departure_time <= b.arrival_time
"""
_FARES_SQL = """
select coalesce(class, ''), min(price), currency_type from fare_attributes
where coalesce(agency_id = (select agency_id from routes where route_id = :route), true) and (
  fare_id in (
    select fare_id from fare_rules
    where (origin_id = :origin or origin_id is null) and contains_id is null
      and (destination_id = :destination or destination_id is null)
      and (route_id = :route or route_id is null))
  or fare_id not in (select fare_id from fare_rules))
group by 1
"""
# A stop without data inherits that of its parent station.
_INACCESSIBLE_STOPS_SQL = """
select s.stop_id from stops s left join stops p on p.stop_id = s.parent_station
where coalesce(nullif(s.wheelchair_boarding, 0), p.wheelchair_boarding) = 2
"""


type Calendars = tuple[tuple[int, str], ...]
"""For each day near the queried one, its offset in days and its active service ids in JSON."""


class TransitGraph:
    """Thread-safe, cached queries on the feed in `database`, which `load_feed` returns.

    Attributes:
        station_index: the feed's stations.
        first_day, last_day: the range of the feed's calendars.
        find_direct_rides, find_transfer_rides: take origins, destinations and `Calendars`, and
            return rides in order of departure.
        get_calendars: returns the calendars of every service day whose trips can overlap a day.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._lock = database, threading.Lock()
        self.station_index = StationIndex(database)
        self._builder = RideBuilder(
            self.station_index.station_by_stop,
            frozenset(stop_id for (stop_id,) in self.fetch_rows(_INACCESSIBLE_STOPS_SQL)),
        )
        self._has_blocks = bool(
            self.fetch_rows("select 1 from trips where block_id is not null limit 1")
        )
        ((first, last),) = self.fetch_rows(
            """select min(first), max(last) from (
                   select start_date as first, end_date as last from calendar
                   union all select date, date from calendar_dates where exception_type = 1)"""
        )
        self.first_day, self.last_day = date.fromordinal(first or 1), date.fromordinal(last or 1)
        ((latest_arrival,),) = self.fetch_rows(
            """select max(arrival_time + coalesce(shift, 0))
               from stop_times left join runs using (trip_id)"""
        )
        self._lookback_days = (latest_arrival or 0) // (DAY * 60)
        # The cache key holds calendars rather than a date, because many dates share them.
        self.find_direct_rides = lru_cache(maxsize=1024)(self._search_direct_rides)
        self.find_transfer_rides = lru_cache(maxsize=1024)(self._search_transfer_rides)
        self.get_calendars = lru_cache(maxsize=512)(self._build_calendars)
        self._get_total_fares = lru_cache(maxsize=4096)(self._sum_fares)
        self._get_service_ids = lru_cache(maxsize=512)(self._fetch_service_ids)
        self._get_ticket_fares = lru_cache(maxsize=4096)(self._fetch_ticket_fares)

    def fetch_rows(self, statement: str, **parameters: Any) -> list[Any]:
        """Execute the SQL `statement` with named `parameters`, and return all its rows."""
        with self._lock:
            return self._database.execute(statement, parameters).fetchall()

    def _build_calendars(self, day: date) -> Calendars:
        return tuple(
            (offset, self._get_service_ids(day.toordinal() + offset))
            for offset in range(-self._lookback_days, 2)
        )

    def get_fares(self, ride: Ride) -> dict[str, Fare]:
        """Return the fare of `ride` in each class sold on all its legs ("" if classless)."""
        return self._get_total_fares(ride.tickets)

    def _sum_fares(self, tickets: Sequence[Ticket]) -> dict[str, Fare]:
        totals, *later_legs = map(self._get_ticket_fares, tickets)
        for leg_fares in later_legs:
            totals = {
                name: Fare(round(fare.price + leg_fares[name].price, 2), fare.currency)
                for name, fare in totals.items()
                if name in leg_fares and leg_fares[name].currency == fare.currency
            }
        return totals

    def _fetch_service_ids(self, ordinal: int) -> str:
        """Return the service ids that are active on the day `ordinal`, as a JSON array."""
        statement = _ACTIVE_SERVICES_SQL.format(weekday=WEEKDAYS[(ordinal - 1) % 7])
        return json.dumps([service_id for (service_id,) in self.fetch_rows(statement, day=ordinal)])

    def _fetch_ticket_fares(self, ticket: Ticket) -> dict[str, Fare]:
        zones = self.station_index.zone_by_stop
        origin, destination = zones[ticket.origin_stop_id], zones[ticket.destination_stop_id]
        rows, *other_routes = (
            self.fetch_rows(_FARES_SQL, route=route_id, origin=origin, destination=destination)
            for route_id in ticket.route_ids
        )
        # A through train has one fare, which must be valid on each of its routes.
        valid_rows = (row for row in rows if all(row in other for other in other_routes))
        return {name: Fare(price, currency) for name, price, currency in valid_rows}

    def _search_direct_rides(
        self, origins: Sequence[Station], destinations: Sequence[Station], calendars: Calendars
    ) -> list[Ride]:
        """Return one ride for each run, between the stations with the most traffic."""
        rides_by_run: dict[object, Ride] = {}
        legs = self._iter_legs(origins, destinations, calendars)
        for run, ride in sorted(legs, key=lambda leg: (-_get_traffic(leg[1]), leg[1].duration)):
            rides_by_run.setdefault(run, ride)
        rides = [
            *rides_by_run.values(),
            *self._iter_through_rides(origins, destinations, calendars),
        ]
        # Feeds list a train twice where it splits, or where two calendars overlap.
        distinct_rides = {
            (ride.departure, ride.arrival, ride.origin, ride.destination, ride.type): ride
            for ride in rides
        }
        return sorted(distinct_rides.values(), key=lambda ride: (ride.departure, ride.arrival))

    def _search_transfer_rides(
        self, origins: Sequence[Station], destinations: Sequence[Station], calendars: Calendars
    ) -> list[Ride]:
        """Return the connections whose times are Pareto-optimal among those of their type."""
        second_legs_by_city: dict[str, list[Ride]] = defaultdict(list)
        for _, ride in self._iter_legs((), destinations, calendars):
            second_legs_by_city[ride.origin.city].append(ride)
        connections = [
            join_rides(first, second)
            for _, first in self._iter_legs(origins, (), calendars)
            for second in second_legs_by_city.get(first.destination.city, ())
            if _can_transfer(first, second)
        ]
        connections.sort(key=lambda ride: (-ride.departure, ride.arrival, -_get_traffic(ride)))
        optimal_rides: list[Ride] = []
        arrival_by_type: dict[str, int] = {}
        for ride in connections:
            if ride.arrival < arrival_by_type.get(ride.type, math.inf):
                is_dominated = ride.arrival >= min(arrival_by_type.values(), default=math.inf)
                optimal_rides.append(ride._replace(is_dominated=is_dominated))
                arrival_by_type[ride.type] = ride.arrival
        return optimal_rides[::-1]

    def _iter_through_rides(
        self, origins: Sequence[Station], destinations: Sequence[Station], calendars: Calendars
    ) -> Iterator[Ride]:
        origin_ids, destination_ids = _get_stop_ids(origins), _get_stop_ids(destinations)
        for offset, service_ids in calendars if self._has_blocks else ():
            rows = self.fetch_rows(
                BLOCK_STOPS_SQL,
                service_ids=service_ids,
                origin_ids=json.dumps(origin_ids),
                destination_ids=json.dumps(destination_ids),
            )
            yield from iter_through_rides(rows, origin_ids, destination_ids, self._builder, offset)

    def _iter_legs(
        self, origins: Sequence[Station], destinations: Sequence[Station], calendars: Calendars
    ) -> Iterator[tuple[object, Ride]]:
        """Yield a run key and a ride for each direct leg. An empty end matches any station."""
        # The query starts from the constrained end that has less traffic.
        if origins and (not destinations or _sum_traffic(origins) <= _sum_traffic(destinations)):
            statement = _LEGS_SQL.format(indexed="a", other="b", trip_columns=TRIP_COLUMNS)
            stations, other_stations = origins, destinations
        else:
            statement = _LEGS_SQL.format(indexed="b", other="a", trip_columns=TRIP_COLUMNS)
            stations, other_stations = destinations, origins
        stop_ids = json.dumps(_get_stop_ids(stations))
        other_stop_ids = json.dumps(_get_stop_ids(other_stations)) if other_stations else None
        by_stop = self.station_index.station_by_stop
        for offset, service_ids in calendars:
            rows = self.fetch_rows(
                statement, service_ids=service_ids, stop_ids=stop_ids, other_stop_ids=other_stop_ids
            )
            for shift, origin_id, departure, pickup, end_id, arrival, drop_off, *columns in rows:
                if origin_id in by_stop and end_id in by_stop:
                    trip = Trip._make(columns)
                    start = StopEvent(origin_id, departure + shift, pickup)
                    end = StopEvent(end_id, arrival + shift, drop_off)
                    ride = self._builder.build_ride([trip], start, end, offset)
                    yield (offset, trip.trip_id, shift), ride


def _get_stop_ids(stations: Sequence[Station]) -> list[str]:
    return [stop_id for station in stations for stop_id in station.stop_ids]


def _sum_traffic(stations: Sequence[Station | None]) -> int:
    return sum(station.traffic for station in stations if station)


def _get_traffic(ride: Ride) -> int:
    return _sum_traffic((ride.origin, ride.destination, ride.transfer_station))


def _can_transfer(first: Ride, second: Ride) -> bool:
    is_same_station = first.destination is second.origin
    min_wait = MIN_TRANSFER_MINUTES if is_same_station else MIN_STATION_CHANGE_MINUTES
    wait = second.departure - first.arrival
    return min_wait <= wait <= MAX_TRANSFER_MINUTES and first.destination.is_near(second.origin)
