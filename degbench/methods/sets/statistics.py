"""fry (Giner and Smyth 2016), and camera with its correlation estimated (Wu and Smyth 2012)."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtri

from degbench.common.arrays import Floats
from degbench.methods.numerics.t_tail import compute_t_p_values
from degbench.methods.numerics.variance_prior import moderate_variances
from degbench.methods.sets.effects import Effects

type Membership = Any
"""A CSR matrix of ones, as sets × genes."""

_ROBUST_DF_FRACTION, _MIN_VARIANCE = 0.92, 1e-8


class SetScores(NamedTuple):
    """Per set; NaN for one without genes."""

    statistic: Floats
    p_value: Floats


@cache
def _compute_expected_maximum(count: int) -> float:
    """Of `count` chi-squares on 1 df. The 128 nodes are part of fry's definition."""
    nodes, weights = np.polynomial.legendre.leggauss(128)
    u = (nodes + 1) / 2
    return float(weights / 2 @ (count * u ** (count - 1) * chdtri(1, 1 - u)))


def _sum_effects(effects: Effects, variances: Floats, membership: Membership) -> Floats:
    """Sets × effects. Scaling the sparse matrix spares a copy of the dense one."""
    scaled = membership.copy()
    scaled.data = (variances**-0.5)[scaled.indices]
    return np.asarray(scaled @ effects.values)


def _test_statistics(t: Floats, df: int) -> SetScores:
    return SetScores(t, compute_t_p_values(t, np.array(float(df))))


@np.errstate(all="ignore")
def fry(effects: Effects, membership: Membership) -> SetScores:
    """Did the set's genes change, on average, in one direction?"""
    squares, count = np.square(effects.values), effects.df + 1
    trimmed = squares.sum(axis=1) - squares.max(axis=1)
    trimmed /= count - _compute_expected_maximum(count)
    df = np.array(_ROBUST_DF_FRACTION * effects.df)
    sums = _sum_effects(effects, moderate_variances(trimmed, df, *effects.prior), membership)
    return _test_statistics(sums[:, 0] / np.sqrt(np.square(sums[:, 1:]).mean(axis=1)), effects.df)


@np.errstate(all="ignore")
def compute_inflation(effects: Effects, membership: Membership) -> Floats:
    """The variance of each set's mean, over that of the mean of as many independent genes."""
    sums = _sum_effects(effects, np.maximum(effects.variances, _MIN_VARIANCE), membership)[:, 1:]
    sizes = np.diff(membership.indptr)
    return np.where(sizes == 1, 1, np.square(sums).mean(axis=1) / sizes)


@np.errstate(all="ignore")
def camera(effects: Effects, membership: Membership) -> SetScores:
    """Did the set's genes change more than the other genes?"""
    z, sizes = effects.z_scores - effects.z_scores.mean(), np.diff(membership.indptr)
    other_sizes = np.where(sizes < len(z), len(z) - sizes, np.nan)
    differences = membership @ z * (1 / sizes + 1 / other_sizes)
    pooled = (z @ z - differences**2 * sizes * other_sizes / len(z)) / (len(z) - 2)
    inflation = np.maximum(compute_inflation(effects, membership), 1)
    t = differences / np.sqrt(pooled * (inflation / sizes + 1 / other_sizes))
    return _test_statistics(t, min(effects.df, len(z) - 2))


SET_TESTS = {"fry": fry, "camera": camera}
