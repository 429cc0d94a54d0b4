"""The syntax of templates. It is a stored format, and it cannot run code.

A template is a text, or a list of texts of which the first whose slots are all filled is used.
`{name}` is a slot, `{name:part}` formats it with a part or a table, `{?name}` and `{?name=value}`
only test it, and `[...]` is omitted if a slot inside it is empty.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\{ (?P<test>\?)? (?P<path>\w[\w.-]*)
           (?: =(?P<expected>[^{}]*) | :(?P<formatter>[\w-]+) )? \}
      | (?P<literal> \\. | [^{}\[\]\\]+ )
      | (?P<delimiter>.)""",
    re.DOTALL | re.VERBOSE,
)
_MAX_NESTING = 10


class Slot(NamedTuple):
    """A reference to a value.

    Attributes:
        path: The whole reference. A value of that name, such as `hotel.area`, takes precedence.
        name: The name of the value or the part.
        keys: The keys after the dots, as in `{first.price}`.
        formatter: The part or table that formats the value.
        is_test: Whether the slot only tests the value, and adds no text.
        expected_value: The value that the test requires.
    """

    path: str
    name: str
    keys: list[str]
    formatter: str | None
    is_test: bool
    expected_value: str | None


type Text = list[str | Slot | Text]
"""Literals, slots and optional sections."""
type Template = list[Text]
"""Alternative texts, in order of preference."""


def parse_template(source: object) -> Template:
    """Parse `source`, a string or a list of strings.

    Raises:
        ValueError: If `source` has another type, or an unmatched delimiter.
    """
    texts = source if isinstance(source, list) else [source]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise ValueError("a template must be a text or a list of texts")
    return [_parse_text(str(text)) for text in texts]


def iter_slots(text: Text | Template) -> Iterator[Slot]:
    """Yield the slots of `text`, including those of its optional sections."""
    for node in text:
        if isinstance(node, Slot):
            yield node
        elif isinstance(node, list):
            yield from iter_slots(node)


def _parse_text(source: str) -> Text:
    stack: list[Text] = [[]]
    for token in _TOKEN.finditer(source):
        if token["path"]:
            name, *keys = token["path"].split(".")
            is_test = bool(token["test"])
            stack[-1].append(
                Slot(token["path"], name, keys, token["formatter"], is_test, token["expected"])
            )
        elif token["literal"]:
            stack[-1].append(token["literal"].removeprefix("\\"))
        elif token["delimiter"] == "[" and len(stack) <= _MAX_NESTING:
            stack.append([])
        elif token["delimiter"] == "]" and len(stack) > 1:
            section = stack.pop()
            stack[-1].append(section)
        else:
            raise ValueError(f"unexpected {token['delimiter']} in {source!r}")
    if len(stack) > 1:
        raise ValueError(f"a [ is never closed in {source!r}")
    return stack[0]
