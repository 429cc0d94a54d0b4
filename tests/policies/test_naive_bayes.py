import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB

from dihana_dm import DialogManager, DihanaError
from dihana_dm.policies.coverage.naive_bayes import NaiveBayes
from dihana_dm.training.replay import replay_dialogs

# The last answer, one field, three acts, the class and the weight.
SAMPLES = [(0, 1, 0, 0, 0, 0, 2), (1, 1, 0, 0, 0, 0, 1), (1, 2, 0, 0, 0, 1, 1)]


def test_probabilities_match_manual_calculation(fit_classifier):
    first = 3 / 4 * (2 + 1) / (3 + 2) * (0 + 1) / (3 + 3) * ((3 + 1) / (3 + 3)) ** 3
    second = 1 / 4 * (0 + 1) / (1 + 2) * (1 + 1) / (1 + 3) * ((1 + 1) / (1 + 3)) ** 3
    actual = fit_classifier(NaiveBayes(alpha=1), SAMPLES).probabilities((0, 2, 0, 0, 0))
    assert actual == pytest.approx(np.array([first, second]) / (first + second))


def test_probabilities_omit_unseen_last_answer(fit_classifier):
    first, second = 3 / 4 * 1 / 6 * (4 / 6) ** 3, 1 / 4 * 2 / 4 * (2 / 4) ** 3
    actual = fit_classifier(NaiveBayes(alpha=1), SAMPLES).probabilities((2, 2, 0, 0, 0))
    assert actual == pytest.approx(np.array([first, second]) / (first + second))


@pytest.mark.parametrize("alpha", [0.1, 1])
def test_probabilities_match_scikit_learn(corpus, alpha):
    policy = DialogManager(policy=NaiveBayes(alpha)).fit(corpus).policy
    examples = [example for dialog in replay_dialogs(corpus.task, corpus) for example in dialog]
    rows = np.array([policy.variables.encode_situation(example.situation) for example in examples])
    classes = [policy.labels.index(example.answer.label) for example in examples]
    oracle = CategoricalNB(alpha=alpha, min_categories=policy.variables.sizes).fit(rows, classes)
    queries = np.vstack([rows, np.random.default_rng(0).permuted(rows, axis=0)])
    actual = [policy.classifier.probabilities(tuple(row)) for row in queries]
    np.testing.assert_allclose(actual, oracle.predict_proba(queries), atol=1e-7)


def test_permuted_factors_tie_exactly(fit_classifier):
    generator = np.random.default_rng(0)
    fields = generator.integers(3, size=(7, 40))
    samples = [(0, *row, 0, 0, 0, 0, 1) for row in fields]
    samples += [(0, *row, 0, 0, 0, 1, 1) for row in generator.permutation(fields, axis=1)]
    assert fit_classifier(NaiveBayes(), samples).probabilities(
        (0, *[1] * 40, 0, 0, 0)
    ).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("alpha", [0, -1, float("nan"), float("inf")])
def test_constructor_rejects_invalid_alpha(alpha):
    with pytest.raises(DihanaError, match="alpha"):
        NaiveBayes(alpha)
