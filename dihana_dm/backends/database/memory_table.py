"""A table in memory, with dictionary-encoded columns that numpy scans."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from dihana_dm.backends.database.cells import compute_key, compute_magnitude
from dihana_dm.backends.database.conditions import Condition, Conditions, Ordering


class MemoryTable:
    """Implements `Table`. Each column is indexed when it is first queried.

    Args:
        columns: The column names.
        rows: The cells of each row, one for each column.
    """

    def __init__(self, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.columns, self._rows = tuple(columns), rows
        self._indexes = {name: _ColumnIndex(rows, index) for index, name in enumerate(columns)}

    def select_rows(
        self, conditions: Conditions, ordering: Ordering | None, limit: int
    ) -> tuple[Sequence[Sequence[str]], int]:
        """Return the first `limit` matching rows and the match count; see `Table.select_rows`."""
        indices = self._find_indices(conditions)
        match_count = len(indices)
        if ordering:
            indices = self._indexes[ordering.column].sort_rows(indices, ordering.target, limit)
        return [self._rows[index] for index in indices[:limit].tolist()], match_count

    def get_distinct_cells(self, column: str) -> list[str]:
        """Return the different non-empty cells of `column`, in order of first occurrence."""
        return list(filter(None, self._indexes[column].key_by_cell))

    def has_rows(self, conditions: Conditions) -> bool:
        """Return whether any row satisfies `conditions`."""
        return len(self._find_indices(conditions)) > 0

    def close(self) -> None:
        """Do nothing, as the file is already closed."""

    def _find_indices(self, conditions: Conditions) -> NDArray[np.intp]:
        """Scan the table for the condition that is likely the narrowest, and filter its matches."""
        columns = sorted(conditions, key=lambda name: _rank_condition(conditions[name]))
        if not columns:
            return np.arange(len(self._rows))
        first, *others = columns
        indices = self._indexes[first].compute_mask(conditions[first], slice(None)).nonzero()[0]
        for column in others:
            indices = indices[self._indexes[column].compute_mask(conditions[column], indices)]
        return indices


def _rank_condition(condition: Condition) -> tuple[bool, bool]:
    return condition.is_negated, bool(condition.intervals)


class _ColumnIndex:
    def __init__(self, rows: Sequence[Sequence[str]], column_index: int) -> None:
        self._rows, self._column_index = rows, column_index

    @cached_property
    def key_by_cell(self) -> dict[str, str]:
        cells = dict.fromkeys(row[self._column_index] for row in self._rows)
        return {cell: compute_key(cell) for cell in cells}

    def compute_mask(
        self, condition: Condition, rows: NDArray[np.intp] | slice
    ) -> NDArray[np.bool_]:
        """Return whether each of the selected `rows` satisfies `condition`."""
        codes, code_by_key = self._codes[rows], self._code_by_key
        masks = [codes == code_by_key[key] for key in condition.keys if key in code_by_key]
        for interval in condition.intervals:
            magnitudes = self._magnitudes[rows]
            masks.append((magnitudes >= interval.low) & (magnitudes <= interval.high))
        mask: NDArray[np.bool_] = (
            reduce(np.logical_or, masks) if masks else np.zeros(len(codes), bool)
        )
        return ~mask if condition.is_negated else mask

    def sort_rows(self, indices: NDArray[np.intp], target: float, limit: int) -> NDArray[np.intp]:
        """Return at least `limit` of `indices`, by ascending distance from `target`."""
        magnitudes = self._magnitudes[indices]
        if math.isfinite(target):
            distances = np.abs(magnitudes - target)
        else:
            distances = -magnitudes if target > 0 else magnitudes
        if len(indices) > limit:
            # A partition is linear, so a full sort of many matches is avoided.
            cutoff = np.partition(distances, limit)[limit]
            if not math.isnan(cutoff):
                closer, tied = (
                    np.flatnonzero(distances < cutoff),
                    np.flatnonzero(distances == cutoff),
                )
                selected = np.concatenate([closer, tied[:limit]])
                indices, distances = indices[selected], distances[selected]
        return indices[distances.argsort(kind="stable")]  # NaN is sorted last

    @cached_property
    def _code_by_key(self) -> dict[str, int]:
        return {key: code for code, key in enumerate(dict.fromkeys(self.key_by_cell.values()))}

    @cached_property
    def _codes(self) -> NDArray[np.unsignedinteger]:
        codes = {cell: self._code_by_key[key] for cell, key in self.key_by_cell.items()}
        dtype = np.min_scalar_type(len(codes))  # a scan is limited by memory bandwidth
        return np.array([codes[row[self._column_index]] for row in self._rows], dtype)

    @cached_property
    def _magnitudes(self) -> NDArray[np.float64]:
        magnitudes = np.array(list(map(compute_magnitude, self._code_by_key)), np.float64)
        return magnitudes.take(self._codes)  # None has become NaN
