"""The result of training."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from zlib import crc32

from dihana_dm.answers.action_space import ActionSpace
from dihana_dm.answers.conventions import STRICT_CONVENTIONS, Conventions
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.situation import StateKey
from dihana_dm.dialog.task import Task
from dihana_dm.policies.protocol import Policy
from dihana_dm.tracking.protocol import Tracker
from dihana_dm.tracking.rule_tracker import RuleTracker


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """The language-independent stages of a pipeline, and the answers that they were trained on.

    Attributes:
        task: The task that defines the fields and labels.
        policy: The policy, which is fitted unless the model only replays dialogs for training.
        tracker: The tracker that produced the policy's training situations.
        answers: The canonical answer of each class.
        summary_labels: The classes that read back the whole query.
        seen_state_keys: The `Situation.state_key` of every training turn.
        trained_on_low_confidence: False if no training turn mentioned an unsure field.
        conventions: What the guard permits because the logged system did it.
    """

    task: Task
    policy: Policy
    tracker: Tracker = field(default_factory=RuleTracker)
    answers: Sequence[Answer] = ()
    summary_labels: Sequence[str] = ()
    seen_state_keys: frozenset[StateKey] = frozenset()
    trained_on_low_confidence: bool = True
    conventions: Conventions = STRICT_CONVENTIONS

    @cached_property
    def action_space(self) -> ActionSpace:
        """The indexed labels of `answers`, and their completion to full answers."""
        return ActionSpace(self.task, self.answers, self.summary_labels)

    @cached_property
    def call_tracker(self) -> Tracker:
        """The tracker that a pipeline calls: `tracker`, confined to the active domain, if any."""
        if not self.task.domains:
            return self.tracker
        from dihana_dm.pipeline.domains.tracker import DomainTracker

        return DomainTracker(self.tracker)

    @cached_property
    def key(self) -> str:
        """Equal for models that can continue each other's conversations. States store it."""
        task = self.task
        layout = len(task.concepts), task.fields, task.acts, self.policy.memory_key
        return f"{crc32(ascii(layout).encode()):08x}"
