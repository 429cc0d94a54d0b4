"""Transcripts as plain text, with lines such as `Agent: How can I help?`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from dihana_dm.corpus.files import CorpusFile
from dihana_dm.corpus.transcripts.records import (
    Message,
    NotTranscriptsError,
    SpeakerNames,
    Transcript,
)
from dihana_dm.utils.files import decode_text

_SPEAKER_LINE = re.compile(
    r"""(?:[\[(]?\d[-\d:/.T\ ]{2,30}(?:[ap]m)?[\])]?[-\ ]*)?  # a timestamp
    [*_>\ -]{0,4}(?P<name>[^\W\d_]\w{0,20}(?:\ \w{1,20})?)
    (?:\ ?[\[(][^\])]{0,40}[\])])?[*_\ ]{0,3}[:：][*_]{0,2}(?:\s+|$|(?=[^\W\d]))(?P<text>.*)""",
    re.IGNORECASE | re.VERBOSE,
)
_HEADING = re.compile(
    r"[-=*_#]{3,}|#+ |(?:call|dialog|dialogue|conversation|transcript|date)(?: id)?[ :#-]+\S*\d\S*"
    r"(?:\W.{0,40})?$",
    re.IGNORECASE,
)


@dataclass
class _Entry:
    message: Message
    blank_count: int
    headings: list[str] = field(default_factory=list)


def read_text_transcripts(file: CorpusFile, names: SpeakerNames) -> Iterator[Transcript]:
    """Yield the calls in the text `file`, or raise `InputError`.

    A call starts after a heading, or after more empty lines than separate the other messages.
    """
    entries = _parse_entries(file, names)
    if not entries:
        raise NotTranscriptsError(
            f"{file.location}: no line starts with a speaker, such as 'Caller:' or 'Agent:'"
        )
    usual_count = min((entry.blank_count for entry in entries[1:]), default=0)
    starts = [
        index
        for index, entry in enumerate(entries)
        if not index or entry.headings or entry.blank_count > usual_count
    ]
    for number, (start, end) in enumerate(pairwise([*starts, len(entries)]), 1):
        turns = names.pair_messages([entry.message for entry in entries[start:end]])
        call_id = f"{file.name}:{number}" if len(starts) > 1 else file.name
        today = " ".join(entries[start].headings)
        yield Transcript(call_id, turns, file.location, today)


def _parse_entries(file: CorpusFile, names: SpeakerNames) -> list[_Entry]:
    entries: list[_Entry] = []
    blank_count = 0
    headings: list[str] = []
    for number, line in enumerate(map(str.strip, decode_text(file.read_bytes()).splitlines()), 1):
        match = _SPEAKER_LINE.fullmatch(line)
        is_known = bool(match and names.find_speaker(match["name"]))
        if not line:
            blank_count += 1
        elif not is_known and (headings or not entries or _HEADING.match(line)):
            headings.append(line)
        elif match and (is_known or match["name"].istitle()):
            message = Message(match["name"], match["text"], f"{file.location}, line {number}")
            entries.append(_Entry(message, blank_count, headings))
            blank_count, headings = 0, []
        else:  # the message continues
            last = entries[-1]
            last.message, blank_count = last.message._replace(text=f"{last.message.text} {line}"), 0
    return entries
