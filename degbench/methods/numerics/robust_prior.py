"""The variance prior fitted to winsorised log variances, with fewer df for outlying genes."""

from functools import cache

import numpy as np
from scipy import special

from degbench.common.arrays import Floats
from degbench.common.errors import MethodError
from degbench.methods.numerics.across_genes import compute_quantile
from degbench.methods.numerics.variance_prior import fit_lowess, fit_prior, floor_variances

_CLIP_LIMITS = np.array([0.05, 0.9])
_CLIPPED_MASS = _CLIP_LIMITS[0], 1 - _CLIP_LIMITS[1]
_get_legendre_rule = cache(special.roots_legendre)


def _compute_f_tail(df: Floats | float, prior_df: float, ratio: Floats, upper: bool) -> Floats:
    if prior_df == np.inf:
        return (special.chdtrc if upper else special.chdtr)(df, df * ratio)
    return (special.fdtrc if upper else special.fdtr)(df, prior_df, ratio)


def _invert_f_tail(df: float, prior_df: float, tail: Floats, upper: bool) -> Floats:
    """Invert the smaller tail directly, so that extreme probabilities keep their precision."""
    if prior_df == np.inf:
        return (special.gammainccinv if upper else special.gammaincinv)(df / 2, tail) * 2 / df
    return 1 / special.fdtri(prior_df, df, tail) if upper else special.fdtri(df, prior_df, tail)


def _compute_log_tail(df: float, prior_df: float, ratio: float) -> float:
    """log P(F > ratio), from the first term of its series where the tail itself underflows."""
    tail = special.fdtrc(df, prior_df, ratio)
    if tail > 0:
        return np.log(tail)
    a, b, x = prior_df / 2, df / 2, prior_df / (prior_df + df * ratio)
    return a * np.log(x) + (b - 1) * np.log1p(-x) - np.log(a) - special.betaln(a, b)


def _compute_clipped_moments(df: float, prior_df: float) -> tuple[float, float]:
    """The mean and variance of log F, clipped at its own quantiles."""
    low, high = np.log(_invert_f_tail(df, prior_df, _CLIP_LIMITS, upper=False))
    nodes, weights = _get_legendre_rule(64)
    logs = low + (high - low) * ((nodes + 1) / 2)
    scaled = df * np.exp(logs)
    decay = scaled if prior_df == np.inf else (df + prior_df) * np.log1p(scaled / prior_df)
    log_density = (df * logs - decay) / 2
    mass = weights * np.exp(log_density - log_density.max())
    mass = np.append(mass * np.ptp(_CLIP_LIMITS) / mass.sum(), _CLIPPED_MASS)
    logs = np.append(logs, [low, high])
    centre = mass @ logs
    return centre, mass @ (logs - centre) ** 2


def _convert_to_max_df(ratio: Floats, df: Floats, prior_df: float) -> Floats:
    """Replace each variance ratio by the one of equal tail probability at the largest df."""
    ratio, is_lower = ratio.copy(), df < df.max()
    for upper, mask in ((True, is_lower & (ratio > 1)), (False, is_lower & (ratio <= 1))):
        tail = np.maximum(_compute_f_tail(df[mask], prior_df, ratio[mask], upper), 1e-300)
        ratio[mask] = _invert_f_tail(df.max(), prior_df, tail, upper)
    return ratio


def _compute_gene_dfs(ratio: Floats, df: float, prior_df: float) -> Floats:
    """Lower the prior df of genes whose variance is too large for their rank."""
    gene_count, order = len(ratio), np.argsort(-ratio)
    descending = ratio[order]
    first, last = (np.searchsorted(-descending, -descending, side) for side in ("left", "right"))
    tail = _compute_f_tail(df, prior_df, descending, upper=True)
    inlier = np.minimum(1, gene_count * tail / ((first + last) / 2))
    if prior_df == np.inf:
        dfs = np.where(inlier < 1, inlier * gene_count * df, np.inf)
    else:
        outlier_df = prior_df
        for _ in range(2):
            outlier_df *= np.log(0.5) / _compute_log_tail(df, outlier_df, descending[0])
        dfs = inlier * prior_df + (1 - inlier) * outlier_df
        leading_means = dfs.cumsum() / np.arange(1, gene_count + 1)
        dfs[: leading_means.argmin() + 1] = leading_means.min()
    result = np.empty(gene_count)
    result[order] = np.maximum.accumulate(dfs)
    return result


def fit_robust_prior(
    variance: Floats, df: Floats, mean: Floats | None = None
) -> tuple[Floats, Floats]:
    """One data set's prior df and variance, per gene."""
    from scipy.optimize import brentq

    fitted = df > 0
    if compute_quantile(variance, 0.5).item() == 0:
        raise MethodError("more than half of the genes have zero variance")
    variance = floor_variances(variance, 1e-12)
    initial_df, initial_variance = fit_prior(variance, df, mean)
    initial_variance = np.broadcast_to(initial_variance, df.shape)
    scale = initial_variance[fitted]
    logs = np.log(scale * _convert_to_max_df(variance[fitted] / scale, df[fitted], initial_df))
    if mean is None:
        trim_count = len(logs) // 10
        location = np.full(len(df), np.sort(logs)[trim_count : len(logs) - trim_count].mean())
    else:
        smooth, order = fit_lowess(logs, mean[fitted], 0.4, 3), np.argsort(mean[fitted])
        location = np.interp(mean, mean[fitted][order], smooth[order])
    residuals = logs - location[fitted]
    clipped = np.clip(residuals, *np.quantile(residuals, _CLIP_LIMITS))
    # brentq leaves its callback in a reference cycle, so it must not capture an array.
    common_df, clipped_variance = df.max(), clipped.var(ddof=1)

    def compute_excess(inverse_df: float) -> float:
        prior_df = 1 / inverse_df if inverse_df else np.inf
        return _compute_clipped_moments(common_df, prior_df)[1] - clipped_variance

    if compute_excess(0) >= 0:
        prior_df = np.inf
    elif initial_df == np.inf:
        return np.full(len(df), initial_df), initial_variance
    elif compute_excess(1 / initial_df) <= 0:
        prior_df = initial_df
    else:
        prior_df = 1 / brentq(compute_excess, 0, 1 / initial_df)
    location += clipped.mean() - _compute_clipped_moments(common_df, prior_df)[0]
    dfs = np.full(len(df), prior_df)
    dfs[fitted] = _compute_gene_dfs(np.exp(logs - location[fitted]), common_df, prior_df)
    return dfs, np.exp(location)
