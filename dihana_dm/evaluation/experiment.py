"""The data that all folds share, in a form that can be pickled for worker processes."""

from typing import NamedTuple

from dihana_dm.backends.protocol import Backend
from dihana_dm.corpus.corpus import Corpus
from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.task import Task
from dihana_dm.evaluation.fold_evaluator import FoldEvaluator, FoldReference
from dihana_dm.evaluation.folds import Fold
from dihana_dm.evaluation.records import PolicyAnswers
from dihana_dm.evaluation.text_input import TextInput
from dihana_dm.policies.protocol import Policy
from dihana_dm.policies.registry import create_policy
from dihana_dm.tracking.protocol import Tracker
from dihana_dm.tracking.rule_tracker import RuleTracker
from dihana_dm.training.model_training import fit_stage
from dihana_dm.training.replay import replay_dialogs
from dihana_dm.training.task_inference import infer_task
from dihana_dm.training.tracker_selection import select_tracker
from dihana_dm.utils.progress import show_progress


class Job(NamedTuple):
    """The evaluation of one policy on one fold."""

    fold: Fold
    policy_prototype: Policy
    """Copied before fitting."""
    max_explanations: int
    includes_reference: bool
    """Whether to record the tested turns and logged answers too. One job of each fold does."""


class JobResult(NamedTuple):
    """The output of a `Job`."""

    answers: PolicyAnswers
    reference: FoldReference | None


class _FoldCache(NamedTuple):
    """What the jobs of one fold share."""

    register_evaluator: FoldEvaluator
    evaluators: dict[type[Tracker], FoldEvaluator]
    replays: dict[type[Tracker], Dialogs]


class Experiment:
    """Runs the jobs of one evaluation.

    The reference, which tells seen situations from unseen ones, always uses the papers' register.

    Args:
        corpus: The training and test dialogs of all folds.
        declared_task: With a task, a tracker that does not learn replays the corpus once for all
            folds. With None, each fold infers a task from its training turns.
        text_input: The NLU that parses the test turns, or None to use their logged items.
        tracker: The tracker of every policy, as for `DialogManager`.
        backend: A database, whose match counts the policies get.
    """

    def __init__(
        self,
        corpus: Corpus,
        declared_task: Task | None,
        text_input: TextInput | None = None,
        tracker: object = None,
        backend: Backend | None = None,
    ) -> None:
        self._corpus, self._declared_task = corpus, declared_task
        self._text_input, self._tracker, self._backend = text_input, tracker, backend
        self._replays: dict[type[Tracker], Dialogs] = {}
        self._fold_cache: _FoldCache | None = None
        if declared_task:
            with show_progress("Replaying dialogs"):
                self._replay_corpus(declared_task, RuleTracker(), self._replays)

    def run_job(self, job: Job) -> JobResult:
        """Fit a copy of the policy of `job` on its fold, and return the records of the test."""
        policy, cache = create_policy(job.policy_prototype), self._get_fold_cache(job.fold)
        tracker = select_tracker(self._tracker, policy, self._corpus)
        if type(tracker) not in cache.evaluators:
            cache.evaluators[type(tracker)] = self._create_evaluator(cache, tracker)
        evaluator = cache.evaluators[type(tracker)]
        reference_evaluator = cache.register_evaluator._replace(parsed=evaluator.parsed)
        return JobResult(
            answers=evaluator.evaluate_policy(policy, job.max_explanations),
            reference=reference_evaluator.build_reference() if job.includes_reference else None,
        )

    def _get_fold_cache(self, fold: Fold) -> _FoldCache:
        # Consecutive jobs usually share a fold. lru_cache would keep two replays in memory.
        # The threads of a Dask worker run different folds, so a job reads the attribute only once.
        if (cache := self._fold_cache) is None or cache.register_evaluator.fold != fold:
            self._fold_cache = cache = None
            task = self._declared_task or _infer_fold_task(self._corpus, fold)
            tracker, replays = RuleTracker(), self._replays if self._declared_task else {}
            examples = self._replay_corpus(task, tracker, replays)
            evaluator = FoldEvaluator(task=task, examples=examples, fold=fold, tracker=tracker)
            self._fold_cache = cache = _FoldCache(evaluator, evaluators={}, replays=replays)
        return cache

    def _create_evaluator(self, cache: _FoldCache, tracker: Tracker) -> FoldEvaluator:
        base = cache.register_evaluator
        tracker = fit_stage(tracker, base.task, base.build_training_dialogs())
        examples = self._replay_corpus(base.task, tracker, cache.replays)
        evaluator = base._replace(examples=examples, tracker=tracker)
        if self._text_input:
            evaluator = evaluator.parse_text(self._text_input)
        return evaluator.query_database(self._backend)

    def _replay_corpus(
        self, task: Task, tracker: Tracker, replays: dict[type[Tracker], Dialogs]
    ) -> Dialogs:
        if tracker.learns:
            return replay_dialogs(task, self._corpus, tracker)
        if type(tracker) not in replays:
            replays[type(tracker)] = replay_dialogs(task, self._corpus, tracker)
        return replays[type(tracker)]

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_fold_cache": None}


def _infer_fold_task(corpus: Corpus, fold: Fold) -> Task:
    dialogs = [corpus[index] for index in fold.training_indices]
    training_masks = [
        [not is_test for is_test in fold.test_masks.get(index, [False] * len(dialog.turns))]
        for index, dialog in zip(fold.training_indices, dialogs, strict=True)
    ]
    return infer_task(dialogs, training_masks)
