"""How the variation of a probe depends on its level."""

import numpy as np

from degbench.common.arrays import Floats


def compute_noise_by_level(rows: Floats) -> tuple[Floats, Floats]:
    """Return the median mean and SD of the low, middle and high probes; NaN if there are few."""
    observed = np.ma.masked_invalid(rows[np.isfinite(rows).sum(axis=1) > 2])
    if len(observed) < 9:
        return np.full(3, np.nan), np.full(3, np.nan)
    means, sds = observed.mean(axis=1).data, observed.std(axis=1).data
    order = np.argsort(means)
    bins = np.array_split(order, 5)[::2] if len(order) >= 25 else np.array_split(order, 3)
    level, noise = ([np.median(x[indices]) for indices in bins] for x in (means, sds))
    return np.array(level), np.array(noise)
