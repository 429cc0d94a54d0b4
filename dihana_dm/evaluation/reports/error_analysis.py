"""Error analysis for the HTML report: confusions, dialog paths and incorrect decisions."""

from collections import Counter, defaultdict
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from dihana_dm.corpus.corpus import Turn
from dihana_dm.evaluation.measures import percent
from dihana_dm.evaluation.records import EvaluationData

MAX_CONFUSIONS = 10
MAX_PATHS = 8


class Confusion(NamedTuple):
    """A pair of different answer labels, and its frequency."""

    expected: str
    predicted: str
    turn_count: int
    percentage: float
    """The percentage of the policy's incorrect decisions."""


class DialogPath(NamedTuple):
    """A sequence of the logged answers' primary acts, with consecutive repeats merged."""

    acts: tuple[str, ...]
    dialog_count: int
    percentage: float
    """The percentage of the tested dialogs."""
    exact_scores: list[float | None]
    """Each policy's %exact on the turns of these dialogs."""


def find_common_confusions(data: EvaluationData, policy_name: str) -> list[Confusion]:
    """Return the `MAX_CONFUSIONS` most frequent confusions of `policy_name` in `data`."""
    answers = data.policies[policy_name].as_given
    error_mask = ~answers["exact"]
    pairs = zip(data.reference["answer"][error_mask], answers["answer"][error_mask], strict=True)
    counts = Counter((expected.label, predicted.label) for expected, predicted in pairs)
    error_count = counts.total()
    return [
        Confusion(expected, predicted, turn_count=count, percentage=100 * count / error_count)
        for (expected, predicted), count in counts.most_common(MAX_CONFUSIONS)
    ]


def find_common_paths(data: EvaluationData) -> list[DialogPath]:
    """Return the `MAX_PATHS` most frequent paths among the tested dialogs of `data`."""
    tested_dialogs, offsets = np.unique(data.turns["dialog"], return_index=True)
    act_sequences = np.split(data.turns["primary_act"], offsets[1:])
    dialogs_by_path: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for dialog_index, acts in zip(tested_dialogs.tolist(), act_sequences, strict=True):
        dialogs_by_path[tuple(act for act, _ in groupby(acts))].append(dialog_index)

    def build_path(acts: tuple[str, ...]) -> DialogPath:
        dialog_indices = dialogs_by_path[acts]
        mask = np.isin(data.turns["dialog"], dialog_indices)
        return DialogPath(
            acts=acts,
            dialog_count=len(dialog_indices),
            percentage=100 * len(dialog_indices) / len(tested_dialogs),
            exact_scores=[
                percent(answers.as_given["exact"][mask]) for answers in data.policies.values()
            ],
        )

    ranked = sorted(dialogs_by_path, key=lambda acts: -len(dialogs_by_path[acts]))
    return list(map(build_path, ranked[:MAX_PATHS]))


def collect_explained_errors(data: EvaluationData) -> dict[str, Any]:
    """Return the JSON input of page.js: the explained decisions in `data`, and their dialogs."""
    policies, dialog_indices = [], set()
    for answers in data.policies.values():
        indices = np.flatnonzero(answers.as_given["explanation"].astype(bool))
        turns, references = data.turns[indices], data.reference["answer"][indices]
        dialog_indices.update(turns["dialog"].tolist())
        predictions = answers.as_given[indices]
        policies.append(list(map(_encode_decision, turns, references, predictions, strict=True)))
    dialogs = {
        index: {
            "name": data.corpus[index].id or str(index + 1),
            "turns": list(map(_encode_turn, data.corpus[index].turns)),
        }
        for index in sorted(dialog_indices)
    }
    return {"policies": policies, "dialogs": dialogs}


def _encode_decision(turn: Any, expected: Any, prediction: Any) -> dict[str, Any]:
    return {
        **{key: turn[key].item() for key in ("dialog", "turn", "seen")},
        "register": turn["register"],
        "answer": prediction["answer"],
        "confusion": [expected.label, prediction["answer"].label],
        "probability": round(prediction["probability"].item(), 2),
        "correct": prediction["correct"].item(),
        "explanation": prediction["explanation"],
    }


def _encode_turn(turn: Turn) -> list[str]:
    """Use a list, because keys would repeat for every turn in the page."""
    return [turn.user.text, str(turn.user), turn.answer_text, turn.answer]
