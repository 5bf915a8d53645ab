"""Least squares for every gene at once, each on its own observed samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from degbench.common.arrays import Bools, Floats, Ints
from degbench.methods.numerics.across_genes import split_range

_ALIAS_TOLERANCE = 1e-10
_EXACT_FIT_TOLERANCE = 1e-14
_TILE_CELLS = 250_000


@dataclass(frozen=True)
class ContrastFit:
    estimate: Floats
    unscaled_variance: Floats
    variance: Floats
    df: Floats


@dataclass(frozen=True)
class ModelFit:
    """The fit of all contrasts. Arrays start with data sets × genes."""

    estimates: Floats  # … × contrasts
    unscaled_covariance: Floats  # … × contrasts × contrasts
    is_estimable: Bools
    """False where missing values leave some contrast undetermined."""
    variance: Floats
    df: Floats

    @cached_property
    def directions(self) -> Floats:
        """The combination of the contrasts that gives the F test's sum of squares, or else NaN."""
        testable = self.is_estimable
        directions = np.full(self.estimates.shape, np.nan)
        covariance, estimates = self.unscaled_covariance[testable], self.estimates[testable]
        directions[testable] = np.linalg.solve(covariance, estimates[..., None])[..., 0]
        return directions

    @property
    def explained_squares(self) -> Floats:
        return (self.directions * self.estimates).sum(axis=-1)

    @property
    def largest_estimate(self) -> Floats:
        largest = abs(self.estimates).argmax(axis=-1, keepdims=True)
        estimate = np.take_along_axis(self.estimates, largest, axis=-1)[..., 0]
        return np.where(self.is_estimable, estimate, np.nan)

    def get_single_contrast(self) -> ContrastFit:
        columns = [self.estimates[..., 0], self.unscaled_covariance[..., 0, 0]]
        estimate, unscaled = np.where(self.is_estimable, columns, np.nan)
        df = self.df[:1, :1] if np.ptp(self.df) == 0 else self.df
        return ContrastFit(estimate, unscaled, self.variance, df)


def compute_basis(columns: Floats) -> Floats:
    """Return orthonormal columns that span `columns` and an intercept."""
    centred = columns - columns.mean(axis=0)
    scales = np.maximum(abs(centred).max(axis=0), 1e-8 * abs(columns).max(axis=0))
    scaled = np.column_stack([np.ones(len(centred)), centred / np.where(scales, scales, 1)])
    axes, singular_values, _ = np.linalg.svd(scaled, full_matrices=False)
    return axes[:, singular_values > 1e-7 * singular_values[0]]


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A design and a hypothesis. The samples are ordered by variance group."""

    design_matrix: Floats
    """Samples × coefficients. The columns include or span the intercept."""
    contrast_matrix: Floats
    """Coefficients × independent contrasts, tested jointly. None involves the intercept."""
    groups: Ints
    """Each sample's variance group; 0 is the reference."""
    blocks: Ints | None = None
    """Each sample's subject, if subjects are measured repeatedly."""
    correlation: float | None = None
    """The correlation within random `blocks`. Fixed blocks are columns of the design instead."""
    variance_classes: Ints | None = None
    """A class for each group, if some groups are to share one variance."""

    @classmethod
    def from_groups(cls, groups: Ints, covariates: Floats | None = None) -> LinearModel:
        """Test each group against the reference. Columns: intercept, covariates, other groups."""
        indicators = 1.0 * (groups[:, None] == np.arange(1, groups.max() + 1))
        return cls.from_columns(groups, covariates, indicators)

    @classmethod
    def from_columns(cls, groups: Ints, covariates: Floats | None, tested: Floats) -> LinearModel:
        """Test one or more columns, such as a slope. Columns: intercept, covariates, `tested`."""
        nuisance = [] if covariates is None else [covariates]
        design_matrix = np.column_stack([np.ones(len(groups)), *nuisance, tested])
        tested_count = tested.size // len(groups)
        return cls(design_matrix, np.eye(design_matrix.shape[1])[:, -tested_count:], groups)

    @cached_property
    def group_sizes(self) -> tuple[int, ...]:
        return tuple(np.bincount(self.groups).tolist())

    @property
    def contrast_count(self) -> int:
        return self.contrast_matrix.shape[1]

    @property
    def has_covariates(self) -> bool:
        """Whether the model holds more than an intercept and the contrasts."""
        return len(self.contrast_matrix) > 1 + self.contrast_count or self.correlation is not None

    @cached_property
    def is_two_group(self) -> bool:
        """Whether the one contrast is the coefficient of group 1 minus group 0."""
        terms, _ = self.contrast_matrix.nonzero()
        if len(self.group_sizes) != 2 or not len(terms) == self.contrast_count == 1:
            return False
        tested = self.design_matrix[:, terms[0]] / self.contrast_matrix[terms[0], 0]
        return bool(np.ptp(tested - self.groups) == 0)

    @cached_property
    def is_plain(self) -> bool:
        """Whether the group summaries determine the fit."""
        return self.is_two_group and not self.has_covariates

    def select_samples(self, indices: Ints) -> LinearModel:
        blocks = (
            None if self.blocks is None else np.unique(self.blocks[indices], return_inverse=True)[1]
        )
        design_matrix, groups = self.design_matrix[indices], self.groups[indices]
        return replace(self, design_matrix=design_matrix, groups=groups, blocks=blocks)

    def select_pair(self, reference: int, test: int) -> LinearModel:
        """Test the difference of two groups, within a model from `from_groups`."""
        design_matrix, first = self.design_matrix.copy(), -self.contrast_count - 1
        if reference:  # with this column for both groups, the other is their difference
            design_matrix[:, first + reference] += design_matrix[:, first + test]
        contrast, groups = self.contrast_matrix[:, [test - 1]], np.arange(len(self.group_sizes))
        classes = np.select([groups == reference, groups == test], [0, 1], 2)
        return LinearModel(
            design_matrix, contrast, self.groups, self.blocks, self.correlation, classes
        )

    @cached_property
    def basis(self) -> Floats:
        return compute_basis(self.design_matrix)

    @cached_property
    def whitened_basis(self) -> Floats:
        """`basis` for values from which the random blocks' correlation is removed."""
        return np.linalg.qr(self.correlate_noise(self.basis, -1))[0]

    @cached_property
    def is_group_means(self) -> bool:
        """Whether it fits only the groups' means, so that their residuals are independent."""
        first = np.cumsum([0, *self.group_sizes])[self.groups]
        is_constant = (self.design_matrix == self.design_matrix[first]).all()
        is_saturated = is_constant and len(self.contrast_matrix) == len(self.group_sizes)
        return bool(is_saturated) and self.correlation is None

    def average_strata(self, values: Floats) -> Floats:
        """Replace each row of samples × columns by the mean of its stratum."""
        stratum = self.layout[0]
        return (self.membership @ values / np.bincount(stratum)[:, None])[stratum]

    def correlate_noise(self, noise: Floats, power: int = 1) -> Floats:
        """Give noise, samples × genes, the random blocks' correlation. `power` −1 removes it."""
        if self.correlation is None:
            return noise
        stratum, within = self.layout[0], np.sqrt(1 - self.correlation) ** power
        counts = np.bincount(stratum)[:, None]
        between = np.sqrt(1 + (counts - 1) * self.correlation) ** power
        return within * noise + (self.membership @ noise * (between - within) / counts)[stratum]

    def compute_shrinkage(self, counts: Floats) -> Floats:
        """The multiple of its stratum's sum that a sample loses: 1/n centres a fixed stratum."""
        if self.correlation is None:
            return np.where(counts > 0, 1 / counts, 0)
        return self.correlation / (1 + (counts - 1) * self.correlation)

    @cached_property
    def membership(self) -> Any:
        """The sparse strata × samples matrix that sums each stratum."""
        from scipy.sparse import csr_array

        stratum = self.layout[0]
        return csr_array((np.ones(len(stratum)), (stratum, np.arange(len(stratum)))))

    @cached_property
    def layout(self) -> tuple[Ints, Floats, Floats]:
        """Each sample's stratum, the other columns (contrasts last), and the contrasts' scales.

        Disjoint indicators (pairs, batches) are removed by centring within strata, which keeps the
        per-gene systems small for any number of patients. Random blocks are centred in part.
        """
        is_tested = self.contrast_matrix.any(axis=1)
        contrasts, involved = self.contrast_matrix[is_tested], self.design_matrix[:, is_tested]
        # Reparametrise, so that each contrast is a coefficient and the rest are nuisance terms.
        tested = involved @ np.linalg.pinv(contrasts).T
        # The tolerance is absolute, so remove offsets and units. Powers of two divide exactly.
        ranges = np.maximum(np.ptp(tested, axis=0), 1e-8 * abs(tested).max(axis=0))
        scales = np.ldexp(0.5, np.frexp(ranges)[1])
        tested = (tested - tested.min(axis=0)) / scales
        untested = involved @ np.linalg.svd(contrasts)[0][:, self.contrast_count :]
        covariates = np.hstack([self.design_matrix[:, ~is_tested], untested])
        stratum = np.zeros(len(self.groups), dtype=np.intp)
        others = []
        if is_random := self.correlation is not None and self.blocks is not None:
            stratum, others = np.array(self.blocks), [np.ones(len(stratum))]
        for column in sorted(covariates.T, key=np.count_nonzero):
            if not is_random and np.isin(column, (0, 1)).all() and not stratum[column == 1].any():
                stratum[column == 1] = stratum.max() + 1
            elif np.ptp(column) > 1e-12 * abs(column).max():
                others.append(column - column.mean())
        axes, singular_values, _ = np.linalg.svd(np.reshape(others, (-1, len(stratum))).T, False)
        nuisance = axes[:, singular_values > 1e-12 * singular_values.max(initial=0)]
        return np.unique(stratum, return_inverse=True)[1], np.hstack([nuisance, tested]), scales

    @np.errstate(all="ignore")
    def fit(self, group_values: Sequence[Floats], weights: Floats | None = None) -> ModelFit:
        """Fit one array of data sets × samples × genes per variance group.

        `weights` are the precisions of complete values, as samples × genes.
        """
        batch_size, _, gene_count = group_values[0].shape
        columns = self.layout[1]
        step = _TILE_CELLS // (len(self.groups) + columns.shape[1] ** 2)
        tiles = [
            self._fit_tile(
                np.concatenate([part[dataset, :, tile] for part in group_values]),
                None if weights is None else weights[:, tile],
            )
            for dataset in range(batch_size)
            for tile in split_range(gene_count, step)
        ]
        arrays = map(np.concatenate, zip(*tiles, strict=True))
        return ModelFit(*(x.reshape(batch_size, gene_count, *x.shape[1:]) for x in arrays))

    def compute_row_scales(self, observed: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        """Return the factor of each value, and the direction in which its stratum is centred.

        A fixed stratum is a column of the design, and is scaled like the others. Random blocks
        correlate the values after scaling.
        """
        roots = observed if weights is None else np.sqrt(weights)
        return roots, roots if self.correlation is None else observed

    def _build_normal_equations(
        self, values: Floats, weights: Floats | None
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """XᵀX, Xᵀy, yᵀy and the degrees of freedom left after centring within strata."""
        (stratum, columns, _), membership = self.layout, self.membership
        missing = np.isnan(values)
        # Without missing values or weights all genes share one pattern, and so one XᵀX.
        observed = 1.0 - (missing if missing.any() else missing[:, :1])
        roots, direction = self.compute_row_scales(observed, weights)
        counts, shrinkage = membership @ observed, self.compute_shrinkage(membership @ direction**2)
        shifted = np.fmin(values - np.fmax.reduce(values, axis=0), 0) * roots
        y = shifted - ((membership @ (shifted * direction)) * shrinkage)[stratum] * direction
        loadings = roots * direction
        sums = np.stack([membership.multiply(column).tocsr() @ loadings for column in columns.T])
        gram = np.tensordot(columns[:, :, None] * columns[:, None, :], roots**2, axes=(0, 0))
        gram -= np.einsum("isg,jsg->ijg", sums * shrinkage, sums)
        products = columns.T @ (y * roots)
        if self.correlation is None:
            df = np.maximum(counts - 1, 0).sum(axis=0)
            return gram, products, np.einsum("sg,sg->g", y, y), df
        scale, total = 1 - self.correlation, np.einsum("sg,sg->g", shifted, y)
        return gram / scale, products / scale, total / scale, counts.sum(axis=0)

    def _fit_tile(self, values: Floats, weights: Floats | None) -> tuple[Any, ...]:
        gram, products, total, df = self._build_normal_equations(values, weights)
        first_tested, scales = len(gram) - self.contrast_count, self.layout[2]
        residual = total.copy()
        for pivot in range(len(gram)):
            if pivot == first_tested:
                information, scores = gram[pivot:, pivot:].T.copy(), products[pivot:].T.copy()
            usable = gram[pivot, pivot] > _ALIAS_TOLERANCE
            inverse = np.where(usable, 1 / gram[pivot, pivot], 0)
            df = df - usable
            residual -= products[pivot] ** 2 * inverse
            rest = slice(pivot + 1, None)
            multipliers = gram[rest, pivot] * inverse
            products[rest] -= multipliers * products[pivot]
            gram[rest, rest] -= multipliers[:, None] * gram[pivot, rest]
        eigenvalues, axes = np.linalg.eigh(information)
        estimable = eigenvalues > _ALIAS_TOLERANCE
        covariance = (axes * np.where(estimable, 1 / eigenvalues, 0)[:, None]) @ axes.mT
        covariance = np.broadcast_to(covariance, (len(total), *information.shape[1:]))
        residual[residual <= _EXACT_FIT_TOLERANCE * total] = 0
        variance = np.where(df > 0, residual / df, np.nan)
        estimates = np.einsum("gij,gj->gi", covariance, scores) / scales
        covariance = covariance / np.outer(scales, scales)
        is_estimable = np.broadcast_to(estimable.all(axis=1), total.shape)
        return estimates, covariance, is_estimable, variance, np.broadcast_to(df, total.shape)


@lru_cache(maxsize=64)
def get_plain_model(*group_sizes: int) -> LinearModel:
    """Return the model of independent groups. It is cached, as studies need it for each draw."""
    return LinearModel.from_groups(np.repeat(np.arange(len(group_sizes)), group_sizes))
