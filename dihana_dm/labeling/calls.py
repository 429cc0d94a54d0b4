"""The calls that a session labels, with identifiers that outlive changes to their files."""

from collections import Counter
from collections.abc import Collection, Iterable
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from dihana_dm.corpus.corpus import Dialog
from dihana_dm.corpus.files import find_corpus_files
from dihana_dm.corpus.reading import read_corpus
from dihana_dm.corpus.transcripts.reading import read_transcripts
from dihana_dm.corpus.transcripts.records import NotTranscriptsError, RawTurn, Speaker, Transcript
from dihana_dm.errors import InputError
from dihana_dm.utils.files import StrPath


class Call(NamedTuple):
    """One call.

    Attributes:
        key: A digest of the content, so edits still apply after calls are added or reordered.
        transcript: The words.
        logged: The served dialog with its labels, or None for a raw transcript.
    """

    key: str
    transcript: Transcript
    logged: Dialog | None = None

    def get_text(self, index: int) -> str:
        """Return the text of the utterance at `index`, or "" if there is none."""
        turns = self.transcript.turns
        if not 0 <= index < 2 * len(turns):
            return ""
        return turns[index // 2].agent_text if index % 2 else turns[index // 2].caller_text

    def list_utterance_ids(self) -> list[UtteranceId]:
        """Return the identifiers of the utterances, in order."""
        return [UtteranceId(self.key, index) for index in range(2 * len(self.transcript.turns))]


class UtteranceId(NamedTuple):
    """The utterance at `position` of the call `call_key`. The caller's positions are even."""

    call_key: str
    position: int

    @property
    def speaker(self) -> Speaker:
        """Who said it."""
        return Speaker.AGENT if self.position % 2 else Speaker.CALLER

    def add_offset(self, offset: int) -> UtteranceId:
        """Return the identifier `offset` utterances later, which may not exist."""
        return UtteranceId(self.call_key, self.position + offset)


def read_calls(
    source: StrPath, callers: Collection[str] = (), agents: Collection[str] = ()
) -> list[Call]:
    """Return the raw transcripts or else the served log at `source`; see `read_transcripts`."""
    try:
        return build_calls(read_transcripts(source, callers, agents))
    except NotTranscriptsError:
        try:
            return build_calls(read_corpus(source))
        except InputError:
            if any("answer" in file.head.lower() for file in find_corpus_files(Path(source))):
                raise
        raise


def build_calls(entries: Iterable[Transcript | Dialog]) -> list[Call]:
    """Return a call with a unique key for each of `entries`."""
    calls = []
    counts: Counter[str] = Counter()
    for entry in entries:
        if isinstance(entry, Dialog):
            turns = tuple(RawTurn(turn.user.text, turn.answer_text) for turn in entry.turns)
            call = Call("", Transcript(entry.id, turns, entry.file, entry.today), entry)
            texts = [entry.id, *(f"{turn.user}{turn.answer}" for turn in entry.turns)]
        else:
            call, texts = Call("", entry), [text for turn in entry.turns for text in turn]
        digest = blake2b("\n".join(texts).encode(errors="replace"), digest_size=6).hexdigest()
        calls.append(call._replace(key=f"{digest}{counts[digest] or ''}"))
        counts[digest] += 1
    return calls
