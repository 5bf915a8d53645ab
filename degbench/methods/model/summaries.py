"""Per-gene moments and ranks of the groups, on which most statistics are defined."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from degbench.common.arrays import Floats
from degbench.methods.model.linear_model import ContrastFit
from degbench.methods.numerics import across_genes
from degbench.methods.numerics.across_genes import CACHE_CELLS, mask_ineligible, split_range
from degbench.methods.numerics.moments import GroupMoments, compute_moments, invert_counts
from degbench.methods.numerics.ranks import compute_doubled_ranks


class GroupSummaries:
    """Summaries that ignore covariates. Each is computed on first use and broadcasts to `shape`.

    Those other than `groups` and `mean` require two groups: the reference, then the test group.
    """

    def __init__(self, group_values: Sequence[Floats]) -> None:
        self.group_values = [part if part.ndim == 3 else part[None] for part in group_values]
        self.group_sizes = tuple([part.shape[-2] for part in group_values])
        self.shape = len(self.group_values[0]), group_values[0].shape[-1]

    @cached_property
    def groups(self) -> list[GroupMoments]:
        return [compute_moments(values) for values in self.group_values]

    @cached_property
    def mean(self) -> Floats:
        """Over all samples; updated per group, so that a constant gene keeps its exact value."""
        mean, count = self.groups[0].mean, self.groups[0].count
        for group in self.groups[1:]:
            count = count + group.count
            updated = mean + (group.mean - mean) * (group.count * invert_counts(count))
            mean = np.where(np.isnan(updated), np.fmax(mean, group.mean), updated)
        return mean

    @cached_property
    def difference(self) -> Floats:
        return self.groups[1].mean - self.groups[0].mean

    @cached_property
    def counts(self) -> tuple[Floats, Floats]:
        return self.groups[0].count, self.groups[1].count

    @cached_property
    def count(self) -> Floats:
        return self.counts[0] + self.counts[1]

    @cached_property
    def unscaled_variance(self) -> Floats:
        return invert_counts(self.counts[0]) + invert_counts(self.counts[1])

    @cached_property
    def squares(self) -> Floats:
        """The within-group sum of squares."""
        return self.groups[0].squares + self.groups[1].squares

    @cached_property
    def pooled_fit(self) -> ContrastFit:
        df = np.maximum(self.counts[0] - 1, 0) + np.maximum(self.counts[1] - 1, 0)
        variance = self.squares * invert_counts(df)
        return ContrastFit(self.difference, self.unscaled_variance, variance, df)

    @cached_property
    def variances(self) -> list[Floats]:
        """Each group's variance; NaN unless the gene has two values in both groups."""
        eligible = (self.groups[0].df > 0) & (self.groups[1].df > 0)
        return [mask_ineligible(group.variance, eligible) for group in self.groups]

    @cached_property
    def fourth_powers(self) -> Floats:
        """The sum of the fourth powers of the within-group residuals, for complete genes."""
        total = np.zeros(self.shape)
        for values, group in zip(self.group_values, self.groups, strict=True):
            for tile in across_genes.split_genes(*self.group_values):
                squares = np.square(values[..., tile] - group.mean[:, None, tile])
                total[:, tile] += np.einsum("bsg,bsg->bg", squares, squares)
        return total

    @cached_property
    def ranking(self) -> tuple[NDArray[np.integer], Floats, Floats]:
        """The doubled ranks (data sets × genes × samples), `rank_sum` and `rank_squares`."""
        (batch_size, gene_count), sample_count = self.shape, sum(self.group_sizes)
        all_ranks = np.empty((*self.shape, sample_count), np.min_scalar_type(-sample_count))
        rank_sum, rank_squares = np.empty((2, *self.shape))
        test_weights = (np.arange(sample_count) >= self.group_sizes[0]) / 2
        for tile in split_range(gene_count, CACHE_CELLS // (batch_size * sample_count)):
            values = np.concatenate([part[..., tile].mT for part in self.group_values], axis=2)
            ranks = compute_doubled_ranks(values.reshape(-1, sample_count)).reshape(values.shape)
            all_ranks[:, tile] = ranks
            rank_sum[:, tile] = ranks @ test_weights
            rank_squares[:, tile] = np.einsum("bgs,bgs->bg", ranks, ranks) / 4
        return all_ranks, rank_sum, rank_squares

    @property
    def rank_sum(self) -> Floats:
        """The test group's sum of centred ranks, which is W − mn/2."""
        return self.ranking[1]

    @property
    def rank_squares(self) -> Floats:
        """The sum of all squared centred ranks. Ties lower it."""
        return self.ranking[2]

    def mask_incomplete(self, values: Floats) -> Floats:
        return mask_ineligible(values, self.count == sum(self.group_sizes))


class LeaveOneOutSummaries(GroupSummaries):
    """Summaries without one sample. Values are copied only if a method needs more than moments."""

    def __init__(self, parent: GroupSummaries, group: int, index_in_group: int) -> None:
        self._parent, self._group, self._index = parent, group, index_in_group
        self.shape = parent.shape
        self.group_sizes = tuple(size - (i == group) for i, size in enumerate(parent.group_sizes))

    @cached_property
    def group_values(self) -> list[Floats]:  # type: ignore[override]
        values = self._parent.group_values.copy()
        values[self._group] = np.delete(values[self._group], self._index, axis=1)
        return values

    @cached_property
    def groups(self) -> list[GroupMoments]:
        groups = self._parent.groups.copy()
        sample = self._parent.group_values[self._group][:, self._index]
        groups[self._group] = groups[self._group].remove_sample(sample)
        return groups
