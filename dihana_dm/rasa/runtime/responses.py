"""Selects a response's variation and fills in its placeholders."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from dihana_dm.nlu.lexicon import find_lexicon_language
from dihana_dm.rasa.domain import Domain, Response

type Content = dict[str, Any]
"""One message: any of `text`, `buttons`, `image`, `custom` and `attachment`."""

BUILTIN_PREFIX = "utter_dihana_"
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^\s{}\"':]+)\}")


def select_response(
    domain: Domain, name: str, values: Mapping[str, str], rotation: int
) -> Response | None:
    """Return a variation of the response `name`, or None if none applies.

    Args:
        domain: The domain with the responses.
        name: A response of the project, or a built-in one.
        values: The slots. Variations whose condition they meet, and whose placeholders they all
            fill, are preferred.
        rotation: Selects among equal variations, so that a turn's result is reproducible.
    """
    variations = domain.responses.get(name) or _load_builtin_responses(domain.language).get(
        name, []
    )
    applicable = [each for each in variations if _meets_condition(each, values)]
    preferred = [each for each in applicable if each.condition] or applicable
    preferred = [each for each in preferred if is_complete(each, values)] or preferred
    return preferred[rotation % len(preferred)] if preferred else None


def list_placeholders(response: Response) -> list[str]:
    """Return the names that the text of `response` refers to."""
    return list(filter(None, _PLACEHOLDER.findall(response.content.get("text", ""))))


def is_complete(response: Response, values: Mapping[str, str]) -> bool:
    """Return whether `values` has every name that the text of `response` refers to."""
    return all(name in values for name in list_placeholders(response))


def fill_placeholders(template: Any, values: Mapping[str, str]) -> Any:
    """Return the JSON data `template` with each `{name}` replaced by its value, or by nothing."""
    if isinstance(template, dict):
        return {key: fill_placeholders(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill_placeholders(item, values) for item in template]
    if not isinstance(template, str):
        return template
    return _PLACEHOLDER.sub(
        lambda found: values.get(found[1], "") if found[1] else found[0][0], template
    )


def format_lists(domain: Domain, values: Mapping[str, str]) -> dict[str, str]:
    """Return `values` with the JSON of each list slot of `domain` as comma-separated items."""
    texts = dict(values)
    for name, value in values.items():
        if name in domain.slots and domain.slots[name].type == "list" and value.startswith("["):
            with suppress(ValueError):
                texts[name] = ", ".join(map(str, json.loads(value)))
    return texts


def format_name(name: str) -> str:
    """Return the name of an action, a form or a slot as words.

    >>> format_name("action_open_incident")
    'open incident'
    """
    return re.sub(r"[_-]+", " ", name.removeprefix("action_").removesuffix("_form")).lower()


def _meets_condition(response: Response, values: Mapping[str, str]) -> bool:
    return all(
        values.get(name, "").casefold() == (value or "").casefold()
        for name, value in response.condition.items()
    )


@cache
def _load_builtin_responses(language: str) -> dict[str, list[Response]]:
    tables = tomllib.loads(Path(__file__).with_name("sentences.toml").read_text(encoding="utf-8"))
    sentences = tables[find_lexicon_language(language) or "en"]
    return {BUILTIN_PREFIX + name: [Response({"text": text})] for name, text in sentences.items()}
