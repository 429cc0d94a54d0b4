"""Removes the rides that an exclusion, such as `Train-Type=except AVE`, rules out."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from dihana_dm.dialog.constraints import satisfies_constraint
from dihana_dm.language.hours import DAY, clock
from dihana_dm.railway import filters
from dihana_dm.railway.filters import NoRideError, Problem
from dihana_dm.railway.rides import Ride

_TIME_KEYS = {"Departure-Hour": filters.get_departure, "Arrival-Hour": filters.get_arrival}


def remove_excluded_rides(
    rides: Sequence[Ride],
    exclusions: Mapping[str, Sequence[str]],
    get_price: Callable[[Ride], float],
) -> list[Ride]:
    """Return the `rides` that have none of the excluded types, services, times and positions.

    Args:
        rides: One day's rides, in order of departure.
        exclusions: The excluded values of each attribute.
        get_price: Returns the price by which the position "cheapest" is chosen.

    Raises:
        NoRideError: If every ride is excluded.
    """
    excluded_rides: list[Ride] = []
    for attribute, values in exclusions.items():
        for value in values:
            with suppress(NoRideError):  # no ride has that value, so none is removed
                excluded_rides += _find_rides_with_value(rides, attribute, value, get_price)
    return filters.filter_rides(
        rides, lambda ride: ride not in excluded_rides, Problem.ALL_EXCLUDED
    )


def _find_rides_with_value(
    rides: Sequence[Ride], attribute: str, value: str, get_price: Callable[[Ride], float]
) -> list[Ride]:
    if get_time := _TIME_KEYS.get(attribute):
        return [ride for ride in rides if satisfies_constraint(clock(get_time(ride) % DAY), value)]
    match attribute:
        case "Train-Type":
            return filters.filter_by_type(rides, value)
        case "Services":
            return [ride for ride in rides if value in ride.services]
        case "Order-Number":
            return [filters.select_by_position(rides, value, rides[0], get_price)]
    return []
