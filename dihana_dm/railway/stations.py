"""Resolves a place name to one station, or to all the stations of a city."""

import math
import re
import sqlite3
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from dihana_dm.dialog.words import words

CITY_RADIUS_KM = 15
_KM_PER_DEGREE = 111

# Spanish names of places that the feeds list under another name.
_PLACE_ALIASES = {
    "la coruna": "a coruna",
    "castellon": "castello",
    "figueras": "figueres",
    "gerona": "girona",
    "jativa": "xativa",
    "lerida": "lleida",
    "orense": "ourense",
    "vinaroz": "vinaros",
    "benicasim": "benicassim",
    "elche": "elx",
    "tarragona": "camp tarragona",
}
_ABBREVIATIONS = {
    "st": ["street", "saint"],
    "ave": ["avenue"],
    "mt": ["mountain", "mount"],
    "so": ["south"],
}
_STOP_WORDS = {"san", "sant", "santa", "saint", "st", "el", "la", "las", "les", "los", "a", "o"}
_COMPOUND_NAME_WORDS = {"de", "del"}  # Valencia de Alcántara is not a station of Valencia
_PARENTHETICAL = re.compile(r"\s*\(.*?\)")


@dataclass(eq=False)
class Station:
    """A group of nearby GTFS stops that share a name. Stations compare by identity.

    Attributes:
        name: the name without parentheticals and generic suffixes.
        latitude, longitude: in degrees, or None if the feed has no coordinates.
        stop_ids: the GTFS ids of the stops.
        traffic: the number of rows of stop_times.txt at these stops.
    """

    name: str
    latitude: float | None
    longitude: float | None
    stop_ids: list[str] = field(default_factory=list)
    traffic: int = 0

    @cached_property
    def city(self) -> str:
        """The part of the name before the first hyphen or slash."""
        return re.split("[-/]", self.name)[0].strip()

    def is_near(self, other: Station) -> bool:
        """Return whether `other` is within `CITY_RADIUS_KM`, or coordinates are missing."""
        if (
            self.latitude is None
            or self.longitude is None
            or other.latitude is None
            or other.longitude is None
        ):
            return True
        east = (self.longitude - other.longitude) * math.cos(math.radians(self.latitude))
        return math.hypot(east, self.latitude - other.latitude) * _KM_PER_DEGREE <= CITY_RADIUS_KM


class StationIndex:
    """The stations of the feed in `database`, indexed by stop id and by name prefix.

    Attributes:
        stations: every station that a trip stops at, in descending order of traffic.
        station_by_stop, zone_by_stop: the station and the fare zone of each stop id.
        find_stations: returns the stations whose names start with a place, and that are near the
            best match.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        stops = database.execute(
            """select s.stop_id, coalesce(p.stop_name, s.stop_name, s.stop_id),
                      s.stop_lat, s.stop_lon, s.zone_id,
                      (select count(*) from stop_times where stop_id = s.stop_id) as traffic
               from stops s left join stops p on p.stop_id = s.parent_station
               where traffic order by traffic desc"""
        ).fetchall()
        suffix_pattern = _compile_suffix_pattern({name for _, name, *_ in stops})
        self.zone_by_stop: dict[str, str | None] = {}
        self.station_by_stop: dict[str, Station] = {}
        stations_by_name: dict[str, list[Station]] = defaultdict(list)
        for stop_id, stop_name, latitude, longitude, zone, traffic in stops:
            name = suffix_pattern.sub("", _PARENTHETICAL.sub("", stop_name)).strip() or stop_name
            candidate = Station(name=name, latitude=latitude, longitude=longitude)
            station = next(filter(candidate.is_near, stations_by_name[name]), candidate)
            if station is candidate:
                stations_by_name[name].append(station)
            station.stop_ids.append(stop_id)
            station.traffic += traffic
            self.station_by_stop[stop_id], self.zone_by_stop[stop_id] = station, zone
        self.stations = sorted(
            dict.fromkeys(self.station_by_stop.values()), key=lambda station: -station.traffic
        )
        # Maps a prefix to each station that has it, with the word that follows the prefix.
        self._by_prefix: dict[str, list[tuple[Station, str]]] = defaultdict(list)
        for station in self.stations:
            for name in {station.name, *station.name.split("/")}:
                tokens = _normalize_name(name).split()
                for length, next_word in enumerate([*tokens, ""][1:], 1):
                    self._by_prefix[" ".join(tokens[:length])].append((station, next_word))
        self.find_stations = lru_cache(maxsize=4096)(self._search_stations)

    def _search_stations(self, place: str) -> tuple[Station, ...]:
        prefix = _normalize_name(place)
        matches = [
            *self._by_prefix.get(prefix, ()),
            *self._by_prefix.get(_PLACE_ALIASES.get(prefix, ""), ()),
        ]
        if not matches or prefix in _STOP_WORDS:
            return ()
        stations = [station for station, _ in matches]
        same_city = [station for station, word in matches if word not in _COMPOUND_NAME_WORDS]
        exact = [station for station, word in matches if not word]
        best_match = max(exact or same_city or stations, key=lambda station: station.traffic)
        return tuple(dict.fromkeys(filter(best_match.is_near, stations)))

    def build_name_variants(self) -> dict[str, str]:
        """Return a mapping from each spoken form to the name that `find_stations` accepts."""
        station_counts = Counter(station.city for station in self.stations)
        variants: dict[str, str] = {}
        for station in self.stations:  # "Atocha" identifies Madrid-Puerta de Atocha
            if station_counts[station.city] > 1 and "-" in station.name:
                local_name = station.name.partition("-")[2].strip()
                for name in (local_name, local_name.rpartition(" de ")[2]):
                    variants.setdefault(name, station.name)
        for station in self.stations:
            for name in (station.city, *station.name.split("/")):
                variants[name.strip()] = name.strip()
            variants[station.name] = station.name
        for name, canonical_name in list(variants.items()):
            variants.setdefault(_normalize_name(name), canonical_name)
            tokens = words(name)
            for index, token in enumerate(tokens):
                for expansion in _ABBREVIATIONS.get(token, ()):
                    expanded_name = " ".join([*tokens[:index], expansion, *tokens[index + 1 :]])
                    variants.setdefault(expanded_name, canonical_name)
        return variants


def _normalize_name(name: str) -> str:
    return " ".join(words(name)).replace("ny", "n")  # Renfe writes ñ as ny


def _compile_suffix_pattern(names: set[str]) -> re.Pattern[str]:
    """Return a pattern for generic suffixes: "Station", and the last word of most `names`."""
    suffix_counts = Counter(name.rpartition(" ")[2] for name in names if " " in name)
    suffixes = [word for word, count in suffix_counts.items() if count > max(2, len(names) / 2)]
    return re.compile(
        rf"(?: (?:{'|'.join(map(re.escape, ['Station', *suffixes]))}))+$", re.IGNORECASE
    )
