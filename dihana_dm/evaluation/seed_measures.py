"""The mean and spread of each score over evaluations that differ only in their seed."""

from collections.abc import Sequence
from statistics import mean, stdev
from typing import Any

from dihana_dm.evaluation.measures import compute_score
from dihana_dm.evaluation.records import ALL_MEASURES, EvaluationData


def summarize_seeds(runs: Sequence[EvaluationData]) -> dict[str, Any]:
    """Return the `seeds` entry of a summary, for all tested turns of at least two `runs`."""

    def summarize_measure(name: str, measure: str) -> dict[str, Any]:
        scores = [compute_score(run.policies[name].as_given, measure) for run in runs]
        return {
            "mean": round(mean(scores), 2),
            "std": round(stdev(scores), 2),
            "scores": [round(score, 2) for score in scores],
        }

    return {
        "values": [run.seed for run in runs],
        "policies": {
            name: {measure: summarize_measure(name, measure) for measure in ALL_MEASURES}
            for name in runs[0].policies
        },
    }
