"""The turn table format: one turn per row, with the user turn in the turn notation."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from itertools import chain
from sys import intern
from typing import IO, Any, override

from dihana_dm.corpus import annotations, spreadsheet
from dihana_dm.corpus.corpus import Corpus, Dialog, Turn
from dihana_dm.corpus.files import CorpusFile
from dihana_dm.corpus.interning import intern_turn
from dihana_dm.corpus.readers.jsonl import parse_out_of_domain_flag
from dihana_dm.corpus.readers.protocol import CorpusReader
from dihana_dm.corpus.readers.turn_order import (
    TurnNumber,
    find_first_number,
    parse_turn_number,
    sort_turns,
)
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.turn import RESERVED_ACTS, UserTurn, validate_text
from dihana_dm.errors import InputError
from dihana_dm.utils.date_column import DateColumn
from dihana_dm.utils.progress import track_progress
from dihana_dm.utils.tables import Table

# Without decimals the sign is required, because "3e45" can be a hexadecimal id.
_SCIENTIFIC_NOTATION = re.compile(
    r"\d(?:[.,](?P<decimals>\d+)E\+?|E\+)(?P<exponent>\d\d)", re.IGNORECASE
)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CLOCK_TIME = re.compile(r"(?P<hour>\d\d?)(?P<minutes>(?::\d\d)+)\s*(?P<half>[AaPp])?")
_REQUIRED_COLUMNS = ("dialog", "user", "answer")
_USER_JSON_COLUMNS = ("context", "hypotheses", "transcripts")
_JSON_COLUMNS = (*_USER_JSON_COLUMNS, "defaults", *annotations.TURN_ANNOTATIONS)
_OPTIONAL_COLUMNS = (
    "text",
    "group",
    "answer_text",
    "out_of_domain",
    "acts",
    "today",
    *_JSON_COLUMNS,
)


class CsvReader(CorpusReader):
    """Reads turn tables.

    A table or a workbook with one misspelled column also matches, so that it is reported rather
    than skipped in a directory.
    """

    @override
    def matches_format(self, file: CorpusFile) -> bool:
        return spreadsheet.has_columns(file, _REQUIRED_COLUMNS, max_missing=file.is_table)

    @override
    def read_files(self, files: Sequence[CorpusFile], service: str | None = None) -> Corpus:
        return Corpus(
            dialog
            for file in self.select_files(files)
            for table in spreadsheet.read_corpus_tables(file, _REQUIRED_COLUMNS)
            for dialog in _read_dialogs(table, file.location)
        )


def write_table(dialogs: Sequence[Dialog], file: IO[bytes], separator: str = ",") -> None:
    """Write `dialogs` to `file`, delimited by `separator`. Empty optional columns are omitted."""
    used_columns = {name for row in _encode_rows(dialogs) for name, cell in row.items() if cell}
    columns = [*_REQUIRED_COLUMNS, *(name for name in _OPTIONAL_COLUMNS if name in used_columns)]
    cells = ([row.get(name, "") for name in columns] for row in _encode_rows(dialogs))
    spreadsheet.write_rows(file, chain([columns], cells), separator)


def _read_dialogs(table: Table, path: str) -> Iterator[Dialog]:
    """Group rows by dialog id. Rows of concurrent calls may be interleaved."""
    turns: dict[str, list[Turn]] = defaultdict(list)
    turn_numbers: dict[str, list[TurnNumber]] = defaultdict(list)
    dialog_fields: dict[str, dict[str, Any]] = defaultdict(dict)
    date_cells: dict[str, dict[str, int]] = defaultdict(dict)
    name = ""
    for line, row in track_progress(table.rows, "Reading turns"):
        try:
            name = _validate_id(row["dialog"], "dialog") or name  # merged cells are empty
            if not name:
                raise InputError("the first row needs a name in the column 'dialog'")
            json_cells = _parse_json_cells(row)
            _merge_dialog_fields(dialog_fields[name], name, row, json_cells)
            turns[name].append(_parse_turn(row, json_cells, line))
        except InputError as error:
            raise InputError(f"{table.location}, line {line}: {error}") from error
        if today := row.get("today", "").strip():
            date_cells[name].setdefault(today, line)
        if "turn" in row:
            turn_numbers[name].append(parse_turn_number(row["turn"]))
    first_number = find_first_number(chain.from_iterable(turn_numbers.values()))
    column = DateColumn(chain.from_iterable(date_cells.values()))
    for name, cells in date_cells.items():
        for cell, line in cells.items():
            location = f"{table.location}, line {line}"
            today = _convert_today(cell, column, location)
            try:
                _merge_annotations(dialog_fields[name], name, {"today": today})
            except InputError as error:
                raise InputError(f"{location}: {error}") from error
    for name, dialog_turns in turns.items():
        ordered = sort_turns(dialog_turns, turn_numbers[name], first_number, table.location)
        yield Dialog(ordered, id=name, file=path, line=dialog_turns[0].line, **dialog_fields[name])


def _parse_json_cells(row: dict[str, str]) -> dict[str, Any]:
    cells = {}
    for column in _JSON_COLUMNS:
        if text := row.get(column, "").strip():
            try:
                cells[column] = json.loads(text)
            except (RecursionError, ValueError) as error:
                expected = "list" if column in ("hypotheses", "transcripts") else "object"
                raise InputError(f"the {column} is not a JSON {expected}: {error}") from error
    return cells


def _merge_dialog_fields(
    fields: dict[str, Any], name: str, row: dict[str, str], json_cells: dict[str, Any]
) -> None:
    """Add the dialog-level cells of `row` to `fields`. Any row of a dialog may hold them."""
    group = _validate_id(row.get("group", ""), "group")
    if group and fields.setdefault("group", group) != group:
        raise InputError(f"dialog {name} is in two groups, {fields['group']} and {group}")
    _merge_annotations(fields, name, json_cells)


def _merge_annotations(fields: dict[str, Any], name: str, cells: dict[str, Any]) -> None:
    for key, value in annotations.parse_dialog_annotations(cells).items():
        if fields.setdefault(key, value) != value:
            raise InputError(f"dialog {name} has two values for {key}, {fields[key]} and {value}")


def _convert_today(cell: str, column: DateColumn, location: str) -> str:
    """Return `cell` in ISO format, if a spreadsheet has respelled its date."""
    if _ISO_DATE.match(cell) or not (day := column.parse_date(cell, location)):
        return cell
    if not (time := _CLOCK_TIME.search(cell)):
        return day.isoformat()
    hour = int(time["hour"])
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"].lower() == "p")
    return f"{day}T{hour:02}{time['minutes']}"


def _validate_id(cell: str, column: str) -> str:
    """Return `cell`, unless it is a number of which a spreadsheet has dropped digits."""
    match = _SCIENTIFIC_NOTATION.fullmatch(cell := cell.strip())
    if match and len(match["decimals"] or "") < int(match["exponent"]):
        raise InputError(
            f"the {column} {cell!r} was rounded by a spreadsheet, so different ones look alike; "
            "import the original file with that column formatted as text"
        )
    return cell


def _parse_turn(row: dict[str, str], json_cells: dict[str, Any], line: int) -> Turn:
    acts = UserTurn.from_notation(row["acts"]).concepts if row.get("acts") else ()
    user = UserTurn.from_notation(row["user"], acts)
    if text := row.get("text"):
        user = user._replace(text=validate_text(text, "text"))
    if user_fields := {key: json_cells[key] for key in _USER_JSON_COLUMNS if key in json_cells}:
        user = replace(user, **user_fields)
    if not row["answer"].strip():
        raise InputError("the row has no answer")
    answer_text = intern(validate_text(row.get("answer_text", ""), "answer_text"))
    out_of_domain = parse_out_of_domain_flag(row.get("out_of_domain"))
    return Turn(
        intern_turn(user),
        Answer(row["answer"]),
        answer_text=answer_text,
        out_of_domain=out_of_domain,
        line=line,
        **annotations.parse_turn_annotations(json_cells),
    )


def _encode_rows(dialogs: Sequence[Dialog]) -> Iterator[dict[str, str]]:
    for dialog, name in zip(
        dialogs, _deduplicate_ids(dialog.id for dialog in dialogs), strict=True
    ):
        for turn in dialog.turns:
            user = turn.user
            custom_acts = [act for act in user.acts if act not in RESERVED_ACTS]
            json_cells = (
                user.to_json()
                | annotations.encode_dialog_annotations(dialog)
                | annotations.encode_turn_annotations(turn)
            )
            yield {
                "dialog": name,
                "user": str(user),
                "answer": turn.answer,
                "text": user.text,
                "group": dialog.group,
                "answer_text": turn.answer_text,
                "out_of_domain": "true" if turn.out_of_domain else "",
                "acts": str(UserTurn(custom_acts)) if custom_acts else "",
                "today": dialog.today or "",
                **{
                    column: json.dumps(json_cells[column], ensure_ascii=False)
                    for column in _JSON_COLUMNS
                    if column in json_cells
                },
            }


def _deduplicate_ids(ids: Iterable[str]) -> Iterator[str]:
    """Yield a unique, non-empty id for each of `ids`, since rows are grouped by id."""
    names = [name.strip() for name in ids]
    reserved, assigned = set(names), set()
    for number, name in enumerate(names, 1):
        if not name or name in assigned:
            name = f"{name or 'dialog'}-{number}"
            while name in reserved:
                name += "x"
        reserved.add(name)
        assigned.add(name)
        yield name
