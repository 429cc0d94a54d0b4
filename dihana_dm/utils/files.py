"""File access with atomic writes, and with errors that name the file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from dihana_dm.errors import InputError
from dihana_dm.utils.file_kinds import SIGNATURE_BYTES, FileKind
from dihana_dm.utils.permissions import compute_allowed_mode

StrPath = str | os.PathLike[str]


@contextmanager
def translate_file_errors(path: StrPath) -> Iterator[None]:
    """Convert `OSError` and `UnicodeDecodeError` in the block to an `InputError` about `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def decode_text(data: bytes) -> str:
    """Return `data` as text, from UTF-16 with a byte order mark, UTF-8 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""


def read_text(path: StrPath) -> str:
    """Return the content of the UTF-8 file `path`, without a byte order mark.

    Raises:
        InputError: If the file cannot be read or decoded.
    """
    with translate_file_errors(path):
        return Path(path).read_text(encoding="utf-8-sig")


@contextmanager
def open_atomic_writer(
    path: StrPath, kind: FileKind | None = None, sources: Iterable[StrPath] = ()
) -> Iterator[BinaryIO]:
    """Yield a temporary binary file that replaces `path` if the block succeeds.

    Args:
        path: The output file.
        kind: The kind of the output, which an existing file must have too.
        sources: The files that the output is derived from. It is no more readable than any.

    Raises:
        InputError: If the file cannot be written, or is of another kind. An existing file is then
            unchanged.
    """
    validate_output_path(path, (), kind)
    with translate_file_errors(path):
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device
            with open(path, "wb") as file:
                yield file
            return
        target_path = Path(os.path.realpath(path))
        temporary_path = target_path.with_name(f".{os.urandom(8).hex()}.part")
        try:
            # The empty file shows the default mode and group. It is then created again, because
            # a descriptor that was opened under the default mode would outlive a chmod.
            temporary_path.touch(exist_ok=False)
            status = temporary_path.stat()
            temporary_path.unlink()
            mode = (target_path.stat() if target_path.exists() else status).st_mode
            mode &= compute_allowed_mode(sources, target_path, status.st_gid)
            with open(temporary_path, "xb", opener=partial(os.open, mode=0o600)) as file:
                temporary_path.chmod(mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)


def validate_output_path(
    output: StrPath, inputs: Iterable[StrPath | None], kind: FileKind | None = None
) -> None:
    """Raise `InputError` if the file `output` is one of `inputs`, or has content not of `kind`."""
    if not os.path.isfile(output):
        return
    if any(path and os.path.isfile(path) and os.path.samefile(path, output) for path in inputs):
        raise InputError(f"{output}: this is also an input; choose a different output path")
    if kind:
        with translate_file_errors(output), open(output, "rb") as file:
            head = file.read(SIGNATURE_BYTES)
        if head.strip() and not kind.matches_head(head):
            raise InputError(
                f"{output}: the file exists and is not {kind.description}; "
                "delete it or choose a different output path"
            )
