"""The Dialog bAbI format: numbered lines, each a turn or a fact from a query result."""

import re
from collections.abc import Iterator, Sequence
from copy import replace
from sys import intern
from typing import override

from dihana_dm.corpus.corpus import Corpus, Dialog, Turn
from dihana_dm.corpus.files import CorpusFile
from dihana_dm.corpus.readers.babi.context import DialogContext
from dihana_dm.corpus.readers.babi.knowledge import (
    FACT_PATTERN,
    SLOTS,
    KnowledgeBase,
    load_knowledge_base,
    parse_query,
)
from dihana_dm.corpus.readers.babi.templates import API_CALL, parse_answer
from dihana_dm.corpus.readers.protocol import CorpusReader
from dihana_dm.dialog.answer import FALLBACK
from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.service_call import ServiceCall
from dihana_dm.dialog.turn import validate_text
from dihana_dm.errors import InputError

_START = re.compile(r"\s*1 (?:\S+ R_.*\s+2 |(?!\S+ R_)[^\t\n]*\t)")
_LINE = re.compile(r"\s*(\d+) (.*)")


class BabiReader(CorpusReader):
    """Reads Dialog bAbI tasks, using the knowledge base distributed with them."""

    @override
    def matches_format(self, file: CorpusFile) -> bool:
        return bool(_START.match(file.head))

    @override
    def read_files(self, files: Sequence[CorpusFile], service: str | None = None) -> Corpus:
        selected_files = self.select_files(files)
        return Corpus(
            dialog
            for file in selected_files
            for dialog in _read_dialogs(file, load_knowledge_base(file, files))
        )


def _read_dialogs(file: CorpusFile, knowledge_base: KnowledgeBase) -> Iterator[Dialog]:
    context = DialogContext(knowledge_base)
    turns: list[Turn] = []
    rows: dict[str, dict[str, str]] = {}
    for line_number, line in file.iter_lines():
        if not line.strip():
            continue
        match = _LINE.match(line)
        try:
            if not match:
                raise InputError("a line must start with its number in the dialog")
            fact = FACT_PATTERN.fullmatch(match[2].strip())
            if rows and (match[1] == "1" or not fact):
                _attach_results(turns, rows)
            if match[1] == "1" and turns:
                yield Dialog(tuple(turns), file=file.location, line=turns[0].line)
                context, turns = DialogContext(knowledge_base), []
            if fact:
                context.add_result(*fact.groups())
                name, relation, value = map(intern, fact.groups())
                rows.setdefault(name, {"name": name})[SLOTS.get(relation, relation[2:])] = value
            elif match[2].strip() != "api_call no result":
                turns.append(_parse_turn(context, match[2], line_number))
        except InputError as error:
            raise InputError(f"{file.location}, line {line_number}: {error}") from error
    _attach_results(turns, rows)
    if turns:
        yield Dialog(tuple(turns), file=file.location, line=turns[0].line)


def _attach_results(turns: list[Turn], rows: dict[str, dict[str, str]]) -> None:
    """Move `rows`, the facts after the last of `turns`, to that turn's service call."""
    if turns and rows and (call := turns[-1].service_call):
        results = tuple(map(freeze_mapping, rows.values()))
        turns[-1] = replace(turns[-1], service_call=call._replace(results=results))
    rows.clear()


def _parse_turn(context: DialogContext, line: str, line_number: int) -> Turn:
    user_text, _, reply = map(str.strip, validate_text(line, "a turn").partition("\t"))
    if not reply:
        raise InputError("expected the user's words, a tab and the answer")
    # Parsed before the answer, so that the answer cannot leak into the input features.
    user = context.parse_utterance("" if user_text.upper() == "<SILENCE>" else user_text)
    answer = parse_answer(reply)
    if answer != FALLBACK:
        context.commit_turn(user, answer, reply)
    is_query = answer == API_CALL
    return Turn(
        user,
        answer,
        answer_text=intern(reply),
        out_of_domain=answer == FALLBACK,
        line=line_number,
        service_call=ServiceCall("api_call", freeze_mapping(parse_query(reply)))
        if is_query
        else None,
    )
