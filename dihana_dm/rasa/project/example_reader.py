"""Reads NLU training data: annotated examples, synonyms, lookup tables and regexes."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dihana_dm.errors import InputError
from dihana_dm.rasa.domain import Entity, format_slot_value
from dihana_dm.rasa.nlu.builtin_entities import Span
from dihana_dm.rasa.project.yaml_reader import Location, Node, Notice

_ANNOTATION = re.compile(
    r"\[(?P<text>[^\[\]]+)\]"
    r"(?:\((?P<name>[^:()]+)(?::(?P<value>[^()]+))?\)|(?P<json>\{[^{}]*\}|\[\s*\{[^\[\]]*\]))"
)


class Example(NamedTuple):
    """A message without its annotations, its full intent, and its entities."""

    text: str
    intent: str
    spans: tuple[Span, ...] = ()


@dataclass
class NluData:
    """The training data. `synonyms` maps a phrase to its value; the rest are keyed by name."""

    examples: list[Example] = field(default_factory=list)
    synonyms: dict[str, str] = field(default_factory=dict)
    lookups: dict[str, list[str]] = field(default_factory=dict)
    regexes: dict[str, list[str]] = field(default_factory=dict)


def read_nlu_section(section: Node, data: NluData, notices: list[Notice]) -> None:
    """Add the items of an `nlu` section to `data`, and what is ignored to `notices`.

    Raises:
        InputError: If an item has the wrong structure, or an annotation is invalid.
    """
    for item in section.get_items():
        kinds = item.get_entries().keys() & {"intent", "synonym", "lookup", "regex"}
        if len(kinds) != 1:
            raise item.create_error("expected one of intent, synonym, lookup and regex")
        (kind,) = kinds
        name = item.get_child(kind).get_name()
        notices += item.find_unknown_keys((kind, "examples"), f"{kind} {name}")
        for location, text in _iter_examples(item.get_child("examples"), notices):
            if kind == "intent":
                text, spans = parse_annotations(text, location)
                data.examples.append(Example(text, name, spans))
            elif kind == "synonym":
                data.synonyms[text] = name
            elif kind == "lookup":
                data.lookups.setdefault(name, []).append(text)
            else:
                try:
                    re.compile(text)
                except re.PatternError as error:
                    notices.append(Notice(location, f"regex {name} is ignored: {error}"))
                else:
                    data.regexes.setdefault(name, []).append(text)


def parse_annotations(annotated_text: str, location: Location) -> tuple[str, tuple[Span, ...]]:
    """Return the plain text and the entities of `annotated_text`, which is at `location`.

    >>> parse_annotations("to [NYC](city:New York)", Location("nlu.yml", 1))[0]
    'to NYC'

    Raises:
        InputError: If a JSON annotation is invalid or has no entity.
    """
    text, spans, previous_end = "", [], 0
    for match in _ANNOTATION.finditer(annotated_text):
        text += annotated_text[previous_end : match.start()]
        start, previous_end = len(text), match.end()
        text += match["text"]
        try:
            data = json.loads(match["json"] or "0") or {
                "entity": match["name"].strip(),
                "value": match["value"],
            }
            for entry in data if isinstance(data, list) else [data]:
                entity = Entity(
                    name=str(entry["entity"]),
                    value=format_slot_value(entry.get("value")) or match["text"],
                    role=format_slot_value(entry.get("role")),
                    group=format_slot_value(entry.get("group")),
                )
                spans.append(Span(start, len(text), entity))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            constraint = 'an annotation must be JSON with an "entity"'
            raise InputError(f"{location}: {constraint}, got {match[0]}") from error
    return text + annotated_text[previous_end:], tuple(spans)


def _iter_examples(node: Node, notices: list[Notice]) -> Iterator[tuple[Location, str]]:
    if isinstance(node.value, list):
        for item in node.value:
            if isinstance(item.value, dict):
                notices += item.find_unknown_keys(("text",), "an example")
                item = item.get_child("text")
            yield item.location, item.get_name()
        return
    for line_number, line in enumerate(node.get_text().split("\n"), node.content_line):
        location, line = node.location._replace(line=line_number), line.strip()
        if line.startswith("-"):
            if text := line[1:].strip():
                yield location, text
        elif line:
            notices.append(Notice(location, "the line is ignored: an example starts with `- `"))
