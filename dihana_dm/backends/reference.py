"""How a saved model finds its backend's data again."""

import os
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from dihana_dm.errors import BackendError, InputError, ModelError
from dihana_dm.utils.files import StrPath, translate_file_errors

_STORABLE_BACKENDS = {
    "database": "dihana_dm.backends.database.database:Database",
    "databases": "dihana_dm.backends.domains:DomainBackends",
    "timetable": "dihana_dm.railway.timetable:Timetable",
}
"""The only classes that a model may name. Each has the methods `to_reference` and
`from_reference`, and a `command_line_option` that replaces its data."""


def encode_backend(backend: Any, model_path: StrPath) -> dict[str, Any] | None:
    """Return the reference to `backend` for the model at `model_path`.

    The result is None for the application's own code, which includes a subclass.
    """
    class_path = f"{type(backend).__module__}:{type(backend).__qualname__}"
    for name, storable_path in _STORABLE_BACKENDS.items():
        if class_path == storable_path:
            data = backend.to_reference(Path(model_path).absolute())
            return data and {"name": name, "data": data}
    return None


def decode_backend(reference: Mapping[str, Any], model_path: StrPath) -> Any:
    """Open the backend that `encode_backend` stored as `reference` in the model at `model_path`.

    Raises:
        ModelError: If the backend's data is missing or invalid. The message names it.
    """
    backend_class = resolve_name(_STORABLE_BACKENDS[reference["name"]])
    try:
        return backend_class.from_reference(reference["data"], Path(model_path).absolute())
    except (InputError, BackendError) as error:
        raise ModelError(
            f"{model_path}: the model's {reference['name']} cannot be opened: {error}. If it has "
            f"moved, pass {backend_class.command_line_option} or load(path, backend=...)"
        ) from error


def get_source_paths(backend: Any) -> list[StrPath]:
    """Return the files or URLs of the data of `backend`. A plain function has none."""
    return list(getattr(backend, "source_paths", ()))


class FileReference:
    """A data file or directory that a model refers to.

    Args:
        path: The path, which is made absolute at once, as the working directory may change.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(os.path.abspath(path))

    def list_files(self) -> list[Path]:
        """Return the file, or the files in the directory in order of their names."""
        return _list_files(self.path)

    def to_data(self, model_path: Path) -> dict[str, str | None]:
        """Return the stored form for the model at `model_path`, or raise `InputError`."""
        is_on_same_drive = self.path.anchor == model_path.anchor
        return {
            "path": str(self.path),
            "relative_path": os.path.relpath(self.path, model_path.parent)
            if is_on_same_drive
            else None,
            "digest": _compute_digest(self.path),
        }

    @staticmethod
    def find_file(data: Mapping[str, Any], model_path: Path) -> Path:
        """Return the file that `to_data` stored as `data` in the model that is now at `model_path`.

        The original path is used if it exists, so its owner may update the data. A file that moved
        with the model must have the original content, because an equal name proves nothing.

        Raises:
            InputError: If there is no such file.
        """
        if (path := Path(data["path"])).exists():
            return path
        cause = ""
        for relative_path in filter(None, (data["relative_path"], path.name)):
            if (moved_path := model_path.parent / relative_path).exists():
                if _compute_digest(moved_path) == data["digest"]:
                    return moved_path
                cause = f", and {moved_path} has different content"
        raise InputError(f"{path} does not exist{cause}")


def _list_files(path: Path) -> list[Path]:
    return list(filter(Path.is_file, sorted(path.iterdir()))) if path.is_dir() else [path]


def _compute_digest(path: Path) -> str:
    import hashlib  # it loads OpenSSL, which answering does not need

    digest = hashlib.sha256()
    with translate_file_errors(path):
        for file_path in _list_files(path):
            with file_path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
