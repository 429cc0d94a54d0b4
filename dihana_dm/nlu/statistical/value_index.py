"""Lists of known values, searchable by their words."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from dihana_dm.backends.protocol import NameLists
from dihana_dm.nlu.statistical.value_types import is_symbolic
from dihana_dm.nlu.tokens import split_tokens

type Phrase = tuple[str, ...]

_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MIN_NAME_WORD_LENGTH = 4
_MAX_VALUES_PER_WORD = 50


class ValueEntry(NamedTuple):
    """One way to say a value: `text` is the value itself or a synonym of it."""

    attribute: str
    value: str
    text: str


class ValueIndex:
    """Finds the values of `entries` in an utterance, whole or by one of their words."""

    def __init__(self, entries: Iterable[ValueEntry]) -> None:
        self.entries = list(dict.fromkeys(entries))
        self._values: dict[Phrase, dict[str, str]] = defaultdict(dict)
        self._lengths: dict[str, set[int]] = defaultdict(set)
        self._entries_by_key: dict[str, list[ValueEntry]] = defaultdict(list)
        self.attributes_by_word: dict[str, set[str]] = defaultdict(set)
        for entry in self.entries:
            if phrase := split_phrase(entry.text):
                self._values[phrase].setdefault(entry.attribute, entry.value)
                self._lengths[phrase[0]].add(len(phrase))
                for word in phrase:
                    self.attributes_by_word[word].add(entry.attribute)
                for key in _list_search_keys(phrase):
                    self._entries_by_key[key].append(entry)
                if len(phrase) > 1:
                    self.attributes_by_word[join_initials(phrase)].add(entry.attribute)

    def find_phrases(self, words: Sequence[str]) -> Iterator[tuple[int, int, dict[str, str]]]:
        """Yield the start, the end and the value by attribute of each match in `words`."""
        for start, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                end = start + length
                if end <= len(words) and (values := self._values.get(tuple(words[start:end]))):
                    yield start, end, values

    def find_similar_entries(self, phrase: Phrase) -> list[ValueEntry]:
        """Return the entries that share a word, a word's prefix or the initials with `phrase`."""
        groups = [self._entries_by_key.get(key, []) for key in _list_search_keys(phrase)]
        return [entry for group in groups if len(group) <= _MAX_VALUES_PER_WORD for entry in group]


def index_name_lists(
    name_lists: NameLists, attributes: Collection[str], logged_index: ValueIndex
) -> ValueIndex:
    """Return the index of the backend's names for `attributes`.

    An attribute takes the list with its own name. Without one, it takes each list that has most
    of its values in `logged_index`, as `Origin` and `Destination` may take `stations`.
    """
    entries: list[ValueEntry] = []
    for attribute in sorted(attributes):
        lists = [name_lists[attribute]] if attribute in name_lists else []
        logged = {
            each.value.casefold() for each in logged_index.entries if each.attribute == attribute
        }
        for name in () if lists or not logged else name_lists:
            if 2 * len(logged.intersection(map(str.casefold, name_lists[name].values()))) > len(
                logged
            ):
                lists.append(name_lists[name])
        entries += [
            ValueEntry(attribute, value, spoken_text)
            for names in lists
            for text, value in names.items()
            if not is_symbolic(value)
            for spoken_text in _list_spoken_forms(text)
        ]
    return ValueIndex(entries)


@lru_cache(maxsize=16384)
def split_phrase(text: str) -> Phrase:
    """Return the normalized words of `text`."""
    return tuple(split_tokens(text))


def split_identifier(name: str) -> list[str]:
    """Return the longer words of an identifier such as `Hotels.check_in_date` or `FindTrains`."""
    words = split_tokens(_CAMEL_CASE_BOUNDARY.sub(" ", name.rpartition(".")[2]))
    return [word for word in words if len(word) >= _MIN_NAME_WORD_LENGTH]


def join_initials(phrase: Phrase) -> str:
    """Return the first letters of the words of `phrase`."""
    return "".join([word[0] for word in phrase])


def _list_spoken_forms(text: str) -> list[str]:
    """Return `text`, and its readings with a word for the ampersand, which is not a token."""
    return [text, *(text.replace("&", f" {word} ") for word in ("and", "y") if "&" in text)]


def _list_search_keys(phrase: Phrase) -> list[str]:
    keys = [*phrase, *(word[:3] for word in phrase), *(word[:2] for word in phrase[:1])]
    return list(dict.fromkeys([*keys, join_initials(phrase)] if len(phrase) > 1 else keys))
