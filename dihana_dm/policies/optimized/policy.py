"""The optimised policy."""

from collections.abc import Mapping
from math import isfinite
from typing import Any

import numpy as np

from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.policies.optimized.evidence import EvidenceExtractor, Slots
from dihana_dm.policies.optimized.planner import Planner
from dihana_dm.policies.optimized.settings import PlannerSettings
from dihana_dm.policies.protocol import Data, Memory, Policy, Scores, Source
from dihana_dm.policies.registry import DEFAULT_POLICY, check_registered, create_policy
from dihana_dm.utils.parameters import Configurable

_MAX_LOGIT = 20.0
_ONE_ANSWER_PROBABILITIES = np.ones(1)


class OptimizedPolicy(Configurable, Policy):
    """Decides when to confirm and what to ask. An imitation policy decides everything else.

    The log-odds of an error in a slot are the sum of the weights of its features since its value
    was set. The memory is the imitation policy's memory, the two masks of `Slots`, and those sums.

    Args:
        base: The imitation policy, which is not copied. By default it is a new default policy.
        weights: The weight of each feature. Without any, `base` decides every turn.
        settings: The parameters of the planner.
        seed: The seed with which `fit` trains `base`. By default it is that of `base`.
    """

    name = "optimized"

    def __init__(
        self,
        base: Policy | None = None,
        weights: Mapping[str, float] | None = None,
        settings: PlannerSettings | None = None,
        seed: int | None = None,
    ) -> None:
        self.base = base or create_policy(DEFAULT_POLICY)
        self.weights, self.settings = dict(weights or {}), settings or PlannerSettings()
        self.guarded, self.learns = self.base.guarded, self.base.learns
        self.seed = self.base.seed if seed is None else seed

    def _get_default_arguments(self) -> dict[str, Any]:
        return OptimizedPolicy()._get_arguments()

    def bind_task(self, task: Task) -> OptimizedPolicy:
        """Prepare this policy for `task`, for which `base` is already fitted, and return it."""
        self._extractor, self._planner = EvidenceExtractor(task), Planner(task, self.settings)
        self._initial_logits = (-_MAX_LOGIT,) * (len(task.fields) + 1)
        self.memory_key = f"{self.name} {self.base.memory_key}"
        return self

    def fit(self, task: Task, dialogs: Dialogs) -> None:
        """Train `base` on `dialogs` of `task`. Only `optimize` changes the other parameters."""
        self.base.seed = self.seed
        self.base.fit(task, dialogs)
        self.bind_task(task)

    def listen(self, situation: Situation, memory: Memory) -> tuple[Memory, bool]:
        """Add the evidence in `situation` to `memory`; see `Policy.listen`."""
        base_memory, filled_mask, cleared_mask, logits = memory or (
            None,
            0,
            0,
            self._initial_logits,
        )
        base_memory, is_out_of_domain = self.base.listen(situation, base_memory)
        if is_out_of_domain:
            return (base_memory, filled_mask, cleared_mask, logits), True
        slots, evidence = self._extractor.extract_evidence(
            situation, Slots(filled_mask, cleared_mask)
        )
        logits, get_weight = list(logits), self.weights.get
        for index, is_reset, features in evidence:
            logit = 0.0 if is_reset else logits[index]
            for feature in features:
                logit += get_weight(feature, 0.0)
            logits[index] = max(-_MAX_LOGIT, min(logit, _MAX_LOGIT))
        return (base_memory, *slots, tuple(logits)), False

    def score(self, situation: Situation, memory: Memory) -> Scores:
        """Return the plan for `situation` and `memory`, with the scores of `base` if needed."""
        base_memory, filled_mask, cleared_mask, logits = memory or (
            None,
            0,
            0,
            self._initial_logits,
        )
        slots = Slots(filled_mask, cleared_mask)
        plan = self._planner.create_plan(situation, slots, logits) if self.weights else None
        if plan is None:
            return self.base.score(situation, base_memory)
        if not plan.allows_result:
            return Scores(plan.answers[:1], _ONE_ANSWER_PROBABILITIES, Source.RULE, 0, plan)
        return self.base.score(situation, base_memory)._replace(plan=plan)

    def accepts_memory(self, memory: Memory) -> bool:
        """Return whether a deserialized `memory` is a value that `listen` could return."""
        match memory:
            case (base_memory, int(filled_mask), int(cleared_mask), [*logits]):
                return (
                    (base_memory is None or self.base.accepts_memory(base_memory))
                    and len(logits) == len(self._initial_logits)
                    and 0 <= filled_mask | cleared_mask < 1 << len(logits) - 1
                    and all(type(logit) in (int, float) for logit in logits)
                    and all(abs(logit) <= _MAX_LOGIT for logit in logits)
                )
        return memory is None

    def get_vocabulary(self, task: Task) -> frozenset[str]:
        """Return the words that `base` knows for `task`, if it reads text."""
        get_vocabulary = getattr(self.base, "get_vocabulary", None)
        return frozenset(get_vocabulary(task) if get_vocabulary else ())

    def to_data(self) -> Data:
        """Return the parameters, with those of `base`.

        Raises:
            InputError: If `base` is not registered under its name.
        """
        check_registered(self.base)
        return {
            "base": self.base.name,
            "base_data": self.base.to_data(),
            "weights": self.weights,
            "settings": self.settings._asdict(),
        }

    def restore(self, task: Task, data: Data) -> None:
        """Load `data`, the result of `to_data` on a policy for `task`.

        Raises:
            ValueError: If a weight or a setting is not a finite number.
        """
        self.base = create_policy(str(data["base"]))
        self.base.restore(task, data["base_data"])
        self.guarded, self.learns, self.seed = self.base.guarded, self.base.learns, self.base.seed
        self.weights = {str(name): float(weight) for name, weight in data["weights"].items()}
        self.settings = PlannerSettings(**data["settings"])
        if not all(map(isfinite, (*self.weights.values(), *self.settings))):
            raise ValueError("the weights and settings of the optimized policy must be finite")
        self.bind_task(task)
