"""Writing a corpus in one of the two native formats."""

from collections.abc import Iterable
from pathlib import Path

from dihana_dm.corpus.corpus import Corpus, Dialog
from dihana_dm.corpus.readers import csv, jsonl
from dihana_dm.corpus.spreadsheet import SEPARATOR_BY_SUFFIX
from dihana_dm.errors import InputError
from dihana_dm.utils import file_kinds
from dihana_dm.utils.files import StrPath, open_atomic_writer

_UNSUPPORTED_SUFFIXES = (".xlsx", ".xls", ".ods", ".zip", ".gz", ".tgz", ".tar", ".dia", ".toml")


def write_corpus(corpus: Iterable[Dialog], path: StrPath, sources: Iterable[StrPath] = ()) -> None:
    """Write a corpus atomically, no more readable than the files of its dialogs.

    Args:
        corpus: The dialogs.
        path: The output file: a turn table if it ends in `.csv` or `.tsv`, otherwise JSON Lines.
        sources: Further files that the dialogs are derived from, and that limit the permissions.

    Raises:
        InputError: The suffix denotes another format, the file cannot be written, or it exists
            and is not a corpus.
    """
    suffix = Path(path).suffix.lower()
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"{path}: a corpus is written as .jsonl, .csv or .tsv, not as {suffix}")
    corpus = Corpus(corpus)
    with open_atomic_writer(path, file_kinds.CORPUS, [*corpus.files, *sources]) as file:
        if suffix in SEPARATOR_BY_SUFFIX:
            csv.write_table(corpus, file, SEPARATOR_BY_SUFFIX[suffix])
        else:
            file.writelines(map(jsonl.encode_dialog, corpus))
