from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import bootstrap
from sklearn.calibration import calibration_curve

from dihana_dm import Corpus, DialogManager, DihanaError, evaluate
from dihana_dm.evaluation.folds import build_cross_validation_folds
from dihana_dm.evaluation.reports.formatting import iter_curve_advice


def test_paired_difference_matches_scipy_bootstrap(comparison):
    (difference,) = comparison.to_json()["differences"]
    assert (difference["policy"], difference["baseline"]) == ("wizard", "nb")
    nb, wizard = (answers.as_given["exact"].astype(int) for answers in comparison.policies.values())
    gains, turns = (
        np.bincount(comparison.turns["dialog"], weights) for weights in (wizard - nb, None)
    )

    def compute_gain(gains, turns, axis):
        return 100 * gains.sum(axis) / turns.sum(axis)

    expected = bootstrap(
        (gains, turns), compute_gain, paired=True, method="percentile", random_state=0
    )
    actual = difference["all"]["exact"]
    assert actual["points"] == pytest.approx(compute_gain(gains, turns, 0), abs=0.01)
    assert actual["interval"] == pytest.approx(list(expected.confidence_interval), abs=0.6)


def test_paired_difference_is_zero_for_identical_policies(small_corpus):
    (difference,) = evaluate(small_corpus, policies=["nb", "nb"]).to_json()["differences"]
    assert difference["all"]["exact"] == {"points": 0, "interval": [0, 0]}


def test_calibration_bins_match_scikit_learn(comparison):
    answers = comparison.policies["nb"].unguarded
    # scikit-learn assigns a probability on a bin edge to the lower bin, and ours to the upper.
    probabilities = np.minimum(answers["probability"].astype(float) + 1e-12, 1)
    exact, mean = calibration_curve(answers["exact"], probabilities, n_bins=10, strategy="uniform")
    bins = comparison.to_json()["policies"]["nb"]["calibration"]
    assert [row["exact"] for row in bins] == pytest.approx(100 * exact, abs=0.01)
    assert [row["probability"] for row in bins] == pytest.approx(mean, abs=1e-4)


def test_curve_point_equals_evaluation_on_same_subsample(small_corpus):
    training, test = small_corpus[:80], small_corpus[80:]
    curve = evaluate(training, test=test, policies="nb", curve=True).to_json()["curve"]
    assert [point["dialogs"] for point in curve] == [5, 10, 20, 40, 80]
    full_fold = build_cross_validation_folds(training, "dialog", 2, 0)[0]._replace(
        training_indices=range(80)
    )
    subsample = Corpus(
        [
            training[dialog_index]
            for dialog_index in full_fold.subsample_training(
                len(full_fold.training_indices) // 4, 0
            ).training_indices
        ],
        task=training.task,
    )
    subsample_summary = evaluate(subsample, test=test, policies="nb").to_json()
    assert (
        curve[2]["policies"]["nb"]["exact"] == subsample_summary["policies"]["nb"]["all"]["exact"]
    )
    assert curve[2]["unseen_share"] == subsample_summary["unseen_share"]


def test_curve_ends_at_reported_score_with_monotonic_coverage(comparison):
    summary = comparison.to_json()
    last = summary["curve"][-1]
    assert last["policies"]["nb"]["exact"] == summary["policies"]["nb"]["all"]["exact"]
    assert all(
        (larger.seen >= smaller.seen).all() for smaller, larger in pairwise(comparison.curve)
    )


@pytest.mark.parametrize(
    ("points", "interval", "advice"),
    [
        (3, [1, 5], "+3.0 ±2.0 from 50 to 100 dialogs; more dialogs should help."),
        (3, [-1, 7], "+3.0 ±4.0 from 50 to 100 dialogs; too few turns were tested to tell."),
        (0.4, [0.2, 0.6], "+0.4 ±0.2 from 50 to 100 dialogs; expect little from more."),
    ],
)
def test_curve_advice_depends_on_last_gain(points, interval, advice):
    policies = {"nb": {"gain": {"points": points, "interval": interval}}}
    summary = {"curve": [{"dialogs": 50}, {"dialogs": 100, "policies": policies}]}
    assert list(iter_curve_advice(summary)) == [f"nb: {advice}"]


@pytest.mark.parametrize("split", ["dialog", "group", "turn"])
def test_cross_validation_tests_each_turn_once_outside_training(small_corpus, split):
    tested = []
    for fold in build_cross_validation_folds(small_corpus, split, 5, 0):
        tested += [
            (dialog_index, turn_index)
            for dialog_index, test_mask in fold.test_masks.items()
            for turn_index, is_test in enumerate(test_mask)
            if is_test
        ]
        assert split == "turn" or not set(fold.training_indices) & set(fold.test_masks)
    assert sorted(tested) == [
        (dialog_index, turn_index)
        for dialog_index, dialog in enumerate(small_corpus)
        for turn_index in range(len(dialog.turns))
    ]


def test_curve_raises_with_too_few_dialogs(small_corpus):
    with pytest.raises(DihanaError, match="at least 8 training dialogs, got 4"):
        evaluate(small_corpus[:5], policies="nb", curve=True)


def test_explanation_equals_manager_explanation(small_corpus):
    training, test = small_corpus[:80], small_corpus[80:]
    answers = evaluate(training, test=test, policies="nb").policies["nb"].as_given
    manager, expected = DialogManager(policy="nb").fit(training), []
    for dialog in test:
        state = manager.start().state
        for turn in dialog.turns:
            decision = manager.decide(state := manager.observe(state, turn.user))
            is_incorrect = decision.answer.label != turn.answer.label
            expected.append(decision.explain() if is_incorrect else None)
            state = manager.commit(state, turn.answer)
    assert any(expected)
    assert answers["explanation"].tolist() == expected
