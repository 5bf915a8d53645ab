"""Wilcoxon's rank-sum test and the Mann-Whitney score."""

from functools import cache

import numpy as np
from scipy.special import ndtr

from degbench.common.arrays import Floats
from degbench.methods.method import Scores, declare_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.model.summaries import GroupSummaries
from degbench.methods.numerics.across_genes import mask_ineligible

_EXACT_LIMIT = 50


@cache
def _count_permutations(m: int, n: int) -> Floats:
    """Count the permutations that give each W. The largest value is in one group or the other."""
    if m == 0 or n == 0:
        return np.ones(1)
    counts = np.zeros(m * n + 1)
    counts[: (m - 1) * n + 1] = _count_permutations(m - 1, n)
    counts[m:] += _count_permutations(m, n - 1)
    return counts


def _compute_exact_p(m: int, n: int, centred: Floats) -> Floats:
    lower_tail = np.cumsum(_count_permutations(m, n))
    return np.minimum(1, 2 * lower_tail / lower_tail[-1])[(m * n / 2 - abs(centred)).astype(int)]


def _compute_variance(summaries: GroupSummaries) -> Floats:
    """Return the permutation variance of the rank sum, NaN where it is zero."""
    (m, n), count = summaries.counts, summaries.count
    variance = summaries.rank_squares * (m * n / (count * (count - 1)))
    return mask_ineligible(variance, variance > 0)


def _compute_p_values(summaries: GroupSummaries) -> Floats:
    m, n = summaries.counts
    centred, variance = summaries.rank_sum, _compute_variance(summaries)
    untied = summaries.rank_squares == (summaries.count**3 - summaries.count) / 12
    exact = untied & (np.maximum(m, n) < _EXACT_LIMIT) & (variance > 0)
    p = np.empty_like(centred)
    indices = np.flatnonzero(~exact)
    distance = np.maximum(abs(centred.take(indices)) - 0.5, 0)
    p.ravel()[indices] = 2 * ndtr(-distance / np.sqrt(variance.take(indices)))
    size_keys = (m * _EXACT_LIMIT + n).astype(int)
    for key in np.flatnonzero(np.bincount(size_keys[np.maximum(m, n) < _EXACT_LIMIT])).tolist():
        indices = np.flatnonzero(exact & (size_keys == key))
        p.ravel()[indices] = _compute_exact_p(*divmod(key, _EXACT_LIMIT), centred.take(indices))
    return p


@declare_method("Wilcoxon", "Wilcoxon 1945", needs="ranks", has_discrete_p_values=True)
def wilcoxon(spec: ModelSpec) -> Scores:
    summaries, pairs = spec.summaries, np.multiply(*spec.summaries.counts)
    centred = mask_ineligible(summaries.rank_sum, pairs > 0)
    return Scores(centred + pairs / 2, tail=lambda: _compute_p_values(summaries), centred=centred)


@declare_method("Mann-Whitney", "Mann and Whitney 1947", needs="ranks", gives_p_values=False)
def mann_whitney(spec: ModelSpec) -> Scores:
    rank_sum, variance = spec.summaries.rank_sum, _compute_variance(spec.summaries)
    return Scores(rank_sum**2 / variance, centred=mask_ineligible(rank_sum, variance > 0))
