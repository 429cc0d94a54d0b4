"""Assignment of turns to folds.

scikit-learn's splitters are not used: the published scores depend on this exact assignment.
"""

import random
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from dihana_dm.corpus.copies import find_originals
from dihana_dm.corpus.corpus import Corpus
from dihana_dm.errors import InputError

SPLITS = ("dialog", "group", "turn")


class Fold(NamedTuple):
    """One division of a corpus into training turns and test turns."""

    fold_index: int
    training_indices: Sequence[int]
    """The indices of the dialogs that have a training turn."""
    test_masks: Mapping[int, Sequence[bool]]
    """For the index of each dialog that has a test turn, which of its turns are tested."""

    def subsample_training(self, dialog_count: int, seed: int) -> Fold:
        """Return this fold with a random `dialog_count` of its training dialogs.

        For one `seed`, each subsample is a subset of the larger ones.
        """
        shuffled = random.Random(seed).sample(self.training_indices, len(self.training_indices))
        return self._replace(training_indices=sorted(shuffled[:dialog_count]))


def build_cross_validation_folds(
    corpus: Corpus, split: str, fold_count: int, seed: int
) -> list[Fold]:
    """Return `fold_count` folds that test each turn once. `assign_folds` gives the parameters."""
    assignments = list(enumerate(assign_folds(corpus, split, fold_count, seed)))
    return [
        Fold(
            fold_index=fold_index,
            training_indices=[
                dialog_index
                for dialog_index, turn_folds in assignments
                if turn_folds.count(fold_index) < len(turn_folds)
            ],
            test_masks={
                dialog_index: [turn_fold == fold_index for turn_fold in turn_folds]
                for dialog_index, turn_folds in assignments
                if fold_index in turn_folds
            },
        )
        for fold_index in range(fold_count)
    ]


def build_holdout_fold(corpus: Corpus, training_count: int, needs_training: bool = True) -> Fold:
    """Return a fold that tests on the dialogs from `training_count` on.

    It trains on the earlier dialogs, except the copies of a test dialog.

    Raises:
        InputError: No training dialog remains, and `needs_training` is true.
    """
    originals = find_originals(corpus)
    tested = set(originals[training_count:])
    training_indices = [index for index in range(training_count) if originals[index] not in tested]
    if needs_training and not training_indices:
        raise InputError(
            f"{corpus.name}: every dialog is also in the test corpus, so none is left to train on; "
            "omit the test corpus to cross-validate"
        )
    test_indices = range(training_count, len(corpus))
    return Fold(
        fold_index=0,
        training_indices=training_indices,
        test_masks={index: [True] * len(corpus[index].turns) for index in test_indices},
    )


def assign_folds(corpus: Corpus, split: str, fold_count: int, seed: int) -> list[list[int]]:
    """Shuffle the units of a corpus and assign them to folds in round-robin order.

    The copies of a dialog share its units.

    Args:
        corpus: The dialogs to divide.
        split: The unit that stays within one fold: "dialog", "group" or "turn".
        fold_count: The number of folds.
        seed: The seed of the shuffle.

    Returns:
        For each dialog, the fold index of each of its turns.

    Raises:
        InputError: `split` is unknown, or is "group" and no dialog has a group; `fold_count` is
            below 2 or above the number of units.
    """
    if split not in SPLITS:
        raise InputError(f"split must be one of {', '.join(SPLITS)}, got {split!r}")
    if fold_count < 2:
        raise InputError(f"folds must be at least 2, got {fold_count}")
    if split == "group" and not any(dialog.group for dialog in corpus):
        raise InputError(f'{corpus.name}: split is "group", but no dialog has a "group"')
    units_by_dialog: list[list[Hashable]] = [
        [(dialog_index, turn_index) for turn_index in range(len(dialog.turns))]
        if split == "turn"
        else [(split == "group" and corpus[dialog_index].group) or dialog_index] * len(dialog.turns)
        for dialog_index, dialog in zip(find_originals(corpus), corpus, strict=True)
    ]
    distinct_units = list(dict.fromkeys(unit for units in units_by_dialog for unit in units))
    if len(distinct_units) < fold_count:
        raise InputError(
            f"{corpus.name}: {fold_count} folds need at least {fold_count} {split}s, and the "
            f"corpus has {len(distinct_units)}; use fewer folds or a test corpus "
            "(copies of a dialog count once)"
        )
    random.Random(seed).shuffle(distinct_units)
    fold_by_unit = {unit: index % fold_count for index, unit in enumerate(distinct_units)}
    return [[fold_by_unit[unit] for unit in units] for units in units_by_dialog]
