"""Selection of the files and the formats to read at a path."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from dihana_dm.corpus.files import CorpusFile, expand_archives, find_corpus_files
from dihana_dm.corpus.readers.registry import READERS, create_reader
from dihana_dm.errors import InputError

_NATIVE_FORMATS = frozenset(("jsonl", "csv"))
"""These have no task and no auxiliary files, so they can be read together."""
_MAX_LISTED_FILES = 20

type FilesByFormat = dict[str, list[CorpusFile]]


def select_corpus_files(name: str, format: str | None) -> FilesByFormat:
    """Return the files to pass to each format's reader, and log a warning about skipped files.

    Args:
        name: The path of a file, a directory or an archive.
        format: The only format to read, or None to detect it.

    Raises:
        InputError: There is no corpus file, or there are formats that cannot be combined.
    """
    skipped_names: list[str] = []
    files = _replace_archives(find_corpus_files(Path(name), skipped_names), skipped_names)
    if not files:
        raise InputError(f"{name}: found no corpus file")
    detected = _detect_formats(files, format)
    if not detected:
        return {format or _guess_native_format(name, files): files}
    if detected.keys() <= _NATIVE_FORMATS:
        selected_ids = {id(file) for group in detected.values() for file in group}
        skipped_names += [file.name for file in files if id(file) not in selected_ids]
        _log_skipped_files(name, skipped_names)
        return detected
    if len(detected) > 1:
        listing = ", ".join(f"{key} ({group[0].name})" for key, group in detected.items())
        raise InputError(f"{name}: found several formats: {listing}; choose one with --format")
    # The reader may use any candidate, such as a schema, so only the other files are skipped.
    _log_skipped_files(name, skipped_names)
    return dict.fromkeys(detected, files)


def _replace_archives(files: list[CorpusFile], skipped_names: list[str]) -> list[CorpusFile]:
    """Replace each archive by those of its members that are not also extracted beside it."""
    plain_files = [file for file in files if not file.is_archive]
    if len(plain_files) == len(files):
        return files
    files_by_base_name = defaultdict(list)
    for file in plain_files:
        files_by_base_name[PurePosixPath(file.name).name].append(file)
    for member in expand_archives([file for file in files if file.is_archive], skipped_names):
        namesakes = files_by_base_name[PurePosixPath(member.name).name]
        if member.is_archive:
            skipped_names.append(member.name)
        elif member.head not in (file.head for file in namesakes):
            plain_files.append(member)
    return sorted(plain_files, key=lambda file: file.name)


def _detect_formats(files: Sequence[CorpusFile], format: str | None) -> FilesByFormat:
    """Return the files of each detected format. A file counts for one format only."""
    detected: FilesByFormat = {}
    for format_name in [format] if format else READERS:
        if not files:  # Avoids importing the other readers.
            break
        reader = create_reader(format_name)
        unmatched: list[CorpusFile] = []
        for file in files:
            group = (
                detected.setdefault(format_name, []) if reader.matches_format(file) else unmatched
            )
            group.append(file)
        files = unmatched
    return detected


def _guess_native_format(name: str, files: Sequence[CorpusFile]) -> str:
    """Return the native format whose reader best explains why a file matched no format."""
    first, *others = files
    if not others and not first.head.strip():
        raise InputError(f"{name}: the corpus is empty")
    if not others and first.is_table:
        return "csv"
    if not others and first.head.lstrip().startswith("{"):
        return "jsonl"
    raise InputError(
        f"{name}: the format is not recognised; with --format, pass one of "
        f"{', '.join(sorted(READERS))}"
    )


def _log_skipped_files(name: str, skipped_names: list[str]) -> None:
    names_by_suffix = defaultdict(list)
    for skipped_name in sorted(skipped_names):
        names_by_suffix[PurePosixPath(skipped_name).suffix].append(repr(skipped_name))
    listings = [
        ", ".join(names)
        if len(names) <= _MAX_LISTED_FILES
        else f"{len(names):,} files like {names[0]}"
        for names in names_by_suffix.values()
    ]
    if listings:
        logging.getLogger(__name__).warning(
            "%s: not read as a corpus: %s", name, ", ".join(listings)
        )
