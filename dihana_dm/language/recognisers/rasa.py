"""The JSON that Rasa's `POST /model/parse` returns."""

from collections.abc import Iterator, Mapping
from json import loads
from typing import Any

from dihana_dm.dialog.turn import validate_confidence, validate_text
from dihana_dm.errors import InputError
from dihana_dm.language.recognisers.duckling import read_entity_value
from dihana_dm.language.recognisers.recognition import (
    MAX_BYTES,
    UNRECOGNISED,
    Hypothesis,
    NameMap,
    Recognition,
    Slot,
)

_CONFIDENCE_KEYS = ("confidence", "confidence_entity", "confidence_role")


def read_rasa(json: str | bytes | Mapping[str, Any], names: NameMap | None = None) -> Recognition:
    """Read a Rasa parse result.

    Args:
        json: The result, as text or decoded.
        names: The task's name for each intent, entity or role name that differs.

    Returns:
        One hypothesis. An intent is a concept or an act; an entity, or its role, is an attribute.

    Raises:
        InputError: If the result is malformed or too large.
    """
    if isinstance(json, str | bytes) and len(json) > MAX_BYTES:
        raise InputError(f"Rasa: the limit is {MAX_BYTES:,} bytes, got {len(json):,}")
    try:
        result = loads(json) if isinstance(json, str | bytes) else json
    except (ValueError, RecursionError) as error:
        raise InputError(f"Rasa: not valid JSON: {error}") from None
    try:
        slots = [*_read_intents(result["intent"] or {}, names or {})]
        slots += [_read_entity(entity, names or {}) for entity in result.get("entities") or ()]
    except InputError:
        raise
    except AttributeError, KeyError, TypeError, ValueError:
        raise InputError(
            'Rasa: expected {"text", "intent": {"name", "confidence"}, '
            '"entities": [{"entity", "value"}]}, as /model/parse returns'
        ) from None
    text = validate_text(result.get("text") or "", "Rasa's text")
    return Recognition([Hypothesis(text or UNRECOGNISED * bool(slots), slots=slots)])


def _read_intents(intent: Mapping[str, Any], names: NameMap) -> Iterator[Slot]:
    full_name = intent.get("name") or ""
    for name in filter(None, names.get(full_name, full_name).split("+")):  # a multi-intent
        yield Slot(names.get(name, name), "", validate_confidence(intent.get("confidence"), name))


def _read_entity(entity: Mapping[str, Any], names: NameMap) -> Slot:
    name = validate_text(entity.get("role") or entity["entity"], "an entity's name")
    confidence = min(validate_confidence(entity.get(key), name) for key in _CONFIDENCE_KEYS)
    return read_entity_value(Slot(names.get(name, name), confidence=confidence), entity)
