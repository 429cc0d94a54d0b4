import os

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC

from dihana_dm import DialogManager, DihanaError
from dihana_dm.pipeline.model_file import read_model, write_model
from dihana_dm.policies.coverage.scikit import ScikitClassifier
from dihana_dm.testing import check_policy

skops = pytest.importorskip("skops.io")

SAMPLES = [(0, 1, 0, 0, 0, 0, 2), (1, 1, 0, 0, 0, 0, 1), (1, 2, 0, 0, 0, 1, 1)]


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(3),
        KNeighborsClassifier(algorithm="kd_tree"),
        CategoricalNB(),
        RidgeClassifier(),
        SVC(decision_function_shape="ovo"),
        make_pipeline(OneHotEncoder(), SelectKBest(chi2), LogisticRegression()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimator_passes_conformance_checks(corpus, estimator):
    check_policy(estimator, corpus[:15])


def test_fit_passes_one_hot_rows_repeated_by_weight(fit_classifier):
    vectors = [[1, 0, 1, 0], [1, 0, 1, 0], [0, 1, 1, 0], [0, 1, 0, 1]]
    oracle = LogisticRegression().fit(vectors, [0, 0, 0, 1])
    classifier = fit_classifier(ScikitClassifier(LogisticRegression()), SAMPLES)
    for row, vector in {(0, 2, 0, 0, 0): [1, 0, 0, 1], (2, 0, 1, 1, 1): [0, 0, 0, 0]}.items():
        assert classifier.probabilities(row) == pytest.approx(oracle.predict_proba([vector])[0])


def test_linear_fast_path_matches_pipeline(fit_classifier):
    rows = np.random.default_rng(0).integers(3, size=(60, 9))
    samples = [
        (index % 2, *row[1:], index % 5, index % 3 + 1) for index, row in enumerate(rows[:40])
    ]
    bare, wrapped = (
        fit_classifier(ScikitClassifier(e), samples)
        for e in (None, make_pipeline(ScikitClassifier().estimator))
    )
    for row in map(tuple, rows):
        assert bare.probabilities(row) == pytest.approx(wrapped.probabilities(row))


def test_probabilities_follow_prediction_without_predict_proba(fit_classifier):
    classifier = fit_classifier(ScikitClassifier(RidgeClassifier(alpha=0.01)), SAMPLES)
    assert classifier.probabilities((1, 2, 1, 0, 0)).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("samples", "expected"),
    [(SAMPLES[:2], [1]), ([(0, 1, 0, 0, 0, 0, 3), (0, 1, 0, 0, 0, 1, 1)], [0.75, 0.25])],
)
def test_fit_returns_class_frequencies_for_degenerate_corpus(fit_classifier, samples, expected):
    assert (
        fit_classifier(ScikitClassifier(), samples).probabilities((1, 2, 0, 0, 0)).tolist()
        == expected
    )


def test_fit_seeds_a_clone_of_the_estimator(corpus, collect_decisions):
    forest = RandomForestClassifier(3)
    first, repeated, other = (
        collect_decisions(DialogManager(policy=forest, seed=seed).fit(corpus)) for seed in (1, 1, 2)
    )
    assert first == repeated != other
    assert forest.random_state is None
    assert not hasattr(forest, "classes_")


def test_manager_rejects_regressor_and_unfittable_estimator(corpus):
    with pytest.raises(DihanaError, match="estimator must be a classifier"):
        DialogManager(policy=Ridge())
    with pytest.raises(DihanaError, match="cannot be fitted to this corpus"):
        DialogManager(policy=KNeighborsClassifier(100_000)).fit(corpus)


def test_save_rejects_pipeline_with_user_code(corpus, collect_decisions, tmp_path):
    pipeline = make_pipeline(FunctionTransformer(lambda vectors: 2 * vectors), RidgeClassifier())
    manager = DialogManager(policy=pipeline).fit(corpus)
    assert collect_decisions(manager)
    with pytest.raises(DihanaError, match=r"cannot be saved.*lambda"):
        manager.save(tmp_path / "model.dm")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("code", [os.getcwd, np.load, np.memmap, np.testing.assert_equal])
def test_load_rejects_untrusted_function(corpus, tmp_path, code):
    DialogManager(policy=RidgeClassifier()).fit(corpus).save(tmp_path / "model.dm")
    data = read_model(tmp_path / "model.dm")
    data["fitted"]["classifier"]["estimators"] = skops.dumps([FunctionTransformer(code)] * 2)
    write_model(tmp_path / "model.dm", data)
    with pytest.raises(DihanaError, match=rf"model\.dm.*only scikit-learn.*{code.__name__}"):
        DialogManager.load(tmp_path / "model.dm")
