"""The native format: JSON Lines, one dialog per line."""

import json
import re
from collections.abc import Iterator, Sequence
from sys import intern
from typing import Any, override

from dihana_dm.corpus import annotations
from dihana_dm.corpus.corpus import Corpus, Dialog, Turn
from dihana_dm.corpus.files import CorpusFile, parse_json
from dihana_dm.corpus.interning import intern_turn
from dihana_dm.corpus.readers.protocol import CorpusReader
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.turn import UserTurn, validate_text
from dihana_dm.errors import InputError
from dihana_dm.utils.progress import track_progress
from dihana_dm.utils.validation import format_value, validate_keys

_DIALOG_KEYS = frozenset(("id", "group", "turns", *annotations.DIALOG_ANNOTATIONS))
_TURN_KEYS = frozenset(
    ("user", "answer", "answer_text", "out_of_domain", *annotations.TURN_ANNOTATIONS)
)
_FLAGS = dict.fromkeys(("true", "yes", "1", "verdadero", "sí"), True) | dict.fromkeys(
    ("false", "no", "0", "falso", ""), False
)
_JSON_LIST_START = re.compile(r"\s*\[\s*(\{|$)")
_ANSWER_KEY = re.compile(r'"answer"\s*:\s*"\s*\(', re.IGNORECASE)


class JsonlReader(CorpusReader):
    """Reads JSON Lines, or a JSON list of the same dialog objects."""

    @override
    def matches_format(self, file: CorpusFile) -> bool:
        return file.name.lower().endswith((".jsonl", ".ndjson")) or bool(
            file.head.lstrip().startswith(("{", "[")) and _ANSWER_KEY.search(file.head)
        )

    @override
    def read_files(self, files: Sequence[CorpusFile], service: str | None = None) -> Corpus:
        selected_files = self.select_files(files)
        return Corpus(dialog for file in selected_files for dialog in _read_dialogs(file))


def encode_dialog(dialog: Dialog) -> bytes:
    """Return `dialog` as one UTF-8 JSON line, including the terminator."""
    turns = [
        {"user": turn.user.to_json(), "answer": turn.answer}
        | _omit_empty(answer_text=turn.answer_text, out_of_domain=turn.out_of_domain)
        | annotations.encode_turn_annotations(turn)
        for turn in dialog.turns
    ]
    data = _omit_empty(id=dialog.id, group=dialog.group)
    data |= annotations.encode_dialog_annotations(dialog) | {"turns": turns}
    return json.dumps(data, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def _omit_empty(**fields: object) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def parse_out_of_domain_flag(value: object) -> bool:
    """Return the JSON or spreadsheet boolean `value` as a bool, or raise `InputError`."""
    if value is None or isinstance(value, bool):
        return bool(value)
    if (flag := _FLAGS.get(str(value).strip().lower())) is None:
        raise InputError(f'"out_of_domain" must be true or false, not {format_value(value)}')
    return flag


def _read_dialogs(file: CorpusFile) -> Iterator[Dialog]:
    location = file.location
    if _JSON_LIST_START.match(file.head):
        for number, data in enumerate(file.read_json_list("dialogs"), 1):
            yield _parse_dialog(data, f"{location}, dialog {number}", location)
        return
    for number, text in track_progress(_iter_records(file), "Reading dialogs"):
        data = parse_json(text, location, number)
        yield _parse_dialog(data, f"{location}, line {number}", location, number)


def _iter_records(file: CorpusFile) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the text of each line, or of each indented object."""
    lines = file.iter_lines()
    for number, line in lines:
        parts = [line]
        if line.rstrip() == "{":
            for _, part in lines:
                parts.append(part)
                if part.rstrip() == "}":
                    break
        if line.strip():
            yield number, "\n".join(parts)


def _parse_dialog(data: Any, location: str, path: str, line: int = 0) -> Dialog:
    turns: list[Turn] = []
    is_parsing_turns = False
    try:
        data = validate_keys(data, _DIALOG_KEYS, "a dialog")
        dialog_id, group = (
            _parse_identifier(data.get("id"), "id"),
            _parse_identifier(data.get("group"), "group"),
        )
        if not isinstance(data.get("turns"), list) or not data["turns"]:
            raise InputError('a dialog needs "turns", a list of at least one turn')
        fields = annotations.parse_dialog_annotations(data)
        is_parsing_turns = True
        for turn in data["turns"]:
            turns.append(_parse_turn(turn))
    except InputError as error:
        turn_location = f", turn {len(turns) + 1}" if is_parsing_turns else ""
        raise InputError(f"{location}{turn_location}: {error}") from error
    return Dialog(tuple(turns), id=dialog_id, group=group, file=path, line=line, **fields)


def _parse_identifier(value: object, key: str) -> str:
    return "" if value is None else validate_text(str(value) if type(value) is int else value, key)


def _parse_turn(data: object) -> Turn:
    turn = validate_keys(data, _TURN_KEYS, "a turn")
    for key in "user", "answer":
        if key not in turn:
            raise InputError(f'a turn needs "{key}"')
    out_of_domain = parse_out_of_domain_flag(turn.get("out_of_domain"))
    answer_text = intern(validate_text(turn.get("answer_text") or "", "answer_text"))
    user = intern_turn(UserTurn.from_input(turn["user"]))
    return Turn(
        user,
        Answer(turn["answer"]),
        answer_text=answer_text,
        out_of_domain=out_of_domain,
        **annotations.parse_turn_annotations(turn),
    )
