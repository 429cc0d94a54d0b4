"""Encodes the training turns as a sparse matrix."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.situation import StateKey
from dihana_dm.dialog.task import Task
from dihana_dm.policies.blend.domain_encoding import create_encoder
from dihana_dm.policies.blend.encoding import INDEX_TYPECODE
from dihana_dm.policies.blend.history import EMPTY_HISTORY, update_history
from dihana_dm.policies.privacy import PublicContent
from dihana_dm.policies.protocol import build_index

MAX_FEATURE_COUNT = 12_000
_MIN_CONTENT_FEATURE_FREQUENCY = 3
_MIN_UNIQUE_SHARE, _MIN_UNIQUE_COUNT = 0.05, 20


class Dataset(NamedTuple):
    """The labelled in-domain turns of a corpus."""

    features: list[str]
    """The name of each column. Column 0 is never active, since indices start at 1."""
    inputs: csr_array
    """Shape (turns, features), binary."""
    is_content: NDArray[np.bool_]
    """Shape (features,): whether the feature is a value or a word."""
    is_word: NDArray[np.bool_]
    """Shape (features,)."""
    classes: NDArray[np.intc]
    """Shape (turns,): indices into the labels."""
    dialog_indices: NDArray[np.intc]
    """Shape (turns,). Dialogs without a labelled turn get no index."""
    state_keys: list[StateKey]
    state_indices: NDArray[np.intc]
    """Shape (turns,): indices into `state_keys`."""

    @property
    def has_sparse_labels(self) -> bool:
        """Whether many turns have a unique label, so that new turns often need an unseen one."""
        unique_count = int((np.bincount(self.classes) == 1).sum())
        return unique_count >= max(_MIN_UNIQUE_COUNT, _MIN_UNIQUE_SHARE * len(self.classes))


def build_dataset(
    task: Task, dialogs: Dialogs, labels: Sequence[str], use_words: bool, public: PublicContent
) -> Dataset:
    """Encode the training turns.

    Args:
        task: The task of the dialogs.
        dialogs: The examples of each dialog.
        labels: The class labels, in index order.
        use_words: Whether the user's words are features.
        public: The words, values and context entries that may be features.

    Returns:
        A dataset with the `MAX_FEATURE_COUNT` most frequent features at most.
    """
    feature_index: dict[str, int] = defaultdict(count(1).__next__)
    state_index: dict[StateKey, int] = defaultdict(count().__next__)
    class_index = build_index(labels)
    encoder = create_encoder(task, feature_index.__getitem__, use_words)
    columns, row_offsets = array(INDEX_TYPECODE), array("i", [0])
    classes, dialog_lengths, state_indices = array("i"), array("i"), array("i")
    content_columns: set[int] = set()
    for dialog in dialogs:
        history, first_row = EMPTY_HISTORY, len(classes)
        for example in dialog:
            if example.out_of_domain:
                continue
            situation = example.situation
            history = update_history(task, situation, history)
            if example.answer is not None:
                content_indices = encoder.encode_content_features(situation)
                content_columns.update(content_indices)
                columns.extend(encoder.encode_frame_features(situation, history))
                columns.fromlist(content_indices)
                row_offsets.append(len(columns))
                classes.append(class_index[example.answer.label])
                state_indices.append(state_index[situation.state_key])
        if len(classes) > first_row:
            dialog_lengths.append(len(classes) - first_row)

    names = ["", *feature_index]
    shape = len(classes), len(names)
    inputs = csr_array((np.ones(len(columns), np.int8), columns, row_offsets), shape)
    is_content = np.zeros(len(names), bool)
    is_content[list(content_columns)] = True
    is_public = np.array(
        [
            _is_public_feature(name, index in content_columns, public)
            for index, name in enumerate(names)
        ]
    )
    selected = _select_features(inputs, is_content, is_public)
    names = [names[column] for column in selected]
    return Dataset(
        features=names,
        inputs=inputs[:, selected],
        is_content=is_content[selected],
        is_word=is_content[selected] & np.array(["=" not in name for name in names]),
        classes=np.asarray(classes),
        dialog_indices=np.repeat(np.arange(len(dialog_lengths), dtype=np.intc), dialog_lengths),
        state_keys=list(state_index),
        state_indices=np.asarray(state_indices),
    )


def count_features(inputs: csr_array) -> NDArray[np.int64]:
    """Return the number of rows of `inputs` in which each feature is active, shape (features,)."""
    counts = np.zeros(inputs.shape[1], np.int64)
    np.add.at(counts, inputs.indices, 1)  # bincount would copy the indices to int64
    return counts


def _is_public_feature(name: str, is_content: bool, public: PublicContent) -> bool:
    _, separator, value = name.partition("=")
    if is_content:
        return value in public.values if separator else name in public.words or " " in name
    entry = name.removeprefix("context ")
    return entry == name or not separator or entry in public.context


def _select_features(
    inputs: csr_array, is_content: NDArray[np.bool_], is_public: NDArray[np.bool_]
) -> NDArray[np.intp]:
    counts = count_features(inputs) * is_public
    counts[is_content & (counts < _MIN_CONTENT_FEATURE_FREQUENCY)] = 0
    most_frequent = np.argsort(-counts, kind="stable")[:MAX_FEATURE_COUNT]
    return np.union1d([0], most_frequent[counts[most_frequent] > 0])
