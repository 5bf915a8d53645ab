"""Sequencing counts, their logarithms, and voom's weights (Law et al. 2014)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from degbench.common.arrays import Floats, Ints
from degbench.common.errors import MethodError
from degbench.methods.numerics.across_genes import require_genes
from degbench.methods.numerics.tmm import compute_tmm_factors
from degbench.methods.numerics.variance_prior import MIN_TREND_GENES, fit_lowess

_PRIOR_COUNT = 2


@dataclass(frozen=True, eq=False)
class Counts:
    values: Floats
    """Samples × genes. They may be fractional."""
    library_sizes: Floats
    """The effective sizes: each sample's sum times its normalisation factor."""

    @classmethod
    def from_values(cls, values: Floats, normalize: bool = True) -> Self:
        return cls(values, values.sum(axis=1) * (compute_tmm_factors(values) if normalize else 1))

    def select_samples(self, indices: Ints) -> Counts:
        return Counts(self.values[indices], self.library_sizes[indices])

    def _get_log_terms(self) -> tuple[Floats, Floats]:
        """The prior count grows with depth, so that a zero has one value in every sample."""
        sizes = self.library_sizes[:, None]
        priors = _PRIOR_COUNT * sizes / sizes.mean()
        return priors, 1e6 / (sizes + 2 * priors)

    def compute_log_cpm(self) -> Floats:
        priors, factors = self._get_log_terms()
        return np.log2((self.values + priors) * factors)

    def convert_from_log_cpm(self, logs: Floats, rows: Ints) -> Floats:
        """Return the nearest whole counts, at the depths of the samples `rows`."""
        priors, factors = self._get_log_terms()
        return np.clip(np.exp2(logs) / factors[rows] - priors[rows], 0, 1e12).round()


class VoomFit(NamedTuple):
    values: Floats
    """Log2 counts per million, as samples × genes."""
    weights: Floats
    mean_log_counts: Floats
    root_deviations: Floats
    """The square root of each gene's residual standard deviation."""
    trend: Floats


def fit_voom(counts: Counts, basis: Floats) -> VoomFit:
    """`basis` has orthonormal columns that span the design."""
    if (df := len(basis) - basis.shape[1]) < 1:
        raise MethodError("the design leaves no residual degrees of freedom")
    offsets = np.log2((counts.library_sizes[:, None] + 1) / 1e6)
    values = np.log2(counts.values + 0.5)
    means = values.mean(axis=0)
    values -= offsets
    fitted = basis @ (basis.T @ values)
    roots = np.sqrt(np.sqrt(np.square(values - fitted).sum(axis=0) / df))
    has_reads = counts.values.any(axis=0)
    require_genes(np.count_nonzero(has_reads), MIN_TREND_GENES, "with reads")
    order = np.flatnonzero(has_reads)[np.argsort(means[has_reads], kind="stable")]
    knots, first_indices = np.unique(means[order], return_index=True)
    curve = fit_lowess(roots[order], means[order], 0.5, 3)[first_indices]
    if not (curve > 0).all():
        raise MethodError("the counts vary too little to show a trend of variance with the mean")
    # Between its anchors the curve is straight, and fewer knots are faster to search.
    is_corner = np.ones(knots.size, bool)
    is_corner[1:-1] = abs(curve[1:-1] - _interpolate_neighbours(knots, curve)) > 1e-14
    knots, curve = knots[is_corner], curve[is_corner]
    weights = np.square(np.square(1 / np.interp(fitted + offsets, knots, curve)))
    return VoomFit(values, weights, means, roots, np.interp(means, knots, curve))


def _interpolate_neighbours(x: Floats, y: Floats) -> Floats:
    return y[:-2] + (y[2:] - y[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
