"""Supervised training of the risk model. The simulator's goal labels every slot in every turn."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from dihana_dm.dialog.field_mask import get_field_indices, merge_masks
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.task import Task
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.optimization.rollouts import Batch
from dihana_dm.policies.optimized.evidence import EvidenceExtractor, Slots
from dihana_dm.simulation.goals import Query
from dihana_dm.utils.parallel import Workers

_L2_PENALTY = 1 / 3
_WEIGHT_DECIMALS = 3

type Observations = Counter[tuple[tuple[str, ...], bool]]
"""The count of each pair of a slot's accumulated features and whether the slot was wrong."""


def collect_observations(
    manager: DialogManager, batches: Sequence[Batch], workers: Workers, description: str
) -> Observations:
    """Run `batches` with `manager` on `workers`, under the progress text `description`."""
    results = workers.map_items(partial(_observe_batch, manager), batches, description)
    observations: Observations = Counter()
    for result in results:
        observations.update(result)
    return observations


def fit_risk_weights(observations: Observations) -> dict[str, float]:
    """Return the weights of a logistic regression on `observations`, without an intercept.

    The result is empty if `observations` has no wrong slot or no right one.
    """
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    rows = sorted(observations)
    labels = [is_wrong for _, is_wrong in rows]
    if len(set(labels)) < 2:
        return {}
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(Counter(features) for features, _ in rows).toarray()
    regression = LogisticRegression(
        alpha=_L2_PENALTY, fit_intercept=False, solver="newton-cholesky"
    )
    with threadpool_limits(1):  # the sums, and so the weights, do not depend on the core count
        regression.fit(matrix, labels, sample_weight=[observations[row] for row in rows])
    weights = regression.coef_[0].round(_WEIGHT_DECIMALS).tolist()
    return dict(zip(vectorizer.feature_names_, weights, strict=True))


def _observe_batch(manager: DialogManager, batch: Batch) -> Observations:
    environment, task = batch.caller.create_environment(manager), manager.task
    extractor, select_action = EvidenceExtractor(task), manager.pipeline.select_action
    observations: Observations = Counter()
    for episode_index in batch.episode_indices:
        state, _ = environment.reset(seed=batch.seed, options={"episode_index": episode_index})
        slots = Slots()
        histories: dict[int, tuple[str, ...]] = {}
        while goal := environment.goal:
            slots, evidence = extractor.extract_evidence(state.situation, slots)
            wrong_mask = _find_wrong_slots(task, state.situation.register, slots, goal)
            for index, is_reset, features in evidence:
                histories[index] = features if is_reset else histories.get(index, ()) + features
                observations[histories[index], bool(wrong_mask >> index & 1)] += 1
            state = environment.step(select_action(state).answer).observation
    return observations


def _find_wrong_slots(task: Task, register: Register, slots: Slots, goal: Query) -> int:
    """Return the mask of the slots in which `register` differs from `goal`."""
    concept_mask = register.filled_mask & task.concept_mask
    wrong_mask = merge_masks(
        1 << index
        for index in get_field_indices(concept_mask)
        if task.fields[index] not in goal.concepts
    )
    for name, index in task.attribute_indices.items():
        if register.values[index] != goal.values.get(name):
            wrong_mask |= 1 << index
    # A required attribute that is empty will be asked for, so it is no omission.
    expected_mask = merge_masks(task.find_missing_attributes(concept_mask, register.filled_mask))
    has_omission = wrong_mask & ~(register.filled_mask | slots.cleared_mask | expected_mask)
    return wrong_mask | bool(has_omission) << len(task.fields)
