"""`evaluate`: cross-validation, or a test on a separate corpus."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import batched
from numbers import Integral
from statistics import mean
from typing import NamedTuple

import numpy as np

from dihana_dm.backends.protocol import Backend
from dihana_dm.backends.reference import get_source_paths
from dihana_dm.corpus.corpus import Corpus
from dihana_dm.corpus.reading import DEFAULT_CORPUS, CorpusLike, load_corpus
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_file import read_task
from dihana_dm.errors import InputError
from dihana_dm.evaluation.experiment import Experiment, Job, JobResult
from dihana_dm.evaluation.folds import Fold, build_cross_validation_folds, build_holdout_fold
from dihana_dm.evaluation.records import CurvePoint, ParsedTurn, PolicyAnswers, Records
from dihana_dm.evaluation.result import Evaluation
from dihana_dm.evaluation.text_input import TextInput
from dihana_dm.policies.decoding import set_decoding
from dihana_dm.policies.protocol import Policy
from dihana_dm.policies.registry import DEFAULT_POLICY, create_policy
from dihana_dm.utils.files import StrPath
from dihana_dm.utils.parallel import PARALLEL_THRESHOLD_SECONDS, Jobs, Workers

DEFAULT_MAX_EXPLANATIONS = 5000
DEFAULT_FOLD_COUNT = 5
INPUTS = ("frames", "text")
_MAX_CURVE_HALVINGS = 4
_MIN_CURVE_DIALOGS = 4
_MAX_AUTO_PARALLEL_TURNS = 100_000
_COPY_SECONDS_PER_TURN = 50e-6


class _MergedFolds(NamedTuple):
    """The records of all folds at one training size, in corpus order."""

    turns: Records
    reference: Records
    policies: dict[str, PolicyAnswers]
    parsed_turns: list[ParsedTurn]


def evaluate(
    corpus: CorpusLike = DEFAULT_CORPUS,
    *,
    test: CorpusLike | None = None,
    task: Task | StrPath | None = None,
    policies: object = DEFAULT_POLICY,
    models: object = None,
    input: str = "frames",
    nlu: object = None,
    tracker: object = None,
    backend: Backend | None = None,
    decoding: str | None = None,
    folds: int = DEFAULT_FOLD_COUNT,
    split: str = "dialog",
    seed: int = 0,
    seeds: Iterable[int] | None = None,
    curve: bool | Iterable[int] = False,
    explained: int = DEFAULT_MAX_EXPLANATIONS,
    jobs: Jobs = 1,
    dask: str | None = None,
) -> Evaluation:
    """Score policies against the logged answers of a corpus.

    Args:
        corpus: The dialogs to cross-validate on, or to train on if `test` is set.
        test: A separate test corpus, whose dialogs are left out of training. `folds` and `split`
            are then ignored.
        task: By default the corpus's task, or else one inferred from each fold's training turns.
        policies: A policy name or object, a list of them, or a dict from display names to them.
        models: A model file or a fitted manager, a list of them, or a dict from display names to
            them. They are tested on all of `corpus`, so no parameter of training may be set.
        input: "frames" tests on the logged items. "text" tests on what the NLU finds in each
            turn's words, and scores the NLU too.
        nlu: The NLU for "text", as for `DialogManager`.
        tracker: The tracker of every policy. By default each has the one that `fit` would give it.
        backend: A `Database`, as for `DialogManager`. The NLU gets its names, and the policies its
            match counts. A saved model uses its own.
        decoding: "exact" or "f1", for each policy that has this setting.
        folds: The number of cross-validation folds.
        split: The unit that stays within one fold: "dialog", "group" or "turn".
        seed: The seed of the folds, of the bootstrap and of the policies passed by name.
        seeds: Instead of `seed`, the seeds of as many evaluations, which also seed the policy
            objects. The result is that of the first, with the mean and spread of all.
        curve: Whether to train on 1/2, 1/4, 1/8 and 1/16 of the dialogs too, or the numbers of
            dialogs to train on too.
        explained: For each policy, how many incorrect decisions keep their explanation.
        jobs: The number of processes, -1 or "auto". It does not affect the result.
        dask: The address of a Dask scheduler to use instead of local processes.

    Returns:
        The records of every tested turn, with methods that format reports.

    Raises:
        DihanaError: A corpus, the task or a parameter is invalid, or the corpus is too small for
            `folds` or `curve`.
    """
    if input not in INPUTS:
        raise InputError(f"input must be one of {', '.join(INPUTS)}, got {input!r}")
    if nlu is not None and input != "text":
        raise InputError(f"nlu requires input='text', got input={input!r}")
    if models is not None:
        from dihana_dm.evaluation.saved_models import evaluate_models

        _reject_training_parameters(
            test=test is not None,
            task=task is not None,
            policies=policies not in (DEFAULT_POLICY, [DEFAULT_POLICY]),
            nlu=nlu is not None,
            tracker=tracker is not None,
            backend=backend is not None,
            decoding=decoding is not None,
            folds=folds != DEFAULT_FOLD_COUNT,
            split=split != "dialog",
            seeds=seeds is not None,
            curve=bool(curve),
        )
        return evaluate_models(load_corpus(corpus), models, input == "text", seed, explained)
    prototypes = _create_named_policies(policies, seed)
    set_decoding(list(prototypes.values()), decoding)
    corpus = load_corpus(corpus)
    if seeds is not None:
        first_seed, *other_seeds = _validate_seeds(seeds, seed)
        test = None if test is None else load_corpus(test)

        def evaluate_seed(run_seed: int) -> Evaluation:
            return evaluate(
                corpus,
                test=test,
                task=task,
                policies={name: create_policy(item, run_seed) for name, item in prototypes.items()},
                input=input,
                nlu=nlu,
                tracker=tracker,
                backend=backend,
                folds=folds,
                split=split,
                seed=run_seed,
                curve=curve if run_seed == first_seed else False,
                explained=explained if run_seed == first_seed else 0,
                jobs=jobs,
                dask=dask,
            )

        return replace(evaluate_seed(first_seed), repeats=list(map(evaluate_seed, other_seeds)))
    declared_task = corpus.task if task is None else read_task(task)
    if test is None:
        full_folds = build_cross_validation_folds(corpus, split, folds, seed)
        method = f"{folds} folds by {split}"
    else:
        test, training_count = load_corpus(test), len(corpus)
        corpus = Corpus((*corpus, *test), corpus.name)
        needs_training = not declared_task or any(policy.learns for policy in prototypes.values())
        full_folds = [build_holdout_fold(corpus, training_count, needs_training)]
        method = f"tested on {test.name}"
        if overlap_count := training_count - len(full_folds[0].training_indices):
            method += f"; test dialogs left out of training: {overlap_count:,}"
    workers = Workers(jobs, dask, _compute_parallel_threshold(corpus.turn_count))

    fold_sets = [full_folds, *(_build_curve_folds(full_folds, curve, seed) if curve else ())]
    explanations_per_fold = math.ceil(explained / len(full_folds))
    job_list = [
        Job(
            fold=fold,
            policy_prototype=prototype,
            max_explanations=explanations_per_fold if fold_set is full_folds else 0,
            includes_reference=policy_index == 0,
        )
        for fold_set in fold_sets
        for fold in fold_set
        for policy_index, prototype in enumerate(prototypes.values())
    ]
    text_input = TextInput(nlu, backend) if input == "text" else None
    experiment = Experiment(corpus, declared_task, text_input, tracker, backend)
    results = workers.map_items(experiment.run_job, job_list, "Training and testing")
    merged_sets = [
        _merge_folds(batch, list(prototypes))
        for batch in batched(results, len(full_folds) * len(prototypes), strict=True)
    ]
    curve_points = (
        list(map(_build_curve_point, fold_sets, merged_sets, strict=True)) if curve else []
    )
    return Evaluation(
        corpus=corpus,
        method=method,
        seed=seed,
        turns=merged_sets[0].turns,
        reference=merged_sets[0].reference,
        policies=merged_sets[0].policies,
        curve=curve_points[::-1],
        parsed_turns=merged_sets[0].parsed_turns,
        model_paths=get_source_paths(backend),
    )


def _reject_training_parameters(**is_set: bool) -> None:
    if names := [name for name, value in is_set.items() if value]:
        raise InputError(
            f"{', '.join(names)} cannot be combined with models, which are already trained and "
            "are tested on the whole corpus"
        )


def _validate_seeds(seeds: Iterable[int], seed: int) -> list[int]:
    if seed:
        raise InputError(f"seed and seeds cannot both be set, got seed={seed}")
    values = list(seeds) if isinstance(seeds, Iterable) else []
    is_valid = all(isinstance(value, Integral) and 0 <= value < 2**32 for value in values)
    if not (values and is_valid and len(set(values)) == len(values)):
        raise InputError(
            f"seeds must be a list of distinct integers from 0 to {2**32 - 1}, got {seeds!r}"
        )
    return list(map(int, values))


def _create_named_policies(policies: object, seed: int) -> dict[str, Policy]:
    def create_prototype(spec: object) -> Policy:  # a policy object keeps its own seed
        return create_policy(spec, seed if isinstance(spec, str) else None)

    prototypes: dict[str, Policy] = {}
    if isinstance(policies, Mapping):
        prototypes = {name: create_prototype(spec) for name, spec in policies.items()}
    else:
        for spec in policies if isinstance(policies, list | tuple) else [policies]:
            policy = create_prototype(spec)
            suffix = f"-{len(prototypes) + 1}" if policy.name in prototypes else ""
            prototypes[policy.name + suffix] = policy
    if not prototypes:
        raise InputError(f"policies must contain at least one policy, got {policies!r}")
    return prototypes


def _compute_parallel_threshold(turn_count: int) -> float:
    """Add the cost of copying the corpus to each process. A large one takes too much memory."""
    if turn_count > _MAX_AUTO_PARALLEL_TURNS:
        return math.inf
    return PARALLEL_THRESHOLD_SECONDS + 4 * _COPY_SECONDS_PER_TURN * turn_count


def _build_curve_folds(
    full_folds: Sequence[Fold], curve: bool | Iterable[int], seed: int
) -> list[list[Fold]]:
    """Return one set of folds for each smaller training size, in descending order."""
    dialog_count = min(len(fold.training_indices) for fold in full_folds)
    if isinstance(curve, Iterable):
        sizes = list(curve)
        if not all(isinstance(size, Integral) and 1 <= size <= dialog_count for size in sizes):
            raise InputError(
                f"curve must have whole numbers from 1 to {dialog_count}, the number of training "
                f"dialogs, got {sizes}"
            )
        return [
            [fold.subsample_training(size, seed) for fold in full_folds]
            for size in sorted(set(sizes), reverse=True)
            if any(size < len(fold.training_indices) for fold in full_folds)
        ]
    if dialog_count < 2 * _MIN_CURVE_DIALOGS:
        raise InputError(
            f"curve requires at least {2 * _MIN_CURVE_DIALOGS} training dialogs, got {dialog_count}"
        )
    return [
        [
            fold.subsample_training(len(fold.training_indices) >> halving_count, seed)
            for fold in full_folds
        ]
        for halving_count in range(1, _MAX_CURVE_HALVINGS + 1)
        if dialog_count >> halving_count >= _MIN_CURVE_DIALOGS
    ]


def _build_curve_point(folds: Sequence[Fold], merged: _MergedFolds) -> CurvePoint:
    return CurvePoint(
        dialogs=round(mean(len(fold.training_indices) for fold in folds)),
        seen=merged.turns["seen"],
        exact={name: answers.as_given["exact"] for name, answers in merged.policies.items()},
        parsed_turns=merged.parsed_turns,
    )


def _merge_folds(results: Sequence[JobResult], policy_names: Sequence[str]) -> _MergedFolds:
    """Concatenate `results`, which are ordered by fold and then by policy."""
    references = [result.reference for result in results if result.reference]
    turns = np.concatenate([reference.turns for reference in references])
    corpus_order = np.lexsort((turns["turn"], turns["dialog"]))

    def merge_arrays(arrays: Iterable[Records]) -> Records:
        return np.concatenate(list(arrays))[corpus_order]

    policies = {}
    for policy_index, name in enumerate(policy_names):
        fold_answers = [result.answers for result in results[policy_index :: len(policy_names)]]
        policies[name] = PolicyAnswers(
            as_given=merge_arrays(answers.as_given for answers in fold_answers),
            unguarded=merge_arrays(answers.unguarded for answers in fold_answers),
            guarded=fold_answers[0].guarded,
        )
    return _MergedFolds(
        turns=turns[corpus_order],
        reference=merge_arrays(reference.answers for reference in references),
        policies=policies,
        parsed_turns=sorted(
            (turn for reference in references for turn in reference.parsed_turns),
            key=lambda turn: (turn.dialog_index, turn.turn_index),
        ),
    )
