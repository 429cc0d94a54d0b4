"""Export of each policy's answer to each tested turn."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from dihana_dm.corpus import spreadsheet
from dihana_dm.evaluation.records import MEASURES, EvaluationData, Records
from dihana_dm.utils import file_kinds
from dihana_dm.utils.files import StrPath, open_atomic_writer

# The record fields that are exported unchanged.
_TURN_FIELDS = ("register", "seen", "out_of_domain")
_ANSWER_FIELDS = ("source", "fell_back", *MEASURES)
COLUMNS = (
    *("policy", "dialog", "turn", "fold", *_TURN_FIELDS),
    *("heard", "text", "expected", "predicted", "probability", *_ANSWER_FIELDS),
)
_CHUNK_SIZE = 10_000


def write_predictions(data: EvaluationData, path: StrPath) -> None:
    """Write one row of `COLUMNS` for each policy and tested turn.

    Args:
        data: The evaluation records.
        path: The output file: a table for `.csv` and `.tsv`, otherwise JSON Lines.

    Raises:
        DihanaError: `path` is not writable.
    """
    separator = spreadsheet.SEPARATOR_BY_SUFFIX.get(Path(path).suffix.lower())
    with open_atomic_writer(path, file_kinds.PREDICTIONS, data.source_paths) as file:
        if separator:
            spreadsheet.write_rows(file, chain([COLUMNS], iter_prediction_rows(data)), separator)
            return
        for row in iter_prediction_rows(data):
            line = json.dumps(dict(zip(COLUMNS, row, strict=True)), ensure_ascii=False)
            file.write(line.encode(errors="backslashreplace") + b"\n")


def iter_prediction_rows(data: EvaluationData) -> Iterator[tuple[Any, ...]]:
    """Yield a row of `COLUMNS` for each policy and tested turn of `data`."""
    for name, answers in data.policies.items():
        turn_rows = _iter_fields(data.turns, "dialog", "turn", "fold", *_TURN_FIELDS)
        answer_rows = _iter_fields(answers.as_given, "answer", "probability", *_ANSWER_FIELDS)
        for turn_row, answer_row in zip(turn_rows, answer_rows, strict=True):
            dialog_index, turn_index, fold_index, *turn_values = turn_row
            predicted, probability, *answer_values = answer_row
            dialog = data.corpus[dialog_index]
            turn = dialog.turns[turn_index]
            yield (
                *(name, dialog.id or dialog_index + 1, turn_index + 1, fold_index + 1),
                *(*turn_values, str(turn.user), turn.user.text, turn.answer),
                *(predicted, round(probability, 4), *answer_values),
            )


def _iter_fields(records: Records, *fields: str) -> Iterator[tuple[Any, ...]]:
    """Convert `fields` to Python values in chunks, which bounds the memory use."""
    for start in range(0, len(records), _CHUNK_SIZE):
        yield from records[start : start + _CHUNK_SIZE][list(fields)].tolist()
