"""Finds the files of a project in a directory or an archive."""

import os
from pathlib import Path, PurePosixPath

from dihana_dm.corpus.files import CorpusFile
from dihana_dm.errors import InputError
from dihana_dm.utils import archives
from dihana_dm.utils.files import StrPath

YAML_SUFFIXES = (".yml", ".yaml")
_SUFFIXES = (*YAML_SUFFIXES, ".md", ".json", ".txt")
_DOMAIN_FILES = ("domain.yml", "domain.yaml")
_DOMAIN_DIRECTORIES = ("domain", "domains")
_PROJECT_DIRECTORIES = (*_DOMAIN_DIRECTORIES, "data", "tests")


def find_project_files(path: StrPath) -> dict[str, CorpusFile]:
    """Return the project's files by their path within it, or none if `path` has no domain.

    These are the files at its top level, and those under `data`, `domain`, `domains` and `tests`.
    In an archive, the project may be inside directories.

    Raises:
        InputError: If an archive is unreadable or exceeds a limit.
    """
    path = Path(path)
    if path.is_dir():
        members = _list_directory(path)
    elif path.is_file() and path.name.lower().endswith(archives.ARCHIVE_SUFFIXES):
        archive = _create_file(path.name, path)
        members = list(archive.iter_selected_members(archives.ArchiveQuota(), _is_candidate))
    else:
        return {}
    roots = {root for member in members if (root := _find_root(member.name)) is not None}
    if not roots:
        return {}
    root, *others = sorted(roots, key=lambda root: (len(root.parts), root))
    if others and len(others[0].parts) == len(root.parts):
        raise InputError(f"{path}: expected one Rasa project, got {root} and {others[0]}")
    files = {}
    for member in sorted(members, key=lambda member: member.name):
        if (name := PurePosixPath(member.name)).is_relative_to(root):
            name = name.relative_to(root)
            if len(name.parts) == 1 or name.parts[0] in _PROJECT_DIRECTORIES:
                files[str(name)] = member
    return files


def _list_directory(directory: Path) -> list[CorpusFile]:
    # Other directories, such as a virtual environment, may be huge.
    if not any(os.path.exists(directory / name) for name in (*_DOMAIN_FILES, *_DOMAIN_DIRECTORIES)):
        return []
    nested_paths = (path for name in _PROJECT_DIRECTORIES for path in (directory / name).rglob("*"))
    paths = {
        path.relative_to(directory).as_posix(): path
        for path in (*directory.glob("*"), *nested_paths)
    }
    return [
        _create_file(name, path)
        for name, path in paths.items()
        if _is_candidate(name) and path.is_file()
    ]


def _create_file(name: str, path: Path) -> CorpusFile:
    return CorpusFile(name, str(path), lambda: path.open("rb"))


def _is_candidate(name: str) -> bool:
    is_hidden = any(part.startswith((".", "__MACOSX")) for part in name.split("/"))
    return name.lower().endswith(_SUFFIXES) and not is_hidden


def _find_root(name: str) -> PurePosixPath | None:
    """Return the project directory if `name` is a domain file."""
    path = PurePosixPath(name)
    if path.suffix in YAML_SUFFIXES:
        for parent in path.parents:
            if parent.name in _DOMAIN_DIRECTORIES:
                return parent.parent
    return path.parent if path.name in _DOMAIN_FILES else None
