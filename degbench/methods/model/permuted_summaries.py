"""Summaries of one data set under many splits, as products of a label matrix with the values."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial, reduce

import numpy as np

from degbench.common.arrays import Bools, Floats
from degbench.methods.model.linear_model import get_plain_model
from degbench.methods.model.spec import ModelSpec
from degbench.methods.model.summaries import GroupSummaries
from degbench.methods.numerics.across_genes import CACHE_CELLS, split_genes, split_range
from degbench.methods.numerics.moments import GroupMoments

_PRODUCT_CELLS = 1_000_000


class _LabelProducts:
    """Sums over the test group of each split; the last row holds the sums over all samples."""

    def __init__(self, observed: GroupSummaries, splits: Bools, dtype: type[np.floating]) -> None:
        self.observed, self.dtype = observed, dtype
        self.labels = np.vstack([splits, np.ones(splits.shape[1])]).astype(dtype)
        self.is_complete = bool((observed.count == splits.shape[1]).all())
        self._power_sums: dict[int, Floats] = {}

    def concatenate_groups(self, tile: slice) -> Floats:
        return np.concatenate([part[0, :, tile] for part in self.observed.group_values])

    def _sum_by_split(self, get_terms: Callable[[slice], Floats]) -> Floats:
        sums = np.empty((len(self.labels), self.observed.shape[1]), self.dtype)
        for tile in split_genes(*self.observed.group_values):
            np.matmul(self.labels, np.asarray(get_terms(tile), self.dtype), out=sums[:, tile])
        return sums

    def _compute_powers(self, power: int, tile: slice) -> Floats:
        centred = self.concatenate_groups(tile)
        centred -= self.observed.mean[:, tile]
        if not self.is_complete:
            centred[np.isnan(centred)] = 0
        return reduce(np.multiply, [centred] * power)

    def sum_powers(self, power: int) -> Floats:
        """Sum a power of the values, centred on each gene's overall mean."""
        if power not in self._power_sums:
            self._power_sums[power] = self._sum_by_split(partial(self._compute_powers, power))
        return self._power_sums[power]

    @cached_property
    def counts(self) -> Floats:
        if self.is_complete:
            return self.labels.sum(axis=1, keepdims=True)
        return self._sum_by_split(lambda tile: 1.0 - np.isnan(self.concatenate_groups(tile)))

    @cached_property
    def squares(self) -> Floats:
        """Each gene's sum of squares about its overall mean."""
        between = np.nan_to_num(self.observed.difference**2 / self.observed.unscaled_variance)
        return (self.observed.squares + between).astype(self.dtype)

    @cached_property
    def rank_sums(self) -> Floats:
        return self._sum_by_split(lambda tile: self.observed.ranking[0][0, tile].T / 2)


class _PermutedSummaries(GroupSummaries):
    def __init__(self, products: _LabelProducts, rows: slice) -> None:
        self._products, self._rows = products, rows
        self.group_sizes, self.mean = products.observed.group_sizes, products.observed.mean
        self.shape = rows.stop - rows.start, products.observed.shape[1]

    def _split_by_group(self, sums: Floats) -> tuple[Floats, Floats]:
        return sums[-1] - sums[self._rows], sums[self._rows]

    @cached_property
    def group_values(self) -> list[Floats]:  # type: ignore[override]
        order = np.argsort(self._products.labels[self._rows], axis=1, kind="stable")
        permuted = self._products.concatenate_groups(slice(None))[order]
        return np.split(permuted, self.group_sizes[:1], axis=1)

    @cached_property
    def counts(self) -> tuple[Floats, Floats]:
        reference, test = self._split_by_group(self._products.counts)
        # With complete data all splits have the same counts, and a scalar is cheaper to use.
        return (reference[:1], test[:1]) if self._products.is_complete else (reference, test)

    @cached_property
    def groups(self) -> list[GroupMoments]:
        sums = (self._split_by_group(self._products.sum_powers(power)) for power in (1, 2))
        return list(map(GroupMoments, self.counts, [self.mean] * 2, *sums, strict=True))

    # These two follow from permutation invariants, without the groups' own moments.
    @cached_property
    def difference(self) -> Floats:
        return self._products.sum_powers(1)[self._rows] * self.unscaled_variance

    @cached_property
    def squares(self) -> Floats:
        between = self._products.sum_powers(1)[self._rows] * self.difference
        if not self._products.is_complete:
            np.fmax(between, 0, out=between)
        return np.abs(np.subtract(self._products.squares, between, out=between), out=between)

    @property
    def rank_sum(self) -> Floats:
        return self._products.rank_sums[self._rows]

    @property
    def rank_squares(self) -> Floats:
        return self._products.observed.rank_squares

    @cached_property
    def fourth_powers(self) -> Floats:
        sums = (self._split_by_group(self._products.sum_powers(power)) for power in (3, 4))
        total = np.zeros_like(self.difference)
        for group, third, fourth in zip(self.groups, *sums, strict=True):
            inner = 6 * group.total_of_squares - 3 * group.offset * group.total
            total += fourth + group.offset * (group.offset * inner - 4 * third)
        return total


def iterate_permuted_specs(spec: ModelSpec) -> Iterator[tuple[slice, ModelSpec]]:
    """Yield cache-sized batches of splits, each with its rows of `splits`, without covariates."""
    splits, dtype = spec.permutations.splits, spec.options.permutation_dtype
    model = get_plain_model(*spec.group_sizes)
    batch_size = CACHE_CELLS * 16 // np.dtype(dtype).itemsize // spec.gene_count
    # Each product reads all the values, so it should serve at least as many splits as samples.
    for block in split_range(len(splits), max(_PRODUCT_CELLS // spec.gene_count, splits.shape[1])):
        products = _LabelProducts(spec.summaries, splits[block], dtype)
        for rows in split_range(block.stop - block.start, batch_size):
            permuted = ModelSpec(_PermutedSummaries(products, rows), model, spec.options)
            yield slice(block.start + rows.start, block.start + rows.stop), permuted
