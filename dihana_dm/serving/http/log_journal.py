"""The journal that makes writing a call and removing it from the store's queue one step.

It is a hidden file beside the log. Before calls are appended, it gets their ids and the position at
which they will stand. After that it gets a commit mark, and once they have left the queue it is
emptied. So it says what a crashed process wrote, even if the log has been rotated since.
"""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from dihana_dm.corpus.appender import CorpusAppender, open_private_file
from dihana_dm.utils.files import StrPath, translate_file_errors

_COMMIT_MARK = b"committed"
_LOCK_RETRY_SECONDS = 0.002


class _Entry(NamedTuple):
    conversation_ids: Sequence[str]
    inode: int
    offset: int


class JournaledLog:
    """Appends to the corpus at `path`. Call the other methods within `lock_journal`.

    The constructor and every method raise `InputError` if the corpus or its journal is unwritable.
    """

    def __init__(self, path: StrPath) -> None:
        self._path, self._appender = Path(path), CorpusAppender(path)
        self._journal_path = self._path.with_name(f".{self._path.name}.journal")
        self._open_journal().close()

    @asynccontextmanager
    async def lock_journal(self) -> AsyncIterator[None]:
        """Exclude other processes from the log. The lock of a process that dies is released."""
        with self._open_journal() as journal, translate_file_errors(self._journal_path):
            while not _try_lock(journal):
                await asyncio.sleep(_LOCK_RETRY_SECONDS)
            yield

    def append_calls(self, conversation_ids: Sequence[str], lines: bytes) -> None:
        """Append `lines`, which are the calls `conversation_ids`, in place of the last entry."""
        with self._open_journal() as journal, translate_file_errors(self._path):
            self._appender.validate_file()
            status = self._path.stat()
            entry = _Entry(conversation_ids, inode=status.st_ino, offset=status.st_size)
            journal.truncate(0)
            journal.write(json.dumps(entry).encode() + b"\n")
            if lines:
                self._appender.append_lines(lines)
            journal.write(_COMMIT_MARK)

    def recover_written_ids(self) -> Sequence[str]:
        """Return the calls of the last entry that are in the log, and cut off a partial one."""
        self._appender.validate_file()
        with self._open_journal() as journal, translate_file_errors(self._path):
            journal.seek(0)
            line, is_complete, mark = journal.read().partition(b"\n")
            if not is_complete:
                return ()
            entry = _Entry(*json.loads(line))
            if mark == _COMMIT_MARK:
                return entry.conversation_ids
            for path in (self._path, *self._path.parent.iterdir()):  # rotation renames the file
                with suppress(FileNotFoundError):
                    if path.stat().st_ino == entry.inode:
                        return _recover_lines(path, entry)
            return ()

    def clear_journal(self) -> None:
        """Forget the last entry, once its calls have left the queue."""
        with self._open_journal() as journal:
            journal.truncate(0)

    def _open_journal(self) -> FileIO:
        with translate_file_errors(self._journal_path):
            return open_private_file(self._journal_path)


def _recover_lines(path: Path, entry: _Entry) -> list[str]:
    written_ids = set()
    with path.open("r+b") as file:
        file.seek(entry.offset)
        for line in file.readlines():
            try:
                written_ids.add(json.loads(line).get("id"))
            except ValueError, AttributeError:
                if line.startswith(b"{") and not line.endswith(b"\n"):
                    file.truncate(file.tell() - len(line))
    return [key for key in entry.conversation_ids if key in written_ids]


def _try_lock(file: FileIO) -> bool:
    if sys.platform != "win32":  # which runs a single worker
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
