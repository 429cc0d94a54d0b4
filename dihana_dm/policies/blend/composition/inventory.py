"""The acts of the training answers, and the combinations of them that count as coherent."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from dihana_dm.dialog.answer import Act, Answer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task
from dihana_dm.policies.protocol import Data

# These acts take effect only in the exact form that the logs, or the guard, give them.
_UNCOMPOSABLE_ROLES = frozenset({Role.CONFIRMS, Role.TRANSFERS, Role.CLARIFIES, Role.OPENS})
_CACHE_SIZE = 4096


class PairPattern(NamedTuple):
    """Two acts of one answer, with their topics abstracted."""

    first_kind: str
    second_kind: str
    has_same_topic: bool
    spans_domains: bool


class ActInventory:
    """Builds answers from acts.

    Args:
        task: The task of the answers.
        acts: Each two-level act with its commonest details, in the order in which they are said.
        patterns: The pairs of acts that may be in one answer.
    """

    def __init__(self, task: Task, acts: Iterable[Act], patterns: Iterable[PairPattern]) -> None:
        self.acts, self._task, self._patterns = tuple(acts), task, frozenset(patterns)
        self.indices = {act.label: index for index, act in enumerate(self.acts)}
        self.compose_answer = lru_cache(_CACHE_SIZE)(self._compose_answer)

    @classmethod
    def from_answers(cls, task: Task, answer_counts: Counter[Answer]) -> ActInventory:
        """Return the inventory of the training answers in `answer_counts`."""
        variants: dict[str, Counter[Act]] = defaultdict(Counter)
        position_sums: dict[str, float] = defaultdict(float)
        patterns: set[PairPattern] = set()
        for answer, count in answer_counts.items():
            for index, act in enumerate(answer.acts):
                variants[act.label][act] += count
                position_sums[act.label] += count * (index + 0.5) / len(answer.acts)
            pairs = combinations(answer.label.acts, 2)
            patterns.update(_get_pair_pattern(task, *pair) for pair in pairs)
        order = sorted(variants, key=lambda label: position_sums[label] / variants[label].total())
        return cls(task, (variants[label].most_common(1)[0][0] for label in order), patterns)

    @classmethod
    def from_data(cls, task: Task, data: Data) -> ActInventory:
        """Return the inventory that `to_data` serialized as `data`."""
        acts = (Answer(act).acts[0] for act in data["acts"])
        return cls(task, acts, map(PairPattern._make, data["patterns"]))

    def to_data(self) -> Data:
        """Return the acts and the patterns as JSON values."""
        return {"acts": list(map(str, self.acts)), "patterns": sorted(map(list, self._patterns))}

    def __reduce__(self) -> tuple[object, ...]:
        return ActInventory, (self._task, self.acts, self._patterns)  # without the cache

    def _compose_answer(self, ranked_indices: tuple[int, ...]) -> Answer | None:
        """Return the answer that has each act which is compatible with the preceding ones.

        The result is None if no act remains, or if one that is compatible cannot be composed.
        """
        task, acts = self._task, self.acts
        selected: list[int] = []
        for index in ranked_indices:
            patterns = (_get_pair_pattern(task, acts[index], acts[other]) for other in selected)
            if self._patterns.issuperset(patterns):
                if task.all_roles.get(acts[index].kind) in _UNCOMPOSABLE_ROLES:
                    return None
                selected.append(index)
        return Answer.from_acts(acts[index] for index in sorted(selected)) if selected else None


def _get_pair_pattern(task: Task, first: Act, second: Act) -> PairPattern:
    domains = {task.find_domain(first.topic), task.find_domain(second.topic)} - {""}
    return PairPattern(
        first_kind=min(first.kind, second.kind),
        second_kind=max(first.kind, second.kind),
        has_same_topic=first.topic == second.topic,
        spans_domains=len(domains) > 1,
    )
