"""The model file: a zip of one JSON document and the arrays that it refers to. It holds no code."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from dihana_dm.errors import InputError, ModelError
from dihana_dm.pipeline.migrations import MODEL_FORMAT, migrate_model
from dihana_dm.utils import file_kinds
from dihana_dm.utils.files import StrPath, open_atomic_writer

MAX_BYTES = 2**30

_DOCUMENT_NAME = "dihana-dm.json"
_REFERENCE_KEY = "$member"


def write_model(path: StrPath, data: dict[str, Any], sources: Iterable[StrPath] = ()) -> None:
    """Write `data`, JSON with numpy arrays and bytes at any depth, atomically to `path`.

    The file is no more readable than `sources`, the files that the model was built from.

    Raises:
        ModelError: If `data` holds another type, or exceeds `MAX_BYTES`.
        InputError: If the file cannot be written, or exists and is not a model.
    """
    members: dict[str, bytes] = {}
    weight_names = set()  # dense weights hardly shrink, and would be slow to decompress

    def encode_member(value: object) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, bytes):
            name, content = f"{len(members)}.bin", value
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            name, content = f"{len(members)}.npy", buffer.getvalue()
            if value.dtype.kind == "f" and 2 * np.count_nonzero(value) > value.size:
                weight_names.add(name)
        else:
            raise ModelError(f"{path}: a model cannot hold this {type(value).__name__}")
        members[name] = content
        return {_REFERENCE_KEY: name}

    document = json.dumps({"format": MODEL_FORMAT, **data}, default=encode_member).encode()
    _validate_size(len(document) + sum(map(len, members.values())), path)
    with (
        open_atomic_writer(path, file_kinds.MODEL, sources) as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        for name, content in {_DOCUMENT_NAME: document, **members}.items():
            method = zipfile.ZIP_STORED if name in weight_names else zipfile.ZIP_DEFLATED
            # A bare ZipInfo has a fixed date, so equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), content, method, 1)


def read_model(path: StrPath) -> dict[str, Any]:
    """Return the data in the model file at `path`, migrated to the current format.

    Raises:
        ModelError: If the file is unreadable, damaged, too large, not a model, or newer.
    """
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    with file, translate_load_errors(path):
        if file.read(2) != b"PK":
            raise ModelError(f"{path}: not a dihana-dm model")
        archive = zipfile.ZipFile(file)
        unread_names = set(archive.namelist())
        if _DOCUMENT_NAME not in unread_names:
            raise ModelError(f"{path}: not a dihana-dm model")
        _validate_size(sum(member.file_size for member in archive.infolist()), path)

        def decode_member(value: dict[str, Any]) -> Any:
            if value.keys() != {_REFERENCE_KEY}:
                return value
            # Each member is read once, or repeated references would defeat the size limit.
            unread_names.remove(name := value[_REFERENCE_KEY])
            with archive.open(name) as member:
                if name.endswith(".bin"):
                    return member.read()
                array = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # the checksum is verified at the end of the member
                return array

        data = json.loads(archive.read(_DOCUMENT_NAME), object_hook=decode_member)
        if data["format"] > MODEL_FORMAT:
            raise ModelError(
                f"{path}: saved by a newer release, in format {data['format']}; this one reads "
                f"up to format {MODEL_FORMAT}, so upgrade dihana-dm"
            )
        return migrate_model(data)


@contextmanager
def translate_load_errors(path: StrPath) -> Iterator[None]:
    """Convert the errors that decoding damaged data can cause to a `ModelError` about `path`."""
    try:
        yield
    except ModelError:
        raise
    except InputError as error:
        raise ModelError(f"{path}: the model cannot be opened: {error}") from error
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
        *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
    ) as error:
        raise ModelError(f"{path}: the model file is truncated or damaged ({error})") from error


def _validate_size(byte_count: int, path: StrPath) -> None:
    if byte_count > MAX_BYTES:
        raise ModelError(
            f"{path}: a model may hold at most {MAX_BYTES >> 20:,} MB, got {byte_count >> 20:,} MB"
        )
