"""Entity types: dates, times and numbers, found in an utterance without a task grammar."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from dihana_dm.dialog.constraints import format_number_bound
from dihana_dm.errors import InputError
from dihana_dm.language.dates import as_date, list_date_readings
from dihana_dm.language.hours import list_hour_readings
from dihana_dm.nlu.lexicon import Lexicon, load_lexicon
from dihana_dm.nlu.lexicon.matcher import Chart, Parts
from dihana_dm.nlu.tokens import find_tokens

_CURRENCY_SYMBOLS = ("$", "€", "£")


@dataclass(frozen=True, slots=True)
class Entity:
    """A span of an utterance that denotes a value.

    Attributes:
        type: A key of `ENTITY_TYPES`.
        start: Offset of the first character. A leading preposition is not part of the span.
        end: Offset after the last character.
        text: The characters of the span.
        values: The canonical value of each reading, the likeliest first. It is empty for an
            impossible value, such as 30 February.
        is_weak: Whether the span has this type only where one is expected, as "8" is a time.
    """

    type: str
    start: int
    end: int
    text: str
    values: tuple[str, ...]
    is_weak: bool


class EntityType(NamedTuple):
    """The lexicon rules of an entity type, and the function that lists a match's readings."""

    rules: tuple[str, ...]
    weak_rule: str | None
    list_values: Callable[[Parts, date, date | None], list[str]]


@dataclass(slots=True)
class _Match:
    start: int
    end: int
    type: str
    parts: Parts
    is_weak: bool


def _list_dates(parts: Parts, now: date, previous_date: date | None) -> list[str]:
    today = now.date() if isinstance(now, datetime) else now
    if "from" in parts:  # "tonight"
        return [today.isoformat()]
    return [day.isoformat() for day in list_date_readings(parts, today, previous_date)]


def _list_hours(parts: Parts, now: date, _previous_date: date | None) -> list[str]:
    minutes = now.hour * 60 + now.minute if isinstance(now, datetime) else None
    return [str(hours) for hours in list_hour_readings(parts, minutes)]


def _list_numbers(parts: Parts, _now: date, _previous_date: date | None) -> list[str]:
    return [format_number_bound(parts.get("bound"), parts["value"])]


ENTITY_TYPES = {
    "date": EntityType(("date_entity", "today_part"), "weak_date", _list_dates),
    "time": EntityType(("time_point",), "clock", _list_hours),
    "time_range": EntityType(("time", "today_part"), "clock", _list_hours),
    "number": EntityType(("number_entity",), None, _list_numbers),
    "number_range": EntityType(("number_range",), None, _list_numbers),
}
"""`time` and `number` are exact values. The range types also accept bounds and intervals."""


def find_entities(
    text: str,
    language: str = "en",
    today: date | None = None,
    types: Collection[str] = ("date", "time", "number"),
) -> list[Entity]:
    """Return the entities of `text`, ordered by their start.

    Entities of one type never overlap. Entities of different types may, where the words allow
    both readings: the 8 of "at 8" is a time and a number, but that of "8 pm" is only a time.

    Args:
        text: The utterance.
        language: `en` or `es`, optionally with a region.
        today: The date or datetime from which "tomorrow" counts. The default is the local clock.
        types: The keys of `ENTITY_TYPES` to return.

    Raises:
        InputError: If `language` has no lexicon or `types` has an unknown name.

    >>> [(each.text, each.values) for each in find_entities("at 8", types=["time"])]
    [('8', ('08:00', '20:00'))]
    """
    lexicon = load_lexicon(language)
    return find_chart_entities(
        text, Chart(lexicon.rule_set, find_tokens(text)), lexicon, today, types
    )


def find_chart_entities(
    text: str, chart: Chart, lexicon: Lexicon, today: date | None, types: Collection[str]
) -> list[Entity]:
    """Return what `find_entities` returns, from an existing `chart` of `text` under `lexicon`."""
    if not all(map(ENTITY_TYPES.__contains__, types)):
        unknown_types = sorted(set(types) - ENTITY_TYPES.keys())
        raise InputError(f"types must be among {', '.join(ENTITY_TYPES)}, got {unknown_types}")
    if not (matches := _find_matches(chart, dict.fromkeys(("date", "time", *types)))):
        return []
    tokens, now = chart.tokens, today or datetime.now()
    prepositions = lexicon.word_classes["preposition"]
    for match in matches:
        while tokens[match.start].text in prepositions and match.start + 1 < match.end:
            match.start += 1
    entities, previous_date = [], None
    for match in _remove_nested_matches(matches):
        if match.type not in types:
            continue
        values = ENTITY_TYPES[match.type].list_values(match.parts, now, previous_date)
        if values and not match.is_weak:
            previous_date = as_date(values[0]) or previous_date
        start, end = tokens[match.start].start, tokens[match.end - 1].end
        if tokens[match.start].separator.endswith(_CURRENCY_SYMBOLS):
            if not match.type.startswith("number"):
                continue
            start -= 1
        entities.append(
            Entity(match.type, start, end, text[start:end], tuple(values), match.is_weak)
        )
    return entities


def _find_matches(chart: Chart, types: Collection[str]) -> list[_Match]:
    matches = []
    for name in types:
        entity_type = ENTITY_TYPES[name]
        used_indices: set[int] = set()
        for rule in (*entity_type.rules, entity_type.weak_rule):
            for start, end, parts in chart.find_longest_matches(rule) if rule else ():
                if used_indices.isdisjoint(range(start, end)):
                    used_indices.update(range(start, end))
                    matches.append(_Match(start, end, name, parts, rule == entity_type.weak_rule))
    return matches


def _remove_nested_matches(matches: list[_Match]) -> Iterator[_Match]:
    """Yield the matches, by start, that are not strictly inside a match that is not weak."""
    outer_span = (0, 0)
    for match in sorted(matches, key=lambda match: (match.start, -match.end)):
        span = (match.start, match.end)
        if match.end > outer_span[1] or span == outer_span:
            yield match
            outer_span = outer_span if match.is_weak else span
