"""A normal prior on a gene's several log variances, and its posterior.

Arrays end with the gene axis; the small matrices are factorised for all genes at once.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from degbench.common.arrays import Floats
from degbench.methods.numerics.across_genes import require_genes, split_range
from degbench.methods.numerics.variance_prior import (
    MIN_TREND_GENES,
    build_spline_basis,
    compute_log_variance_bias,
    trigamma,
)

_MIN_GENES = 10
_MIN_EIGENVALUE = 0.02
_NODES_PER_AXIS = {1: 9, 2: 5, 3: 4}
_TILE_CELLS = 60_000


class JointPrior(NamedTuple):
    means: Floats
    """Sources × genes."""
    covariance: Floats


def _evaluate_distinct(function: Callable[[Floats], Floats], df: Floats) -> Floats:
    """Evaluate an expensive function once per row, if no value is missing."""
    return function(df[:, :1] if (df == df[:, :1]).all() else df)


def fit_joint_prior(
    squares: Floats, df: Floats, mean: Floats, dependence: tuple[Floats, Floats] | None
) -> JointPrior:
    """The mean follows a natural spline of `mean`; the covariance is fitted by moments.

    `dependence` adds to the sampling mean and covariance of independent log chi-squares.
    """
    is_usable = ((df > 0) & (squares > 0)).all(axis=0)
    require_genes(count := int(is_usable.sum()), _MIN_GENES, "that vary in every group")
    df = df[:, is_usable]
    logs = np.log(squares[:, is_usable] / df) - _evaluate_distinct(compute_log_variance_bias, df)
    quantiles = np.arange(4) / 3 if count >= MIN_TREND_GENES else [0.5]
    basis = build_spline_basis(
        np.nan_to_num(mean), np.unique(np.quantile(mean[is_usable], quantiles))
    )
    coefficients, _, rank, _ = np.linalg.lstsq(basis[is_usable], logs.T)
    means = (basis @ coefficients).T
    residuals = logs - means[:, is_usable]
    sampling_variances = _evaluate_distinct(trigamma, df / 2).mean(axis=1)
    covariance = residuals @ residuals.T / (count - rank) - np.diag(sampling_variances)
    if dependence and len(dependence[0]) == len(means):
        means, covariance = means - dependence[0][:, None], covariance - dependence[1]
    eigenvalues, axes = np.linalg.eigh(covariance)
    return JointPrior(means, (axes * np.maximum(eigenvalues, _MIN_EIGENVALUE)) @ axes.T)


@cache
def _get_nodes(dimension: int) -> tuple[Floats, Floats]:
    """Return dimension × nodes and their weights, which integrate over a standard normal."""
    if count := _NODES_PER_AXIS.get(dimension):
        nodes, weights = np.polynomial.hermite_e.hermegauss(count)
        indices = np.array(list(product(range(count), repeat=dimension))).T
        return nodes[indices], weights[indices].prod(axis=0)
    # A full grid would be too large: use fixed mirrored points with the exact covariance.
    half = np.random.default_rng(0).standard_normal((max(32, 2 * dimension), dimension))
    half = np.linalg.qr(half)[0].T * np.sqrt(len(half))
    return np.hstack([half, -half]), np.ones(2 * half.shape[1])


def _invert_factor(precision: Floats, curvature: Floats) -> Floats:
    """Return R, upper triangular per gene, with R·Rᵀ = (precision + diag(curvature))⁻¹."""
    size = len(precision)
    matrix = precision[..., None] + np.eye(size)[..., None] * curvature
    root = np.zeros_like(matrix) + np.eye(size)[..., None]
    for pivot in range(size):  # symmetric elimination, applied to the columns of `root`
        rest, multipliers = (
            slice(pivot + 1, None),
            matrix[pivot, pivot + 1 :] / matrix[pivot, pivot],
        )
        root[:, rest] -= root[:, pivot, None] * multipliers
        matrix[rest, rest] -= matrix[rest, pivot, None] * multipliers
        root[:, pivot] /= np.sqrt(matrix[pivot, pivot])
    return root


def _find_mode(
    squares: Floats, df: Floats, means: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """Return the posterior mode, and a root of the covariance that its curvature implies."""
    mode = np.log((squares + 4 * np.exp(means)) / (df + 4))
    for _ in range(50):
        curvature = squares * np.exp(-mode) / 2
        root = _invert_factor(precision, curvature)
        gradient = curvature - df / 2 - precision @ (mode - means)
        step = np.einsum("ijg,jg->ig", root, np.einsum("ijg,ig->jg", root, gradient))
        sizes = abs(step).max(axis=0)
        if sizes.max() < 1e-4:
            break
        mode += step / np.maximum(sizes / 2, 1)
    return mode, root


def compute_log_moments(
    weights: Floats, squares: Floats, df: Floats, prior: JointPrior
) -> tuple[Floats, Floats]:
    """Return the posterior mean and variance of log Σ weight × variance, for each gene."""
    # The nodes follow the order of the sources, which must not depend on the groups' labels.
    order = np.argsort(prior.means.mean(axis=1))
    weights, squares, df, all_means = (x[order] for x in (weights, squares, df, prior.means))
    precision = np.linalg.inv(prior.covariance[np.ix_(order, order)])
    nodes, node_weights = _get_nodes(len(df))
    log_weights = (np.log(node_weights) + (nodes**2).sum(axis=0) / 2)[:, None]
    moments = np.empty((2, df.shape[1]))
    for tile in split_range(df.shape[1], max(256, _TILE_CELLS // nodes.size)):
        means, tile_squares, tile_df = all_means[:, tile], squares[:, tile], df[:, tile]
        mode, root = _find_mode(tile_squares, tile_df, means, precision)
        logs = mode[:, None] + nodes.T @ root  # sources × nodes × genes
        variances, deviations = np.exp(logs), logs - means[:, None]
        terms = np.tensordot(precision, deviations, 1)
        terms *= deviations
        terms += np.multiply(logs, tile_df[:, None], out=logs)
        terms += np.divide(tile_squares[:, None], variances, out=logs)
        posterior = log_weights - terms.sum(axis=0) / 2
        posterior = np.exp(posterior - posterior.max(axis=0))
        posterior /= posterior.sum(axis=0)
        totals = np.log(np.einsum("kg,kng->ng", weights[:, tile], variances))
        moments[0, tile] = expected = np.einsum("ng,ng->g", totals, posterior)
        moments[1, tile] = np.einsum("ng,ng->g", (totals - expected) ** 2, posterior)
    return moments[0], moments[1]
