"""Uniform access to corpus files: a single file, or the files in a directory or an archive."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import IO, Any
from unicodedata import normalize

from dihana_dm.errors import InputError
from dihana_dm.utils import archives
from dihana_dm.utils.files import translate_file_errors
from dihana_dm.utils.workbooks import WORKBOOK_SUFFIXES

MAX_LINE_LENGTH = 2**24
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
CORPUS_SUFFIXES = (".jsonl", ".ndjson", ".json", ".txt", ".dia", *TABLE_SUFFIXES)
"""In a directory or an archive, files with other suffixes are skipped."""
_ROTATION_SUFFIX = re.compile(r"(?<=[a-z])[-._]\d[-.\d]*$")  # as in calls.jsonl.1
_HEAD_BYTES = 8192


@dataclass(frozen=True)
class CorpusFile:
    """One input file. Every read raises `InputError` if the file or its archive is unreadable.

    Attributes:
        name: The POSIX path relative to the directory or archive, or a single file's base name.
        location: The full path, for error messages.
        opener: Opens the file for binary reading.
    """

    name: str
    location: str
    opener: archives.Opener

    @cached_property
    def head(self) -> str:
        """The first 8 KiB as text, for format detection."""
        return self.read_head_bytes().decode("utf-8-sig", errors="replace")

    @property
    def is_table(self) -> bool:
        """Whether the name has the suffix of a delimited table or a workbook."""
        return _strip_rotation_suffix(self.name).endswith(TABLE_SUFFIXES)

    @property
    def is_archive(self) -> bool:
        """Whether the name has an archive suffix."""
        return self.name.lower().endswith(archives.ARCHIVE_SUFFIXES)

    def iter_lines(self, encoding: str = "utf-8-sig") -> Iterator[tuple[int, str]]:
        """Return the items of `iter_raw_lines(encoding)` without line terminators."""
        return (
            (line_number, line.rstrip("\r\n"))
            for line_number, line in self.iter_raw_lines(encoding)
        )

    def iter_raw_lines(self, encoding: str = "utf-8-sig") -> Iterator[tuple[int, str]]:
        """Yield each 1-based line number and its NFC-normalized line, with the terminator.

        Raises:
            InputError: A line exceeds `MAX_LINE_LENGTH` or is not valid in `encoding`.
        """
        with self._open_stream() as file, TextIOWrapper(file, encoding, newline="") as text:
            line_number = 1
            try:
                while line := text.readline(MAX_LINE_LENGTH + 1):
                    if len(line) > MAX_LINE_LENGTH:
                        cause = f"a line may have at most {MAX_LINE_LENGTH:,} characters"
                        raise InputError(f"{self.location}, line {line_number}: {cause}")
                    yield line_number, normalize("NFC", line)  # macOS may write decomposed accents
                    line_number += 1
            except UnicodeDecodeError as error:
                line_number += error.object.count(b"\n", 0, error.start)
                cause = "not UTF-8 text; save the file as UTF-8"
                raise InputError(f"{self.location}, line {line_number}: {cause}") from error

    def read_head_bytes(self) -> bytes:
        """Return the first 8 KiB."""
        with self._open_stream() as file:
            return file.read(_HEAD_BYTES)

    def read_bytes(self) -> bytes:
        """Return the content."""
        with self._open_stream() as file:
            return archives.read_all_bytes(file)

    def read_text(self, encoding: str = "utf-8-sig") -> str:
        """Return the content, decoded with `encoding` and NFC-normalized."""
        with self._open_stream() as file:
            return normalize("NFC", archives.read_all_bytes(file).decode(encoding))

    def read_json(self) -> Any:
        """Return the parsed JSON content, or raise `InputError` if it is invalid."""
        return parse_json(self.read_text(), self.location)

    def read_json_list(self, description: str) -> list[Any]:
        """Return the top-level JSON list, or raise `InputError` that cites `description`."""
        if not isinstance(entries := self.read_json(), list):
            raise InputError(f"{self.location}: expected a JSON list of {description}")
        return entries

    def find_sibling(self, name: str) -> CorpusFile | None:
        """Return the file called `name` in the same directory on disk, or None."""
        path = Path(self.location).parent / name
        return CorpusFile(name, str(path), partial(_open_binary, path)) if path.is_file() else None

    def iter_members(
        self, quota: archives.ArchiveQuota, skipped_names: list[str]
    ) -> Iterator[CorpusFile]:
        """Yield the candidate corpus files in this archive, counted against `quota`.

        The names of the other visible files are appended to `skipped_names`.
        """
        return self.iter_selected_members(quota, partial(_select_name, skipped_names=skipped_names))

    def iter_selected_members(
        self, quota: archives.ArchiveQuota, select_member: Callable[[str], bool]
    ) -> Iterator[CorpusFile]:
        """Yield the members whose paths `select_member` accepts, counted against `quota`."""
        with self._open_stream() as file:
            add_member = partial(quota.add_member, self.location)
            directory = self.name[: self.name.rfind("/") + 1]
            for path, opener in archives.iter_members(self.name, file, select_member, add_member):
                yield CorpusFile(directory + path, f"{self.location}/{path}", opener)

    @contextmanager
    def _open_stream(self) -> Iterator[IO[bytes]]:
        location = self.location
        with (
            archives.translate_archive_errors(location),
            translate_file_errors(location),
            self.opener() as file,
        ):
            yield file


def parse_json(text: str, location: str, first_line: int = 1) -> Any:
    """Return the parsed JSON `text`, which starts at line `first_line` of the file `location`.

    Raises:
        InputError: The text is invalid or nested too deeply.
    """
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        cause = f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' starting at')}"
        raise InputError(f"{location}, line {line}: {cause}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{location}, line {first_line}: not usable JSON: {error}") from error


def find_corpus_files(path: Path, skipped_names: list[str] | None = None) -> list[CorpusFile]:
    """Return the file at `path`, or the candidate files in that directory or archive, by name.

    The names of the other visible files are appended to `skipped_names`.

    Raises:
        InputError: An archive or a pipe is unreadable, or an archive exceeds a limit.
    """
    skipped_names = [] if skipped_names is None else skipped_names
    if path.is_dir():
        paths = {file.relative_to(path).as_posix(): file for file in path.rglob("*")}
        names = sorted(
            name for name in paths if paths[name].is_file() and _select_name(name, skipped_names)
        )
        return [
            CorpusFile(name, str(paths[name]), partial(_open_binary, paths[name])) for name in names
        ]
    if not path.is_file():  # a pipe can be read only once
        with translate_file_errors(path):
            return [CorpusFile(path.name, str(path), partial(BytesIO, path.read_bytes()))]
    corpus_file = CorpusFile(path.name, str(path), partial(_open_binary, path))
    return (
        expand_archives([corpus_file], skipped_names) if corpus_file.is_archive else [corpus_file]
    )


def expand_archives(files: Iterable[CorpusFile], skipped_names: list[str]) -> list[CorpusFile]:
    """Return `files` sorted by name, with each archive replaced by its candidate members.

    The names of the other visible members are appended to `skipped_names`.

    Raises:
        InputError: An archive is unreadable or exceeds a limit.
    """
    quota = archives.ArchiveQuota()
    groups = (
        file.iter_members(quota, skipped_names) if file.is_archive else [file] for file in files
    )
    return sorted((file for group in groups for file in group), key=lambda file: file.name)


def _open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def _strip_rotation_suffix(name: str) -> str:
    return _ROTATION_SUFFIX.sub("", name.lower())


def _select_name(name: str, skipped_names: list[str]) -> bool:
    """Return whether `name` has a supported suffix and is not a hidden file or a lock file."""
    if name.endswith("/") or any(
        part.startswith((".", "~$", "__MACOSX")) for part in name.split("/")
    ):
        return False
    if _strip_rotation_suffix(name).endswith((*CORPUS_SUFFIXES, *archives.ARCHIVE_SUFFIXES)):
        return True
    skipped_names.append(name)
    return False
