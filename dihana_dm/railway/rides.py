"""The records of a journey, and their construction from the rows of a feed."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from dihana_dm.language.hours import DAY
from dihana_dm.railway.stations import Station

TRIP_COLUMNS = """trip_id, route_id, coalesce(route_short_name, route_long_name, ''), route_type,
    services, wheelchair_accessible, bikes_allowed"""
"""The SQL expressions of the fields of `Trip`."""
NO_BOARDING = 1
"""The `pickup_type` or `drop_off_type` of a stop that passengers cannot use."""
_ARRANGED_BOARDING_TYPES = (2, 3)  # by telephone, or with the driver
_AVAILABLE, _UNAVAILABLE = 1, 2  # 0 and an empty value mean unknown

# The basic route types, and the hundreds digit or digits of the extended ones.
_VEHICLE_BY_ROUTE_TYPE = {
    **dict.fromkeys((2, 100, 300), "train"),
    **dict.fromkeys((3, 11, 200, 700, 800), "bus"),
    **dict.fromkeys((0, 5, 900), "tram"),
    **dict.fromkeys((1, 12, 400, 500, 600), "metro"),
    **dict.fromkeys((4, 1000, 1200), "ferry"),
}


class Fare(NamedTuple):
    """A `price` in `currency` (an ISO 4217 code). Fares are ordered by price."""

    price: float
    currency: str


class Ticket(NamedTuple):
    """The GTFS ids that determine the fare on one vehicle, which may serve several routes."""

    route_ids: tuple[str, ...]
    origin_stop_id: str
    destination_stop_id: str


class Ride(NamedTuple):
    """A journey on one vehicle, or on two with a transfer.

    Attributes:
        departure, arrival: minutes after the midnight that starts the queried day; may be negative.
        origin, destination: the first and last stations.
        type: the route names, joined by " + ".
        vehicles: the distinct kinds of vehicle, such as "train" and "bus".
        services: the services that every leg offers.
        unknown_services: the services that no leg lacks, but on which some leg has no data.
        arranged_stops: the stations at which the vehicle stops only by arrangement.
        inaccessible_stops: the stations at which a wheelchair cannot board or alight.
        tickets: one for each vehicle.
        transfer_station: where the first of two vehicles is left.
        is_dominated: whether a connection of another type departs no earlier and arrives no later.
    """

    departure: int
    arrival: int
    origin: Station
    destination: Station
    type: str
    vehicles: tuple[str, ...]
    services: frozenset[str]
    unknown_services: frozenset[str]
    arranged_stops: tuple[str, ...]
    inaccessible_stops: tuple[str, ...]
    tickets: tuple[Ticket, ...]
    transfer_station: Station | None = None
    is_dominated: bool = False

    @property
    def duration(self) -> int:
        """The minutes from departure to arrival."""
        return self.arrival - self.departure


class Trip(NamedTuple):
    """The values of `TRIP_COLUMNS`."""

    trip_id: str
    route_id: str
    type: str
    route_type: int | None
    services: str | None
    wheelchairs: int | None
    bicycles: int | None


class StopEvent(NamedTuple):
    """A departure with its `pickup_type`, or an arrival with its `drop_off_type`."""

    stop_id: str
    seconds: int
    boarding_type: int | None


class RideBuilder(NamedTuple):
    """Builds rides from the station of each stop id, and the stop ids without wheelchair access."""

    station_by_stop: Mapping[str, Station]
    inaccessible_stop_ids: frozenset[str]

    def build_ride(
        self, trips: Sequence[Trip], start: StopEvent, end: StopEvent, day_offset: int
    ) -> Ride:
        """Return the ride from `start` to `end` on a vehicle that runs `trips` in sequence."""
        stations = self.station_by_stop
        inaccessible_stops = tuple(
            stations[event.stop_id].name
            for event in (start, end)
            if event.stop_id in self.inaccessible_stop_ids
        )
        services, possible_services = _get_services(trips[0])
        for trip in trips[1:]:
            trip_services, trip_possible_services = _get_services(trip)
            services &= trip_services
            possible_services &= trip_possible_services
        if inaccessible_stops:
            services -= {"wheelchairs"}
            possible_services -= {"wheelchairs"}
        return Ride(
            departure=start.seconds // 60 + day_offset * DAY,
            arrival=end.seconds // 60 + day_offset * DAY,
            origin=stations[start.stop_id],
            destination=stations[end.stop_id],
            type=_join_types([trip.type for trip in trips]),
            vehicles=(_get_vehicle(trips[0].route_type),),
            services=services,
            unknown_services=possible_services - services,
            arranged_stops=tuple(
                stations[event.stop_id].name
                for event in (start, end)
                if event.boarding_type in _ARRANGED_BOARDING_TYPES
            ),
            inaccessible_stops=inaccessible_stops,
            tickets=(Ticket(tuple(trip.route_id for trip in trips), start.stop_id, end.stop_id),),
        )


def join_rides(first: Ride, second: Ride) -> Ride:
    """Return the ride that consists of `first`, a transfer and `second`."""
    services = first.services & second.services
    first_possible = first.services | first.unknown_services
    return first._replace(
        arrival=second.arrival,
        destination=second.destination,
        type=_join_types([first.type, second.type]),
        vehicles=tuple(dict.fromkeys(first.vehicles + second.vehicles)),
        services=services,
        unknown_services=(first_possible & (second.services | second.unknown_services)) - services,
        arranged_stops=tuple(dict.fromkeys(first.arranged_stops + second.arranged_stops)),
        inaccessible_stops=first.inaccessible_stops + second.inaccessible_stops,
        tickets=first.tickets + second.tickets,
        transfer_station=first.destination,
    )


@lru_cache(maxsize=4096)
def _get_services(trip: Trip) -> tuple[frozenset[str], frozenset[str]]:
    """Return the services that `trip` offers, and those that it offers or may offer."""
    flags = ("wheelchairs", trip.wheelchairs), ("bicycles", trip.bicycles)
    services = frozenset((trip.services or "").split())
    return (
        services.union([name for name, flag in flags if flag == _AVAILABLE]),
        services.union([name for name, flag in flags if flag != _UNAVAILABLE]),
    )


def _get_vehicle(route_type: int | None) -> str:
    if route_type is None:
        return "train"
    return _VEHICLE_BY_ROUTE_TYPE.get(route_type // 100 * 100 or route_type, "other")


def _join_types(types: list[str]) -> str:
    return " + ".join(dict.fromkeys(filter(None, types)))
