"""Reading a corpus, with format detection."""

import os
import shlex
from collections.abc import Iterable
from functools import reduce
from operator import add
from pathlib import Path

from dihana_dm.bundled import CORPORA
from dihana_dm.corpus.copies import find_originals
from dihana_dm.corpus.corpus import Corpus, Dialog
from dihana_dm.corpus.discovery import select_corpus_files
from dihana_dm.corpus.readers.registry import READERS, create_reader, normalize_format_name
from dihana_dm.dialog.task_file import read_task
from dihana_dm.errors import InputError
from dihana_dm.utils.files import StrPath
from dihana_dm.utils.memory import pause_garbage_collection

DEFAULT_CORPUS = "synthetic-dihana"
_BUNDLED_TASKS = {DEFAULT_CORPUS: "dihana"}

CorpusLike = Corpus | StrPath | Iterable[Dialog | Corpus | StrPath]


def get_format_names() -> list[str]:
    """Return the valid values of `format`, in alphabetical order."""
    return sorted(READERS)


def read_corpus(source: StrPath, format: str | None = None, service: str | None = None) -> Corpus:
    """Read a corpus.

    Args:
        source: The name of a bundled corpus, or the path of a file, directory or archive.
        format: "jsonl", "csv", or a format in docs/public-corpora.md. By default it is detected.
        service: The Schema-Guided service, or the MultiWOZ or ConvLab domain, to keep.

    Returns:
        A non-empty corpus, with a task if the format defines one.

    Raises:
        InputError: The source is missing, malformed or empty, or `format` or `service` is invalid.
    """
    name = os.fspath(source)
    if name in _BUNDLED_TASKS:
        return Corpus(read_corpus(CORPORA / f"{name}.jsonl"), name, read_task(_BUNDLED_TASKS[name]))
    if not os.path.exists(name):
        hint = f"; the bundled corpus is {DEFAULT_CORPUS!r}" if Path(name).stem == name else ""
        raise InputError(f"{name}: no such file or directory{hint}")
    if format is not None:
        format = normalize_format_name(format)
    try:
        with pause_garbage_collection():
            corpus = _read_formats(name, format, service)
    except InputError as error:
        from dihana_dm.corpus.transcripts.reading import is_unlabelled

        if format or service or not is_unlabelled(name):
            raise
        raise InputError(
            f"{error}\nIf these are transcripts with no labels, "
            f"add them with `dihana-dm label {shlex.quote(name)} -o corpus.jsonl`"
        ) from error
    if not corpus:
        raise InputError(f"{name}: the corpus is empty")
    return Corpus(corpus, name, corpus.task)


def load_corpus(
    source: CorpusLike, format: str | None = None, service: str | None = None
) -> Corpus:
    """Convert `source` to one non-empty corpus.

    Args:
        source: A corpus, a bundled name, a path, or an iterable of those and of dialogs.
        format: Passed to `read_corpus` for each name or path.
        service: Passed to `read_corpus` for each name or path.

    Returns:
        The corpora concatenated in order, followed by the individual dialogs.

    Raises:
        InputError: `read_corpus` fails, or the result is empty.
    """
    if isinstance(source, str | os.PathLike):
        return read_corpus(source, format, service)
    if not isinstance(source, Corpus):
        parts = list(source)
        dialogs = [part for part in parts if isinstance(part, Dialog)]
        corpora = [
            load_corpus(part, format, service) for part in parts if not isinstance(part, Dialog)
        ]
        source = reduce(add, [*corpora, Corpus(dialogs)] if dialogs or not corpora else corpora)
    if not source:
        raise InputError(f"{source.name}: the corpus is empty")
    return source


def _read_formats(name: str, format: str | None, service: str | None) -> Corpus:
    corpora = []
    for format_name, files in select_corpus_files(name, format).items():
        reader = create_reader(format_name)
        if service and not reader.supports_services:
            raise InputError(
                f"{name}: the format {format_name} has no services, got service={service!r}"
            )
        corpora.append(reader.read_files(files, service or None))
    return reduce(_append_new_dialogs, corpora)


def _append_new_dialogs(corpus: Corpus, other: Corpus) -> Corpus:
    """Return `corpus` and `other`, without the dialogs that are one file converted to another."""
    originals = find_originals([*corpus, *other])[len(corpus) :]
    new_dialogs = [
        each for each, index in zip(other, originals, strict=True) if index >= len(corpus)
    ]
    return corpus + Corpus(new_dialogs)
