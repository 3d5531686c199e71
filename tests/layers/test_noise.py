import jax
import numpy as np
import pytest
from scipy import stats

from zoo.layers import uniform


@pytest.mark.parametrize("impl", ["threefry2x32", "rbg"])
def test_weights_are_uniform_and_independent(impl):
    first, second = (np.array(uniform(jax.random.key(n, impl=impl), (400, 100), 2)) for n in (0, 1))
    assert stats.kstest(first.ravel(), "uniform", (-2 * 3**0.5, 4 * 3**0.5)).pvalue > 1e-3
    # Independent entries keep the singular values within sqrt(400) +- sqrt(100) deviations.
    singular = np.linalg.svd(first / 2, compute_uv=False)
    assert 9 < singular.min() < singular.max() < 31
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.02
    assert np.isin(first, second).mean() < 0.01
