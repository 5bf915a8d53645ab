"""Adjust p-values for many genes, or for several studies of each."""

import numpy as np

from degbench.common.arrays import Bools, Floats


def _adjust_up_to(p_values: Floats, limit: float) -> Floats:
    """Adjust the p-values up to `limit`. The larger ones cannot bring any result below it."""
    indices = np.flatnonzero(p_values <= limit)
    order = indices[np.argsort(p_values[indices])[::-1]]
    test_count = np.count_nonzero(~np.isnan(p_values))
    adjusted = np.full_like(p_values, np.nan)
    ranks = np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum.accumulate(p_values[order] * (test_count / ranks))
    return adjusted


def adjust_p_values(p_values: Floats) -> Floats:
    """Adjust one data set's p-values. Missing ones stay missing and are not counted."""
    return _adjust_up_to(p_values, 1)


def find_discoveries(p_values: Floats, fdr_threshold: float) -> Bools:
    return _adjust_up_to(p_values, fdr_threshold) <= fdr_threshold


def compute_partial_conjunction(p_values: Floats, min_count: int) -> Floats:
    """Test whether at least `min_count` rows are not null (Benjamini and Heller 2008).

    Missing p-values are not counted. A column with too few gives NaN.
    """
    counts = np.count_nonzero(~np.isnan(p_values), axis=0)
    return np.sort(p_values, axis=0)[min_count - 1] * (counts - min_count + 1)
