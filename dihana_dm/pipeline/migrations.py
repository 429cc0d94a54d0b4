"""Conversion of model files from each released format to the next."""

import json

from dihana_dm.dialog.stage import StageData


def _convert_format_1(data: StageData) -> StageData:
    """Format 1 had fixed stages, and stored each language's grammar and phrases as one document."""
    languages = {}
    for name, document in data["languages"].items():
        language = json.loads(document)
        grammar, phrases = language["grammar"], language["phrases"]
        languages[name] = {
            "nlu": grammar and {"name": "grammar", "data": _encode_member("grammar", grammar)},
            "nlg": phrases and {"name": "templates", "data": _encode_member("phrases", phrases)},
        }
    return data | {"tracker": {"name": "register", "data": {}}, "languages": languages}


def _encode_member(key: str, value: object) -> StageData:
    return {key: json.dumps(value).encode()}


_MIGRATIONS = {1: _convert_format_1}
MODEL_FORMAT = max(_MIGRATIONS) + 1


def migrate_model(data: StageData) -> StageData:
    """Return the stored model `data` in the current format.

    Raises:
        KeyError: If `data["format"]` is below the first released format.
    """
    for version in range(data["format"], MODEL_FORMAT):
        data = _MIGRATIONS[version](data)
    return data | {"format": MODEL_FORMAT}
