"""Pool studies × genes of estimates. A study that lacks a gene has an infinite variance."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from degbench.common.arrays import Floats

_GRID = np.array([0, *np.geomspace(1e-7, 1, 63)])
_BISECTION_COUNT = 42


class PooledFit(NamedTuple):
    estimate: Floats
    standard_error: Floats
    q: Floats
    """The weighted sum of squares about `estimate`."""
    df: Floats

    def compute_margin(self) -> Floats:
        """Of the 95% interval: Hartung and Knapp's, never narrowed by chance agreement."""
        distinct_dfs, indices = np.unique(self.df, return_inverse=True)
        factor = np.sqrt(np.maximum(self.q / self.df, 1))
        return stdtrit(distinct_dfs, 0.975)[indices] * factor * self.standard_error


def pool_estimates(estimates: Floats, variances: Floats) -> PooledFit:
    weights = 1 / variances
    total = weights.sum(axis=0)
    mean = (weights * estimates).sum(axis=0) / total
    q = (weights * (estimates - mean) ** 2).sum(axis=0)
    return PooledFit(mean, total**-0.5, q, np.count_nonzero(weights, axis=0) - 1.0)


def _compute_deviance(estimates: Floats, variances: Floats) -> Floats:
    fit = pool_estimates(estimates, variances)
    logs = np.log(variances).sum(axis=0, where=np.isfinite(variances))
    return logs - 2 * np.log(fit.standard_error) + fit.q


def _differentiate_deviance(estimates: Floats, variances: Floats) -> Floats:
    fit, weights = pool_estimates(estimates, variances), 1 / variances
    squares = fit.standard_error**2 + (estimates - fit.estimate) ** 2
    return (weights - weights**2 * squares).sum(axis=0)


def estimate_heterogeneity(estimates: Floats, variances: Floats) -> Floats:
    """The between-study variance τ², by REML. The deviance can have several minima."""
    is_measured = np.isfinite(variances)
    deviations = np.where(is_measured, estimates - pool_estimates(estimates, variances).estimate, 0)
    # Beyond this the deviance rises.
    limit = 4 * (deviations**2).sum(axis=0) + variances.max(axis=0, where=is_measured, initial=0)
    best = np.argmin([_compute_deviance(estimates, variances + limit * x) for x in _GRID], axis=0)
    low, high = (limit * _GRID.take(best + step, mode="clip") for step in (-1, 1))
    for _ in range(_BISECTION_COUNT):
        middle = (low + high) / 2
        is_falling = _differentiate_deviance(estimates, variances + middle) < 0
        low, high = np.where(is_falling, middle, low), np.where(is_falling, high, middle)
    return low
