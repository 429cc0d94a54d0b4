"""Scores of an NLU against the logged items."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dihana_dm.dialog.turn import UserTurn
from dihana_dm.evaluation.measures import percent
from dihana_dm.evaluation.records import ParsedTurn

_CALIBRATION_BIN_COUNT = 10


class Item(NamedTuple):
    """An act, a concept, or an attribute with its value in folded letter case."""

    kind: str
    name: str
    value: str = ""


def get_item_confidences(turn: UserTurn) -> dict[Item, float]:
    """Return the confidence of each item of `turn`."""
    return {
        **{Item("act", name): confidence for name, confidence in turn.acts.items()},
        **{Item("concept", name): confidence for name, confidence in turn.concepts.items()},
        **{
            Item("attribute", name, value.casefold()): confidence
            for name, (value, confidence) in turn.attributes.items()
        },
    }


def summarize_nlu(turns: Sequence[ParsedTurn]) -> dict[str, Any]:
    """Return the `nlu` figures of `evaluate --json` for `turns`.

    `names_exact` is the percentage of turns whose set of names is right, and `frame_exact` also
    needs each value. `item_f1` is the micro-averaged F1 over items with their values.
    `calibration_error` is the expected calibration error of the predicted items' confidences.
    `items` counts the errors of each name, the most first.
    """
    names_hits, frame_hits, confidences, outcomes = [], [], list[float](), list[bool]()
    counts: dict[Item, Counter[str]] = defaultdict(Counter)
    for turn in turns:
        expected, predicted = map(get_item_confidences, (turn.expected, turn.predicted))
        expected_names, predicted_names = (
            {Item(item.kind, item.name): item for item in items} for items in (expected, predicted)
        )
        names_hits.append(expected_names.keys() == predicted_names.keys())
        frame_hits.append(expected.keys() == predicted.keys())
        confidences += predicted.values()
        outcomes += (item in expected for item in predicted)
        for name, item in expected_names.items():
            counts[name]["turns"] += 1
            if item not in predicted:
                counts[name]["wrong_value" if name in predicted_names else "missed"] += 1
        for name in predicted_names.keys() - expected_names.keys():
            counts[name]["spurious"] += 1
    item_count = len(outcomes) + sum(each["turns"] for each in counts.values())
    rows = [
        {"kind": name.kind, "name": name.name}
        | {key: counts[name][key] for key in ("turns", "missed", "spurious", "wrong_value")}
        for name in sorted(counts, key=lambda x: (counts[x]["turns"] - counts[x].total(), x))
    ]
    return {
        "turns": len(turns),
        "names_exact": percent(np.array(names_hits, bool)),
        "frame_exact": percent(np.array(frame_hits, bool)),
        "item_f1": round(200 * sum(outcomes) / item_count, 2) if item_count else None,
        "calibration_error": _compute_calibration_error(confidences, outcomes),
        "items": rows,
    }


def find_worst_turns(turns: Sequence[ParsedTurn], max_count: int) -> list[ParsedTurn]:
    """Return the misparsed `turns`, first those whose wrong items are the most confident."""

    def compute_severity(turn: ParsedTurn) -> tuple[float, int]:
        expected, predicted = map(get_item_confidences, (turn.expected, turn.predicted))
        wrong_confidences = [predicted[item] for item in predicted if item not in expected]
        return max(wrong_confidences, default=0), len(expected.keys() ^ predicted.keys())

    ranked = sorted(turns, key=compute_severity, reverse=True)[:max_count]
    return [turn for turn in ranked if any(compute_severity(turn))]


def _compute_calibration_error(confidences: list[float], outcomes: list[bool]) -> float | None:
    if not confidences:
        return None
    values = np.array(confidences)
    bins = np.minimum(values * _CALIBRATION_BIN_COUNT, _CALIBRATION_BIN_COUNT - 1).astype(int)
    return round(float(np.abs(np.bincount(bins, values - outcomes)).sum()) / len(values), 4)
