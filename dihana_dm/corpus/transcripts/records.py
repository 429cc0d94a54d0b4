"""The records of raw transcripts, and the pairing of messages into turns."""

import re
from collections.abc import Collection, Sequence
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple
from unicodedata import normalize

from dihana_dm.dialog.turn import validate_text
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value

_CALLER_NAMES = "caller user customer client human guest visitor patient usuario cliente u"
_AGENT_NAMES = (
    "agent assistant system bot chatbot ai gpt model operator representative rep advisor support "
    "receptionist staff ivr wizard agente operador sistema s"
)
_TOOL_NAMES = frozenset(("tool", "function", "developer", "function_call", "observation"))
_SPEAKER_SUFFIX = re.compile(r"[\s_-]*(\d+|\(.*\))?[\s:.]*$")  # as in "Agent 2" or "Agent (Ana)"


class Speaker(StrEnum):
    """One side of a call."""

    CALLER = "caller"
    AGENT = "agent"


class NotTranscriptsError(InputError):
    """A file has no speakers and texts, as opposed to a defect in one of them."""


class Message(NamedTuple):
    """One entry of a log: the speaker's name as written, the text, and where it is."""

    speaker: str
    text: str
    location: str


class RawTurn(NamedTuple):
    """What the caller said, and what the agent replied."""

    caller_text: str
    agent_text: str


class Transcript(NamedTuple):
    """One call without labels.

    Attributes:
        id: The call's identifier in its file.
        turns: The turns in chronological order.
        file: The path of the source file.
        today: The ISO date of the call, if the file has it. A format's reader returns it as
            written, and `resolve_call_dates` converts it.
    """

    id: str
    turns: tuple[RawTurn, ...]
    file: str = ""
    today: str | None = None


class SpeakerNames:
    """Maps a log's speaker names to sides. `callers` and `agents` extend the usual names."""

    def __init__(self, callers: Collection[str] = (), agents: Collection[str] = ()) -> None:
        groups = (
            (_CALLER_NAMES.split(), Speaker.CALLER),
            (_AGENT_NAMES.split(), Speaker.AGENT),
            (callers, Speaker.CALLER),
            (agents, Speaker.AGENT),
        )
        self._speakers = {name.casefold(): side for names, side in groups for name in names}
        self._cache: dict[str, Speaker | None] = {}

    def find_speaker(self, name: str) -> Speaker | None:
        """Return the side that `name` denotes in any letter case, or None."""
        if name not in self._cache:
            folded = normalize("NFKC", name).strip().casefold()
            stem = _SPEAKER_SUFFIX.sub("", folded[:80])
            self._cache[name] = self._speakers.get(folded) or self._speakers.get(stem)
        return self._cache[name]

    def pair_messages(self, messages: Sequence[Message]) -> tuple[RawTurn, ...]:
        """Return a turn for each run of caller `messages` and the agent's run that follows it.

        An opening greeting, an unanswered last message, tool messages and prompts are omitted.

        Raises:
            InputError: A speaker is unknown, or a turn's text is too long.
        """
        names = {message.speaker.strip().casefold() for message in messages}
        # Beside another agent, "system" is a prompt or a notice that nobody heard.
        has_agent = any(self.find_speaker(name) is Speaker.AGENT for name in names - {"system"})
        skipped_names = _TOOL_NAMES | {"system"} if has_agent else _TOOL_NAMES
        spoken = (
            message
            for message in messages
            if message.text.strip() and message.speaker.strip().casefold() not in skipped_names
        )
        texts: list[str] = []
        for speaker, run in groupby(spoken, self._require_speaker):
            entries = list(run)
            if texts or speaker is Speaker.CALLER:
                words = " ".join([message.text for message in entries]).split()
                texts.append(validate_text(" ".join(words), f"{entries[0].location}: the text"))
        return tuple(map(RawTurn, texts[::2], texts[1::2], strict=False))

    def _require_speaker(self, message: Message) -> Speaker:
        if speaker := self.find_speaker(message.speaker):
            return speaker
        raise InputError(
            f"{message.location}: the speaker {format_value(message.speaker)} is neither a caller "
            "nor an agent; declare the name with --caller NAME or --agent NAME"
        )
