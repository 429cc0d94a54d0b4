"""The interface between the pipeline and a policy."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.utils.arrays import get_ones

_MAX_EXPONENT = 60  # the sum of many such powers of e still fits in a float32

type Probabilities = NDArray[np.floating[Any]]

type Data = dict[str, Any]
"""Serialized parameters: JSON values, with numpy arrays and bytes allowed at any depth."""

type Memory = Any
"""A policy's per-conversation state: None, numbers, strings and tuples of them."""


class Source(StrEnum):
    """The kind of model that produced a policy's scores."""

    TABLE = "table"  # counts for a situation that occurs in training
    CLASSIFIER = "classifier"  # a classifier, for a situation that does not
    NETWORK = "network"
    RULE = "rule"


class Plan(NamedTuple):
    """The answers that a policy has chosen by their expected cost, and not by imitation."""

    answers: tuple[Answer, ...]
    """In order of preference."""
    reason: str
    """The text that `Decision.explain` shows."""
    allows_result: bool = False
    """Whether the likeliest result among the scored labels follows `answers`."""


class Scores(NamedTuple):
    """A probability distribution over answers."""

    labels: Sequence[str]
    """Training classes (`Answer.label`), or complete `Answer` objects that the policy built."""
    probabilities: Probabilities
    """Shape (labels,). A tie goes to the lowest index."""
    source: Source
    """A member of `Source`, or the string that equals it."""
    seen: int = 0
    """The number of training turns with this situation's `state_key`, or 0 if not counted."""
    plan: Plan | None = None
    """The answers that precede every other candidate."""
    utilities: Probabilities | None = None
    """Shape (labels,). If set, it ranks the answers instead of `probabilities`."""


@runtime_checkable
class Policy(Protocol):
    """Scores answers. A subclass implements `fit`, `score`, `to_data` and `restore`.

    A fitted policy is shared between threads, so `listen` and `score` must not mutate it.
    """

    name: str
    """The registry name, which a saved model uses to find the class."""
    guarded: bool = True
    """The default of `DialogManager(guard=...)` for this policy."""
    learns: bool = True
    """False for a policy that needs no corpus."""
    seed: int = 0
    memory_key: str = ""
    """Equal for two fitted policies only if their memories are interchangeable."""

    def fit(self, task: Task, dialogs: Dialogs) -> None:
        """Train the policy, discarding any earlier fit.

        Args:
            task: The task of the dialogs.
            dialogs: The examples of each dialog. One whose `answer` is None is only history.
        """

    def listen(self, situation: Situation, memory: Memory) -> tuple[Memory, bool]:
        """Update the memory with a user turn.

        Args:
            situation: The dialog state after the turn.
            memory: The memory from the previous turn, or None on the first turn.

        Returns:
            The new memory, and whether the turn is out of domain.
        """
        return None, False

    def score(self, situation: Situation, memory: Memory) -> Scores:
        """Return the scores for `situation`, given the `memory` that `listen` returned for it."""

    def accepts_memory(self, memory: Memory) -> bool:
        """Return whether a deserialized `memory` is a value that `listen` could return."""
        return memory is None

    def to_data(self) -> Data:
        """Return the fitted parameters, for `restore`."""

    def restore(self, task: Task, data: Data) -> None:
        """Load `data`, the result of `to_data` on a policy that was fitted for `task`."""


@runtime_checkable
class OutOfDomainScorer(Protocol):
    """A policy that also exposes its out-of-domain score, which evaluation reports plot."""

    def domain_score(self, situation: Situation, memory: Memory) -> float | None:
        """Score a user turn.

        Args:
            situation: The dialog state after the turn.
            memory: The memory from the previous turn, as passed to `listen`.

        Returns:
            A margin that is positive if the turn is out of domain, or None without a detector.
        """


def rank_labels(answers: Iterable[Answer]) -> list[str]:
    """Return the labels of `answers` by descending frequency, then by name, as a tie order."""
    counts: Counter[str] = Counter(answer.label for answer in answers)
    return sorted(counts, key=lambda label: (-counts[label], label))


def build_index[Item](items: Iterable[Item], start: int = 0) -> dict[Item, int]:
    """Return a mapping from each of `items` to its index, counted from `start`."""
    return {item: index for index, item in enumerate(items, start)}


def softmax(log_scores: Probabilities) -> Probabilities:
    """Return `exp(log_scores)` normalized to sum to 1, for an array of shape (classes,)."""
    if not 0 <= (maximum := log_scores.item(log_scores.argmax())) <= _MAX_EXPONENT:
        log_scores = log_scores - maximum
    weights: Probabilities = np.exp(log_scores)
    weights /= weights.dot(get_ones(len(weights)))
    return weights
