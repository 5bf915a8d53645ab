"""Mid-ranks of each gene's values."""

from functools import lru_cache

import numpy as np

from degbench.common.arrays import Floats, Ints


@lru_cache(maxsize=4)
def _get_layout(row_count: int, width: int) -> tuple[Ints, Ints, Floats]:
    """For each cell of a flat matrix: its column, its row's start, and its rank if sorted."""
    columns = np.tile(np.arange(width), row_count)
    return columns, np.arange(row_count * width) - columns, 2.0 * columns - (width - 1)


def compute_doubled_ranks(values: Floats) -> Floats:
    """Rank each row, giving 2·rank − (observed + 1): integer, centred, and zero where missing.

    Each value carries its column in its last bits, because sorting is three times as fast as
    `argsort`. So values that differ in those bits alone (1e-14 of their size, at 64 samples) tie.
    """
    row_count, width = values.shape
    column_bits = (1 << (width - 1).bit_length()) - 1
    keys = np.add(values, 0.0, order="C").ravel()  # a copy, in which −0 is 0
    missing = np.flatnonzero(np.isnan(keys))
    keys[missing] = np.finfo(float).max
    columns, row_starts, untied = _get_layout(row_count, width)
    bits = keys.view(np.int64)
    bits &= ~column_bits
    bits |= columns
    keys.reshape(row_count, width).sort(axis=1)
    order = bits & column_bits
    bits ^= order
    order += row_starts
    ranks = untied.copy()

    # Only runs of equal neighbours need correction: each takes the mean of its two ends.
    tied = bits[:-1] == bits[1:]
    tied[width - 1 :: width] = False
    ties = np.flatnonzero(tied)
    run_starts = np.flatnonzero(np.diff(ties, prepend=-2) > 1)
    lengths = np.diff(run_starts, append=len(ties))
    ranks[ties] = ranks[ties + 1] = np.repeat(ranks[ties[run_starts]] + lengths, lengths)

    keys[order] = ranks
    result = keys.reshape(row_count, width)
    incomplete, missing_counts = np.unique(missing // width, return_counts=True)
    result[incomplete] += missing_counts[:, None]
    keys[missing] = 0
    return result
