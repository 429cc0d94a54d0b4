import numpy as np
import pytest
from scipy import special

from dihana_dm.policies.protocol import softmax


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("maximum", [-2000, -1, 0, 59, 60, 88, 2000])
def test_softmax_matches_scipy_at_any_magnitude(maximum, dtype):
    log_scores = np.array([*[maximum] * 5000, maximum - 3, maximum - 50, -np.inf], dtype)
    original = log_scores.copy()
    np.testing.assert_allclose(softmax(log_scores), special.softmax(original), rtol=1e-4)
    assert np.array_equal(log_scores, original)
