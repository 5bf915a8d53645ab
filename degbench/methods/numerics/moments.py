"""Per-gene counts, means and variances of one group."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from degbench.common.arrays import Floats
from degbench.methods.numerics.across_genes import split_genes


def invert_counts(count: Floats) -> Floats:
    return 1 / np.where(count > 0, count, np.nan)


@dataclass(frozen=True)
class GroupMoments:
    """One group's moments, each data sets × genes or broadcastable to that.

    They come from sums about `shift`, a value near the gene's own, which avoids cancellation.
    """

    count: Floats
    shift: Floats
    total: Floats
    total_of_squares: Floats

    @cached_property
    def offset(self) -> Floats:
        return self.total * invert_counts(self.count)

    @cached_property
    def mean(self) -> Floats:
        return self.shift + self.offset

    @cached_property
    def df(self) -> Floats:
        return np.maximum(self.count - 1, 0)

    @cached_property
    def squares(self) -> Floats:
        """The sum of squares about the mean; zero for a gene that was not observed."""
        squares = self.total * self.offset
        np.subtract(self.total_of_squares, squares, out=squares)
        if (self.count == 0).any():
            np.fmax(squares, 0, out=squares)
        return np.abs(squares, out=squares)  # rounding may leave it just below zero

    @cached_property
    def variance(self) -> Floats:
        return self.squares * invert_counts(self.df)

    def remove_sample(self, sample: Floats) -> GroupMoments:
        shifted = np.where(missing := np.isnan(sample), 0, sample - self.shift)
        count = self.count - (~missing if missing.any() else 1)
        squares = self.total_of_squares - shifted**2
        return GroupMoments(count, self.shift, self.total - shifted, squares)


@np.errstate(invalid="ignore")
def compute_moments(values: Floats) -> GroupMoments:
    """Summarise data sets × samples × genes. A constant gene gets a variance of exactly zero."""
    batch_size, sample_count, gene_count = values.shape
    shift, total, total_of_squares = np.empty((3, batch_size, gene_count))
    count: Floats = np.full((1, 1), float(sample_count))
    for tile in split_genes(values):
        shifted = np.array(values[..., tile], order="C")
        shift[:, tile] = np.fmax.reduce(shifted, axis=1)
        shifted -= shift[:, None, tile]
        total[:, tile] = shifted.sum(axis=1)
        if np.isnan(total[:, tile]).any():
            if count.shape != total.shape:
                count = np.full(total.shape, float(sample_count))
            count[:, tile] -= np.isnan(shifted).sum(axis=1)
            # No shifted value is positive, so this changes only the missing ones.
            total[:, tile] = np.fmin(shifted, 0, out=shifted).sum(axis=1)
        total_of_squares[:, tile] = np.einsum("bsg,bsg->bg", shifted, shifted)
    return GroupMoments(count, shift, total, total_of_squares)
