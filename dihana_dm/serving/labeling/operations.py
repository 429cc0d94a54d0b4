"""The operations of the page. Each takes a request record and returns JSON values."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec

from dihana_dm.errors import InputError
from dihana_dm.labeling.calls import UtteranceId
from dihana_dm.labeling.edits import NameGroup, RenameGroup, ReviewCall
from dihana_dm.labeling.labels import Span
from dihana_dm.labeling.review_session import ReviewSession
from dihana_dm.labeling.session import Session
from dihana_dm.labeling.transcript_session import TranscriptSession
from dihana_dm.serving.labeling import views
from dihana_dm.serving.labeling.trial import TrialBot, build_dialog_case
from dihana_dm.testing.dialogs.cases import append_dialog_test, read_dialog_tests
from dihana_dm.utils.files import StrPath

MAX_CHAT_TURN_COUNT = 100
EDIT_WAIT_SECONDS = 0.05
"""How long an edit waits for fresh proposals, before it asks from the previous ones."""


class _Request(msgspec.Struct, kw_only=True):
    skipped: tuple[UtteranceId, ...] = ()


class _EditRequest(_Request):
    edit: NameGroup | RenameGroup | ReviewCall


class _UndoRequest(_Request):
    revision: int


class _UtteranceRequest(_Request):
    id: UtteranceId


class _SpanRequest(_UtteranceRequest):
    span: Span


class _ChatRequest(_Request):
    texts: Annotated[list[str], msgspec.Meta(max_length=MAX_CHAT_TURN_COUNT)]


class PageService:
    """Runs the page's operations on `session`. Each raises `InputError` for an invalid request."""

    def __init__(self, session: Session, tests_path: StrPath) -> None:
        self._session, self._tests_path = session, Path(tests_path)
        self._bot: TrialBot | None = None
        views.build_status(session)  # the first call trains, which the page should not wait for

    def get_status(self, request: _Request) -> views.View:
        """Return the progress and the next question."""
        with self._session.lock:
            return views.build_status(self._session, request.skipped)

    def apply_edit(self, request: _EditRequest) -> views.View:
        """Store the edit, and return the new status."""
        self._session.apply_edit(request.edit)
        if isinstance(self._session, TranscriptSession):
            self._session.trainer.wait_for_training(EDIT_WAIT_SECONDS)
        return self.get_status(request)

    def undo_edit(self, request: _UndoRequest) -> views.View:
        """Cancel the latest edit, and return the status with that edit's question."""
        edit = self._session.undo_edit(request.revision)
        status = self.get_status(request)
        # A spot check has no group, and comes due again by itself.
        if isinstance(edit, NameGroup) and all(each.was_correct is None for each in edit.members):
            keys = [member.id for member in edit.members]
            status["question"] = views.build_question(self._session, keys, edit.items)
        return status

    def complete_span(self, request: _SpanRequest) -> Span:
        """Return the span with its canonical value."""
        return self._session.complete_span(request.id, request.span)

    def list_groups(self, request: _Request) -> list[views.View]:
        """Return the groups of raw transcripts."""
        session = self._require_session(TranscriptSession)
        session.trainer.wait_for_training(None)
        return views.build_groups(session)

    def list_calls(self, request: _Request) -> list[views.View]:
        """Return the served calls that await review."""
        return views.build_call_list(self._require_session(ReviewSession))

    def get_call(self, request: _UtteranceRequest) -> views.View:
        """Return the served call that has the utterance."""
        return views.build_call(self._require_session(ReviewSession), request.id.call_key)

    def keep_test(self, request: _UtteranceRequest) -> views.View:
        """Add the corrected call, up to the utterance's turn, to the test file unless it has it."""
        session, path = self._require_session(ReviewSession), self._tests_path
        dialog = session.build_dialog(request.id)
        case = build_dialog_case(dialog, session.get_call(request.id.call_key).logged or dialog)
        with session.lock:
            existing = read_dialog_tests(path) if path.exists() and path.stat().st_size else []
            if all((each.name, each.turns) != (case.name, case.turns) for each in existing):
                append_dialog_test(case, path, [dialog.file])
        return {"path": str(path), "turn_count": len(case.turns)}

    def train_bot(self, request: _Request) -> views.View:
        """Write the corpus, train a bot on it, and return the summary."""
        self._bot = TrialBot(self._session)
        return self._bot.summary

    def reply_to_chat(self, request: _ChatRequest) -> views.View:
        """Return the trained bot's reply to the last text."""
        if self._bot is None:
            raise InputError("there is no bot yet; train one first")
        return self._bot.replay_call(request.texts)

    def _require_session[Kind: Session](self, kind: type[Kind]) -> Kind:
        if not isinstance(self._session, kind):
            raise InputError(f"this operation needs a {kind.__name__}")
        return self._session


OPERATIONS: dict[str, tuple[Callable[[PageService, Any], object], type]] = {
    "status": (PageService.get_status, _Request),
    "edit": (PageService.apply_edit, _EditRequest),
    "undo": (PageService.undo_edit, _UndoRequest),
    "span": (PageService.complete_span, _SpanRequest),
    "groups": (PageService.list_groups, _Request),
    "calls": (PageService.list_calls, _Request),
    "call": (PageService.get_call, _UtteranceRequest),
    "test": (PageService.keep_test, _UtteranceRequest),
    "train": (PageService.train_bot, _Request),
    "chat": (PageService.reply_to_chat, _ChatRequest),
}
"""For each path under /api, the method and the type of its request."""
