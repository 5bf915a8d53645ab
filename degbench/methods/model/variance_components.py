"""Split each gene's residuals, and the variance of its estimates, among sources of variance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from degbench.common.arrays import Floats, Ints
from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.summaries import GroupSummaries
from degbench.methods.model.variance_sources import MIN_DF, assign_sources
from degbench.methods.numerics.across_genes import split_range
from degbench.methods.numerics.moments import invert_counts
from degbench.methods.numerics.variance_prior import compute_log_variance_bias, trigamma

_TILE_CELLS = 500_000
_NULL_CELLS, _MIN_NULL_GENES, _MAX_NULL_GENES = 300_000, 2000, 30_000


@dataclass(frozen=True)
class VarianceComponents:
    """Of one data set, each sources × genes.

    The variance of a gene's estimate is the sum of `weights` times the sources' variances.
    """

    weights: Floats
    squares: Floats
    df: Floats

    @classmethod
    def from_summaries(cls, summaries: GroupSummaries, index: int) -> VarianceComponents:
        """For two independent groups."""
        counts, squares = (
            np.array([np.broadcast_to(x, summaries.shape)[index] for x in arrays])
            for arrays in (summaries.counts, [group.squares for group in summaries.groups])
        )
        return cls(invert_counts(counts), squares, np.maximum(counts - 1, 0))

    @classmethod
    @np.errstate(all="ignore")
    def from_values(
        cls,
        group_values: Sequence[Floats],
        model: LinearModel,
        directions: Floats,
        precisions: Floats | None = None,
    ) -> VarianceComponents:
        """`group_values` has one array of samples × genes per variance group.

        `directions`, genes × contrasts, combines the contrasts into each gene's estimate.
        With `precisions`, samples × genes, the sources' variances are multiples of their inverse.
        """
        step = max(_TILE_CELLS // model.layout[1].size, 64)
        tiles = [
            _split_tile(
                np.vstack([part[:, tile] for part in group_values]),
                model,
                directions[tile],
                None if precisions is None else precisions[:, tile, None],
            )
            for tile in split_range(len(directions), step)
        ]
        weights, squares, df = (np.hstack(parts) for parts in zip(*tiles, strict=True))
        if (df.max(axis=1) < MIN_DF).any():  # missing values left a source without residuals
            return cls(*(array.sum(axis=0, keepdims=True) for array in (weights, squares, df)))
        return cls(weights, squares, np.where(df > 1e-8, df, 0))


@lru_cache(maxsize=128)
def simulate_dependence(model: LinearModel) -> tuple[Floats, Floats] | None:
    """Return what the design adds to the mean and covariance of the log variances, if anything.

    Covariates mix the sources' residuals, so their squares are not independent chi-squares. Taken
    as such, they gave an FDR of 14% to 51% at 3 v 3 with two covariates.
    """
    if model.is_group_means or assign_sources(model).source_count == 1:
        return None
    sample_count, rng = len(model.groups), np.random.default_rng(0)
    gene_count = int(np.clip(_NULL_CELLS // sample_count, _MIN_NULL_GENES, _MAX_NULL_GENES))
    noise = model.correlate_noise(rng.standard_normal((sample_count, gene_count)))
    null = VarianceComponents.from_values(
        [noise], model, np.ones((gene_count, model.contrast_count))
    )
    df, total_df = null.df[:, 0], null.df[:, 0].sum(keepdims=True)
    # The shares are independent of the pooled variance, whose moments are known.
    shares = np.log(null.squares / null.squares.sum(axis=0) * total_df / null.df)
    mean = shares.mean(axis=1) + compute_log_variance_bias(total_df)
    covariance = np.cov(shares) + trigamma(total_df / 2)
    return mean - compute_log_variance_bias(df), covariance - np.diag(trigamma(df / 2))


def _sum_strata(model: LinearModel, array: Floats) -> Floats:
    """Sum over the first axis, which holds the samples, within each stratum."""
    return (model.membership @ array.reshape(len(array), -1)).reshape(-1, *array.shape[1:])


def _split_tile(
    values: Floats, model: LinearModel, directions: Floats, precisions: Floats | None
) -> tuple[Floats, ...]:
    """Arrays are samples × genes × columns. Complete genes share one pattern on the second axis."""
    stratum, columns, scales = model.layout
    missing = np.isnan(values)
    observed = 1.0 - (missing if missing.any() else missing[:, :1])[..., None]
    row_scales, axis = model.compute_row_scales(observed, precisions)
    counts = _sum_strata(model, axis**2)
    inverse_counts = np.where(counts > 0, 1 / counts, 0)
    # Centring by this fraction of the stratum's mean whitens the values.
    fraction = 1 - np.sqrt(np.maximum(1 - counts * model.compute_shrinkage(counts), 0).round(14))

    def compute_means(array: Floats, multiple: Floats | float = 1) -> Floats:
        return (_sum_strata(model, array * axis) * inverse_counts * multiple)[stratum] * axis

    shifted = np.fmin(values - np.fmax.reduce(values, axis=0), 0)[..., None]
    scaled = columns[:, None] * row_scales, shifted * row_scales
    x, y = (array - compute_means(array, fraction) for array in scaled)
    by_gene = x.transpose(1, 0, 2)
    eigenvalues, axes = np.linalg.eigh(by_gene.mT @ by_gene)
    roots = axes * np.where(eigenvalues > 1e-10, eigenvalues**-0.5, 0)[:, None]
    basis = (by_gene @ roots).transpose(1, 0, 2)  # orthonormal for each gene
    coefficients = np.einsum("sgc,sg->gc", basis, y[..., 0])
    residuals = y - np.einsum("sgc,gc->sg", basis, coefficients)[..., None]
    projected = ((directions / scales)[:, None] @ roots[:, -len(scales) :])[:, 0]
    arrays = np.einsum("sgc,gc->sg", basis, projected)[..., None], residuals, basis
    sources, stratum_leverage = assign_sources(model), axis**2 * inverse_counts[stratum]

    def sum_sources(parts: Sequence[Floats], dimensions: Floats, indices: Ints) -> list[Floats]:
        rows = (indices == np.arange(sources.source_count)[:, None]).astype(float)
        weights, squares, leverages = (np.tensordot(rows, part**2, 1) for part in parts)
        df = rows @ dimensions[..., 0] - leverages.sum(axis=-1)
        return [weights[..., 0], squares[..., 0], df]

    if sources.between is None:
        results = sum_sources(arrays, observed - stratum_leverage, sources.own)
    else:
        means = [compute_means(array) for array in arrays]
        deviations = [array - mean for array, mean in zip(arrays, means, strict=True)]
        within = sum_sources(deviations, observed - stratum_leverage, sources.own)
        between = sum_sources(means, stratum_leverage, sources.between)
        results = [first + second for first, second in zip(within, between, strict=True)]
    weights, squares, df = (np.broadcast_to(r, (len(r), values.shape[1])) for r in results)
    is_exact = squares <= 1e-14 * np.einsum("sgc,sgc->g", y, y)
    return weights, np.where(is_exact, 0, squares), df
