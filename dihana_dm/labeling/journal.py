"""The append-only file of edits, which survives a crash at any point."""

import errno
import os
import sys
from datetime import date
from pathlib import Path

import msgspec

from dihana_dm.errors import InputError
from dihana_dm.labeling.edits import Edit, NameGroup, RenameGroup, ReviewCall, Undo
from dihana_dm.utils.files import StrPath, translate_file_errors

FORMAT = 1
_DECODER = msgspec.json.Decoder(NameGroup | RenameGroup | ReviewCall | Undo)


class _Header(msgspec.Struct):
    label_edits: int
    today: date


class Journal:
    """Opens or creates the JSON Lines file `path`, which only its owner can read.

    Attributes:
        edits: The edits in effect, oldest first.
        revision: The number of records, which every edit and every undo increases.
        today: The date of creation, which stands in for the date of a call that has none.

    Raises:
        InputError: The file is malformed, cannot be written, or is open in another process.
    """

    def __init__(self, path: StrPath) -> None:
        self.path, self.revision = Path(path), 0
        self.edits: list[Edit] = []
        with translate_file_errors(path):
            self._file = open(  # noqa: SIM115 - it holds the lock until `close`
                path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)
            )
            try:
                self._lock_file()
                self.today = self._read_records()
            except BaseException:
                self._file.close()
                raise

    def append_record(self, record: Edit | Undo) -> None:
        """Apply `record` once it is on disk, or raise `InputError` and change nothing."""
        with translate_file_errors(self.path):
            self._write_line(record)
        self._apply_record(record)

    def close(self) -> None:
        """Release the file."""
        self._file.close()

    def _lock_file(self) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{self.path}: another `dihana-dm label` has it open") from None

    def _read_records(self) -> date:
        self._file.seek(0)
        *lines, partial_line = self._file.read().split(b"\n")
        if not lines and not partial_line:
            self._write_line(header := _Header(FORMAT, date.today()))
            return header.today
        number = 1
        try:
            header = msgspec.json.decode(lines[0] if lines else b"", type=_Header)
            if header.label_edits != FORMAT:
                raise msgspec.DecodeError(f"the format must be {FORMAT}, got {header.label_edits}")
            for line in lines[1:]:
                number += 1
                if line.strip():
                    self._apply_record(_DECODER.decode(line))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{self.path}, line {number}: not a label edit: {error}") from error
        if partial_line:
            try:  # an editor may have removed only the last terminator
                self._apply_record(_DECODER.decode(partial_line))
                self._file.write(b"\n")
            except msgspec.DecodeError, UnicodeDecodeError:  # a write that was never acknowledged
                self._file.truncate(self._file.tell() - len(partial_line))
        return header.today

    def _write_line(self, record: msgspec.Struct) -> None:
        line, size = msgspec.json.encode(record) + b"\n", self._file.seek(0, os.SEEK_END)
        try:
            if self._file.write(line) != len(line):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.fsync(self._file.fileno())
        except OSError:
            self._file.truncate(size)
            raise

    def _apply_record(self, record: Edit | Undo) -> None:
        self.revision += 1
        if isinstance(record, Undo):
            del self.edits[-1:]
        else:
            self.edits.append(record)
