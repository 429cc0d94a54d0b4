"""What labelling and review share: the calls, the journal, and the output corpus."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Lock, RLock

from msgspec.structs import replace

from dihana_dm.backends.database import Database
from dihana_dm.corpus.corpus import Corpus, Dialog
from dihana_dm.corpus.transcripts.records import Speaker
from dihana_dm.corpus.writing import write_corpus
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_values import validate_name
from dihana_dm.dialog.turn import validate_text
from dihana_dm.errors import InputError
from dihana_dm.labeling.calls import Call, UtteranceId
from dihana_dm.labeling.candidates import CandidateFinder, select_disjoint_ranges
from dihana_dm.labeling.edits import (
    AcceptedLabels,
    Edit,
    Member,
    NameGroup,
    RenameGroup,
    ReviewCall,
    Undo,
)
from dihana_dm.labeling.export import merge_dialogs, read_other_dialogs
from dihana_dm.labeling.journal import Journal
from dihana_dm.labeling.labels import (
    CALLER_ACTS,
    Label,
    Span,
    list_answer_items,
    normalize_items,
)
from dihana_dm.labeling.pool import get_call_date
from dihana_dm.utils.files import StrPath, validate_output_path

JOURNAL_SUFFIX = ".edits"


class StaleRevisionError(InputError):
    """An undo came from a client that has not seen the latest edit."""


class Session(ABC):
    """Edits the labels of `calls`. Threads can share it.

    Args:
        calls: The calls, whose files are only read.
        output: The corpus to write. The edits are stored beside it, with `JOURNAL_SUFFIX`.
        database: The table whose names are proposed as values.
        task: The declared task, if any.
        language: The language of dates, times and numbers.

    Attributes:
        accepted: The result of the edits in effect. It is replaced, never modified.
        other_dialogs: The dialogs of `output` that came from elsewhere, which are kept.

    Raises:
        InputError: `output` is an input or not a corpus, or its journal is unusable.
    """

    def __init__(
        self,
        calls: Sequence[Call],
        output: StrPath,
        *,
        database: Database | None = None,
        task: Task | None = None,
        language: str = "en",
    ) -> None:
        self.calls = {call.key: call for call in calls}
        self.output, self.database, self.task = Path(output), database, task
        validate_output_path(output, {call.transcript.file for call in calls})
        if self.output.suffix.lower() != ".jsonl":  # rewriting a table would drop its own columns
            raise InputError(f"{output}: the output must end in .jsonl; `convert` makes a table")
        self.other_dialogs = read_other_dialogs(output, self.calls)
        self.finder = CandidateFinder(language, database)
        self.acts = (*CALLER_ACTS, *(task.acts if task else ()))
        self.journal = Journal(f"{output}{JOURNAL_SUFFIX}")
        self.accepted = AcceptedLabels().apply_edits(self.journal.edits)
        self.lock, self._output_lock = RLock(), Lock()
        is_current = (
            self.output.exists() and self.output.stat().st_mtime > self.journal.path.stat().st_mtime
        )
        self._written_revision = self.journal.revision if is_current else 0
        self._logged_items: dict[Speaker, set[str]] = {speaker: set() for speaker in Speaker}
        self._value_names = {*self.finder.column_names, *(task.attributes if task else ())}
        for dialog in (*self.other_dialogs, *(call.logged for call in calls if call.logged)):
            for turn in dialog.turns:
                self._logged_items[Speaker.CALLER].update(turn.user.acts, turn.user.concepts)
                self._value_names.update(turn.user.attributes)
                self._logged_items[Speaker.AGENT].update(list_answer_items(turn.answer))
        self._logged_items[Speaker.CALLER].update(task.concepts if task else ())

    @property
    def has_unwritten_edits(self) -> bool:
        """Whether the journal has changed since `output` was written."""
        return self.journal.revision != self._written_revision

    @property
    def can_undo(self) -> bool:
        """Whether the latest edit is about these calls, and not another input of `output`."""
        match self.journal.edits[-1:]:
            case [NameGroup(members=[first, *_])]:
                return first.id.call_key in self.calls
            case [ReviewCall(call_key=key)]:
                return key in self.calls
            case [RenameGroup()]:
                return all(call.logged is None for call in self.calls.values())
        return False

    def apply_edit(self, edit: Edit) -> None:
        """Validate `edit` and store it on disk, or raise `InputError` and change nothing."""
        with self.lock:
            edit = self._normalize_edit(edit)
            self.journal.append_record(edit)
            self._set_accepted(self.accepted.apply_edits([edit]))

    def undo_edit(self, revision: int) -> Edit:
        """Cancel and return the latest edit, for a client that has seen the journal's `revision`.

        Raises:
            StaleRevisionError: The journal has changed since, so another edit would be cancelled.
            InputError: `can_undo` is false.
        """
        with self.lock:
            if revision != self.journal.revision:
                raise StaleRevisionError("another tab has made a later edit, so nothing was undone")
            if not self.can_undo:
                raise InputError("there is no edit of these calls to undo")
            edit = self.journal.edits[-1]
            self.journal.append_record(Undo())
            self._set_accepted(AcceptedLabels().apply_edits(self.journal.edits))
            return edit

    def get_call(self, key: str) -> Call:
        """Return the call `key`, or raise `InputError`."""
        if key not in self.calls:
            raise InputError(f"there is no call with the key {key[:40]!r}")
        return self.calls[key]

    def list_items(self, speaker: Speaker) -> list[str]:
        """Return the items of `speaker` that are in use, in alphabetical order."""
        used = (items for key, items in self.accepted.items.items() if key.speaker is speaker)
        return sorted(self._logged_items[speaker].union(*used))

    def list_value_names(self) -> list[str]:
        """Return the names that a value can have so far, in alphabetical order."""
        spans = self.accepted.spans.values()
        return sorted(self._value_names | {span.name for each in spans for span in each})

    def complete_span(self, key: UtteranceId, span: Span) -> Span:
        """Return `span` of the utterance `key` with a value, or raise `InputError` if invalid."""
        call = self.get_call(key.call_key)
        text = call.get_text(key.position)
        if not (0 <= span.start < span.end <= len(text) and text[span.start : span.end].strip()):
            raise InputError(f"a value must be words of its utterance, got {span.start}:{span.end}")
        spellings = {name.casefold(): name for name in self.list_value_names()}
        name = spellings.get(span.name.strip().casefold()) or validate_name(span.name.strip())
        value = validate_text(span.value, "a value").strip() or self.finder.find_canonical_value(
            text[span.start : span.end], name, get_call_date(call, self.journal.today)
        )
        return replace(span, name=name, value=value)

    def write_corpus(self) -> Corpus:
        """Write `output` atomically, and return its content.

        Raises:
            InputError: There is nothing to write yet, or the file cannot be written.
        """
        with self._output_lock:
            with self.lock:
                accepted, revision = self.accepted, self.journal.revision
            dialogs = self._build_dialogs(accepted)
            corpus = merge_dialogs(read_other_dialogs(self.output, self.calls), dialogs)
            if not (corpus or self.output.exists()):
                raise InputError("the corpus would be empty; add a call to it first")
            write_corpus(corpus, self.output)
            self._written_revision = revision
            return Corpus(corpus, str(self.output))

    def close(self) -> None:
        """Release the journal."""
        self.journal.close()

    @abstractmethod
    def get_label(self, key: UtteranceId) -> Label:
        """Return the accepted label of `key`, or else the proposed or logged one."""

    @abstractmethod
    def _build_dialogs(self, accepted: AcceptedLabels) -> list[Dialog]:
        """Return this session's part of the corpus."""

    @abstractmethod
    def _validate_member(self, key: UtteranceId) -> None:
        """Raise `InputError` unless the utterance `key` can be labelled."""

    def _set_accepted(self, accepted: AcceptedLabels) -> None:
        self.accepted = accepted

    def _normalize_edit(self, edit: Edit) -> Edit:
        match edit:
            case NameGroup():
                speakers = {each.id.speaker for each in edit.members if each.items is None}
                if not edit.members or len(speakers) > 1:
                    raise InputError("a group needs at least one utterance, all of one speaker")
                names = list(self._iter_names())
                items = normalize_items(edit.items, speakers.pop(), names) if speakers else ()
                members = tuple(self._normalize_member(each, names) for each in edit.members)
                return replace(edit, members=members, items=items)
            case RenameGroup():
                return replace(
                    edit, items=normalize_items(edit.items, edit.speaker, self._iter_names())
                )
        logged = self.get_call(edit.call_key).logged
        if not 0 <= edit.turn_count <= (max_count := len(logged.turns) if logged else 0):
            raise InputError(f"turn_count must be from 0 to {max_count}, got {edit.turn_count}")
        return edit

    def _normalize_member(self, member: Member, known_names: Sequence[str]) -> Member:
        self._validate_member(member.id)
        if member.items is not None:
            items = normalize_items(member.items, member.id.speaker, known_names)
            member = replace(member, items=items)
        if member.spans is None:
            return member
        spans = tuple(sorted(self.complete_span(member.id, span) for span in member.spans))
        if len(select_disjoint_ranges((span.start, span.end) for span in spans)) < len(spans):
            raise InputError("the values of an utterance must not overlap")
        return replace(member, spans=spans)

    def _iter_names(self) -> Iterator[str]:
        for item in (*self.list_items(Speaker.AGENT), *self.list_items(Speaker.CALLER)):
            yield from item.partition("=")[0].replace(",", ":").split(":")
        yield from self.list_value_names()
