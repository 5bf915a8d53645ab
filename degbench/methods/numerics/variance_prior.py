"""The scaled inverse chi-square prior on gene variances, fitted by moments of their logs."""

import numpy as np
from scipy.special import digamma, zeta

from degbench.common.arrays import Floats
from degbench.methods.numerics.across_genes import compute_quantile, evaluate_by_df, require_genes

MIN_TREND_GENES = 30


def trigamma(x: Floats) -> Floats:
    return zeta(2, x)


def compute_log_variance_bias(df: Floats) -> Floats:
    """E[log s²] − log σ²."""
    return digamma(df / 2) - np.log(df / 2)


def invert_trigamma(values: Floats) -> Floats:
    """Newton's method on 1/trigamma, which is nearly linear. `values` must be positive."""
    x = 0.5 + 1 / values
    for _ in range(100):
        current = zeta(2, x)
        step = current * (current / values - 1) / (2 * zeta(3, x))
        x = x + step
        if np.all(abs(step) < 1e-14 * x):
            break
    return x


def solve_prior_df(excess: float) -> float:
    """Return the prior df that adds `excess` to the variance of the log variances."""
    return 2 * float(invert_trigamma(np.array(excess))) if excess > 1e-12 else np.inf


def floor_variances(variance: Floats, median_fraction: float) -> Floats:
    return np.maximum(variance, median_fraction * (compute_quantile(variance, 0.5).item() or 1))


def fit_lowess(y: Floats, x: Floats, span: float, iterations: int) -> Floats:
    from statsmodels.nonparametric.smoothers_lowess import lowess

    return lowess(y, x, frac=span, it=iterations, delta=0.01 * np.ptp(x), return_sorted=False)


def build_spline_basis(x: Floats, knots: Floats) -> Floats:
    """A basis of the cubic splines on these knots that are linear beyond the outer ones."""
    if len(knots) < 2:
        return np.ones((len(x), 1))
    x, knots = ((values - knots[0]) / np.ptp(knots) for values in (x, knots))
    excess = np.maximum(x - knots[:, None], 0)
    cubes = excess * excess * excess
    pieces = (cubes[:-1] - cubes[-1]) / (1 - knots[:-1, None])
    return np.vstack([np.ones_like(x), x, pieces[:-1] - pieces[-1]]).T


def fit_prior(variance: Floats, df: Floats, mean: Floats | None = None) -> tuple[float, Floats]:
    """One data set's prior df and variance. Given `mean`, the variance follows a trend on it."""
    fitted = df > 0
    gene_count = np.count_nonzero(fitted)
    require_genes(gene_count, 2 if mean is None else MIN_TREND_GENES, "with a residual variance")
    variance, df = floor_variances(variance[fitted], 1e-5), df[fitted]
    logs = np.log(variance) - evaluate_by_df(compute_log_variance_bias, df)
    if mean is None:
        location, spread = logs.mean(keepdims=True), logs.var(ddof=1)
    else:
        basis = build_spline_basis(mean, np.unique(np.quantile(mean[fitted], np.arange(4) / 3)))
        coefficients, _, rank, _ = np.linalg.lstsq(basis[fitted], logs)
        location = basis @ coefficients
        spread = np.square(logs - location[fitted]).sum() / (gene_count - rank)
    prior_df = solve_prior_df(spread - evaluate_by_df(lambda d: trigamma(d / 2), df).mean())
    if prior_df < np.inf:
        return prior_df, np.exp(location + compute_log_variance_bias(np.array(prior_df)))
    return prior_df, variance.mean(keepdims=True) if mean is None else np.exp(location)


def moderate_variances(
    variance: Floats, df: Floats, prior_df: Floats, prior_variance: Floats
) -> Floats:
    """The posterior variance. A gene without residual df takes the prior's."""
    weight = df / (df + prior_df)
    return weight * np.fmax(variance, 0) + (1 - weight) * prior_variance
