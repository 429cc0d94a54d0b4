"""What is known about a language independently of any task: entity patterns and cue words.

Each language is a directory of TOML files in the notation of `notation.py`.
"""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from dihana_dm.errors import InputError
from dihana_dm.nlu.lexicon.matcher import RuleSet
from dihana_dm.nlu.lexicon.notation import Node, parse_pattern
from dihana_dm.nlu.lexicon.terminals import NumberSystem, build_terminals
from dihana_dm.nlu.tokens import split_tokens

LANGUAGES = ("en", "es")


@dataclass(frozen=True)
class Lexicon:
    """The patterns and word classes of one language.

    Attributes:
        language: The ISO 639-1 code.
        patterns: The source of each rule.
        numbers: How the language writes numbers.
        word_classes: Sets of normalized words, by class name.
        sentences: The format strings of the notices to the caller.
        sound_rules: Substitutions that give words which sound alike the same spelling.
    """

    language: str
    patterns: Mapping[str, str | list[str] | dict[str, str]]
    numbers: NumberSystem
    word_classes: Mapping[str, frozenset[str]]
    sentences: Mapping[str, str]
    sound_rules: tuple[tuple[re.Pattern[str], str], ...]

    @cached_property
    def rule_set(self) -> RuleSet:
        """The compiled `patterns`. Detecting a grammar's language does not need them."""
        rules = {name: _parse_rule(patterns) for name, patterns in self.patterns.items()}
        rule_set = RuleSet(rules, build_terminals(self.numbers))
        rule_set.vocabulary.update(*self.word_classes.values())
        return rule_set


def find_lexicon_language(language_tag: str | None) -> str | None:
    """Return the member of `LANGUAGES` for a tag such as `es-ES`, or None if there is none."""
    language = re.split("[-_]", language_tag or "")[0].lower()
    return language if language in LANGUAGES else None


@lru_cache(maxsize=64)
def load_lexicon(language: str) -> Lexicon:
    """Return the lexicon of `language`, a tag such as `en` or `es-ES`. It is read once.

    Raises:
        InputError: If `language` has no lexicon.
    """
    if (code := find_lexicon_language(language)) is None:
        raise InputError(f"language must be one of {', '.join(LANGUAGES)}, got {language!r}")
    return _read_lexicon(code)


@cache
def _read_lexicon(language: str) -> Lexicon:
    tables: dict[str, dict[str, Any]] = {}
    for path in sorted((Path(__file__).parent / language).glob("*.toml")):
        for name, table in tomllib.loads(path.read_text(encoding="utf-8")).items():
            tables.setdefault(name, {}).update(table)
    numbers = NumberSystem(**tables["numbers"])
    word_classes = {name: frozenset(split_tokens(text)) for name, text in tables["words"].items()}
    word_classes["number"] = frozenset({*numbers.values, *numbers.multipliers})
    sound_rules = tuple(
        (re.compile(pattern), replacement) for pattern, replacement in tables["sounds"].items()
    )
    return Lexicon(
        language, tables["rules"], numbers, word_classes, tables["sentences"], sound_rules
    )


def _parse_rule(patterns: str | list[str] | dict[str, str]) -> Node:
    """Parse one pattern, a list of alternatives, or a table from values to patterns."""
    if isinstance(patterns, dict):
        patterns = [f"({pattern}) {{value={value}}}" for value, pattern in patterns.items()]
    return parse_pattern(patterns if isinstance(patterns, str) else " | ".join(patterns))
