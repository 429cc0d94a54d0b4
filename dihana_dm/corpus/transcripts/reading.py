"""Reading raw transcripts, with format detection."""

import logging
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from dihana_dm.corpus.files import CorpusFile, expand_archives, find_corpus_files
from dihana_dm.corpus.transcripts.call_dates import resolve_call_dates
from dihana_dm.corpus.transcripts.plain_text import read_text_transcripts
from dihana_dm.corpus.transcripts.records import NotTranscriptsError, SpeakerNames, Transcript
from dihana_dm.corpus.transcripts.rows import read_json_transcripts, read_table_transcripts
from dihana_dm.errors import InputError
from dihana_dm.utils.files import StrPath

MAX_TURN_COUNT = 1_000
"""The largest number of turns in one call."""
_JSON_START = re.compile(r"\s*(\{|\[\s*[\[{])")


def read_transcripts(
    source: StrPath, callers: Collection[str] = (), agents: Collection[str] = ()
) -> list[Transcript]:
    """Read calls that have no labels. docs/labeling.md lists the formats.

    Args:
        source: The path of a file, a directory or an archive.
        callers: Speaker names that denote the caller, besides the usual ones.
        agents: The same for the agent.

    Returns:
        The calls in which the agent answered the caller at least once.

    Raises:
        NotTranscriptsError: No file has speakers and texts.
        InputError: The source is missing or malformed, or has no such call.
    """
    if not os.path.exists(source):
        raise InputError(f"{source}: no such file or directory")
    names = SpeakerNames(callers, agents)
    transcripts: list[Transcript] = []
    errors = []
    for file in expand_archives(find_corpus_files(Path(source)), []):
        try:
            transcripts += resolve_call_dates(list(_read_file(file, names)))
        except NotTranscriptsError as error:
            errors.append(error)
    if errors and not transcripts:
        raise errors[0]
    for skipped in errors:
        logging.getLogger(__name__).warning("not read as transcripts: %s", skipped)
    for transcript in transcripts:
        if len(transcript.turns) > MAX_TURN_COUNT:
            raise InputError(
                f"{transcript.file}: a call may have at most {MAX_TURN_COUNT:,} turns, but "
                f"{transcript.id!r} has {len(transcript.turns):,}; is the column 'dialog' missing?"
            )
    if not (answered := [transcript for transcript in transcripts if transcript.turns]):
        raise InputError(f"{source}: found no call in which the agent answers the caller")
    return answered


def is_unlabelled(source: StrPath) -> bool:
    """Return whether `source` is a file or a directory that `read_transcripts` accepts."""
    try:
        return (os.path.isfile(source) or os.path.isdir(source)) and bool(read_transcripts(source))
    except InputError:
        return False


def _read_file(file: CorpusFile, names: SpeakerNames) -> Iterator[Transcript]:
    if file.is_table:
        return read_table_transcripts(file, names)
    if _JSON_START.match(file.head):
        return read_json_transcripts(file, names)
    return read_text_transcripts(file, names)
