"""The DIHANA transcripts as the MIAM benchmark publishes them: one labelled segment per row.

Only the first level of the answers is the corpus's own. The other two come from the wizard's
wording, and the callers' frames from the Spanish grammar.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, override

from dihana_dm.corpus import spreadsheet
from dihana_dm.corpus.corpus import Corpus, Dialog, Turn
from dihana_dm.corpus.files import CorpusFile
from dihana_dm.corpus.readers.protocol import CorpusReader
from dihana_dm.dialog.task_file import read_task
from dihana_dm.dialog.words import words
from dihana_dm.errors import InputError
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.pipeline.turn_pipeline import TurnPipeline
from dihana_dm.railway.wording import KINDS, label_turn
from dihana_dm.utils.validation import format_value, suggest_name

RECORDING_DATE = "2004-01-01"
"""The approximate date of the undated calls, and the reference for relative dates."""

_COLUMNS = ("speaker", "utterance", "dialog_act", "file_id")


class Segment(NamedTuple):
    """One row: the speaker, text, English level-1 label, call id and line number."""

    is_user: bool
    text: str
    kind: str
    call_id: str
    line: int


class DihanaCsvReader(CorpusReader):
    """Reads the DIHANA transcripts, and parses the user turns with the Spanish grammar."""

    @override
    def matches_format(self, file: CorpusFile) -> bool:
        return spreadsheet.has_columns(file, _COLUMNS)

    @override
    def read_files(self, files: Sequence[CorpusFile], service: str | None = None) -> Corpus:
        task = read_task("dihana")
        pipeline = DialogManager(task, "wizard", nlg=False, language="es").pipeline
        dialogs = []
        for file in self.select_files(files):
            for call, rows in groupby(read_segments(file), lambda segment: segment.call_id):
                if turns := tuple(_build_turns(list(rows), pipeline, file.location)):
                    speaker = call.partition("_")[0]
                    dialogs.append(
                        Dialog(
                            turns, id=call, group=speaker, file=file.location, line=turns[0].line
                        )
                    )
        return Corpus(dialogs, task=task)


def read_segments(file: CorpusFile) -> Iterator[Segment]:
    """Yield the rows of `file`, or raise `InputError` for an invalid speaker, call id or act."""
    tables = spreadsheet.read_corpus_tables(file, _COLUMNS)
    for line, row in (row for table in tables for row in table.rows):
        speaker, text, act, call = (row[name].strip() for name in _COLUMNS)
        location = f"{file.location}, line {line}"
        if speaker.upper() not in ("U", "M") or not call:
            raise InputError(f"{location}: a row needs a Speaker, U or M, and a File_ID")
        if not (kind := KINDS.get(" ".join(words(act)))):
            raise InputError(
                f"{location}: unknown Dialogue_Act {format_value(act)}{suggest_name(act, KINDS)}"
            )
        yield Segment(speaker.upper() == "U", text, kind, call, line)


def _build_turns(call: list[Segment], pipeline: TurnPipeline, location: str) -> Iterator[Turn]:
    """Parse each user turn in the state that precedes its answer, so the answer cannot leak."""
    state, _ = pipeline.open_call(today=RECORDING_DATE)
    runs = [list(turn) for _, turn in groupby(call, lambda segment: segment.is_user)]
    runs = runs[not call[0].is_user :]  # the opening is implied
    for user_run, wizard_run in zip(runs[::2], runs[1::2], strict=False):
        try:
            state, user = pipeline.parse_utterance(state, _join_text(user_run))
        except InputError as error:
            raise InputError(f"{location}, line {user_run[0].line}: {error}") from error
        answer = label_turn((segment.kind, segment.text) for segment in wizard_run)
        yield Turn(user, answer, answer_text=_join_text(wizard_run), line=user_run[0].line)
        # The wizard sometimes continues a call after its closing.
        state = pipeline.commit_answer(pipeline.observe_turn(state, user), answer)
        state = state._replace(outcome=None)


def _join_text(turn: list[Segment]) -> str:
    return " ".join(segment.text for segment in turn)
