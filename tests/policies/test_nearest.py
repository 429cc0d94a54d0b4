import numpy as np
import pytest

from dihana_dm.policies.coverage.nearest import Nearest

SAMPLES = [
    (0, 1, 1, 0, 0, 0, 0, 0, 1),
    (0, 1, 0, 1, 0, 0, 0, 1, 3),
    (0, 0, 0, 0, 0, 0, 0, 2, 9),
    (1, 2, 2, 2, 1, 0, 0, 3, 1),
]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ((0, 1, 1, 0, 0, 1, 0), [1, 0, 0, 0]),
        ((0, 1, 1, 1, 0, 0, 0), [0.25, 0.75, 0, 0]),  # two rows are equidistant
        ((1, 0, 0, 0, 0, 0, 0), [0, 0, 0, 1]),  # the last answer must match
        ((2, 0, 0, 0, 0, 0, 0), [0, 0, 1, 0]),  # unless it is unseen
    ],
)
def test_probabilities_match_manual_calculation(fit_classifier, row, expected):
    assert fit_classifier(Nearest(), SAMPLES).probabilities(row).tolist() == expected


@pytest.mark.parametrize(("fields", "last_answers"), [(4, 3), (400, 3), (4, 300)])
def test_probabilities_match_brute_force_search(fit_classifier, fields, last_answers):
    generator = np.random.default_rng(0)

    def sample_digits():
        return generator.integers(3, size=fields + 3).tolist()

    samples = [(n % last_answers, *sample_digits(), n % 7, n % 4 + 1) for n in range(600)]
    nearest = fit_classifier(Nearest(), samples, [str(n) for n in range(last_answers)])
    for last in [*generator.integers(last_answers, size=10).tolist(), last_answers]:
        row = (last, *sample_digits())
        candidates = [sample for sample in samples if sample[0] == last] or samples
        distances = [
            sum(a != b for a, b in zip(row, sample, strict=False)) for sample in candidates
        ]
        votes = np.zeros(7)
        for (*_, label, weight), distance in zip(candidates, distances, strict=True):
            votes[label] += weight * (distance == min(distances))
        assert nearest.probabilities(row) == pytest.approx(votes / votes.sum())
