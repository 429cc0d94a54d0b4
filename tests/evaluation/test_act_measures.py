"""Act precision, recall and F1, repeated seeds and data frames."""

import statistics

import pytest
from sklearn.metrics import precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from dihana_dm import DialogManager, DihanaError, evaluate, simulate
from dihana_dm.evaluation.records import ACT_MEASURES
from dihana_dm.evaluation.thresholds import ScoreThreshold


@pytest.fixture(scope="module")
def repeated(small_corpus):
    return evaluate(small_corpus[:30], policies="nb", folds=2, seeds=[3, 1, 2])


@pytest.mark.parametrize("subset", ["all", "unseen"])
def test_act_measures_equal_scikit_learn_micro_average(comparison, subset):
    mask = ~comparison.turns["seen"] | (subset == "all")
    expected, predicted = (
        [{act.label for act in answer.acts} for answer in records["answer"][mask]]
        for records in (comparison.reference, comparison.policies["nb"].as_given)
    )
    encode = MultiLabelBinarizer().fit(expected + predicted).transform
    *fractions, _ = precision_recall_fscore_support(
        encode(expected), encode(predicted), average="micro"
    )
    scores = comparison.to_json()["policies"]["nb"][subset]
    for measure, fraction in zip(ACT_MEASURES, fractions, strict=True):
        assert scores[measure] == pytest.approx(100 * fraction, abs=0.006)
        low, high = scores["intervals"][measure]
        assert low < scores[measure] < high


def test_seeds_report_mean_and_deviation_of_separate_runs(repeated, small_corpus):
    runs = [evaluate(small_corpus[:30], policies="nb", folds=2, seed=seed) for seed in (3, 1, 2)]
    scores = [run.to_json()["policies"]["nb"]["all"]["act_f1"] for run in runs]
    summary = repeated.to_json()
    assert summary["policies"] == runs[0].to_json()["policies"]
    assert summary["seeds"]["policies"]["nb"]["act_f1"] == {
        "scores": scores,
        "mean": pytest.approx(statistics.mean(scores), abs=0.011),
        "std": pytest.approx(statistics.stdev(scores), abs=0.011),
    }
    assert "over seeds 3, 1, 2" in repeated.to_markdown()


@pytest.mark.parametrize("seeds", [[], [1, 1], [-1], [0.5], 3, "0,1"])
def test_evaluate_rejects_invalid_seeds(small_corpus, seeds):
    with pytest.raises(DihanaError, match="seeds must be a list of distinct integers"):
        evaluate(small_corpus, policies="nb", seeds=seeds)


def test_threshold_fails_on_lowest_seed(repeated):
    scores = repeated.to_json()["seeds"]["policies"]["nb"]["act_f1"]["scores"]
    threshold = ScoreThreshold.from_text(f"act_f1={min(scores) + 0.011}")
    (message,) = threshold.find_failures(repeated)
    assert message.startswith(f"nb, seed {(3, 1, 2)[scores.index(min(scores))]}: %act_f1")


def test_evaluation_frame_has_rows_of_every_seed(repeated):
    scores = repeated.to_frame().query("policy == 'nb' and subset == 'all'")
    expected = repeated.to_json()["seeds"]["policies"]["nb"]["exact"]["scores"]
    assert scores.exact.tolist() == expected
    turns = repeated.to_frame(predictions=True)
    assert (100 * turns.groupby("seed", sort=False).exact.mean()).round(2).tolist() == expected


def test_simulation_frame_has_row_for_each_run():
    result = simulate(DialogManager("dihana", "wizard"), calls=5)
    assert result.to_frame().success.tolist() == [run.success for run in result.runs]
