"""YAML 1.2 with line numbers. PyYAML's own loaders follow 1.1, in which `no` is a boolean."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import yaml

from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value

MAX_DEPTH = 50
MAX_NODES = 2_000_000
"""Limit on the values of one file, with its aliases expanded."""

_SURROGATE_PAIR = re.compile(r"\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})")
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9]\d{0,17})(\.\d+)?")


class Location(NamedTuple):
    """A line of a project's file. Lines count from 1."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


class Notice(NamedTuple):
    """A part of the project that the bot does not reproduce as Rasa does."""

    location: Location
    message: str

    def __str__(self) -> str:
        return f"{self.location}: {self.message}"


class Node(NamedTuple):
    """A YAML value: a scalar, a list of nodes, or a dictionary of nodes.

    The `location` of a dictionary's value is that of its key. A method raises `InputError`, with
    the location, if the value has another type than it reads. Null reads as empty.
    """

    value: Any
    location: Location
    content_line: int = 0
    """The line on which a scalar's text begins."""

    def get_entries(self) -> dict[str, Node]:
        """Return the entries of this dictionary."""
        if self.value is not None and not isinstance(self.value, dict):
            raise self.create_error("expected keys and values")
        return self.value or {}

    def get_child(self, key: str) -> Node:
        """Return the entry `key` of this dictionary, or a null at this location."""
        return self.get_entries().get(key) or Node(None, self.location)

    def get_items(self) -> list[Node]:
        """Return the items of this list. Any other value counts as a list of one."""
        if isinstance(self.value, list):
            return self.value
        return [] if self.value is None else [self]

    def get_text(self) -> str:
        """Return this scalar as text, which is empty for null."""
        if isinstance(self.value, dict | list):
            raise self.create_error("expected text")
        return "" if self.value is None else str(self.value)

    def get_name(self) -> str:
        """Return this scalar as text, which must not be empty."""
        if not (name := self.get_text().strip()):
            raise self.create_error("expected a name")
        return name

    def get_names(self) -> tuple[str, ...]:
        """Return this name, or the names in this list."""
        return tuple(item.get_name() for item in self.get_items())

    def iter_named_items(self) -> Iterator[tuple[str, Node]]:
        """Yield each `name` or `name: value` of this list. A bare name has a null value."""
        for item in self.get_items():
            if isinstance(item.value, dict):
                yield from item.value.items()
            else:
                yield item.get_name(), Node(None, item.location)

    def find_unknown_keys(self, known_keys: Collection[str], description: str) -> list[Notice]:
        """Return a notice for each key outside `known_keys`; `description` names this node."""
        return [
            Notice(child.location, f"`{key}` in {description} is not supported, and is ignored")
            for key, child in self.get_entries().items()
            if key not in known_keys
        ]

    def to_data(self) -> Any:
        """Return the value as JSON data, without locations."""
        if isinstance(self.value, dict):
            return {key: child.to_data() for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [item.to_data() for item in self.value]
        return self.value

    def create_error(self, constraint: str) -> InputError:
        """Return the error that this value violates `constraint`."""
        return InputError(f"{self.location}: {constraint}, got {format_value(self.to_data())}")


def parse_yaml(text: str, file_name: str) -> Node:
    """Return the first document of `text`, the content of `file_name`.

    Raises:
        InputError: If `text` is not valid YAML, repeats a key, or exceeds a limit.
    """
    # Rasa writes an emoji as two escaped surrogates, which libyaml rejects.
    text = _SURROGATE_PAIR.sub(lambda match: json.loads(f'"{match[0]}"'), text)
    parser = _Parser(yaml.parse(text, yaml.CBaseLoader), file_name)
    try:
        for event in parser.events:
            if isinstance(event, yaml.NodeEvent):
                return parser.parse_node(event, 0)
    except yaml.MarkedYAMLError as error:
        location = Location(file_name, error.problem_mark.line + 1 if error.problem_mark else 1)
        line = "".join(text.split("\n")[location.line - 1 : location.line])
        hint = "; indent with spaces only" if line.lstrip(" ")[:1] in ("\t", "\xa0") else ""
        raise InputError(f"{location}: not valid YAML: {error.problem}{hint}") from error
    except yaml.reader.ReaderError as error:
        location = Location(file_name, text.encode().count(b"\n", 0, error.position) + 1)
        raise InputError(f"{location}: not valid YAML: {error.reason}") from error
    return Node(None, Location(file_name, 1))


class _Parser:
    def __init__(self, events: Iterator[Any], file_name: str) -> None:
        self.events, self._file_name = events, file_name
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._node_count = 0

    def parse_node(self, event: Any, depth: int) -> Node:
        location, first_count = (
            Location(self._file_name, event.start_mark.line + 1),
            self._node_count,
        )
        self._node_count += 1
        if depth > MAX_DEPTH or self._node_count > MAX_NODES:
            raise InputError(
                f"{location}: a file may have at most {MAX_DEPTH} levels and {MAX_NODES:,} values"
            )
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise InputError(f"{location}: the alias *{event.anchor} has no anchor")
            node, node_count = self._anchors[event.anchor]
            self._node_count += node_count
            return node
        if isinstance(event, yaml.ScalarEvent):
            node = Node(_parse_scalar(event), location, location.line + (event.style == "|"))
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node(list(self._iter_children(depth)), location)
        else:
            node = Node(self._parse_entries(depth), location)
        if event.anchor:
            self._anchors[event.anchor] = node, self._node_count - first_count
        return node

    def _iter_children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield self.parse_node(event, depth + 1)

    def _parse_entries(self, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        children = self._iter_children(depth)
        for key in children:
            if ":\xa0" in (name := key.get_text()):
                raise key.create_error("a colon must be followed by a space, not a no-break space")
            if name in entries:
                raise InputError(f"{key.location}: the key {format_value(name)} is repeated")
            entries[name] = next(children)._replace(location=key.location)
        if merged := entries.pop("<<", None):
            for base in merged.get_items():
                entries = base.get_entries() | entries
        return entries


def _parse_scalar(event: yaml.ScalarEvent) -> Any:
    if event.style:
        return event.value
    if event.value in ("", "~"):
        return None
    is_json = _JSON_SCALAR.fullmatch(text := event.value.lower())
    return json.loads(text) if is_json else event.value
