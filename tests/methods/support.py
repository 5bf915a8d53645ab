import numpy as np
from numpy.testing import assert_allclose

from degbench.methods.registry import BUILT_IN_METHODS

LOG_METHODS = {name: m for name, m in BUILT_IN_METHODS.items() if not m.needs_counts}


def sample_values(seed, *shape, missing_rate=0.0):
    """Return log2 values, with genes on the last axis."""
    rng = np.random.default_rng(seed)
    means, noise = rng.normal(8, 2, shape[-1]), rng.normal(size=shape)
    values = means + noise * rng.lognormal(-1, 0.7, shape[-1])
    values[rng.random(shape) < missing_rate] = np.nan
    return values


def assert_close(actual, expected, rtol=1e-7, atol=0):
    """Compare as `assert_allclose`, which accepts NaN for NaN, and require mostly finite values."""
    assert np.isfinite(actual).mean() > 0.5
    assert_allclose(actual, expected, rtol, atol)


def assert_scores_close(actual, expected, rtol=1e-10, index=0):
    """Compare data set `index` of `actual` with the only data set of `expected`."""
    assert_close(actual.statistic[index], expected.statistic[0], rtol, 1e-12)
    if expected.p_value is not None:
        assert_close(actual.p_value[index], expected.p_value[0], rtol)
