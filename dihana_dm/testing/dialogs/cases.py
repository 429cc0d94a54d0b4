"""The dialog test file: its records, and reading and extending it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import msgspec
import tomli
import tomli_w

from dihana_dm.errors import InputError
from dihana_dm.utils.files import StrPath, open_atomic_writer, read_text
from dihana_dm.utils.validation import validate_keys

_DIALOG_HEADER = re.compile(r"^[ \t]*\[\[\s*dialogs\s*\]\]", re.MULTILINE | re.IGNORECASE)


class TurnCase(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One user turn, and what is expected after it. An expectation that is None is not checked.

    Attributes:
        user: The caller's words, or a turn in the notation. An empty text is silence.
        confidence: The recogniser's confidence in the words.
        answer: The answer. Its class must match, and its third level where it is not Nil.
        values: Attribute values of the register. An empty value means that there is none.
        text_contains: Texts that the response must contain, in any letter case.
        text_excludes: Texts that it must not contain.
        done: Whether the call ends.
        outcome: How it ends.
        action: The name of the action that runs, or False if none may.
        action_arguments: Arguments that the action must receive.
        action_result: The values that a stubbed action returns.
        action_error: The message with which a stubbed action fails.
    """

    user: str
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    answer: str | None = None
    values: dict[str, Any] | None = None
    text_contains: str | list[str] | None = None
    text_excludes: str | list[str] | None = None
    done: bool | None = None
    outcome: str | None = None
    action: str | bool | None = None
    action_arguments: dict[str, Any] | None = None
    action_result: dict[str, Any] | None = None
    action_error: str | None = None


class DialogCase(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One scripted call.

    Attributes:
        name: Its name in reports.
        today: The date or datetime from which "tomorrow" is counted.
        language: One of the model's languages. By default it is the active one.
        defaults: The attribute values that the call starts with.
        turns: Its turns.
        file: The file that it was read from.
        line: The line on which it starts, or 0 if that is unknown.
    """

    name: str = ""
    today: Any = None
    language: str | None = None
    defaults: dict[str, Any] | None = None
    turns: Annotated[list[TurnCase], msgspec.Meta(min_length=1)]
    file: str = ""
    line: int = 0

    @property
    def location(self) -> str:
        """The file, line and name, as a message states them."""
        parts = self.file, self.line and f"line {self.line}", f"dialog {self.name!r}"
        return ", ".join(part for part in parts if part)


_DIALOG_KEYS = frozenset(DialogCase.__struct_fields__) - {"file", "line"}


def read_dialog_tests(path: StrPath) -> list[DialogCase]:
    """Read the dialog tests in the TOML file `path`, or in each `.toml` file of that directory.

    Raises:
        InputError: If there is no test, or a file is malformed. The message names its line.
    """
    if not Path(path).is_dir():
        return _parse_cases(read_text(path), str(path))
    if not (files := sorted(Path(path).rglob("*.toml", case_sensitive=False))):
        raise InputError(f"{path}: the directory has no .toml file of dialog tests")
    return [case for file in files for case in read_dialog_tests(file)]


def append_dialog_test(case: DialogCase, path: StrPath, sources: Iterable[StrPath] = ()) -> None:
    """Add `case` to the test file `path`, atomically. Existing text and comments are kept.

    The file is no more readable than `sources`, the files that `case` was taken from.

    Raises:
        InputError: If the file is not a dialog test file, or cannot be written.
    """
    text = read_text(path).rstrip() + "\n\n" if Path(path).exists() else ""
    data = msgspec.to_builtins(msgspec.structs.replace(case, file="", line=0))
    turns = data.pop("turns")
    text += _format_array_entry("dialogs", data)
    text += "".join("\n" + _format_array_entry("dialogs.turns", turn) for turn in turns)
    _parse_cases(text, str(path))  # another kind of file must stay unchanged
    with open_atomic_writer(path, sources=sources) as file:
        file.write(text.encode())


def _format_array_entry(name: str, fields: dict[str, Any]) -> str:
    """Return one entry of the array of tables `name`. tomli-w would define the array anew."""
    tables = {key: value for key, value in fields.items() if isinstance(value, dict)}
    scalars = {key: value for key, value in fields.items() if key not in tables}
    sections = [f"[{name}.{key}]\n{tomli_w.dumps(table)}" for key, table in tables.items()]
    return "".join([f"[[{name}]]\n{tomli_w.dumps(scalars)}", *sections])


def _parse_cases(text: str, file: str) -> list[DialogCase]:
    try:
        dialogs = validate_keys(tomli.loads(text), ["dialogs"], "the test file").get("dialogs")
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file}: not valid TOML: {error}") from error
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    if not (dialogs and isinstance(dialogs, list)):
        raise InputError(f"{file}: a dialog test file needs at least one [[dialogs]] table")
    # The TOML parser reports no positions, so the headers are located by text search.
    lines, line, offset = [], 1, 0
    for header in _DIALOG_HEADER.finditer(text):
        line, offset = line + text.count("\n", offset, header.start()), header.start()
        lines.append(line)
    if len(lines) != len(dialogs):
        lines = [0] * len(dialogs)
    return [
        _parse_case(data, number, file, line)
        for number, (data, line) in enumerate(zip(dialogs, lines, strict=True), 1)
    ]


def _parse_case(data: object, number: int, file: str, line: int) -> DialogCase:
    location = f"{file}, line {line}" if line else f"{file}, dialog {number}"
    turn_location = ""
    try:
        fields = {"name": f"dialog {number}", **validate_keys(data, _DIALOG_KEYS, "a dialog")}
        if isinstance(turns := fields.get("turns"), list):
            for index, turn in enumerate(turns):
                turn_location = f", turn {index + 1}"
                turn = validate_keys(turn, TurnCase.__struct_fields__, "a turn")
                turns[index] = msgspec.convert(turn, TurnCase)
        turn_location = ""
        return msgspec.convert(fields | {"file": file, "line": line}, DialogCase)
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"{location}{turn_location}: {error}") from error
