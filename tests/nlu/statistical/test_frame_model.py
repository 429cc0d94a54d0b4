from itertools import product

import numpy as np
import pytest

from dihana_dm.nlu.statistical.frame_model import FLIP_PROBABILITY, LabelSetPrior


@pytest.mark.parametrize("seed", range(5))
def test_label_set_prior_equals_enumeration_of_all_label_sets(seed):
    rng = np.random.default_rng(seed)
    membership, weights = rng.integers(0, 2, (4, 6)), rng.uniform(1, 9, 4)
    scores = rng.normal(0, 6, 6)
    label_sets = np.array(list(product((0, 1), repeat=6)))
    flip_counts = (label_sets[:, None] != membership).sum(axis=2)
    masses = FLIP_PROBABILITY**flip_counts @ weights * np.exp(label_sets @ scores)

    prior = LabelSetPrior(membership.astype(float), np.log(weights))
    marginals = masses @ label_sets / masses.sum()
    likely = prior.find_likeliest_sets(scores, 4, 0)

    assert prior.compute_marginals(scores[None])[0] == pytest.approx(marginals, abs=1e-6)
    assert likely.marginals == pytest.approx({i: marginals[i] for i in likely.marginals}, abs=1e-6)
    (best_indices, _), *_ = likely.sets
    assert list(best_indices) == label_sets[masses.argmax()].nonzero()[0].tolist()
