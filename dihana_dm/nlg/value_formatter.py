"""The spoken form of canonical values and of their names."""

import re
from collections.abc import Iterable, Mapping
from datetime import date

from dihana_dm.dialog.turn import ANY
from dihana_dm.language.dates import as_date
from dihana_dm.language.hours import Hours
from dihana_dm.nlg.phrase_book import PhraseBook, TemplateKey
from dihana_dm.nlg.renderer import Scope, decompose_value

BOOLEAN_VALUES = frozenset(("true", "false", "yes", "no"))
REQUIRED_PARTS = ("statement", "pair", "any-value", "spoken-date", "spoken-time")

_ANY_VALUES = frozenset((ANY, "dontcare"))
_WORD_BOUNDARY_PATTERN = re.compile(r"[_\W]+|(?<=[a-z])(?=[A-Z])")
_BARE_VERBS = frozenset(("book", "buy", "cancel", "find", "order", "reserve", "search"))
_EXPANSIONS = {
    "arriveby": "arrival time",
    "entrancefee": "entrance fee",
    "leaveat": "departure time",
    "openhours": "opening hours",
    "people": "number of people",
    "pricerange": "price range",
    "ref": "reference number",
    "stars": "number of stars",
    "stay": "number of nights",
    "trainid": "train ID",
}
_UNAMBIGUOUS_DAY_RANGE = range(-30, 300)  # days from today within which the year is omitted


def format_name(name: str) -> str:
    """Return the identifier `name` as lower-case words, without a domain or a leading verb.

    >>> format_name("Hotels_2.has_laundry_service"), format_name("BookHouse")
    ('laundry service', 'book house')

    A bare verb takes its domain as the object, and MultiWOZ's abbreviations are expanded.

    >>> format_name("taxi.book"), format_name("taxi.leaveat")
    ('book taxi', 'departure time')
    """
    prefix, _, local_name = name.rpartition(".")
    words = _WORD_BOUNDARY_PATTERN.sub(" ", local_name).lower().strip()
    if prefix and words in _BARE_VERBS:
        return f"{words} {format_name(prefix)}"
    words = _EXPANSIONS.get(words, words) if prefix else words
    return words.removeprefix("is ").removeprefix("has ")


class ValueFormatter:
    """Words values with the `[parts]` and `[words]` of `book`, relative to the date `today`."""

    def __init__(self, book: PhraseBook, today: date) -> None:
        self._book, self._today = book, today
        self._words = book.renderer.words
        self._bounds: tuple[str, ...] = tuple(self._words.get("bounds", ()))

    def is_plain(self, value: str) -> bool:
        """Return whether `value` is one value, as opposed to a range, an exclusion or "any"."""
        hours = Hours.parse(value)
        is_range = hours is not None and hours.start != hours.end
        return not (is_range or value in _ANY_VALUES or self._find_bound(value))

    def format_value(self, value: str) -> str:
        """Return `value` as it is spoken. Text and numbers are unchanged."""
        if value in _ANY_VALUES:
            return self._render_part("any-value", {})
        if bound := self._find_bound(value):
            operands = value.removeprefix(bound).strip().split("|")
            listed = self._book.renderer.join_items(list(map(self.format_value, operands)))
            return f"{self._words['bounds'][bound]} {listed}"
        if day := as_date(value):
            offset = day.toordinal() - self._today.toordinal()
            scope = {**decompose_value(value), "other_year": offset not in _UNAMBIGUOUS_DAY_RANGE}
            return self._render_part("spoken-date", scope) or value
        if Hours.parse(value):
            return self._render_part("spoken-time", decompose_value(value)) or value
        return value

    def merge_numbered_values(self, values: Mapping[str, str]) -> dict[str, str]:
        """Return `values` with `name`, `name#2` and so on joined into one enumeration."""
        if "#" not in "".join(values):
            return dict(values)
        groups: dict[str, list[str]] = {}
        for name, value in values.items():
            groups.setdefault(name.partition("#")[0], []).append(value)
        join_items = self._book.renderer.join_items
        return {
            name: join_items(list(map(self.format_value, group))) if group[1:] else group[0]
            for name, group in groups.items()
        }

    def format_names(self, names: Iterable[str]) -> str:
        """Return the spoken `names` as an enumeration."""
        spoken_names = self._words.get("names", {})
        items = [str(spoken_names.get(name) or format_name(name)) for name in names]
        return self._book.renderer.join_items(items)

    def format_lists(self, values: Mapping[str, str]) -> dict[str, str]:
        """Return the slots `statements` and `pairs`, each of which enumerates all `values`."""
        dates = [name for name, value in values.items() if as_date(value)]
        times = [name for name, value in values.items() if Hours.parse(value)]
        statements, pairs = [], []
        for name, value in values.items():
            scope = {
                "name": self.format_names([name]),
                "value": self._prefix_currency(name, self.format_value(value)),
                "answer": value.casefold() in BOOLEAN_VALUES and value.casefold(),
            }
            statements.append(self._render_part("statement", scope) or value)
            is_self_explanatory = [name] in (dates, times)
            pair_scope = scope | {"name": None} if is_self_explanatory else scope
            pairs.append(self._render_part("pair", pair_scope) or value)
        join_items = self._book.renderer.join_items
        return {"statements": join_items(statements), "pairs": join_items(pairs)}

    def _prefix_currency(self, name: str, text: str) -> str:
        sign = str(self._words.get("currencies", {}).get(name, ""))
        if sign and sign not in text and (match := re.search(r"\b\d", text)):
            return text[: match.start()] + sign + text[match.start() :]
        return text

    def _find_bound(self, value: str) -> str | None:
        if value.startswith(self._bounds):
            return next((key for key in self._bounds if value.startswith(f"{key} ")), None)
        return None

    def _render_part(self, name: str, scope: Scope) -> str:
        return self._book.render_template(TemplateKey("parts", name), scope)
