"""In-memory extraction of zip, tar and gzip archives, with size limits."""

import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader, BytesIO
from typing import IO

from dihana_dm.errors import InputError

MAX_MEMBER_BYTES = 2**30
MAX_TOTAL_BYTES = 2**31
"""Limit on the total size of the extracted members."""
MAX_SKIPPED_BYTES = 2**35
"""Limit on the skipped members of a tar file, such as audio, which are decompressed to seek."""
MAX_MEMBERS = 200_000

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
ARCHIVE_SUFFIXES = (".zip", *_TAR_SUFFIXES, ".gz")
_CHUNK_BYTES = 2**20
_MAX_HEADER_BYTES = 2**20
# zipfile cannot limit the output size of one read with the other compression methods.
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# zipfile raises RuntimeError for an encrypted member and for an unsupported compression method.
_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
)

type Opener = Callable[[], IO[bytes]]


class ArchiveQuota:
    """Member and byte counters, shared by all archives that are opened together."""

    def __init__(self) -> None:
        self._member_count = self._extracted_bytes = self._skipped_bytes = 0

    def add_member(self, location: str, member: str, size: int, is_selected: bool) -> bool:
        """Count one archive member against the limits.

        Args:
            location: The archive's path, for error messages.
            member: The member's path in the archive.
            size: The declared uncompressed size in bytes. No more than this is ever read.
            is_selected: Whether the member is extracted rather than skipped.

        Returns:
            `is_selected`.

        Raises:
            InputError: A limit is exceeded.
        """
        self._member_count += 1
        self._extracted_bytes += size * is_selected
        self._skipped_bytes += size * (not is_selected)
        if self._member_count > MAX_MEMBERS:
            raise InputError(f"{location}: an archive may contain at most {MAX_MEMBERS:,} files")
        for byte_count, limit, description in (
            (size * is_selected, MAX_MEMBER_BYTES, member),
            (self._extracted_bytes, MAX_TOTAL_BYTES, "the text content"),
            (self._skipped_bytes, MAX_SKIPPED_BYTES, "the skipped content"),
        ):
            if byte_count > limit:
                raise InputError(
                    f"{location}: {description} exceeds {limit / 2**30:g} GiB uncompressed, "
                    "the limit for an archive; "
                    "if you trust the archive, extract it and pass the directory"
                )
        return is_selected


class _BoundedTarInfo(tarfile.TarInfo):
    """Limits long names and extended headers, which tarfile reads at any declared size."""

    def _proc_member(self, tar: tarfile.TarFile) -> tarfile.TarInfo:
        if self.type in (b"x", b"X", b"g", b"L", b"K") and self.size > _MAX_HEADER_BYTES:
            raise tarfile.TarError("an extended header exceeds 1 MiB")
        return super()._proc_member(tar)  # type: ignore[misc, no-any-return]


def iter_members(
    name: str,
    file: IO[bytes],
    select_member: Callable[[str], bool],
    add_member: Callable[[str, int, bool], bool],
) -> Iterator[tuple[str, Opener]]:
    """Iterate over the selected regular files of an archive.

    Args:
        name: The archive's file name. Its suffix determines the archive type.
        file: The open archive.
        select_member: Returns whether to extract the member with the given path.
        add_member: `ArchiveQuota.add_member`, with `location` bound.

    Yields:
        Each selected member's path, and a function that opens the member.

    Raises:
        InputError: A limit is exceeded. Errors of the archive modules propagate.
    """
    if name.lower().endswith(".zip"):
        # Members are read on demand, after `file` is closed, so ZipFile opens its own handle.
        is_on_disk = isinstance(file, BufferedReader)
        archive = zipfile.ZipFile(file.name if is_on_disk else BytesIO(read_all_bytes(file)))
        for entry in archive.infolist():
            path = entry.filename.replace("\\", "/")
            is_selected = select_member(path)
            if add_member(path, entry.file_size * is_selected, is_selected):
                if entry.compress_type not in _ZIP_METHODS:
                    raise zipfile.BadZipFile(f"{path} is not compressed with Deflate")
                yield path, partial(archive.open, entry)
    elif name.lower().endswith(_TAR_SUFFIXES):
        # A compressed tar has no random access, so its members are buffered in memory.
        with tarfile.open(fileobj=file, tarinfo=_BoundedTarInfo) as tar:
            for member in tar:
                path = member.name.removeprefix("./")
                is_selected = member.isfile() and select_member(path)
                if add_member(path, member.size, is_selected) and (data := tar.extractfile(member)):
                    yield path, partial(BytesIO, data.read())
    else:
        path, content = name.rpartition("/")[2][: -len(".gz")], BytesIO()
        with gzip.open(file) as stream:
            while content.tell() <= MAX_MEMBER_BYTES and (chunk := stream.read(_CHUNK_BYTES)):
                content.write(chunk)
        add_member(path, content.tell(), True)
        yield path, partial(BytesIO, content.getvalue())


@contextmanager
def translate_archive_errors(location: str) -> Iterator[None]:
    """Re-raise the errors of a damaged archive as `InputError` at `location`."""
    try:
        yield
    except _ARCHIVE_ERRORS as error:
        cause = str(error).partition(":\n")[0]
        raise InputError(f"{location}: the archive cannot be read: {cause}") from error


def read_all_bytes(file: IO[bytes]) -> bytes:
    """Return the content of `file`, read in chunks: zipfile checks the declared size per read."""
    return b"".join(iter(partial(file.read, _CHUNK_BYTES), b""))
