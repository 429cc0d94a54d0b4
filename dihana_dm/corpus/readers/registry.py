"""Corpus readers by format name. A reader's module is imported on first use."""

from pkgutil import resolve_name

from dihana_dm.corpus.readers.protocol import CorpusReader
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import suggest_name

READERS = {
    "jsonl": "dihana_dm.corpus.readers.jsonl:JsonlReader",
    "babi": "dihana_dm.corpus.readers.babi.reader:BabiReader",
    "convlab": "dihana_dm.corpus.readers.convlab:ConvlabReader",
    "csv": "dihana_dm.corpus.readers.csv:CsvReader",
    "dia": "dihana_dm.railway.readers.dia:DiaReader",
    "dihana-csv": "dihana_dm.railway.readers.dihana_csv:DihanaCsvReader",
    "dstc": "dihana_dm.corpus.readers.dstc:DstcReader",
    "google-sim": "dihana_dm.corpus.readers.google_sim:GoogleSimReader",
    "multiwoz": "dihana_dm.corpus.readers.multiwoz.reader:MultiwozReader",
    "sgd": "dihana_dm.corpus.readers.sgd:SgdReader",
}
"""The import string of each `--format` value. Detection takes the first format that matches."""


def normalize_format_name(name: str) -> str:
    """Return the key of `READERS` for `name`, or raise `InputError` if there is none."""
    normalized = name.lower().replace("_", "-")
    if normalized not in READERS:
        raise InputError(f"unknown format {normalized!r}{suggest_name(normalized, READERS)}")
    return normalized


def create_reader(format_name: str) -> CorpusReader:
    """Return a reader for `format_name`, a key of `READERS`."""
    reader_class: type[CorpusReader] = resolve_name(READERS[format_name])
    return reader_class()
