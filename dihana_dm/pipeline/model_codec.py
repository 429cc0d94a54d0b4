"""The stored form of a model and its languages. The keys here are the file format."""

from copy import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from dihana_dm.answers.conventions import Conventions
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.stage import Stage, StageData
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_data import task_from_data, task_to_data
from dihana_dm.pipeline.language import Language, LanguageRegistry
from dihana_dm.pipeline.language_match import get_nlu_vocabulary, get_stage_vocabulary
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.model_file import translate_load_errors
from dihana_dm.policies.registry import check_registered, create_policy
from dihana_dm.tracking.protocol import TRACKER_REGISTRY
from dihana_dm.tracking.rule_tracker import create_situation
from dihana_dm.utils.files import StrPath

if TYPE_CHECKING:
    from dihana_dm.utils.registry import Registry

_MAX_PROBABILITY = 1.001  # allows for float32 rounding


def encode_model(model: Model) -> StageData:
    """Return the stored form of `model`.

    Raises:
        InputError: If the policy or the tracker is not registered under its name.
    """
    check_registered(model.policy)
    return {
        "task": task_to_data(replace(model.task, languages={})),
        "inferred": model.task.inferred,
        "answers": model.answers,
        "summaries": model.summary_labels,
        "seen": sorted(model.seen_state_keys),
        "knows_doubt": model.trained_on_low_confidence,
        "relaxed_rules": sorted(model.conventions.relaxed_rules),
        "implicit_kinds": sorted(model.conventions.implicit_kinds),
        "policy": model.policy.name,
        "fitted": model.policy.to_data(),
        "tracker": _encode_stage("tracker", model.tracker),
    }


def decode_model(data: StageData) -> Model:
    """Return the model that `encode_model` stored as `data`.

    Raises:
        ValueError: If the policy's scores are not probabilities. Other damage raises whichever
            error it causes, so call this inside `translate_load_errors`.
    """
    task = replace(task_from_data(data["task"]), inferred=data["inferred"])
    policy = create_policy(str(data["policy"]))
    policy.restore(task, data["fitted"])
    model = Model(
        task=task,
        policy=policy,
        tracker=_decode_stage("tracker", data["tracker"], task),
        answers=list(map(Answer, data["answers"])),
        summary_labels=data["summaries"],
        seen_state_keys=frozenset(map(tuple, data["seen"])),
        trained_on_low_confidence=data["knows_doubt"],
        conventions=Conventions(
            relaxed_rules=frozenset(data.get("relaxed_rules", ())),
            implicit_kinds=frozenset(data.get("implicit_kinds", ())),
        ),
    )
    _validate_scores(model)
    return model


def encode_languages(registry: LanguageRegistry, model: Model) -> StageData:
    """Return the stored form of the languages of `model` in `registry`, the active one first.

    Raises:
        InputError: If an NLU or an NLG is not registered under its name.
    """
    languages = sorted(registry.languages.items(), key=lambda item: item[0] != registry.active_name)
    data: StageData = {}
    for name, language in languages:
        nlu, nlg = _encode_stage("nlu", language.nlu), _encode_stage("nlg", language.nlg)
        data[name] = {"nlu": nlu, "nlg": nlg}
        if get_stage_vocabulary(model.task, model.policy):
            # An out-of-domain turn needs these words, and must not wait for the NLU to load.
            data[name]["vocabulary"] = sorted(get_nlu_vocabulary(model.task, language))
    return data


def decode_languages(data: StageData, task: Task, path: StrPath) -> dict[str, Language]:
    """Return the languages stored as `data`. Each stage is restored when it is first used.

    Args:
        data: The result of `encode_languages`.
        task: The model's task.
        path: The model file, which the error names if a stage proves to be damaged.
    """
    return {
        name: Language(
            load_nlu=partial(_load_stage, "nlu", stages["nlu"], task, path),
            load_nlg=partial(_load_stage, "nlg", stages["nlg"], task, path),
            stored_vocabulary=frozenset(stages["vocabulary"]) if "vocabulary" in stages else None,
        )
        for name, stages in data.items()
    }


def _get_registry(kind: str) -> Registry[Any]:
    if kind == "tracker":
        return TRACKER_REGISTRY
    # A model that only answers frames never imports these.
    from dihana_dm.nlg.protocol import NLG_REGISTRY
    from dihana_dm.nlu.protocol import NLU_REGISTRY

    return NLU_REGISTRY if kind == "nlu" else NLG_REGISTRY


def _encode_stage(kind: str, stage: Stage | None) -> StageData | None:
    if stage is None:
        return None
    _get_registry(kind).validate_registered(stage)
    return {"name": stage.name, "data": stage.to_data()}


def _decode_stage(kind: str, data: StageData, task: Task) -> Any:
    stage = _get_registry(kind).resolve_component(str(data["name"]))
    stage.restore(task, data["data"])
    return stage


def _load_stage(kind: str, data: StageData | None, task: Task, path: StrPath) -> Any:
    with translate_load_errors(path):
        return None if data is None else _decode_stage(kind, data, task)


def _validate_scores(model: Model) -> None:
    """Score one situation, so that a damaged model fails when it is loaded and not in a call."""
    situation = create_situation(model.task)
    memory, _ = model.policy.listen(situation, None)
    scores = model.policy.score(situation, memory)
    for label, probability in zip(scores.labels, scores.probabilities, strict=True):
        model.action_space.complete_answer(label, situation)
        if not 0 <= probability <= _MAX_PROBABILITY:
            raise ValueError(f"the probability of {label} must be from 0 to 1, got {probability}")
