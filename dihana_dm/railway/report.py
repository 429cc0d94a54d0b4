"""Formats rides as result rows and facts for the templates. Both are cached, so immutable."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from dihana_dm.dialog.frozen import FrozenDict
from dihana_dm.language.hours import DAY, clock
from dihana_dm.railway.rides import Fare, Ride

type Row = Mapping[str, Any]
type FaresByClass = Mapping[str, Fare]


def select_fare(fares: FaresByClass, travel_class: str | None) -> Fare | None:
    """Return the one of `fares` for `travel_class`, the lowest if that is None, or else None."""
    if travel_class is None:
        return min(fares.values(), default=None)
    return fares.get(travel_class) or fares.get("")


def build_row(ride: Ride, fares: FaresByClass, travel_class: str | None) -> Row:
    """Return the result row of `ride`, priced by `select_fare(fares, travel_class)`."""
    fare = select_fare(fares, travel_class)
    return FrozenDict(
        departure=clock(ride.departure % DAY),
        arrival=clock(ride.arrival % DAY),
        leaves_next_day=ride.departure >= DAY,
        arrives_next_day=ride.arrival // DAY > ride.departure // DAY,
        arrival_day_offset=ride.arrival // DAY - ride.departure // DAY,
        duration=ride.duration,
        origin=ride.origin.name,
        destination=ride.destination.name,
        change=ride.transfer_station.name if ride.transfer_station else None,
        type=ride.type,
        vehicles=ride.vehicles,
        price=fare.price if fare else None,
        currency=fare.currency if fare else None,
        services=_sort_names(ride.services),
        unknown_services=_sort_names(ride.unknown_services),
        arranged_stops=ride.arranged_stops,
        inaccessible_stops=ride.inaccessible_stops,
    )


def summarize_schedule(rows: Sequence[Row]) -> dict[str, Any]:
    """Return the time and train-type facts of `rows`, which are in order of departure."""
    if not rows:
        return {}
    by_duration = sorted(rows, key=lambda row: row["duration"])
    train_types = _get_train_types(rows)
    vehicle, *other_vehicles = {vehicle for row in rows for vehicle in row["vehicles"]}
    return {
        "vehicle": "mixed" if other_vehicles else vehicle,
        "earliest": rows[0],
        "latest": rows[-1],
        "only": rows[0] if len(rows) == 1 else None,
        "fastest": by_duration[0],
        "slowest": by_duration[-1],
        "same_duration": by_duration[0]["duration"] == by_duration[-1]["duration"],
        "types": train_types,
        "type_count": len(train_types),
    }


def summarize_prices(rows: Sequence[Row], fares_by_row: Iterable[FaresByClass]) -> dict[str, Any]:
    """Return the price facts of `rows`, and the classes that occur in `fares_by_row`."""
    classes = _sort_names({name for fares in fares_by_row for name in fares if name})
    priced = sorted((row for row in rows if row["price"] is not None), key=lambda row: row["price"])
    if not priced:
        return {"classes": classes, "unsold_class" if classes else "unpriced": True}
    return {
        "classes": classes,
        "cheapest": priced[0],
        "dearest": priced[-1],
        "same_price": priced[0]["price"] == priced[-1]["price"],
    }


def summarize_services(
    rows: Sequence[Row], requested_service: str | None, known_services: Collection[str]
) -> dict[str, Any]:
    """Return the facts about on-board services.

    Args:
        rows: at least one result row.
        requested_service: the service that the caller named, if any.
        known_services: the services that the feed has data on.
    """
    service_sets = [set(row["services"]) for row in rows]
    common_services = set.intersection(*service_sets)
    matching_rows = [row for row in rows if requested_service in row["services"]]
    unknown_count = sum(requested_service in row["unknown_services"] for row in rows)
    inaccessible_stops = set.intersection(*(set(row["inaccessible_stops"]) for row in rows))
    return {
        "services": _sort_names(common_services),
        "some_services": _sort_names(set.union(*service_sets) - common_services),
        "unknown_service": requested_service not in known_services or unknown_count == len(rows),
        "unknown_count": unknown_count or None,
        "inaccessible_stops": _sort_names(inaccessible_stops),
        "offering": len(matching_rows),
        "offered_by_all": requested_service in common_services,
        "offering_types": _get_train_types(matching_rows),
    }


def _sort_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(names))


def _get_train_types(rows: Sequence[Row]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(row["type"] for row in rows if row["type"]))
