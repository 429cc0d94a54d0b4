"""Parser for the pattern notation of the lexicon files.

| Notation | Matches |
|---|---|
| `word`, `a|b`, `(a b)`, `[a]` | a token, alternatives, a group, an optional group |
| `<rule>` | another rule, whose parts are merged into this one's |
| `<key:rule>`, `<+key:rule>`, `<-key:rule>` | a rule whose value is set, added or subtracted |
| `<_:rule>` | a rule whose value is ignored |
| `<key:rule 1-31>` | the same, if the value is in that range |
| `{key=1 other=text flag=true}` | nothing; sets parts |
| `&x`, `!x` | nothing, if `x` matches here, or if it does not |
| `~x` | nothing, if `x` matches the previous token |
| `^`, `$` | the start or the end of the utterance |
| `,` | clause punctuation before the next token, or the end of the utterance |
| `':.'` | a separator before the next token that is one of these characters |
"""

import re
from dataclasses import dataclass
from functools import cache

from dihana_dm.nlu.tokens import split_tokens

type Node = Word | Sequence | Choice | Reference | Assignment | Lookahead | Lookbehind | Boundary

_LEXEME = re.compile(r"<[^>]*>|\{[^}]*\}|(?<!\w)'[^']*'|[\w']+|\S")
_REFERENCE = re.compile(r"<(?:([+-]?)(\w+):)?(\w+)(?: (\d+)-(\d+))?>")


@dataclass(frozen=True, slots=True)
class Word:
    """Matches one token."""

    text: str


@dataclass(frozen=True, slots=True)
class Sequence:
    """Matches each of `items` in turn."""

    items: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Choice:
    """Matches any of `options`. Of two matches with the same end, the earlier option wins."""

    options: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Reference:
    """Matches `rule`. `sign` is 0 to set the part `key`, and 1 or -1 to add to it."""

    rule: str
    key: str | None
    sign: int
    allowed_values: range | None


@dataclass(frozen=True, slots=True)
class Assignment:
    """Sets `parts` without consuming a token."""

    parts: dict[str, int | str]


@dataclass(frozen=True, slots=True)
class Lookahead:
    """Tests whether `item` matches, without consuming a token."""

    item: Node
    is_positive: bool


@dataclass(frozen=True, slots=True)
class Lookbehind:
    """Tests whether `item` matches the previous token."""

    item: Node


@dataclass(frozen=True, slots=True)
class Boundary:
    """Tests the position: `symbol` is `^`, `$`, `,` or a quoted set of separator characters."""

    symbol: str


def parse_pattern(pattern: str) -> Node:
    """Return the syntax tree of `pattern`.

    Raises:
        ValueError: If `pattern` has unbalanced brackets or an unknown symbol.
    """
    lexemes = _LEXEME.findall(pattern)[::-1]
    try:
        node = _parse_choice(lexemes)
    except (IndexError, ValueError) as error:
        raise ValueError(f"pattern {pattern!r} is malformed: {error}") from None
    if lexemes:
        raise ValueError(f"pattern {pattern!r} has an unmatched {lexemes[-1]!r}")
    return node


def _parse_choice(lexemes: list[str]) -> Node:
    options: list[list[Node]] = [[]]
    while lexemes and lexemes[-1] not in ")]":
        if lexemes[-1] == "|":
            lexemes.pop()
            options.append([])
        else:
            options[-1].append(_parse_item(lexemes))
    nodes = [items[0] if len(items) == 1 else Sequence(tuple(items)) for items in options]
    return nodes[0] if len(nodes) == 1 else Choice(tuple(nodes))


def _parse_item(lexemes: list[str]) -> Node:
    lexeme = lexemes.pop()
    if lexeme in "([":
        group = _parse_choice(lexemes)
        if lexeme + lexemes.pop() not in ("()", "[]"):
            raise ValueError(f"{lexeme!r} is closed by another kind of bracket")
        return group if lexeme == "(" else Choice((group, Sequence(())))
    if lexeme in "&!":
        return Lookahead(_parse_item(lexemes), is_positive=lexeme == "&")
    if lexeme == "~":
        return Lookbehind(_parse_item(lexemes))
    return _parse_leaf(lexeme)


@cache
def _parse_leaf(lexeme: str) -> Node:
    if lexeme[0] in "^$,'":
        return Boundary(lexeme)
    if lexeme[0] == "{":
        pairs = (pair.split("=") for pair in lexeme[1:-1].split())
        return Assignment({key: _parse_constant(text) for key, text in pairs})
    if reference := _REFERENCE.fullmatch(lexeme):
        sign, key, rule, minimum, maximum = reference.groups()
        allowed_values = range(int(minimum), int(maximum) + 1) if minimum else None
        return Reference(rule, key, {"+": 1, "-": -1}.get(sign, 0), allowed_values)
    (text,) = split_tokens(lexeme)
    return Word(text)


def _parse_constant(text: str) -> int | str:
    return text == "true" or (int(text) if text[-1].isdecimal() else text)
