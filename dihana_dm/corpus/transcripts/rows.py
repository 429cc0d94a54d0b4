"""Transcripts as rows of a speaker and a text: in tables, in JSON and in chat messages."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

from dihana_dm.corpus.files import CorpusFile, parse_json
from dihana_dm.corpus.transcripts.records import (
    Message,
    NotTranscriptsError,
    SpeakerNames,
    Transcript,
)
from dihana_dm.utils.tables import MissingColumnsError, read_tables

_CALL_NOUNS = ("dialog", "dialogue", "conversation", "call", "session", "chat", "thread")
_SYNONYMS = {
    "speaker": ("speaker", "role", "from", "author", "sender", "who", "party", "participant"),
    "text": ("text", "content", "utterance", "message", "transcript", "body", "value"),
    "dialog": (*(noun + end for noun in _CALL_NOUNS for end in ("id", "", "number")), "callsid"),
    "order": ("turn", "turnid", "turnindex", "turnnumber", "sequence", "index"),
    "date": ("today", "date", "timestamp", "datetime", "createdat", "starttime", "time"),
    "messages": ("messages", "turns", "conversations", "utterances", *_CALL_NOUNS, "transcript"),
}

_SCALAR_TYPES = (str, int, float)

type _Fields = Mapping[str, Any]


class _Row(NamedTuple):
    fields: _Fields
    location: str


def read_table_transcripts(file: CorpusFile, names: SpeakerNames) -> Iterator[Transcript]:
    """Yield the calls in the CSV file or workbook `file`, or raise `InputError`."""

    def normalize_name(cell: str) -> str:
        name = _normalize_key(cell)
        return next((key for key in ("speaker", "text") if name in _SYNONYMS[key]), name)

    try:
        tables = read_tables(
            file.read_bytes(), file.location, ("speaker", "text"), normalize_name=normalize_name
        )
    except MissingColumnsError as error:
        raise NotTranscriptsError(str(error)) from error
    for table in tables:
        rows = (_Row(cells, f"{table.location}, line {line}") for line, cells in table.rows)
        yield from _group_rows(rows, table.sheet or file.name, file, names)


def read_json_transcripts(file: CorpusFile, names: SpeakerNames) -> Iterator[Transcript]:
    """Yield the calls in the JSON or JSON Lines `file`, or raise `InputError`.

    An entry is one message, a list of messages, or an object with such a list.
    """
    loose_rows = []
    for number, (entry, location) in enumerate(_iter_json_entries(file), 1):
        fields = {"messages": entry} if isinstance(entry, list) else _parse_fields(entry, location)
        lists = (fields.get(key) for key in _SYNONYMS["messages"])
        if (messages := next((each for each in lists if isinstance(each, list)), None)) is None:
            loose_rows.append(_Row(fields, location))
            continue
        rows = [_Row(_parse_fields(message, location), location) for message in messages]
        call_id = _get_text(fields, "dialog") or str(fields.get("id") or f"{file.name}:{number}")
        yield _build_transcript(call_id, rows, file, names, _get_text(fields, "date"))
    yield from _group_rows(loose_rows, file.name, file, names)


def _iter_json_entries(file: CorpusFile) -> Iterator[tuple[Any, str]]:
    lines = [(number, line) for number, line in file.iter_lines() if line.strip()]
    if len(lines) > 1 and lines[0][1].rstrip().endswith(("}", "]")):
        for number, line in lines:
            yield parse_json(line, file.location, number), f"{file.location}, line {number}"
        return
    data = file.read_json()
    for number, entry in enumerate(data if isinstance(data, list) else [data], 1):
        yield entry, f"{file.location}, entry {number}"


@lru_cache(maxsize=1024)
def _normalize_key(key: str) -> str:
    return re.sub(r"[\W_]", "", key.casefold())


def _parse_fields(entry: object, location: str) -> _Fields:
    if not isinstance(entry, dict):
        raise NotTranscriptsError(f"{location}: a message must be an object with speaker and text")
    return {_normalize_key(key): value for key, value in entry.items()}


def _get_text(fields: _Fields, key: str) -> str:
    """Return the first scalar among the synonyms of `key`, or "" if there is none."""
    for name in _SYNONYMS[key]:
        if name in fields and isinstance(value := fields[name], _SCALAR_TYPES):
            return str(value).strip()
    return ""


def _parse_message(row: _Row) -> Message:
    speaker, text = _get_text(row.fields, "speaker"), _get_text(row.fields, "text")
    if isinstance(parts := row.fields.get("content") or row.fields.get("parts"), list):
        texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
        text = " ".join(each for each in texts if isinstance(each, str))
    if not speaker and not any(key in row.fields for key in _SYNONYMS["speaker"]):
        raise NotTranscriptsError(f'{row.location}: a message needs a "speaker" or a "role"')
    return Message(speaker, text, row.location)


def _group_rows(
    rows: Iterable[_Row], default_id: str, file: CorpusFile, names: SpeakerNames
) -> Iterator[Transcript]:
    """Group `rows` by call. Calls may be interleaved, and an empty id continues the last call."""
    rows = list(rows)
    if rows and not any(_get_text(row.fields, "dialog") for row in rows):
        ids = [str(row.fields.get("id") or "") for row in rows]
        if len(set(ids)) < len(ids):  # an id that repeats is the call's, not the message's
            rows = [
                row._replace(fields={"dialog": row.fields.get("id"), **row.fields}) for row in rows
            ]
    rows_by_call: dict[str, list[_Row]] = defaultdict(list)
    call_id = default_id
    for row in rows:
        call_id = normalize("NFKC", _get_text(row.fields, "dialog")) or call_id
        rows_by_call[call_id].append(row)
    for call_id, call_rows in rows_by_call.items():
        if all(_get_text(row.fields, "order").isdecimal() for row in call_rows):
            call_rows.sort(key=lambda row: int(_get_text(row.fields, "order")[:18]))
        yield _build_transcript(call_id, call_rows, file, names)


def _build_transcript(
    call_id: str, rows: list[_Row], file: CorpusFile, names: SpeakerNames, date_text: str = ""
) -> Transcript:
    turns = names.pair_messages([_parse_message(row) for row in rows])
    date_text = date_text or next((_get_text(row.fields, "date") for row in rows), "")
    return Transcript(call_id, turns, file.location, date_text)
