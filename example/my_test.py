"""An example plug-in. Register it with `plugins: [my_test.py]` in the configuration."""

import numpy as np
from scipy import stats

import degbench


@degbench.method(label="Floored t")
def floored_t(reference: degbench.GroupSummary, test: degbench.GroupSummary) -> tuple:
    """Student's t, with the variances floored at their lower quartile."""
    df = reference.n + test.n - 2
    variance = ((reference.n - 1) * reference.variance + (test.n - 1) * test.variance) / df
    variance = np.maximum(variance, np.nanquantile(variance, 0.25))
    t = (test.mean - reference.mean) / np.sqrt(variance * (1 / reference.n + 1 / test.n))
    return t, 2 * stats.t.sf(abs(t), df)
