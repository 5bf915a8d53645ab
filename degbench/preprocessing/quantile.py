"""Quantile normalisation (Bolstad et al. 2003), with limma's handling of ties and NaN."""

import numpy as np

from degbench.common.arrays import Floats
from degbench.common.distributions import interpolate_quantiles, sort_observed
from degbench.common.errors import InputError


def quantile_normalize(values: Floats) -> Floats:
    """Map every column of probes × samples to the mean distribution, in place, and return it.

    Missing cells stay missing, and ties take the target at their mid-rank. Each column is
    sorted twice instead of storing its order, so the extra memory is a few columns.
    """
    target = _compute_mean_distribution(values)
    for sample in values.T:
        observed = np.flatnonzero(~np.isnan(sample))
        if not observed.size:
            continue
        order = observed[np.argsort(sample[observed])]
        ordered = sample[order]
        edges = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1], [True])))
        mid_ranks = (edges[:-1] + edges[1:] - 1) / 2
        probabilities = mid_ranks / (order.size - 1) if order.size > 1 else [0.5]
        sample[order] = np.repeat(interpolate_quantiles(target, probabilities), np.diff(edges))
    return values


def _compute_mean_distribution(values: Floats) -> Floats:
    probabilities = np.linspace(0, 1, len(values))
    total, sample_count = np.zeros(len(values)), 0
    for ordered in map(sort_observed, values.T):
        if np.isinf(ordered).any():
            raise InputError("Quantile normalisation needs finite values.")
        if ordered.size:
            total += interpolate_quantiles(ordered, probabilities)
            sample_count += 1
    return total / max(sample_count, 1)
