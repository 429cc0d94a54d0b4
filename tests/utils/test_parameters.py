"""scikit-learn's conventions, with scikit-learn's own `clone` as the oracle."""

import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from dihana_dm import DialogManager, DihanaError
from dihana_dm.policies.blend.policy import Blend
from dihana_dm.policies.registry import BUILT_IN_POLICIES, create_policy


@pytest.mark.parametrize("name", BUILT_IN_POLICIES)
def test_clone_keeps_parameters_of_built_in_policy(name):
    if "hcn" in name:
        pytest.importorskip("torch")
    policy = create_policy(name, seed=7)
    copied_policy = clone(policy)
    assert copied_policy is not policy
    assert (copied_policy.name, copied_policy.seed) == (name, 7)
    assert repr(copied_policy.get_params()) == repr(policy.get_params())


def test_clone_drops_fitted_state(corpus):
    policy = DialogManager(policy="nb").fit(corpus[:10]).policy
    assert policy.labels
    assert not hasattr(clone(policy), "labels")


def test_repr_shows_only_changed_parameters():
    assert repr(Blend(folds=3)) == "Blend(folds=3)"
    assert repr(create_policy("nb")) == "TablePolicy(classifier=NaiveBayes())"


def test_set_params_reaches_nested_estimator_without_modifying_original():
    estimator = LogisticRegression()
    policy = create_policy(estimator).set_params(classifier__estimator__max_iter=3, seed=2)
    assert (policy.classifier.estimator.max_iter, policy.seed, estimator.max_iter) == (3, 2, 100)


@pytest.mark.parametrize(("parameters", "cause"), [({"fold": 3}, "'folds'"), ({"folds": 1}, "2")])
def test_set_params_rejects_invalid_parameter_and_keeps_object(parameters, cause):
    policy = Blend(folds=4)
    with pytest.raises(DihanaError, match=cause):
        policy.set_params(**parameters)
    assert policy.folds == 4


def test_clone_returns_unfitted_manager_with_equal_parameters(corpus):
    manager = DialogManager("dihana", Blend(folds=2), seed=3).fit(corpus[:10]).with_language("en")
    copied_manager = clone(manager).set_params(policy__words=False)
    assert repr(copied_manager) == (
        "DialogManager(task='dihana', policy=Blend(words=False, folds=2), seed=3, language='en')"
    )
    with pytest.raises(DihanaError, match="fit"):
        copied_manager.start()
    assert manager.get_params()["policy__words"] is True
