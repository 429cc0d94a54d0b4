"""The file layouts of the MultiWOZ versions."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname
from typing import Any, NamedTuple

from dihana_dm.corpus.files import CorpusFile
from dihana_dm.corpus.readers.multiwoz.ontology import normalize_slot, normalize_value
from dihana_dm.corpus.readers.utterances import translate_schema_errors
from dihana_dm.errors import InputError

_LOG_HEAD = re.compile(r'\s*\{\s*"[^"]+"\s*:\s*\{\s*"(new_goal|goal|log)"\s*:')
_FRAME_HEAD = re.compile(r'\s*\[.*"dialogue_id"\s*:\s*"[A-Z]+\d+\.json"', re.DOTALL)

type Acts = dict[str, list[list[str]]]
"""The `[slot, value]` pairs of each act, such as `Hotel-Inform`."""
type DomainValues = dict[str, dict[str, str]]


class Exchange(NamedTuple):
    """A user turn and its answer, in the same form for every version.

    Attributes:
        user_text, answer_text: The utterances.
        user_acts: None if the version has no user acts.
        answer_acts: The system's acts.
        state: The slot values after the user turn, by domain.
        bookings: The bookings so far, by domain. None if the version does not list them.
    """

    user_text: str
    answer_text: str
    user_acts: Acts | None
    answer_acts: Acts
    state: DomainValues
    bookings: dict[str, list[dict[str, str]]] | None


def is_dialog_file(file: CorpusFile) -> bool:
    """Return whether `file` holds the dialogs of any version."""
    return bool(_LOG_HEAD.match(file.head) or _FRAME_HEAD.match(file.head))


def iter_dialogs(
    dialog_files: Sequence[CorpusFile], files: Sequence[CorpusFile]
) -> Iterator[tuple[str, str, list[Exchange]]]:
    """Read `dialog_files`, with the acts and split lists among `files` or beside them.

    Yields:
        Each dialog's file, its id with its split, such as `test/MUL0484`, and its exchanges.

    Raises:
        InputError: If a file is malformed, or the acts of version 2.2 are missing.
    """
    frame_acts: Any = None
    for file in dialog_files:
        if not file.head.lstrip().startswith("["):
            yield from _iter_log_dialogs(file, files)
            continue
        frame_acts = frame_acts or _read_frame_acts(file, files)
        split = basename(dirname(file.name))
        for number, entry in enumerate(file.read_json_list("dialogs"), 1):
            with translate_schema_errors(f"{file.location}, dialog {number}"):
                key = entry["dialogue_id"]
                exchanges = list(_iter_frame_exchanges(entry["turns"], frame_acts[key]))
            yield file.location, _format_id(split, key), exchanges


def _iter_log_dialogs(
    file: CorpusFile, files: Sequence[CorpusFile]
) -> Iterator[tuple[str, str, list[Exchange]]]:
    """Read the layout of versions 2.0, 2.1, 2.3 and 2.4: an object with a `log` for each id."""
    entries, splits = file.read_json(), _read_splits(file, files)
    acts_file = _find_file(file, files, "dialogue_acts.json", "system_acts.json")
    system_acts = acts_file.read_json() if acts_file else {}
    with translate_schema_errors(file.location):
        items = entries.items()
    for key, entry in items:
        with translate_schema_errors(f"{file.location}, dialog {key}"):
            separate_acts = system_acts.get(key.removesuffix(".json"), {})
            exchanges = list(_iter_log_exchanges(entry["log"], separate_acts))
        split = splits.get(key.removesuffix(".json"), "train" if splits else "")
        yield file.location, _format_id(split, key), exchanges


def _iter_log_exchanges(log: Any, separate_acts: Any) -> Iterator[Exchange]:
    for number, (user, system) in enumerate(zip(log[::2], log[1::2], strict=False), 1):
        acts = system.get("dialog_act") or separate_acts.get(str(number))
        state, bookings = {}, {}
        for domain, entry in system["metadata"].items():
            values = {**entry["semi"], **entry["book"]}
            if booked := values.pop("booked", None):
                bookings[domain] = [_normalize_values(domain, each) for each in booked]
            if values := _normalize_values(domain, values):
                state[domain] = values
        yield Exchange(
            user_text=user["text"],
            answer_text=system["text"],
            user_acts=user.get("dialog_act"),
            answer_acts=acts if isinstance(acts, dict) else {},  # or the text "No Annotation"
            state=state,
            bookings=bookings,
        )


def _iter_frame_exchanges(turns: Any, acts_by_turn: Any) -> Iterator[Exchange]:
    """Read the layout of version 2.2: Schema-Guided frames, whose acts are in another file."""
    for user, system in zip(turns[::2], turns[1::2], strict=False):
        user_acts, answer_acts = (
            acts_by_turn.get(str(turn["turn_id"]), {}).get("dialog_act", {})
            for turn in (user, system)
        )
        state = {
            frame["service"]: _normalize_values(
                frame["service"], {slot.partition("-")[2]: values[slot] for slot in values}
            )
            for frame in user["frames"]
            if (values := frame["state"]["slot_values"])
        }
        yield Exchange(user["utterance"], system["utterance"], user_acts, answer_acts, state, None)


def _normalize_values(domain: str, values: Any) -> dict[str, str]:
    return {
        normalize_slot(domain, slot): text
        for slot, value in values.items()
        if value and (text := normalize_value(value))
    }


def _read_frame_acts(file: CorpusFile, files: Sequence[CorpusFile]) -> Any:
    if acts_file := _find_file(file, files, "dialog_acts.json", "../dialog_acts.json"):
        return acts_file.read_json()
    raise InputError(
        f"{file.location}: MultiWOZ 2.2 has its acts in dialog_acts.json, "
        "which must be in the same directory or in its parent"
    )


def _read_splits(file: CorpusFile, files: Sequence[CorpusFile]) -> dict[str, str]:
    """Return the split of each listed id. Version 2.0 names its plain-text lists `.json`."""
    return {
        line.removesuffix(".json"): split
        for split in ("val", "test")
        if (listing := _find_file(file, files, f"{split}ListFile.txt", f"{split}ListFile.json"))
        for line in listing.read_text().split()
    }


def _find_file(file: CorpusFile, files: Sequence[CorpusFile], *names: str) -> CorpusFile | None:
    candidates = (
        *(other for other in files if basename(other.name) in names),
        *map(file.find_sibling, names),
    )
    return next(filter(None, candidates), None)


def _format_id(split: str, key: str) -> str:
    return f"{split}/{key}".removeprefix("/").removesuffix(".json")
