"""Finds the n-grams that precede a change of the annotated state."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.tracking.learned.evidence import get_requested_fields
from dihana_dm.tracking.learned.lexicon import ANY_QUESTION, Cue, FieldValue, Speech
from dihana_dm.utils.privacy import contains_identifier, select_public_items

CUE_FOLD_COUNT = 4
"""The dialog with index i is in fold i modulo this."""
MIN_CUE_PRECISION = 0.1
_CUE_SMOOTHING = 2.0


class AnnotatedTurn(NamedTuple):
    """A replayed turn with its words and its true state."""

    situation: Situation
    speech: Speech
    state: dict[int, str] | None
    """The true value of each field index, or None if the turn is not annotated."""


type AnnotatedDialog = list[AnnotatedTurn]


class CueCounts:
    """The co-occurrence of public n-grams with changes of the state, as sparse matrices."""

    def __init__(
        self, task: Task, dialogs: Sequence[AnnotatedDialog], values: Sequence[FieldValue]
    ) -> None:
        public_ngrams = select_public_items(
            map(_collect_safe_ngrams, dialogs), task.min_dialog_count
        )
        value_columns = {value: column for column, value in enumerate(values)}
        key_columns: dict[tuple[int, str], int] = {}
        ngram_rows, changed_rows, kept_rows, folds = [], [], [], []
        for dialog_index, dialog in enumerate(dialogs):
            earlier_columns: set[int] = set()
            for situation, speech, state in dialog:
                if state is None:
                    continue
                pending = task.resolve_answer(situation.pending_answer)
                ngram_rows.append(
                    {
                        key_columns.setdefault((question, ngram), len(key_columns)): probability
                        for question in (ANY_QUESTION, *get_requested_fields(task, pending))
                        for ngram, probability in speech.ngrams.items()
                        if ngram in public_ngrams
                    }
                )
                columns = {value_columns[item] for item in state.items() if item in value_columns}
                changed_rows.append(dict.fromkeys(columns - earlier_columns, 1.0))
                kept_rows.append(dict.fromkeys(earlier_columns, 1.0))
                folds.append(dialog_index % CUE_FOLD_COUNT)
                earlier_columns = columns
        self._keys, self._values, self._folds = list(key_columns), values, np.array(folds)
        self._ngrams = _build_matrix(ngram_rows, len(key_columns))
        self._changed = _build_matrix(changed_rows, len(values))
        self._kept = _build_matrix(kept_rows, len(values))
        self._min_count = task.min_dialog_count

    def select_cues(self, excluded_fold: int | None = None) -> list[Cue]:
        """Return the precise cues of all dialogs, or of those outside `excluded_fold`."""
        rows = np.flatnonzero(self._folds != excluded_fold)
        ngrams = self._ngrams[rows].T.tocsr()
        hits = (ngrams @ self._changed[rows]).tocoo()
        if not hits.nnz:
            return []
        cells = hits.row, hits.col
        # A turn in which the field already had the value says nothing about the cue.
        chances = ngrams.sum(axis=1)[hits.row] - (ngrams @ self._kept[rows])[cells]
        precisions: NDArray[np.float64] = hits.data / (chances + _CUE_SMOOTHING)
        turn_counts = ((ngrams > 0).astype(float) @ self._changed[rows])[cells]
        selected = (precisions >= MIN_CUE_PRECISION) & (turn_counts >= self._min_count)
        cues = []
        for index in np.flatnonzero(selected).tolist():
            question, ngram = self._keys[hits.row[index]]
            field_index, value = self._values[hits.col[index]]
            cues.append(Cue(question, ngram, field_index, value, round(precisions.item(index), 3)))
        return cues


def _collect_safe_ngrams(dialog: AnnotatedDialog) -> set[str]:
    """Return the n-grams of `dialog`, without the turns in which the caller gave an identifier."""
    return {
        ngram
        for situation, speech, _ in dialog
        if not contains_identifier(situation.turn.text)
        for ngram in speech.ngrams
    }


def _build_matrix(rows: Sequence[dict[int, float]], column_count: int) -> csr_array:
    entries = np.array([value for row in rows for value in row.values()], float)
    columns = np.array([column for row in rows for column in row], int)
    return csr_array((entries, columns, np.cumsum([0, *map(len, rows)])), (len(rows), column_count))
