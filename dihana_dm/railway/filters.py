"""Filters that apply the caller's constraints to a day's rides."""

import math
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import lru_cache
from operator import attrgetter
from typing import Any

from dihana_dm.dialog.words import words
from dihana_dm.language.hours import DAY, Hours
from dihana_dm.nlu.resolvers.values import split_position
from dihana_dm.railway.rides import Ride

SERVICE_DAY_START = 3 * 60
"""The minute after midnight at which a service day starts, as in a printed timetable."""
TIME_TOLERANCE_MINUTES = 10
"""The maximum distance between a requested time and a train that matches it."""
FAST_DURATION_RATIO = 1.25
"""The maximum ratio of a "fast" train's duration to the shortest duration."""
_TYPE_ABBREVIATIONS = {"md": "media distancia", "reg": "regional"}  # used by Renfe

type TimeKey = Callable[[Ride], int]
"""Returns a ride's departure or arrival time, in minutes after midnight."""

get_departure: TimeKey = attrgetter("departure")
get_arrival: TimeKey = attrgetter("arrival")


class Problem(StrEnum):
    """Why a query has no results; the values of the `problem` fact."""

    INCOMPLETE = "incomplete"
    UNKNOWN_PLACE = "unknown-place"
    UNKNOWN_DATE = "unknown-date"
    UNKNOWN_HOUR = "unknown-hour"
    SAME_PLACE = "same-place"
    OUTSIDE_CALENDAR = "outside-calendar"
    NO_TRAIN = "no-train"
    NOT_AT_THAT_HOUR = "not-at-that-hour"
    NO_SUCH_TYPE = "no-such-type"
    NO_SUCH_SERVICE = "no-such-service"
    NO_SUCH_POSITION = "no-such-position"
    ALL_EXCLUDED = "all-excluded"


class NoRideError(Exception):
    """No ride satisfies the query.

    Args:
        problem: the constraint that failed.
        rides: the rides that remained before that constraint was applied.
        facts: additional facts for the response templates.
    """

    def __init__(self, problem: Problem, rides: Sequence[Ride] = (), **facts: Any) -> None:
        self.problem, self.rides, self.facts = problem, rides, facts


def filter_by_service_day(
    rides: Sequence[Ride], get_time: TimeKey, hours: Hours | None, has_other_hours: bool
) -> list[Ride]:
    """Return the `rides` whose `get_time` falls in the service day, or in the requested `hours`.

    Rides between midnight and `SERVICE_DAY_START` are included if `hours` reach that period, if
    `has_other_hours` constrain the ride's other end, or if the day has no other rides.
    """
    end = max(DAY + SERVICE_DAY_START - 1, (hours and hours.end) or 0)
    early_rides = [ride for ride in rides if 0 <= get_time(ride) < SERVICE_DAY_START]
    day_rides = [ride for ride in rides if SERVICE_DAY_START <= get_time(ride) <= end]
    is_early = hours and (hours.start or 0) <= SERVICE_DAY_START + TIME_TOLERANCE_MINUTES
    return early_rides + day_rides if is_early or has_other_hours or not day_rides else day_rides


def filter_rides(
    rides: Sequence[Ride], predicate: Callable[[Ride], bool], problem: Problem
) -> list[Ride]:
    """Return the `rides` that satisfy `predicate`; raise `NoRideError(problem)` if none does."""
    if matches := list(filter(predicate, rides)):
        return matches
    raise NoRideError(problem, rides)


def filter_by_type(rides: Sequence[Ride], train_type: str) -> list[Ride]:
    """Return the `rides` of `train_type` (a route name or "fast"), or raise `NoRideError`."""
    if train_type == "fast":
        max_duration = FAST_DURATION_RATIO * min(ride.duration for ride in rides)
        return [ride for ride in rides if ride.duration <= max_duration]
    requested = _tokenize_type(train_type)
    matches = filter_rides(
        rides, lambda ride: requested <= _tokenize_type(ride.type), Problem.NO_SUCH_TYPE
    )
    return [ride for ride in matches if not ride.is_dominated] or matches


def filter_by_service(rides: Sequence[Ride], service: str) -> list[Ride]:
    """Return the `rides` that offer `service`, or else those that may, or raise `NoRideError`."""
    return [ride for ride in rides if service in ride.services] or filter_rides(
        rides, lambda ride: service in ride.unknown_services, Problem.NO_SUCH_SERVICE
    )


def filter_by_hours(rides: Sequence[Ride], get_time: TimeKey, hours: Hours) -> list[Ride]:
    """Return the `rides` whose `get_time` is in the interval `hours`, or raise `NoRideError`."""
    start, end = hours.start or 0, 2 * DAY if hours.end is None else hours.end
    return filter_rides(
        rides, lambda ride: start <= get_time(ride) <= end, Problem.NOT_AT_THAT_HOUR
    )


def find_nearest_ride(rides: Sequence[Ride], get_time: TimeKey, minute: int) -> Ride:
    """Return the element of `rides` whose `get_time` is closest to `minute`."""
    return min(rides, key=lambda ride: abs(get_time(ride) - minute))


def find_adjacent_rides(rides: Sequence[Ride], get_time: TimeKey, minute: int) -> list[Ride]:
    """Return the last of `rides` with `get_time` before `minute`, and the first from it on."""
    earlier = [ride for ride in rides if get_time(ride) < minute]
    later = [ride for ride in rides if get_time(ride) >= minute]
    return [find_nearest_ride(group, get_time, minute) for group in (earlier, later) if group]


def select_by_position(
    rides: Sequence[Ride], position: str, first_ride: Ride, get_price: Callable[[Ride], float]
) -> Ride:
    """Return the ride at a position in a list.

    Args:
        rides: the rides, in order of departure.
        position: such as "2", "last-1", "fastest" or "cheapest".
        first_ride: the ride that has position 1.
        get_price: returns the price by which "cheapest" is chosen.

    Raises:
        NoRideError: if `position` is unknown or out of range.
    """
    anchor, offset = split_position(position)
    anchor_rides = {
        "": first_ride,
        "first": first_ride,
        "last": rides[-1],
        "fastest": min(rides, key=lambda ride: ride.duration),
    }
    if anchor == "cheapest" and math.isfinite(get_price(cheapest := min(rides, key=get_price))):
        anchor_rides[anchor] = cheapest
    if anchor in anchor_rides:
        index = rides.index(anchor_rides[anchor]) + offset - (not anchor)
        if 0 <= index < len(rides):
            return rides[index]
    raise NoRideError(Problem.NO_SUCH_POSITION, rides)


@lru_cache(maxsize=1024)
def _tokenize_type(train_type: str) -> frozenset[str]:
    return frozenset(
        " ".join(_TYPE_ABBREVIATIONS.get(word, word) for word in words(train_type)).split()
    )
