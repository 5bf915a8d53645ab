"""Negative-binomial regression with a log link, for all genes at once.

Counts and means are samples × genes, and library sizes samples × 1. A dispersion is one number, or
one per gene. A fit is represented by its means, which stay finite when a coefficient does not.
"""

from collections.abc import Iterator

import numpy as np

from degbench.common.arrays import Bools, Floats
from degbench.methods.numerics.across_genes import CACHE_CELLS, split_range
from degbench.methods.numerics.weighted_design import WeightedDesign

POISSON_DISPERSION = 1e-30
"""It gives the Poisson limit to rounding error, with no division by zero."""
_STRUCTURAL_ZERO = 1e-4
_MAX_ITERATIONS = 100
_MAX_STEP = 1.5
_TINY = 1e-300


def split_tiles(counts: Floats) -> Iterator[slice]:
    return split_range(counts.shape[1], max(64, CACHE_CELLS // len(counts)))


def compute_log(values: Floats) -> Floats:
    """A logarithm that is finite at 0, so that 0·log 0 is 0."""
    shifted = values + _TINY
    return np.log(shifted, out=shifted)


def _differentiate_likelihood(
    counts: Floats, means: Floats, dispersion: Floats | float
) -> tuple[Floats, Floats]:
    """Return the gradient (y − μ)/(1 + φμ) and the curvature μ(1 + φy)/(1 + φμ)², in log μ."""
    shrinkage = dispersion * means
    shrinkage += 1
    np.reciprocal(shrinkage, out=shrinkage)
    gradient = counts - means
    gradient *= shrinkage
    curvature = dispersion * gradient
    curvature += 1
    curvature *= shrinkage
    curvature *= means
    return gradient, curvature


def _limit_steps(steps: Floats, means: Floats, dispersion: Floats | float) -> None:
    """Shorten Newton steps of the log means in place, so that each lowers the deviance.

    A step of t multiplies a sample's curvature by at most exp|t|, which proves descent up to
    |t| = 1.79 without evaluating the deviance. Where φμ < 1, a negative step only
    lowers the curvature, and needs no limit.
    """
    if max(steps.max(), -steps.min()) > _MAX_STEP:
        lengths = np.where(dispersion * means > 1, abs(steps), steps) * (means > 0)
        steps *= _MAX_STEP / np.maximum(lengths.max(axis=0), _MAX_STEP)
        np.minimum(steps, _MAX_STEP, out=steps)  # a mean of 0 times an overflow would be NaN


def refine_means(
    design: WeightedDesign,
    counts: Floats,
    means: Floats,
    dispersion: Floats | float,
    tolerance: float = 1e-9,
) -> Floats:
    """Take Newton steps from `means` until one would lower the deviance by under `tolerance`.

    A mean of 0 stays 0, which drops its sample from the fit.
    """
    result, active = means, np.arange(counts.shape[1])
    for _ in range(_MAX_ITERATIONS):
        gradient, curvature = _differentiate_likelihood(counts, means, dispersion)
        steps = design.compute_fitted(curvature, gradient)
        is_active = np.einsum("sg,sg->g", steps, gradient) > tolerance
        _limit_steps(steps, means, dispersion)
        means = np.multiply(np.exp(steps, out=steps), means, out=steps)
        if len(active) < result.shape[1]:
            result[:, active] = means
        else:
            result = means
        if not (active_count := np.count_nonzero(is_active)):
            break
        if active_count < len(active) / 2:  # otherwise the copies cost more than they save
            counts, means = counts.compress(is_active, axis=1), means.compress(is_active, axis=1)
            active = active[is_active]
            if isinstance(dispersion, np.ndarray):
                dispersion = dispersion[is_active]
    return result


def fit_means(
    design: WeightedDesign, counts: Floats, library_sizes: Floats, dispersion: Floats | float
) -> Floats:
    """Return the means that minimise the deviance."""
    means, dispersions = np.empty(counts.shape), np.broadcast_to(dispersion, counts.shape[1])
    for tile in split_tiles(counts):
        values = np.ascontiguousarray(counts[:, tile])
        positive = values + 0.25
        weights = positive / (1 + dispersions[tile] * positive)
        logs = design.compute_fitted(weights, weights * np.log(positive / library_sizes))
        means[:, tile] = refine_means(
            design, values, library_sizes * np.exp(logs), dispersions[tile]
        )
    return means


def fit_coefficients(
    design: WeightedDesign,
    counts: Floats,
    library_sizes: Floats,
    dispersion: Floats | float,
    prior_count: float,
) -> Floats:
    """Return coefficients × genes in log2 units. `prior_count` keeps them finite."""
    priors = prior_count * library_sizes / library_sizes.mean()
    sizes = library_sizes + 2 * priors
    logs = np.log2(fit_means(design, counts + priors, sizes, dispersion) / sizes)
    return design.solve(np.ones_like(logs), logs)


def compute_deviance(counts: Floats, means: Floats, dispersion: Floats | float) -> Floats:
    log_ratios = np.log1p(dispersion * (counts - means) / (1 + dispersion * means))
    terms = counts * compute_log(counts / (means + _TINY)) - (counts + 1 / dispersion) * log_ratios
    return np.maximum(2 * terms.sum(axis=0), 0)


def find_structural_zeros(
    design: WeightedDesign, counts: Floats, means: Floats
) -> tuple[Bools, Bools, Floats]:
    """Return the zeros that the fit reproduces, and without them the free coefficients and df."""
    is_zero = (counts < _STRUCTURAL_ZERO) & (means < _STRUCTURAL_ZERO)
    weights = np.where(is_zero, 0.0, 1.0)
    is_free = design.factorize(weights).pivots > 0
    return is_zero, is_free, weights.sum(axis=0) - is_free.sum(axis=0)
