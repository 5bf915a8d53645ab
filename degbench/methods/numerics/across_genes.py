"""Reductions over the gene axis (the last), which keep that axis and ignore NaN."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from degbench.common.arrays import Bools, Floats
from degbench.common.errors import MethodError

CACHE_CELLS = 32_768
"""Arrays of this many doubles stay in a core's own cache from one operation to the next."""


def split_range(length: int, step: int) -> Iterator[slice]:
    step = max(1, step)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def split_genes(*arrays: Floats) -> Iterator[slice]:
    """Yield gene ranges whose values fit the cache, but not so short that loops dominate."""
    gene_count, size = arrays[0].shape[-1], max(1, *[values.size for values in arrays])
    return split_range(gene_count, max(256, 2 * CACHE_CELLS * gene_count // size))


def mask_ineligible(values: Floats, is_eligible: Bools) -> Floats:
    return values if is_eligible.all() else np.where(is_eligible, values, np.nan)


def compute_mean(values: Floats) -> Floats:
    means = values.mean(axis=-1, keepdims=True)
    if np.isnan(means).any():
        counts = np.count_nonzero(~np.isnan(values), axis=-1, keepdims=True)
        return np.nansum(values, axis=-1, keepdims=True) / counts
    return means


def compute_quantile(values: Floats, quantile: float, in_place: bool = False) -> Floats:
    """Return each data set's linearly interpolated quantile.

    One partition and a minimum take a fifth of the time of `np.nanquantile`. With `in_place`, a
    single data set is partitioned in place, which saves a copy.
    """
    rows = values.reshape(-1, values.shape[-1])
    result = np.full(len(rows), np.nan, values.dtype)
    counts = np.full(len(rows), rows.shape[1])
    for row in np.flatnonzero(np.isnan(rows.min(axis=1))):
        counts[row] -= np.count_nonzero(np.isnan(rows[row]))
    for count in set(counts.tolist()) - {0}:
        index, fraction = divmod((count - 1) * quantile, 1)
        partitioned = rows if in_place and len(rows) == 1 else rows[counts == count]
        partitioned.partition(int(index), axis=1)
        low = partitioned[:, int(index)]
        high = np.fmin.reduce(partitioned[:, int(index) + 1 :], axis=1) if fraction else low
        result[counts == count] = np.where(high == low, low, low + fraction * (high - low))
    return result.reshape(*values.shape[:-1], 1)


def fit_each_dataset(fit: Callable[..., tuple[Any, ...]], *arrays: Floats) -> list[Floats]:
    """Apply a fit over genes to each data set of a batch, and stack each of its results."""
    fits = [fit(*rows) for rows in zip(*np.broadcast_arrays(*arrays), strict=True)]
    return [np.stack(parts).reshape(len(fits), -1) for parts in zip(*fits, strict=True)]


def evaluate_by_df(function: Callable[[Floats], Floats], df: Floats) -> Floats:
    """Evaluate an expensive function of integer `df` once per value."""
    minimum = df.min()
    return function(np.arange(minimum, df.max() + 1))[(df - minimum).astype(np.intp)]


def require_genes(count: int | np.integer, minimum: int, condition: str) -> None:
    if count < minimum:
        raise MethodError(f"it requires at least {minimum} genes {condition}; got {count}")
