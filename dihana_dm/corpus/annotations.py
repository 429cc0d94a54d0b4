"""The optional corpus keys that record what the system did, shared by both native formats."""

from collections.abc import Mapping
from typing import Any

from dihana_dm.corpus.corpus import Dialog, Turn
from dihana_dm.corpus.interning import intern_values
from dihana_dm.dialog.frozen import FrozenDict, freeze_mapping
from dihana_dm.dialog.service_call import ServiceCall, parse_values
from dihana_dm.dialog.turn import Value, validate_value
from dihana_dm.errors import InputError
from dihana_dm.language.reference_time import parse_reference_time
from dihana_dm.utils.validation import format_value

DIALOG_ANNOTATIONS = ("today", "defaults")
TURN_ANNOTATIONS = ("answer_values", "service_call", "state")


def parse_dialog_annotations(data: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `Dialog` arguments for `DIALOG_ANNOTATIONS` in `data`, or raise `InputError`."""
    fields: dict[str, Any] = {}
    if today := data.get("today"):
        fields["today"] = parse_reference_time(today).isoformat()
    if defaults := data.get("defaults"):
        fields["defaults"] = _parse_defaults(defaults)
    return fields


def parse_turn_annotations(data: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `Turn` arguments for `TURN_ANNOTATIONS` in `data`, or raise `InputError`."""
    fields: dict[str, Any] = {}
    for key in "answer_values", "state":
        if (values := data.get(key)) is not None:
            fields[key] = intern_values(parse_values(values, key))
    if (service_call := data.get("service_call")) is not None:
        call = ServiceCall.from_json(service_call)
        fields["service_call"] = call._replace(
            arguments=intern_values(call.arguments), results=tuple(map(intern_values, call.results))
        )
    return fields


def encode_dialog_annotations(dialog: Dialog) -> dict[str, Any]:
    """Return the JSON value of each of `DIALOG_ANNOTATIONS` that `dialog` has."""
    defaults = {
        name: value._asdict() if isinstance(value, Value) else value
        for name, value in dialog.defaults.items()
    }
    data = {"today": dialog.today, "defaults": defaults}
    return {key: value for key, value in data.items() if value}


def encode_turn_annotations(turn: Turn) -> dict[str, Any]:
    """Return the JSON value of each of `TURN_ANNOTATIONS` that `turn` has."""
    data = {
        "answer_values": turn.answer_values or None,
        "service_call": turn.service_call and turn.service_call.to_json(),
        "state": turn.state,
    }
    return {key: value for key, value in data.items() if value is not None}


def _parse_defaults(data: object) -> FrozenDict[str | Value | None]:
    if not isinstance(data, Mapping):
        raise InputError(f"defaults must be an object with names as keys, not {format_value(data)}")
    defaults: dict[str, str | Value | None] = dict.fromkeys(data)
    for name, item in data.items():
        if item is not None:
            # A bare value stays bare, because it takes the confidence of the task's own default.
            value = validate_value(item, name)
            defaults[name] = value if isinstance(item, Mapping | tuple) else value.value
    return freeze_mapping(defaults)
