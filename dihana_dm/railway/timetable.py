"""The DIHANA task's backend, which queries a GTFS feed."""

import copy
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from dihana_dm.backends.protocol import Lookup
from dihana_dm.backends.reference import FileReference
from dihana_dm.bundled import CORPORA
from dihana_dm.dialog.constraints import split_exclusions
from dihana_dm.dialog.frozen import FrozenDict
from dihana_dm.language.dates import as_date
from dihana_dm.language.hours import Hours
from dihana_dm.railway import filters, report
from dihana_dm.railway.exclusions import remove_excluded_rides
from dihana_dm.railway.filters import NoRideError, Problem, TimeKey
from dihana_dm.railway.gtfs import load_feed
from dihana_dm.railway.rides import Ride
from dihana_dm.railway.transit_graph import TransitGraph
from dihana_dm.utils.files import StrPath

SYNTHETIC_NOTICE = "The timetable is synthetic: its trains and fares are invented."
MAX_LISTED_RIDES = 5
"""The maximum number of results for which each departure is read out."""
_SEARCH_WINDOW_DAYS = 7
_INCOMPLETE_FACTS = FrozenDict(problem=Problem.INCOMPLETE.value)
_TIME_KEYS = {"Departure-Hour": filters.get_departure, "Arrival-Hour": filters.get_arrival}

type Values = Mapping[str, str]
type Facts = dict[str, Any]


class Timetable:
    """A backend that returns the matching trains of a GTFS feed, in order of departure.

    docs/railway.md describes how trains are chosen. Each result has these keys:

    - `departure` and `arrival`, such as "07:00", and `duration` in minutes
    - `leaves_next_day`: after the midnight that ends the requested day; `arrives_next_day` and
      `arrival_day_offset`: whether, and how many days, after it leaves
    - the stations `origin`, `destination` and `change`, which is None on a direct train
    - `type`, the route's name, and `vehicles`: train, bus, tram, metro, ferry or other
    - `services` on board, and `unknown_services`, which the feed does not state
    - `arranged_stops`, which must be booked, and `inaccessible_stops`, for wheelchairs
    - `price` and `currency` in the caller's class, or None

    Templates also get the facts of `railway/report.py`, such as `fastest`, `cheapest` and `types`,
    and `chosen_date` after an excluded date. Without a train, the fact `problem` is one of:

    - `unknown-place`, with `place_attribute`, or `same-place`
    - `outside-calendar` if the feed does not cover the day, or `no-train` if nothing runs
    - `not-at-that-hour`, `no-such-type`, `no-such-service`, `no-such-position` or `all-excluded`
    - `unknown-date` or `unknown-hour` for a malformed value, or `incomplete` without a place

    Args:
        feed: a GTFS zip file or directory. By default the bundled synthetic timetable, whose
            use is logged as a warning.
        today: the date for queries that have none. By default the current date.

    Raises:
        InputError: if `feed` is unreadable or malformed.
    """

    command_line_option = "--gtfs"

    def __init__(self, feed: StrPath | None = None, today: date | None = None) -> None:
        self._graph = TransitGraph(load_feed(CORPORA / "timetable" if feed is None else Path(feed)))
        self._file, self._today = None if feed is None else FileReference(feed), today
        if self.notice:
            logging.getLogger(__name__).warning("%s Pass a GTFS feed for real ones.", self.notice)
        # A backend is called on every turn, and most turns do not change the query.
        self._get_lookup = lru_cache(maxsize=4096)(self._build_lookup)
        # Queries that differ in their date or their hours often find the same rides.
        self._get_report = lru_cache(maxsize=4096)(self._build_report)

    @property
    def notice(self) -> str:
        """The warning that users must be shown if the timetable is synthetic, or ""."""
        return "" if self._file else SYNTHETIC_NOTICE

    def with_today(self, today: date) -> Timetable:
        """Return a timetable with the same feed, which uses `today` for queries with no date."""
        timetable = copy.copy(self)
        timetable._today = today
        return timetable

    @property
    def source_paths(self) -> list[Path]:
        """The files of the feed, or none for the bundled one."""
        return self._file.list_files() if self._file else []

    def to_reference(self, model_path: Path) -> dict[str, Any]:
        """Return how the model at `model_path` finds this feed again."""
        file = self._file and self._file.to_data(model_path)
        return {"file": file, "today": self._today and self._today.isoformat()[:10]}

    @classmethod
    def from_reference(cls, data: Mapping[str, Any], model_path: Path) -> Timetable:
        """Open the feed that `to_reference` described as `data`, or raise `InputError`."""
        feed = data["file"] and FileReference.find_file(data["file"], model_path)
        return cls(feed, data["today"] and date.fromisoformat(data["today"]))

    @cached_property
    def names(self) -> dict[str, dict[str, str]]:
        """The feed's places and train types, for a grammar's `backend:` references."""
        rows = self._graph.fetch_rows(
            "select distinct coalesce(route_short_name, route_long_name) from routes"
        )
        train_types = {name: name for (name,) in rows if name and not name.isdecimal()}
        return {"places": self._graph.station_index.build_name_variants(), "trains": train_types}

    @property
    def cities(self) -> list[str]:
        """The cities of the feed, in descending order of their largest station's traffic."""
        return list(dict.fromkeys(station.city for station in self._graph.station_index.stations))

    def has_place(self, place: str) -> bool:
        """Return whether `place` names a station or city of the feed."""
        return bool(self._graph.station_index.find_stations(place))

    def __call__(self, concepts: Sequence[str], values: Values) -> Lookup:
        """Return the trains that match the active `concepts` and the attribute `values`."""
        if "Origin" not in values or "Destination" not in values:
            return Lookup([], facts=self._find_unknown_place(values) or _INCOMPLETE_FACTS)
        lookup = self._get_lookup(
            "Services" in concepts, FrozenDict(values), self._today or date.today()
        )
        return Lookup(list(lookup.results), lookup.context, lookup.facts)

    def _find_unknown_place(self, values: Values) -> FrozenDict[str]:
        """Return the facts about the first place of `values` that the feed lacks, if any."""
        for attribute in ("Destination", "Origin"):
            if attribute in values and not self.has_place(values[attribute]):
                return FrozenDict(
                    problem=Problem.UNKNOWN_PLACE.value,
                    place=values[attribute],
                    place_attribute=attribute,
                )
        return FrozenDict()

    def _build_lookup(self, asks_services: bool, constraints: Values, today: date) -> Lookup:
        if place_facts := self._find_unknown_place(constraints):
            return Lookup((), context=FrozenDict(matches="none"), facts=place_facts)
        facts: Facts = {}
        get_fares = self._graph.get_fares
        values, exclusions = split_exclusions(constraints)

        def apply_constraints(rides: list[Ride]) -> list[Ride]:
            if "Class" in exclusions:
                sold_classes = [
                    name
                    for ride in rides
                    for name in get_fares(ride)
                    if name not in exclusions["Class"]
                ]
                if not sold_classes:
                    raise NoRideError(Problem.ALL_EXCLUDED, rides)
                values["Class"] = facts["Class"] = sold_classes[0]
            if exclusions:
                get_price = partial(self._get_price, values=values)
                rides = remove_excluded_rides(rides, exclusions, get_price)
            return self._apply_constraints(asks_services, values, facts, rides)

        try:
            excluded_dates = (
                *exclusions.get("Departure-Date", ()),
                *exclusions.get("Arrival-Date", ()),
            )
            rides = self._find_rides(values, today, excluded_dates, apply_constraints, facts)
        except NoRideError as error:
            travel_class = values.get("Class")
            rows = [report.build_row(ride, get_fares(ride), travel_class) for ride in error.rides]
            facts |= {"problem": error.problem.value, **error.facts}
            facts |= report.summarize_schedule(rows)
            return Lookup((), context=FrozenDict(matches="none"), facts=FrozenDict(facts))
        rows, summary = self._get_report(tuple(rides), values.get("Class"), values.get("Services"))
        facts |= summary
        facts["listed"] = len(rows) <= MAX_LISTED_RIDES or values.get("Order-Number") == "all"
        context = FrozenDict(matches="one" if len(rows) == 1 else "many")
        return Lookup(rows, context=context, facts=FrozenDict(facts))

    def _build_report(
        self, rides: Sequence[Ride], travel_class: str | None, service: str | None
    ) -> tuple[list[report.Row], Facts]:
        """Return the rows of `rides`, and the facts that summarize them."""
        fares = list(map(self._graph.get_fares, rides))
        rows = [report.build_row(*pair, travel_class) for pair in zip(rides, fares, strict=True)]
        return rows, {
            **report.summarize_schedule(rows),
            **report.summarize_prices(rows, fares),
            **report.summarize_services(rows, service, self._known_services),
        }

    def _find_rides(
        self,
        values: Values,
        today: date,
        excluded_dates: Sequence[str],
        apply_constraints: Callable[[list[Ride]], list[Ride]],
        facts: Facts,
    ) -> list[Ride]:
        """Return the matching direct rides, or else rides with a transfer. Updates `facts`."""
        graph = self._graph
        origins = graph.station_index.find_stations(values["Origin"])
        destinations = graph.station_index.find_stations(values["Destination"])
        if set(origins) == set(destinations):
            raise NoRideError(Problem.SAME_PLACE)
        by_arrival = "Arrival-Date" in values and "Departure-Date" not in values
        requested_date = values.get("Arrival-Date" if by_arrival else "Departure-Date")
        facts |= {
            "origins": len(origins) > 1,
            "destinations": len(destinations) > 1,
            "dated": bool(requested_date),
        }
        hour_attribute = "Arrival-Hour" if by_arrival else "Departure-Hour"
        get_time, hours = _TIME_KEYS[hour_attribute], _parse_hours(values, hour_attribute)
        days = self._get_search_days(requested_date, today)
        if not (days := [day for day in days if day.isoformat() not in excluded_dates]):
            raise NoRideError(Problem.ALL_EXCLUDED)
        has_other_hours = not by_arrival and "Arrival-Hour" in values
        has_type = values.get("Train-Type", "fast") != "fast"
        first_error = None
        for find_rides in (graph.find_direct_rides, graph.find_transfer_rides):
            rides_by_day = (
                filters.filter_by_service_day(
                    [
                        ride
                        for ride in find_rides(origins, destinations, graph.get_calendars(day))
                        if has_type or not ride.is_dominated
                    ],
                    get_time,
                    hours,
                    has_other_hours,
                )
                for day in days
            )
            try:
                for day, rides in zip(days, rides_by_day, strict=True):
                    if rides:
                        facts |= {"chosen_date": day.isoformat()} if excluded_dates else {}
                        return apply_constraints(rides)
            except NoRideError as error:
                # Only a time constraint justifies offering a transfer instead of a direct ride.
                if error.problem is not Problem.NOT_AT_THAT_HOUR:
                    raise first_error or error from None
                first_error = first_error or error
        if not graph.first_day <= days[0] <= graph.last_day:
            raise first_error or self._create_calendar_error()
        raise first_error or NoRideError(Problem.NO_TRAIN)

    def _create_calendar_error(self) -> NoRideError:
        first_day, last_day = self._graph.first_day, self._graph.last_day
        return NoRideError(
            Problem.OUTSIDE_CALENDAR, valid_from=str(first_day), valid_to=str(last_day)
        )

    def _get_search_days(self, requested_date: str | None, today: date) -> list[date]:
        """Return `requested_date`, or a week from `today`, or from a feed's later first day."""
        if requested_date:
            if day := as_date(requested_date):
                return [day]
            raise NoRideError(Problem.UNKNOWN_DATE)
        first_day, last_day = self._graph.first_day, self._graph.last_day
        if today > last_day:  # the trains and fares of an expired feed are not today's
            raise self._create_calendar_error()
        start = max(today, first_day)
        day_count = min(_SEARCH_WINDOW_DAYS, (last_day - start).days + 1)
        return [start + timedelta(offset) for offset in range(day_count)]

    def _apply_constraints(
        self, asks_services: bool, values: Values, facts: Facts, rides: list[Ride]
    ) -> list[Ride]:
        """Filter `rides` by type, service, class, time and position. Updates `facts`."""
        if train_type := values.get("Train-Type"):
            rides = filters.filter_by_type(rides, train_type)
        service = values.get("Services")
        if service and not asks_services and service in self._known_services:
            rides = filters.filter_by_service(rides, service)
        # The class is a constraint only if some ride sells it; otherwise the templates say so.
        rides = [
            ride for ride in rides if values.get("Class") in self._graph.get_fares(ride)
        ] or rides
        exact_time: tuple[TimeKey, int] | None = None
        for attribute, get_time in _TIME_KEYS.items():
            if hours := _parse_hours(values, attribute):
                if hours.start is not None and hours.start == hours.end:
                    exact_time = get_time, hours.start
                else:
                    rides = filters.filter_by_hours(rides, get_time, hours)
        position = values.get("Order-Number")
        if (position or "").startswith("cheapest") and all(
            math.isinf(self._get_price(ride, values)) for ride in rides
        ):
            position, facts["cheapest_unknown"] = None, True
        if position == "all":
            return rides
        selected = filters.find_nearest_ride(rides, *exact_time) if exact_time else rides[0]
        if position:
            selected = filters.select_by_position(
                rides, position, selected, partial(self._get_price, values=values)
            )
        elif exact_time:
            get_time, minute = exact_time
            if abs(get_time(selected) - minute) > filters.TIME_TOLERANCE_MINUTES:
                facts["nearest"] = True
                return filters.find_adjacent_rides(rides, get_time, minute)
        facts["picked"] = bool(position or exact_time)
        return [selected] if facts["picked"] else rides

    def _get_price(self, ride: Ride, values: Values) -> float:
        fare = report.select_fare(self._graph.get_fares(ride), values.get("Class"))
        return fare.price if fare else math.inf

    @cached_property
    def _known_services(self) -> set[str]:
        """The on-board services that the feed has data on."""
        rows = self._graph.fetch_rows(
            """select services from routes
               union select 'wheelchairs' from trips where wheelchair_accessible
               union select 'wheelchairs' from stops where wheelchair_boarding = 2
               union select 'bicycles' from trips where bikes_allowed"""
        )
        return {service for (services,) in rows for service in (services or "").split()}


def _parse_hours(values: Values, attribute: str) -> Hours | None:
    hours = Hours.parse(values.get(attribute, ""))
    if attribute in values and not hours:
        raise NoRideError(Problem.UNKNOWN_HOUR)
    return hours
