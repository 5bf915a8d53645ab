"""Tests whose prior variance comes from genes of similar intensity."""

import numpy as np

from degbench.common.arrays import Floats
from degbench.methods.method import Scores, compute_t_scores, declare_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.numerics import across_genes, variance_prior
from degbench.methods.numerics.across_genes import evaluate_by_df, fit_each_dataset
from degbench.methods.numerics.variance_prior import compute_log_variance_bias, trigamma

_HALF_WINDOW = 50
_PRIOR_COUNT = 10


def _compute_local_sd(mean: Floats, variance: Floats) -> tuple[Floats]:
    """The mean standard deviation in a window of the genes sorted by their mean."""
    indices = np.flatnonzero(~np.isnan(variance))
    keys = mean[indices].round(9)
    order = np.argsort(keys, kind="stable")
    indices, keys = indices[order], keys[order]
    centre = (keys.searchsorted(keys, "left") + keys.searchsorted(keys, "right") - 1) // 2
    start = np.maximum(centre - _HALF_WINDOW, 0)
    stop = np.minimum(centre + _HALF_WINDOW + 1, len(indices))
    cumulative = np.append(0, np.sqrt(variance[indices]).cumsum())
    local_sd = np.full_like(variance, np.nan)
    local_sd[indices] = (cumulative[stop] - cumulative[start]) / (stop - start)
    return (local_sd,)


@declare_method("Cyber-T", "Baldi and Long 2001")
def cyber_t(spec: ModelSpec) -> Scores:
    fit = spec.summaries.pooled_fit
    squares = np.zeros_like(fit.estimate)
    for group in spec.summaries.groups:
        (local_sd,) = fit_each_dataset(_compute_local_sd, group.mean, group.variance)
        regularized = (_PRIOR_COUNT * local_sd**2 + group.squares) / (_PRIOR_COUNT + group.df - 1)
        squares += group.df * regularized
    squared_error = fit.unscaled_variance * squares / fit.df
    return compute_t_scores(fit.estimate, squared_error, fit.df + 2 * _PRIOR_COUNT - 2)


def _fit_smooth_prior(variance: Floats, df: Floats, mean: Floats) -> tuple[float, Floats]:
    fitted = variance > 0
    gene_count = int(np.count_nonzero(fitted))
    across_genes.require_genes(gene_count, 10, "that vary")
    df = df[fitted]
    logs = np.log(variance[fitted]) - evaluate_by_df(compute_log_variance_bias, df)
    trend = np.full_like(variance, np.nan)
    trend[fitted] = variance_prior.fit_lowess(logs, mean[fitted], 0.3, 0)
    excess = np.mean((logs - trend[fitted]) ** 2 - evaluate_by_df(lambda d: trigamma(d / 2), df))
    # The method searches a grid of tenths; the optimum is one of the two beside the root.
    root = min(variance_prior.solve_prior_df(float(excess)), gene_count)
    candidates = np.clip((np.floor(10 * root) + np.arange(2)) / 10, 0.1, gene_count)
    prior_df = candidates[abs(trigamma(candidates / 2) - excess).argmin()]
    return prior_df, np.exp(trend + compute_log_variance_bias(prior_df))


@declare_method("IBMT", "Sartor et al. 2006")
def ibmt(spec: ModelSpec) -> Scores:
    fit = spec.summaries.pooled_fit
    variance = across_genes.mask_ineligible(fit.variance, ~np.isnan(fit.estimate))
    prior_df, prior = fit_each_dataset(_fit_smooth_prior, variance, fit.df, spec.mean)
    posterior = variance_prior.moderate_variances(variance, fit.df, prior_df, prior)
    squared_error = fit.unscaled_variance * posterior
    return compute_t_scores(fit.estimate, squared_error, fit.df + prior_df, d0=prior_df)
