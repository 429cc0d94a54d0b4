"""The interface of a corpus reader."""

from collections.abc import Collection, Sequence
from typing import Protocol

from dihana_dm.corpus.corpus import Corpus
from dihana_dm.corpus.files import CorpusFile
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value


class CorpusReader(Protocol):
    """Detects and parses one corpus format.

    Attributes:
        supports_services: Whether `read_files` can select one service or domain.
    """

    supports_services: bool = False

    def matches_format(self, file: CorpusFile) -> bool:
        """Return whether the name and head of `file` indicate this format."""

    def read_files(self, files: Sequence[CorpusFile], service: str | None = None) -> Corpus:
        """Parse a corpus.

        Args:
            files: All files at the corpus path, including auxiliary ones such as a schema.
            service: Keep only the dialogs that use this service and no other. Always None
                unless `supports_services` is true.

        Returns:
            The dialogs, with a task if the format defines one.

        Raises:
            InputError: A file is malformed, or `service` is unknown.
        """

    def select_files(self, files: Sequence[CorpusFile]) -> Sequence[CorpusFile]:
        """Return the matching `files`, or all if none matches, so that parsing reports why."""
        return [file for file in files if self.matches_format(file)] or files


def resolve_service(requested: str, available: Collection[str], location: str) -> str:
    """Return the entry of `available` that equals `requested`, ignoring letter case.

    Raises:
        InputError: There is no such entry. The message starts with `location`.
    """
    for service in available:
        if service.casefold() == requested.casefold():
            return service
    hint = f"; choose from {', '.join(sorted(available))}" if available else ""
    raise InputError(
        f"{location}: no dialog uses the service {format_value(requested)} alone{hint}"
    )
