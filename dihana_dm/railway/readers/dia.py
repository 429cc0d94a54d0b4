"""DIHANA's own `.dia` files (Benedí et al.): one call per file, with three-level Spanish labels.

    U1: quiero ir a Soria
    quiero ir a Soria (U:Pregunta:Hora_salida:Destino) pal: 1 - 4

The labels contain no values, so an attribute's value is the text of its segment.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import override

from dihana_dm.corpus.corpus import Corpus, Dialog
from dihana_dm.corpus.files import CorpusFile
from dihana_dm.corpus.readers.protocol import CorpusReader
from dihana_dm.corpus.readers.utterances import Utterance, build_turns, translate_schema_errors
from dihana_dm.dialog.answer import NIL, Act
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_file import read_task
from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION, NOT_UNDERSTOOD
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value

_TURN = re.compile(r"\s*[MU]\d+\s*:", re.IGNORECASE)
_LABEL = re.compile(r"\(\s*([MU])\s*:([^():,]+):([^():]+):([^():]+)\)", re.IGNORECASE)
_NORMALIZATION_TABLE = str.maketrans("áéíóú- ", "aeiou__")

_SPANISH_SPELLINGS = {
    "Opening": "apertura",
    "Closing": "cierre",
    "Undefined": "indefinida indefinido",
    "Not-Understood": "no_entendido",
    "Waiting": "espera",
    "New-Query": "nueva_consulta",
    "Acceptance": "afirmacion aceptacion",
    "Rejection": "negacion rechazo",
    "Question": "pregunta",
    "Confirmation": "confirmacion",
    "Answer": "respuesta",
    "Departure-Hour": "hora_salida",
    "Arrival-Hour": "hora_llegada",
    "Price": "precio",
    "Train-Type": "tipo_tren",
    "Origin": "origen",
    "Destination": "destino",
    "Date": "dia fecha",
    "Order-Number": "numero_orden numero_relativo_orden",
    "Number-Trains": "numero_trenes",
    "Services": "servicio servicios",
    "Class": "clase clase_billete",
    "Trip-Type": "tipo_viaje",
    "Trip-Time": "tiempo_recorrido duracion",
    NIL: "nil",
}
_ENGLISH_NAMES = {
    spanish: name for name, spellings in _SPANISH_SPELLINGS.items() for spanish in spellings.split()
}
_USER_ACTS = {
    "Acceptance": AFFIRMATION,
    "Rejection": NEGATION,
    "Closing": CLOSING,
    "Not-Understood": NOT_UNDERSTOOD,
}


class DiaReader(CorpusReader):
    """Reads `.dia` files. The task is `dihana`, or None if an answer has an unknown label."""

    @override
    def matches_format(self, file: CorpusFile) -> bool:
        return file.name.lower().endswith(".dia")

    @override
    def read_files(self, files: Sequence[CorpusFile], service: str | None = None) -> Corpus:
        task, dialogs = read_task("dihana"), []
        for file in self.select_files(files):
            segments = list(_read_segments(file, task))
            with translate_schema_errors(file.location):
                turns = build_turns(segments)
            if turns:
                path = PurePosixPath(file.name)
                speaker = path.parts[-3] if len(path.parts) > 2 else path.stem.rpartition("_")[0]
                dialogs.append(Dialog(turns, id=path.stem, group=speaker, file=file.location))
        acts = {act for dialog in dialogs for turn in dialog.turns for act in turn.answer.acts}
        names = {name for act in acts for name in (act.topic, *act.details)}
        matches_task = names <= task.label_masks.keys() and all(
            act.kind in task.all_roles for act in acts
        )
        return Corpus(dialogs, task=task if matches_task else None)


def _read_segments(file: CorpusFile, task: Task) -> Iterator[Utterance]:
    unlabelled_line = 0  # Line number of a turn header that has no segment yet.
    for line_number, line in file.iter_lines("latin-1"):
        if label := _LABEL.search(line):
            unlabelled_line = 0
            utterance = Utterance(label[1] in "Uu", line[: label.start()].strip(), line_number)
            if turn := _TURN.match(utterance.text):
                utterance.text = utterance.text[turn.end() :].strip()
            (kind,), topics, details = map(_translate_labels, label.groups()[1:])
            details = [name for name in details if name != NIL]
            if utterance.is_user:
                _add_user_items(utterance, kind, topics, details, task)
            else:
                utterance.answer = [Act(kind, topic, tuple(details)) for topic in topics]
            yield utterance
        elif _TURN.match(line):
            if unlabelled_line:
                break
            unlabelled_line = line_number
        elif line.strip():
            raise InputError(
                f"{file.location}, line {line_number}: expected a turn such as 'U1: ...' or a "
                "segment with a label such as (U:Pregunta:Hora_salida:Destino), "
                f"not {format_value(line)}"
            )
    if unlabelled_line:
        raise InputError(
            f"{file.location}, line {unlabelled_line}: the turn has no labelled segment"
        )


def _translate_labels(level: str) -> list[str]:
    names = (name.strip() or NIL for name in level.split(","))
    return [
        _ENGLISH_NAMES.get(name.lower().translate(_NORMALIZATION_TABLE), name) for name in names
    ]


def _add_user_items(
    utterance: Utterance, kind: str, topics: list[str], details: list[str], task: Task
) -> None:
    if kind in _USER_ACTS:
        utterance.acts.append(_USER_ACTS[kind])
    for topic in topics:
        concept = "Hour" if topic.endswith("-Hour") else topic
        # A reply is labelled with the topic of the question, which is not a request.
        is_request = kind in ("Question", "Confirmation") or (kind == "Answer" and not details)
        if is_request and concept in task.concepts:
            utterance.concepts.append(concept)
    for name in details:
        if name == "Date":
            name = "Arrival-Date" if "lleg" in utterance.text.lower() else "Departure-Date"
        if name in task.attributes:
            utterance.attributes[name] = utterance.text or name
