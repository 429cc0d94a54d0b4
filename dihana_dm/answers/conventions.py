"""The conventions of a logged system: the coherence rules that it keeps, and how it confirms."""

import re
from collections import Counter
from typing import NamedTuple

from dihana_dm.answers.coherence import (
    RULES,
    find_unconfirmed_fields,
    find_violated_rule,
    get_relevant_rules,
)
from dihana_dm.dialog.example import Dialogs, iter_labeled_examples
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import EMPTY, Role
from dihana_dm.dialog.task import Task

MIN_SUPPORT = 0.95
"""The share of relevant turns that must satisfy a rule, or contain a required attribute."""
MIN_COUNTEREXAMPLES = 10
"""Fewer turns than this may be labelling errors, and relax nothing."""

# Violating one of these wastes a turn. Violating the others gave wrong answers in simulated calls.
_RELAXABLE_RULES = frozenset((Role.ASKS, Role.CLARIFIES, EMPTY))
# Logs without service calls define no transaction, so its result is recognised by the label.
_TRANSACTION_KIND = re.compile(r"notify|book|reserv", re.IGNORECASE)


class RuleUsage(NamedTuple):
    """The number of logged turns that a rule applies to, and of those that violate it."""

    turn_count: int
    violation_count: int

    @property
    def is_kept(self) -> bool:
        """Whether at least `MIN_SUPPORT` of the turns satisfy the rule."""
        return self.turn_count - self.violation_count >= MIN_SUPPORT * self.turn_count

    @property
    def is_refuted(self) -> bool:
        """Whether the rule is not kept, and has at least `MIN_COUNTEREXAMPLES` violations."""
        return not self.is_kept and self.violation_count >= MIN_COUNTEREXAMPLES


class LogUsage(NamedTuple):
    """How the answers of a corpus relate to the guard."""

    rules: dict[str, RuleUsage]
    """The usage of each coherence rule."""
    explicit_confirmation: RuleUsage
    """Of the turns with an unsure attribute from the user, those whose lookup states it."""
    implicit_kinds: frozenset[str]
    """The level-1 labels of those lookups, if they occur in enough of them."""


class Conventions(NamedTuple):
    """What the guard permits because the logged system did it. The default permits nothing."""

    relaxed_rules: frozenset[str] = frozenset()
    """The coherence rules that an answer to a turn with text may violate, once in a query."""
    implicit_kinds: frozenset[str] = frozenset()
    """The level-1 labels of lookups that may state an unsure value instead of asking about it."""


STRICT_CONVENTIONS = Conventions()


def measure_log_usage(task: Task, examples: Dialogs) -> LogUsage:
    """Count how often the labeled in-domain `examples` of `task` satisfy each rule of the guard."""
    turn_counts: Counter[str] = Counter()
    violation_counts: Counter[str] = Counter()
    kind_counts: Counter[str] = Counter()
    unsure_count = implicit_count = 0
    for situation, answer in iter_labeled_examples(examples):
        resolved, register = task.resolve_answer(answer), situation.register
        for name in get_relevant_rules(situation, resolved):
            turn_counts[name] += 1
            if find_violated_rule(task, situation, resolved, (name,)):
                violation_counts[name] += 1
        if register.unsure_mask & ~(register.default_mask | task.concept_mask):
            unsure_count += 1
            unconfirmed_mask = find_unconfirmed_fields(task, situation, resolved)
            stated_mask = resolved.stated_mask & ~(task.concept_mask | register.denied_mask)
            if unconfirmed_mask & stated_mask:
                implicit_count += 1
                kind_counts.update(get_result_kinds(task, resolved))
    return LogUsage(
        rules={name: RuleUsage(turn_counts[name], violation_counts[name]) for name in RULES},
        explicit_confirmation=RuleUsage(unsure_count, implicit_count),
        implicit_kinds=frozenset(
            kind
            for kind, count in kind_counts.items()
            if count >= MIN_COUNTEREXAMPLES and not _TRANSACTION_KIND.search(kind)
        ),
    )


def infer_conventions(task: Task, usage: LogUsage) -> Conventions:
    """Return what `usage` shows that the logged system permits. `Task.enforce` takes precedence."""
    refuted_rules = frozenset(name for name, rule in usage.rules.items() if rule.is_refuted)
    is_implicit = usage.explicit_confirmation.is_refuted
    return Conventions(
        relaxed_rules=refuted_rules & _RELAXABLE_RULES if task.enforce is None else frozenset(),
        implicit_kinds=usage.implicit_kinds if is_implicit else frozenset(),
    )


def get_result_kinds(task: Task, resolved: ResolvedAnswer) -> set[str]:
    """Return the level-1 labels of the acts of `resolved` that fulfil or reject in `task`."""
    kinds = (act.kind for act in resolved.answer.acts)
    return {kind for kind in kinds if task.all_roles.get(kind) in (Role.FULFILS, Role.REJECTS)}
