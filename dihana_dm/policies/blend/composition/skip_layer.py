"""Sparse connections from a feature directly to the acts on the same topic.

A weight depends on the relation and the act's kind, and not on the topic. So "a requested field is
answered" and "a filled field is not asked for" are learned once, from every field of every domain.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dihana_dm.dialog.answer import Act
from dihana_dm.dialog.task import Task
from dihana_dm.policies.blend.network import FloatArray
from dihana_dm.policies.protocol import Data

_FIELD_GROUPS = (
    *("sure", "unsure", "assumed", "missing"),
    *("given", "added", "changed", "news", "previous given"),
)
_ACT_GROUPS = ("last", "said")
_MAX_TOPIC_ACTS = 32  # Connecting all pairs of more acts would take quadratic space.

type IndexArray = NDArray[np.intc]
type Indices = Sequence[int] | NDArray[np.integer]


class SkipLayer(NamedTuple):
    """The connections, in compressed sparse rows by feature."""

    offsets: IndexArray
    """Shape (features + 1,): the first connection of each feature."""
    act_indices: IndexArray
    """Shape (connections,)."""
    weight_indices: IndexArray
    """Shape (connections,)."""
    weights: FloatArray

    @classmethod
    def from_features(cls, task: Task, features: Sequence[str], acts: Sequence[Act]) -> SkipLayer:
        """Return the layer that connects the named `features` to `acts`, with zero weights."""
        weight_index: dict[tuple[str, str], int] = defaultdict(count().__next__)
        rows: dict[str, list[tuple[int, int]]] = {feature: [] for feature in features}
        for feature, relation, act_indices in _iter_relations(task, acts):
            if feature in rows:
                rows[feature] += [
                    (index, weight_index[relation, acts[index].kind]) for index in act_indices
                ]
        connections = [connection for feature in features for connection in rows[feature]]
        columns = np.array(connections, np.intc).reshape(-1, 2).T.copy()
        return cls(
            offsets=np.cumsum([0, *(len(rows[feature]) for feature in features)], dtype=np.intc),
            act_indices=columns[0],
            weight_indices=columns[1],
            weights=np.zeros(len(weight_index), np.float32),
        )

    def to_data(self) -> Data:
        """Return the arrays, as the keyword arguments of the constructor."""
        return self._asdict()

    def compute_logits(self, feature_indices: Indices, act_count: int) -> FloatArray:
        """Return the sum of the weights from `feature_indices`, shape (`act_count`,)."""
        connections, _ = expand_rows(self.offsets, feature_indices)
        weights = self.weights[self.weight_indices[connections]]
        return np.bincount(self.act_indices[connections], weights, act_count).astype(np.float32)


def expand_rows(offsets: IndexArray, rows: Indices) -> tuple[NDArray[np.intp], IndexArray]:
    """Return the entries of `rows` in a CSR layout with `offsets`, and the length of each row.

    Indexing a scipy matrix is several times slower, and answering must not import scipy.
    """
    starts = offsets[:-1].take(rows)
    lengths = offsets[1:].take(rows) - starts
    shifts = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return shifts + np.arange(len(shifts)), lengths


def _iter_relations(task: Task, acts: Sequence[Act]) -> Iterator[tuple[str, str, Sequence[int]]]:
    """Yield a feature's name, its relation to some acts, and the indices of those."""
    by_topic: dict[str, list[int]] = defaultdict(list)
    by_domain: dict[str, list[int]] = defaultdict(list)
    for index, act in enumerate(acts):
        by_topic[act.topic].append(index)
        by_domain[task.find_domain(act.topic)].append(index)
    for index, name in enumerate(task.fields):
        field_kind = "concept" if task.concept_mask >> index & 1 else "attribute"
        for group in _FIELD_GROUPS:
            yield f"{group} {index}", f"{group} {field_kind}", by_topic[name]
    for index, act in enumerate(acts):
        indices = by_topic[act.topic] if len(by_topic[act.topic]) <= _MAX_TOPIC_ACTS else [index]
        for group in _ACT_GROUPS:
            yield f"{group} {act.label}", f"{group} {act.kind}", indices
    for domain in task.domains:
        yield f"domain {domain}", "domain", by_domain[domain]
