"""Appends live calls to a JSON Lines corpus."""

import errno
import os
from codecs import BOM_UTF8
from io import FileIO

from dihana_dm.errors import InputError
from dihana_dm.utils.files import StrPath, translate_file_errors


class CorpusAppender:
    """Appends to the corpus at `path`, which is reopened for each operation to allow rotation.

    Calls contain personal data, so a new file is readable only by its owner. The constructor and
    every method raise `InputError` if the file cannot be written, or is not a JSON Lines corpus.
    """

    def __init__(self, path: StrPath) -> None:
        self._path = path
        self.validate_file()

    def validate_file(self) -> None:
        """Create the file if it is absent, and check that it can be appended to."""
        with translate_file_errors(self._path), open_private_file(self._path) as file:
            file.seek(0)
            if file.read(100).removeprefix(BOM_UTF8).lstrip()[:1] not in (b"", b"{"):
                raise InputError(f"{self._path}: --log must be a new file or a JSON Lines corpus")

    def append_lines(self, lines: bytes) -> None:
        """Append the results of `encode_dialog` in `lines`: all of them, or none."""
        with translate_file_errors(self._path), open_private_file(self._path) as file:
            file.seek(max(file.tell() - 1, 0))
            data = lines if file.read(1) in b"\n" else b"\n" + lines
            # One write, so that the lines of concurrent processes do not interleave.
            if (byte_count := file.write(data)) < len(data):
                file.truncate(file.tell() - byte_count)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def open_private_file(path: StrPath) -> FileIO:
    """Open `path` for reading and appending. If it is new, only its owner can read it."""
    return FileIO(path, "a+", opener=lambda path, flags: os.open(path, flags, 0o600))
