"""Semantic tags: the assignments of W3C SISR, parsed as data. No script is ever run.

A tag is a list of `[key, terms]` assignments. The key is None for `out` itself, and the terms
are added as ECMAScript adds them. A term is `["value", constant]`, `["out"]`, `["latest"]` or
`["rule", id]`.
"""

import json
import math
import re
from enum import Enum
from functools import reduce
from typing import Any

type Assignment = list[Any]


class Undefined(Enum):
    """ECMAScript's `undefined`: the value of a rule that took no part in the match."""

    UNDEFINED = "undefined"


_STRING = r""" "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' """
_TARGET = re.compile(rf"\s* out (?: \.(\w+) | \[\s*({_STRING})\s*\] )? \s*=", re.VERBOSE)
_TERM = re.compile(
    rf"""\s* (?: (?P<string>{_STRING}) | (?P<json>-?\d{{1,15}}\b|true\b|null\b|\{{\}})
               | (?P<latest>rules\.latest\(\)) | rules\.(?P<rule>\w+) | out\b )
         \s* (?P<operator>\+|;|$)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))")
_CONTROL_CHARACTERS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


def parse_tag(script: str) -> list[Assignment]:
    """Return the assignments of `script`.

    Raises:
        ValueError: With the rest of `script`, from the first assignment that is not supported.

    >>> parse_tag('out.day = 30 + rules.unit')
    [['day', [['value', 30], ['rule', 'unit']]]]
    """
    assignments: list[Assignment] = []
    offset = 0
    while remainder := script[offset:].strip():
        try:
            assignment, offset = _parse_assignment(script, offset)
        except ValueError:
            raise ValueError(remainder) from None
        assignments.append(assignment)
    return assignments


def _parse_assignment(script: str, offset: int) -> tuple[Assignment, int]:
    if not (target := _TARGET.match(script, offset)):
        raise ValueError
    terms, offset = [], target.end()
    while term := _TERM.match(script, offset):
        terms.append(_parse_term(term))
        offset = term.end()
        if term["operator"] != "+":
            return [_parse_string(target[2]) if target[2] else target[1], terms], offset
    raise ValueError


def _parse_term(term: re.Match[str]) -> list[Any]:
    if term["string"]:
        return ["value", _parse_string(term["string"])]
    if term["json"]:
        return ["value", json.loads(term["json"])]
    if term["rule"]:
        return ["rule", term["rule"]]
    return ["latest" if term["latest"] else "out"]


def _parse_string(literal: str) -> str:
    code_units = _ESCAPE.sub(_decode_escape, literal[1:-1])
    return code_units.encode("utf-16", "surrogatepass").decode("utf-16")  # joins surrogate pairs


def _decode_escape(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2]:
        return chr(int(digits, 16))
    if escape[3] in "ux0123456789":  # malformed, or octal
        raise ValueError
    return _CONTROL_CHARACTERS.get(escape[3], escape[3])


def evaluate_tag(assignments: list[Assignment], out: Any, rule_values: dict[str, Any]) -> Any:
    """Return the value of a rule after a tag.

    Args:
        assignments: The tag, from `parse_tag`.
        out: The rule's value before the tag.
        rule_values: The value of each rule referred to so far, the latest last.
    """
    for key, terms in assignments:
        value = reduce(_add_values, (_evaluate_term(term, out, rule_values) for term in terms))
        if key is None:
            out = value
            continue
        out = {**(out if isinstance(out, dict) else {}), key: value}
        if value is Undefined.UNDEFINED:  # as in JSON, such a property is absent
            del out[key]
    return out


def _evaluate_term(term: list[Any], out: Any, rule_values: dict[str, Any]) -> Any:
    match term:
        case ["value", constant]:
            return constant
        case ["rule", name]:
            return rule_values.get(name, Undefined.UNDEFINED)
        case ["latest"]:
            return next(reversed(rule_values.values()), Undefined.UNDEFINED)
    return out


def _add_values(left: Any, right: Any) -> Any:
    if isinstance(left, str | dict) or isinstance(right, str | dict):
        return format_script_value(left) + format_script_value(right)
    return math.nan if Undefined.UNDEFINED in (left, right) else (left or 0) + (right or 0)


def format_script_value(value: Any) -> str:
    """Return `value` converted to a string as ECMAScript converts it."""
    if isinstance(value, dict):
        return "[object Object]"
    if isinstance(value, Undefined):
        return value.value
    return value if isinstance(value, str) else json.dumps(value)
