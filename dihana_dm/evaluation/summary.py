"""The statistics of an evaluation, as the JSON data that every report formats."""

from collections.abc import Hashable, Sequence
from itertools import combinations, pairwise, product, starmap
from typing import Any, NamedTuple

import numpy as np

from dihana_dm.evaluation import measures
from dihana_dm.evaluation.goal_measures import summarize_goals
from dihana_dm.evaluation.nlu_measures import summarize_nlu
from dihana_dm.evaluation.records import (
    ALL_MEASURES,
    SUBSETS,
    EvaluationData,
    ParsedTurn,
    Records,
)
from dihana_dm.evaluation.seed_measures import summarize_seeds

type Summary = dict[str, Any]

_REFERENCE_SERIES = "reference", None  # a tuple, so that it differs from every policy name


class _ScoreKey(NamedTuple):
    series: Hashable
    """Identifies one array of answers: a policy, its unguarded form or a curve point."""
    subset: str = "all"
    measure: str = "exact"


class _BootstrapScores:
    """Every percentage of an evaluation, resampled together so that differences are paired."""

    def __init__(self, data: EvaluationData) -> None:
        seen = data.turns["seen"].copy()
        self._subset_masks = dict(zip(SUBSETS, (np.ones_like(seen), seen, ~seen), strict=True))
        self._answers: dict[Hashable, Records] = {_REFERENCE_SERIES: data.reference}
        for name, answers in data.policies.items():
            self._answers[name] = answers.as_given
            if answers.guarded:
                self._answers["unguarded", name] = answers.unguarded
        keys = list(starmap(_ScoreKey, product(self._answers, SUBSETS, ALL_MEASURES)))
        for point in data.curve:
            for name, hits in point.exact.items():
                self._answers[point.dialogs, name] = hits.astype([("exact", bool)])
                keys.append(_ScoreKey((point.dialogs, name)))
        resamples = measures.bootstrap_ratios(
            data.turns["dialog"], map(self._build_ratio, keys), data.seed
        )
        self._resamples = dict(zip(keys, resamples.T, strict=True))

    def compute_percent(self, key: _ScoreKey) -> float | None:
        score = self._build_ratio(key).compute_percent()
        return None if score is None else round(score, 2)

    def compute_interval(self, key: _ScoreKey) -> list[float] | None:
        return measures.compute_interval(self._resamples[key])

    def summarize_series(self, series: Hashable) -> Summary:
        summary = {}
        for subset, mask in self._subset_masks.items():
            keys = [_ScoreKey(series, subset, measure) for measure in ALL_MEASURES]
            summary[subset] = {
                "turns": int(mask.sum()),
                **{key.measure: self.compute_percent(key) for key in keys},
                "intervals": {key.measure: self.compute_interval(key) for key in keys},
            }
        return summary

    def compute_difference(self, key: _ScoreKey, baseline_series: Hashable) -> Summary:
        baseline = key._replace(series=baseline_series)
        score, baseline_score = (self._build_ratio(k).compute_percent() for k in (key, baseline))
        return {
            "points": None if score is None else round(score - (baseline_score or 0), 2),
            "interval": measures.compute_interval(self._resamples[key] - self._resamples[baseline]),
        }

    def _build_ratio(self, key: _ScoreKey) -> measures.Ratio:
        mask = self._subset_masks[key.subset]
        return measures.build_ratio(self._answers[key.series], key.measure, mask)


def build_summary(data: EvaluationData) -> Summary:
    """Return the statistics of `data`, with the keys that `evaluate --json` prints."""
    scores, corpus, turns = _BootstrapScores(data), data.corpus, data.turns
    policies = {}
    for name, answers in data.policies.items():
        calibration_bins = measures.compute_calibration_bins(answers.unguarded)
        policies[name] = {
            **scores.summarize_series(name),
            "unguarded": scores.summarize_series(("unguarded", name) if answers.guarded else name),
            "guarded": answers.guarded,
            "calibration_error": measures.compute_calibration_error(calibration_bins),
            "calibration": calibration_bins,
            **measures.detection(turns["out_of_domain"], answers.as_given["fell_back"]),
            **summarize_goals(answers.as_given, turns["dialog"], data.seed),
            **_summarize_parsed_turns(answers.parsed_turns),
        }
    distinct_answers = {turn.answer for turn in corpus.turns()}
    return {
        "corpus": {
            "name": corpus.name,
            "dialogs": len(corpus),
            "turns": corpus.turn_count,
            "answers": len({answer.label.casefold() for answer in distinct_answers}),
        },
        "method": data.method,
        "unseen_share": measures.percent(~turns["seen"]),
        "ignored_items": int(turns["ignored"].sum()),
        "policies": policies,
        "reference": scores.summarize_series(_REFERENCE_SERIES),
        "differences": [
            _compare_policies(scores, name, baseline)
            for baseline, name in combinations(policies, 2)
        ],
        "curve": _summarize_curve(data, scores),
        **_summarize_parsed_turns(data.parsed_turns),
        **({"seeds": summarize_seeds([data, *data.repeats])} if data.repeats else {}),
    }


def _summarize_parsed_turns(turns: Sequence[ParsedTurn]) -> Summary:
    return {"nlu": summarize_nlu(turns)} if turns else {}


def _compare_policies(scores: _BootstrapScores, name: str, baseline: str) -> Summary:
    comparison: Summary = {"policy": name, "baseline": baseline}
    for subset in SUBSETS:
        comparison[subset] = {
            measure: scores.compute_difference(_ScoreKey(name, subset, measure), baseline)
            for measure in ALL_MEASURES
        }
    return comparison


def _summarize_curve(data: EvaluationData, scores: _BootstrapScores) -> list[Summary]:
    """List the points by ascending size. Each `gain` is relative to the previous point."""
    previous_sizes = {larger.dialogs: smaller.dialogs for smaller, larger in pairwise(data.curve)}

    def summarize_point(size: int, name: str) -> Summary:
        key, previous_size = _ScoreKey((size, name)), previous_sizes.get(size)
        return {
            "exact": scores.compute_percent(key),
            "interval": scores.compute_interval(key),
            "gain": previous_size and scores.compute_difference(key, (previous_size, name)),
        }

    return [
        {
            "dialogs": point.dialogs,
            "unseen_share": measures.percent(~point.seen),
            "policies": {name: summarize_point(point.dialogs, name) for name in point.exact},
            **_summarize_parsed_turns(point.parsed_turns),
        }
        for point in data.curve
    ]
