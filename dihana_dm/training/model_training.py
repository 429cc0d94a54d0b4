"""Fitting the language-independent stages."""

from copy import deepcopy

from dihana_dm.answers.action_space import ActionSpace
from dihana_dm.answers.conventions import infer_conventions, measure_log_usage
from dihana_dm.dialog.example import Dialogs, iter_labeled_examples
from dihana_dm.dialog.stage import Stage
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.pipeline.model import Model
from dihana_dm.policies.protocol import Policy
from dihana_dm.tracking.protocol import Tracker
from dihana_dm.tracking.rule_tracker import RuleTracker
from dihana_dm.training.domain_inference import infer_carry_over


def train_model(
    task: Task, policy: Policy, examples: Dialogs, tracker: Tracker | None = None
) -> Model:
    """Fit `policy` in place, and collect the answers that its classes stand for.

    Args:
        task: The task that defines the fields and labels.
        policy: The policy to fit.
        examples: The replayed dialogs.
        tracker: The tracker that replayed them. By default it is the register tracker.

    Raises:
        InputError: If the policy learns, and `examples` has no labeled in-domain turn.
    """
    state_keys, unsure_mask = set(), 0
    for situation, _ in iter_labeled_examples(examples):
        state_keys.add(situation.state_key)
        unsure_mask |= situation.mentioned_mask & situation.register.unsure_mask
    if policy.learns and not state_keys:
        raise InputError("the corpus has no in-domain turn to learn from")
    policy.fit(task, examples)
    action_space = ActionSpace.from_dialogs(task, examples)
    return Model(
        task=infer_carry_over(task, examples),
        policy=policy,
        tracker=tracker or RuleTracker(),
        answers=action_space.canonical_answers,
        summary_labels=action_space.summary_labels,
        seen_state_keys=frozenset(state_keys),
        trained_on_low_confidence=bool(unsure_mask) or not policy.learns,
        conventions=infer_conventions(task, measure_log_usage(task, examples)),
    )


def fit_stage[Component: Stage](stage: Component, task: Task, examples: Dialogs) -> Component:
    """Return a copy of `stage` that is fitted to `examples`, or `stage` if it does not learn."""
    if stage.learns:
        stage = deepcopy(stage)
        stage.fit(task, examples)
    return stage
