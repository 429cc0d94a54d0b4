"""Table files by name, in a directory or an archive."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path, PurePosixPath

from dihana_dm.errors import InputError
from dihana_dm.utils import archives
from dihana_dm.utils.files import translate_file_errors

TABLE_SUFFIXES = ("_db.json", ".csv", ".tsv", ".xlsx")
_NON_TABLE_NAME = "taxi_db.json"  # MultiWOZ's lists of colours and makes


def is_archive(path: Path) -> bool:
    """Return whether the name of `path` has an archive's suffix."""
    return path.name.lower().endswith(archives.ARCHIVE_SUFFIXES)


def get_table_name(path: str, suffixes: Iterable[str] = TABLE_SUFFIXES) -> str | None:
    """Return the file name of `path` without the one of `suffixes` that it has, or else None."""
    name = PurePosixPath(path).name
    if name.startswith((".", "~")) or name == _NON_TABLE_NAME:
        return None
    return next((name[: -len(x)] for x in suffixes if name.lower().endswith(x)), None)


def index_tables(
    paths: Iterable[str], location: Path, suffixes: Iterable[str] = TABLE_SUFFIXES
) -> dict[str, str]:
    """Return each of `paths` that has one of `suffixes`, by its table's name.

    Raises:
        InputError: If two have the same name. The message starts with `location`.
    """
    tables: dict[str, str] = {}
    for path in sorted(paths):
        if (name := get_table_name(path, suffixes)) and tables.setdefault(name, path) != path:
            raise InputError(f"{location}: {tables[name]} and {path} name one table")
    return tables


def read_archived_tables(path: Path) -> dict[str, tuple[str, bytes]]:
    """Return the member path and the content of each table in the archive `path`, by its name.

    Raises:
        InputError: If the archive is unreadable or too large, or two tables have the same name.
    """
    add_member, contents = partial(archives.ArchiveQuota().add_member, str(path)), {}
    with (
        archives.translate_archive_errors(str(path)),
        translate_file_errors(path),
        path.open("rb") as file,
    ):
        members = archives.iter_members(
            path.name, file, lambda name: bool(get_table_name(name)), add_member
        )
        for member, open_member in members:
            with open_member() as stream:
                contents[member] = archives.read_all_bytes(stream)
    return {name: (x, contents[x]) for name, x in index_tables(contents, path).items()}
