"""Common and trended negative-binomial dispersions, by Cox-Reid adjusted profile likelihood."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from degbench.common.arrays import Floats
from degbench.methods.numerics.negative_binomial import (
    compute_log,
    find_structural_zeros,
    fit_coefficients,
    fit_means,
    refine_means,
    split_tiles,
)
from degbench.methods.numerics.weighted_design import WeightedDesign

DISPERSION_GRID = 0.1 * 2.0 ** np.arange(-10, 11)
_INITIAL_DISPERSION = 0.05
_GRID_TOLERANCE = 1e-2  # the last step is taken, so the error left is about its square
_ABUNDANCE_PRIOR_COUNT = 2
_ANCHOR_COUNT = 50


class DispersionFit(NamedTuple):
    common: float
    abundance: Floats
    trended: Floats


def _sum_gamma_terms(counts: Floats) -> Floats:
    """The log-likelihood's terms without μ, as grid × genes, evaluated once per distinct count."""
    from scipy.sparse import csr_array

    distinct, indices = np.unique(counts.T.ravel(), return_inverse=True)
    starts = np.arange(0, counts.size + 1, len(counts))
    occurrences = csr_array((np.ones(counts.size), indices, starts))
    values, shapes = distinct[:, None], 1 / DISPERSION_GRID
    terms = gammaln(values + shapes) - gammaln(shapes) - values * np.log(shapes)
    return np.ascontiguousarray((occurrences @ terms).T)


def compute_profiles(design: WeightedDesign, counts: Floats, library_sizes: Floats) -> Floats:
    """Return the adjusted log-likelihoods as grid × genes, up to a constant for each gene."""
    profiles = _sum_gamma_terms(counts)
    for tile in split_tiles(counts):
        values = np.ascontiguousarray(counts[:, tile])
        means = fit_means(design, values, library_sizes, _INITIAL_DISPERSION)
        is_zero, is_free, df = find_structural_zeros(design, values, means)
        values, means = values * ~is_zero, means * ~is_zero
        for profile, dispersion in zip(profiles[:, tile], DISPERSION_GRID, strict=True):
            means = refine_means(design, values, means, dispersion, _GRID_TOLERANCE)
            inflation = dispersion * means
            inflation += 1
            weights = means / inflation
            pivots = design.factorize(weights).pivots
            profile += np.einsum("sg,sg->g", values, compute_log(weights))
            profile -= np.log(inflation, out=inflation).sum(axis=0) / dispersion
            profile -= np.log(np.where(is_free & (pivots > 0), pivots, 1)).sum(axis=0) / 2
        profiles[:, tile] *= df > 0
    return profiles


def maximize_profiles(profiles: Floats) -> Floats:
    """Return the dispersion at the maximum of a cubic spline through each column."""
    from scipy.interpolate import CubicSpline

    knots = np.arange(len(profiles))
    cubic, square, linear, constant = CubicSpline(knots, profiles).c
    with np.errstate(all="ignore"):  # an interval may have no stationary point
        roots = linear / (np.sqrt(square**2 - 3 * cubic * linear) - square)
    offsets = np.clip(np.nan_to_num(roots), 0, 1)
    peaks = ((cubic * offsets + square) * offsets + linear) * offsets + constant
    positions = np.vstack([np.indices(profiles.shape)[0], knots[:-1, None] + offsets])
    best = np.vstack([profiles, peaks]).argmax(axis=0, keepdims=True)
    return DISPERSION_GRID[0] * np.exp2(np.take_along_axis(positions, best, axis=0)[0])


def compute_trend(profiles: Floats, abundance: Floats, anchors: Floats) -> Floats:
    """Return the dispersion at each of `anchors`, from a tricube mean of the nearest profiles."""
    order, gene_count = np.argsort(abundance), len(abundance)
    abundance, profiles = abundance[order], profiles.T[order]
    width = min(gene_count, int(gene_count * (0.25 + 0.75 * np.sqrt(50 / gene_count))))
    # A window of the nearest genes moves on when the anchor passes the midpoint of its ends.
    starts = np.searchsorted((abundance[:-width] + abundance[width:]) / 2, anchors)
    sums = np.empty((len(anchors), len(DISPERSION_GRID)))
    for row, anchor, start in zip(sums, anchors, starts, strict=True):
        distances = abs(abundance[start : start + width] - anchor)
        distances /= max(distances[0], distances[-1]) + 1e-9  # tied genes keep a positive weight
        weights = 1 - distances * distances * distances
        row[:] = (weights * weights * weights) @ profiles[start : start + width]
    return maximize_profiles(sums.T)


def compute_abundance(counts: Floats, library_sizes: Floats, dispersion: float) -> Floats:
    """Return each gene's average log2 count per million."""
    design = WeightedDesign(np.zeros(len(counts), np.intp), np.empty((len(counts), 0)))
    logs = fit_coefficients(design, counts, library_sizes, dispersion, _ABUNDANCE_PRIOR_COUNT)
    return logs[0] + np.log2(1e6)


def fit_dispersions(design: WeightedDesign, counts: Floats, library_sizes: Floats) -> DispersionFit:
    profiles = compute_profiles(design, counts, library_sizes)
    common = maximize_profiles(profiles.sum(axis=1, keepdims=True)).item()
    abundance = compute_abundance(counts, library_sizes, common)
    # The trend at every gene would take quadratic time. Anchors cover the bulk and the tails.
    fractions = np.linspace(0, 1, _ANCHOR_COUNT)
    even_anchors = abundance.min() + fractions[1:-1] * np.ptp(abundance)
    anchors = np.union1d(np.quantile(abundance, fractions), even_anchors)
    logs = np.log(compute_trend(profiles, abundance, anchors))
    return DispersionFit(common, abundance, np.exp(np.interp(abundance, anchors, logs)))
