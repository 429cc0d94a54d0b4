"""Percentages, bootstrap confidence intervals, calibration and detection scores."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dihana_dm.evaluation.records import BoolArray, Records

RESAMPLE_COUNT = 1000
_CALIBRATION_BIN_COUNT = 10


type Counts = NDArray[np.bool_ | np.int32]


class Ratio(NamedTuple):
    """The terms of a percentage for each turn. Both are summed before they are divided."""

    numerators: Counts
    denominators: Counts

    def compute_percent(self) -> float | None:
        """Return the unrounded percentage, or None if the denominators sum to 0."""
        total = int(self.denominators.sum())
        return 100 * int(self.numerators.sum()) / total if total else None


def build_ratio(answers: Records, measure: str, mask: BoolArray) -> Ratio:
    """Return the terms of `measure` for `answers`, which are 0 where `mask` is false."""
    match measure:
        case "act_precision":
            terms = answers["matched_act_count"], answers["predicted_act_count"]
        case "act_recall":
            terms = answers["matched_act_count"], answers["expected_act_count"]
        case "act_f1":
            totals = answers["predicted_act_count"] + answers["expected_act_count"]
            terms = 2 * answers["matched_act_count"], totals
        case _:
            terms = answers[measure], mask
    return Ratio._make(counts * mask for counts in terms)


def compute_score(answers: Records, measure: str) -> float:
    """Return the unrounded percentage of `measure` over all `answers`, or 0 if there are none."""
    return build_ratio(answers, measure, np.ones(len(answers), bool)).compute_percent() or 0.0


def percent(hits: NDArray[np.bool_ | np.int8]) -> float | None:
    """Return 100 times the mean of `hits`, rounded to two decimals, or None if it is empty."""
    return round(100 * float(hits.mean()), 2) if len(hits) else None


def bootstrap_percentages(
    dialog_indices: NDArray[np.int32],
    hit_arrays: Sequence[BoolArray],
    subset_masks: Sequence[BoolArray],
    seed: int,
) -> NDArray[np.float64]:
    """Return `bootstrap_ratios` for the share of each of `hit_arrays` within its subset mask."""
    columns = zip(hit_arrays, subset_masks, strict=True)
    return bootstrap_ratios(
        dialog_indices, (Ratio(hits & mask, mask) for hits, mask in columns), seed
    )


def bootstrap_ratios(
    dialog_indices: NDArray[np.int32], ratios: Iterable[Ratio], seed: int
) -> NDArray[np.float64]:
    """Compute a paired cluster bootstrap of several percentages.

    Whole dialogs are resampled, because the turns of a call are correlated. All columns share the
    resamples, so their differences are paired. This avoids SciPy, which is not a core dependency.

    Args:
        dialog_indices: The dialog of each turn, shape (turns,).
        ratios: The terms of each column, shape (turns,).
        seed: The seed of the resampling.

    Returns:
        Percentages of shape (RESAMPLE_COUNT, columns). NaN where a resample has no included turn.
    """
    clusters = np.unique(dialog_indices, return_inverse=True)[1]
    cluster_count = int(clusters.max()) + 1
    # The rows alternate between a column's numerators and its denominators, summed by cluster.
    counts = np.array(
        [np.bincount(clusters, terms).astype(np.float32) for ratio in ratios for terms in ratio]
    )
    rng = np.random.default_rng(seed)
    resample_weights = (
        np.bincount(rng.integers(cluster_count, size=cluster_count), minlength=cluster_count)
        for _ in range(RESAMPLE_COUNT)
    )
    totals = np.array([counts @ weights.astype(np.float32) for weights in resample_weights], float)
    with np.errstate(invalid="ignore"):
        return np.asarray(100 * totals[:, ::2] / totals[:, 1::2])


def compute_interval(resamples: NDArray[np.float64]) -> list[float] | None:
    """Return the 95% percentile interval of `resamples`, ignoring NaN, or None if all are NaN."""
    defined = resamples[~np.isnan(resamples)]
    return np.percentile(defined, [2.5, 97.5]).round(2).tolist() if len(defined) else None


def compute_calibration_bins(answers: Records) -> list[dict[str, float]]:
    """Group answers into ten equal-width bins of predicted probability.

    Args:
        answers: Records of `ANSWER_DTYPE`.

    Returns:
        For each non-empty bin, its number of `turns`, mean `probability` and `exact` percentage.
    """
    probabilities = answers["probability"].astype(float)
    bins = np.minimum(probabilities * _CALIBRATION_BIN_COUNT, _CALIBRATION_BIN_COUNT - 1)
    bin_sums = (
        np.bincount(bins.astype(int), weights).tolist()
        for weights in (None, probabilities, answers["exact"])
    )
    return [
        {
            "turns": turn_count,
            "probability": round(probability_sum / turn_count, 4),
            "exact": round(100 * hit_count / turn_count, 2),
        }
        for turn_count, probability_sum, hit_count in zip(*bin_sums, strict=True)
        if turn_count
    ]


def compute_calibration_error(bins: list[dict[str, float]]) -> float:
    """Return the expected calibration error of `bins`: mean |probability - accuracy| by turn."""
    errors = (row["turns"] * abs(row["probability"] - row["exact"] / 100) for row in bins)
    return round(sum(errors) / sum(row["turns"] for row in bins), 4)


def detection(truth: BoolArray, flagged: BoolArray) -> dict[str, float | None]:
    """Score out-of-domain detection.

    Args:
        truth: Whether each turn is out of domain, shape (turns,).
        flagged: Whether each turn was classified as out of domain, shape (turns,).

    Returns:
        The percentages `ood_precision`, `ood_recall`, `ood_f1` and `false_fallbacks` (the false
        positive rate). The first three are None if no turn is out of domain.
    """
    true_positives, denominator = int((truth & flagged).sum()), int(truth.sum() + flagged.sum())
    return {
        "ood_precision": percent(truth[flagged]) if truth.any() else None,
        "ood_recall": percent(flagged[truth]),
        "ood_f1": round(200 * true_positives / denominator, 2) if truth.any() else None,
        "false_fallbacks": percent(flagged[~truth]),
    }
