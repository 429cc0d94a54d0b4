"""Scores fitted models on a corpus, with no training."""

import os
from collections.abc import Mapping

from dihana_dm.backends.protocol import get_name_lists
from dihana_dm.corpus.corpus import Corpus
from dihana_dm.dialog.example import Dialogs
from dihana_dm.errors import InputError
from dihana_dm.evaluation.fold_evaluator import FoldEvaluator
from dihana_dm.evaluation.folds import Fold
from dihana_dm.evaluation.result import Evaluation
from dihana_dm.evaluation.text_input import parse_dialogs
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.training.replay import replay_dialogs


def evaluate_models(
    corpus: Corpus, models: object, uses_text: bool, seed: int, max_explanations: int
) -> Evaluation:
    """Test each model on every turn of `corpus`, with its own task, tracker, guard and NLU.

    Args:
        corpus: The test dialogs.
        models: A model file or a fitted manager, a list of them, or a dict from names to them.
        uses_text: Whether each model's NLU parses the caller's words.
        seed: The seed of the bootstrap.
        max_explanations: For each model, how many incorrect decisions keep their explanation.

    Returns:
        The evaluation. The first model decides which situations count as seen.

    Raises:
        DihanaError: A model cannot be loaded, does not fit `corpus`, or lacks a required NLU.
    """
    test_masks = {index: [True] * len(dialog.turns) for index, dialog in enumerate(corpus)}
    fold = Fold(fold_index=0, training_indices=(), test_masks=test_masks)
    reference, answers, managers = None, {}, _load_managers(models)
    for name, manager in managers.items():
        model = manager.pipeline.model
        try:
            evaluator = _create_evaluator(manager, corpus, fold, uses_text)
        except InputError as error:
            raise InputError(f"model {name}: {error}") from error
        reference = reference or evaluator.build_reference(model.seen_state_keys)
        answers[name] = evaluator.evaluate_model(
            model, manager.guarded, max_explanations, manager.pipeline.language
        )._replace(parsed_turns=evaluator.parsed.turns if evaluator.parsed else ())
    assert reference is not None, "there is at least one model"
    return Evaluation(
        corpus=corpus,
        method="saved models, tested on every turn",
        seed=seed,
        turns=reference.turns,
        reference=reference.answers,
        policies=answers,
        parsed_turns=reference.parsed_turns,
        model_paths=[path for manager in managers.values() for path in manager.source_paths],
    )


def _load_managers(models: object) -> dict[str, DialogManager]:
    if not isinstance(models, Mapping):
        entries = models if isinstance(models, list | tuple) else [models]
        models = {
            os.fspath(entry) if isinstance(entry, str | os.PathLike) else f"model-{number}": entry
            for number, entry in enumerate(entries, 1)
        }
    if not models:
        raise InputError("models must contain at least one model, got none")
    return {name: _load_manager(entry) for name, entry in models.items()}


def _load_manager(entry: object) -> DialogManager:
    if isinstance(entry, DialogManager):
        return entry
    if not isinstance(entry, str | os.PathLike):
        raise InputError(f"models must be model files or fitted managers, got {entry!r}")
    return DialogManager.load(entry)


def _create_evaluator(
    manager: DialogManager, corpus: Corpus, fold: Fold, uses_text: bool
) -> FoldEvaluator:
    task, tracker, backend = manager.task, manager.pipeline.model.tracker, manager.backend
    examples: Dialogs = replay_dialogs(task, corpus, tracker)
    parsed = None
    if uses_text:
        if (nlu := manager.pipeline.language.nlu) is None:
            raise InputError("input='text' needs a model with an NLU, but this one has none")
        nlu = nlu.bind_names(get_name_lists(backend))
        parsed = parse_dialogs(task, tracker, nlu, examples, fold.test_masks)
    evaluator = FoldEvaluator(task, examples, fold, tracker, parsed)
    return evaluator.query_database(backend)
