"""A backend for each domain of a task."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dihana_dm.backends.protocol import EMPTY_LOOKUP, Backend, NameLists, get_name_lists
from dihana_dm.backends.reference import decode_backend, encode_backend, get_source_paths
from dihana_dm.dialog.domain import SEPARATOR, get_local_name, get_prefix
from dihana_dm.errors import InputError
from dihana_dm.utils.files import StrPath
from dihana_dm.utils.validation import format_value

_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


class DomainBackends:
    """Sends each query to the backend of its domain. A domain may have none.

    Args:
        backends: A `Database` or a backend function for each domain, in any letter case.

    Attributes:
        is_validated: Whether a manager has already reported the backends that its task lacks.

    Raises:
        InputError: If a value of `backends` is not callable.
    """

    command_line_option = "--database"

    def __init__(self, backends: Mapping[str, Backend]) -> None:
        for domain, backend in backends.items():
            if not callable(backend):
                raise InputError(
                    f"the backend of {domain!r} must be a Database or a function, "
                    f"got {format_value(backend)}"
                )
        self.backends, self.is_validated = dict(backends), False
        self._folded_backends = {name.casefold(): backend for name, backend in backends.items()}

    @classmethod
    def from_directory(cls, directory: StrPath) -> DomainBackends:
        """Open each table file in `directory` for the domain that it is named after.

        `hotel.csv`, `hotel.xlsx`, `hotel.sqlite` and `hotel_db.json` all serve `hotel`. `directory`
        may be an archive, or hold the tables in one. SQLite files must not be archived.

        Raises:
            InputError: If there is no such file, a domain has two, or a table is invalid.
        """
        from dihana_dm.backends.database import Database, table_archive

        directory = Path(directory)
        paths = sorted(directory.glob("[!.~]*")) if directory.is_dir() else [directory]
        suffixes = (*table_archive.TABLE_SUFFIXES, *_SQLITE_SUFFIXES)
        file_names = (path.name for path in paths if path != directory)
        if tables := table_archive.index_tables(file_names, directory, suffixes):
            return cls({domain: Database(directory / name) for domain, name in tables.items()})
        for path in filter(table_archive.is_archive, paths):
            if domains := list(table_archive.read_archived_tables(path)):
                return cls({domain: Database(path, domain) for domain in domains})
        raise InputError(f"{directory}: found no table named after a domain, as hotel.csv is")

    @property
    def names(self) -> NameLists:
        """The name lists of all backends, each under its domain's prefix."""
        return _QualifiedNameLists(self)

    def find_backend(self, domain: str) -> Backend | None:
        """Return the backend of `domain`, or None."""
        return self._folded_backends.get(domain.casefold())

    def __call__(self, concepts: tuple[str, ...], values: Mapping[str, str]) -> tuple[Any, ...]:
        """Return the lookup of the backend whose domain `concepts` or `values` belong to."""
        for name in (*concepts, *values):
            if backend := self.find_backend(get_prefix(name)):
                return backend(concepts, values)
        return EMPTY_LOOKUP

    @property
    def source_paths(self) -> list[StrPath]:
        """The files or URLs of all domains' data."""
        return [path for backend in self.backends.values() for path in get_source_paths(backend)]

    def to_reference(self, model_path: Path) -> dict[str, Any] | None:
        """Return each backend's reference for `model_path`, or None if one is a function."""
        data = {name: encode_backend(each, model_path) for name, each in self.backends.items()}
        return data if all(data.values()) else None

    @classmethod
    def from_reference(cls, data: Mapping[str, Any], model_path: Path) -> DomainBackends:
        """Open the backends that `to_reference` described as `data`, or raise `ModelError`."""
        backends = cls({name: decode_backend(each, model_path) for name, each in data.items()})
        backends.is_validated = True
        return backends

    def __repr__(self) -> str:
        return f"DomainBackends({self.backends!r})"


class _QualifiedNameLists(Mapping[str, Mapping[str, str]]):
    def __init__(self, backends: DomainBackends) -> None:
        self._backends = backends

    def __getitem__(self, name: str) -> Mapping[str, str]:
        return get_name_lists(self._backends.find_backend(get_prefix(name)))[get_local_name(name)]

    def __iter__(self) -> Iterator[str]:
        for domain, backend in self._backends.backends.items():
            yield from (domain + SEPARATOR + name for name in get_name_lists(backend))

    def __len__(self) -> int:
        return sum(1 for _ in self)
