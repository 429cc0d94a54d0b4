"""The lexicon rules that are functions: numbers, and tests on the form of a token."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from dihana_dm.nlu.lexicon.matcher import ANY_TOKEN, DIGITS, Chart, Matches, Terminal

MAX_DIGIT_COUNT = 15
_PLURAL = re.compile(r".{4,}(?<!s)(?<!mo)s")  # -mos ends a Spanish verb
_DIGIT_GROUP_LENGTH = 3


@dataclass(frozen=True)
class NumberSystem:
    """How one language writes numbers.

    Attributes:
        values: The value of each number word that is added.
        multipliers: The value of each word that multiplies what precedes it.
        conjunction: The word that may join two parts of one number.
        conjunction_after: The smallest place value after which `conjunction` may stand.
        decimal_separator: The preferred character before a fraction.
    """

    values: Mapping[str, int]
    multipliers: Mapping[str, int]
    conjunction: str
    conjunction_after: int
    decimal_separator: str

    def match_number(self, chart: Chart, start: int) -> Matches:
        """Return every prefix from token `start` that is an integer, in digits or in words."""
        if chart.keys[start] == DIGITS:
            return match_digits(chart, start)
        matches: Matches = []
        total, group, limit, index = 0, 0, 10**MAX_DIGIT_COUNT, start
        scale_limit = limit
        while index == start or not chart.has_boundary(",", index):
            text = chart.texts[index]
            if text == self.conjunction and index > start and limit >= self.conjunction_after:
                index += 1
                text = chart.texts[index]
            if (value := self.values.get(text)) is not None and (0 < value < limit or not matches):
                group += value
                limit = 100 if value >= 100 else 10 if value >= 20 and value % 10 == 0 else 0
            elif (scale := self.multipliers.get(text, 0)) == 100 and group < 100:
                group, limit = (group or 1) * scale, scale
            elif 100 < scale < scale_limit:
                total, group, limit, scale_limit = total + (group or 1) * scale, 0, scale, scale
            else:
                break
            index += 1
            matches.append((index, {"value": total + group}))
        return matches

    def match_formatted_number(self, chart: Chart, start: int) -> Matches:
        """Return the number at token `start`, with its digit groups and its fraction."""
        if not match_digits(chart, start):
            return []
        digits, index = chart.texts[start], start + 1
        while chart.keys[index] == DIGITS and len(digits) <= MAX_DIGIT_COUNT:
            separator, text = chart.tokens[index].separator, chart.texts[index]
            if separator not in (",", ".") or len(text) > MAX_DIGIT_COUNT:
                break
            index += 1
            if separator == self.decimal_separator or len(text) != _DIGIT_GROUP_LENGTH:
                return [(index, {"value": Decimal(f"{digits}.{text}")})]
            digits += text
        return [(index, {"value": int(digits)})]


def match_digits(chart: Chart, start: int) -> Matches:
    """Return the integer that token `start` spells in digits, if it does."""
    text = chart.texts[start]
    is_number = text.isdecimal() and len(text) <= MAX_DIGIT_COUNT
    return [(start + 1, {"value": int(text)})] if is_number else []


def match_two_digits(chart: Chart, start: int) -> Matches:
    """Return the integer of token `start` if it has exactly two digits, as minutes do."""
    return match_digits(chart, start) if len(chart.texts[start]) == 2 else []


def match_padded_digits(chart: Chart, start: int) -> Matches:
    """Return the integer of token `start` if it has two digits and a leading zero."""
    return match_two_digits(chart, start) if chart.texts[start].startswith("0") else []


def match_compact_clock(chart: Chart, start: int) -> Matches:
    """Return the hour and minute of a token such as 730 or 0930."""
    text = chart.texts[start]
    if not text.isdecimal() or len(text) not in (3, 4):
        return []
    hour, minute = divmod(int(text), 100)
    day_part = {"from": 0, "to": 9} if text.startswith("0") else {}
    is_valid = hour < 24 and minute < 60
    return [(start + 1, {"hour": hour, "minute": minute, **day_part})] if is_valid else []


def match_unknown_word(chart: Chart, start: int) -> Matches:
    """Match a lowercase word that neither the lexicon nor the task knows."""
    text = chart.texts[start]
    if not text.isalpha() or text in chart.rule_set.vocabulary or text in chart.known_words:
        return []
    return [] if chart.tokens[start].is_capitalized else [(start + 1, {})]


def match_unknown_plural(chart: Chart, start: int) -> Matches:
    """Match an unknown word that looks like a plural noun, in English or in Spanish."""
    return match_unknown_word(chart, start) if _PLURAL.fullmatch(chart.texts[start]) else []


def build_terminals(numbers: NumberSystem) -> dict[str, Terminal]:
    """Return each terminal rule of a language that writes `numbers`, for a `RuleSet`."""
    digits, number_words = frozenset({DIGITS}), frozenset({*numbers.values, *numbers.multipliers})
    return {
        "number": Terminal(
            numbers.match_number, digits | number_words, number_words | {numbers.conjunction}
        ),
        "formatted_number": Terminal(numbers.match_formatted_number, digits, digits),
        "digits": Terminal(match_digits, digits),
        "two_digits": Terminal(match_two_digits, digits),
        "padded_digits": Terminal(match_padded_digits, digits),
        "compact_clock": Terminal(match_compact_clock, digits),
        "unknown_word": Terminal(match_unknown_word, frozenset({ANY_TOKEN})),
        "unknown_plural": Terminal(match_unknown_plural, frozenset({ANY_TOKEN})),
    }
