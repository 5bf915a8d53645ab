"""Moderated tests built on limma's variance prior."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from degbench.common.arrays import Floats
from degbench.methods.method import Scores, compute_f_scores, compute_t_scores, declare_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.numerics.across_genes import fit_each_dataset
from degbench.methods.numerics.robust_prior import fit_robust_prior
from degbench.methods.numerics.t_tail import compute_t_p_values
from degbench.methods.numerics.variance_prior import fit_prior, moderate_variances
from degbench.methods.statistics.t_tests import compute_welch_scores

_declare_limma = partial(
    declare_method,
    needs="a linear model's residual variances",
    fits_covariates=True,
    supports_several_contrasts=True,
)
type PriorFitter = Callable[..., tuple[Floats | float, Floats]]


def _fit_posterior(
    variance: Floats, df: Floats, fitter: PriorFitter = fit_prior, *mean: Floats
) -> tuple[Floats, Floats, dict[str, Floats]]:
    """Return the moderated variances, their df, and the prior's parameters."""
    prior_df, prior_variance = fit_each_dataset(fitter, variance, df, *mean)
    total_df = np.broadcast_to(df, variance.shape).sum(axis=1, keepdims=True)
    posterior = moderate_variances(variance, df, prior_df, prior_variance)
    return posterior, np.minimum(df + prior_df, total_df), {"d0": prior_df, "s0sq": prior_variance}


def _compute_scores(spec: ModelSpec, fitter: PriorFitter = fit_prior, *mean: Floats) -> Scores:
    """The moderated t test of one contrast, or the moderated F test of several."""
    if spec.model.contrast_count == 1:
        fit = spec.contrast_fit
        variance, df, prior = _fit_posterior(fit.variance, fit.df, fitter, *mean)
        return compute_t_scores(fit.estimate, fit.unscaled_variance * variance, df, **prior)
    joint_fit = spec.model_fit
    variance, _, prior = _fit_posterior(joint_fit.variance, joint_fit.df, fitter, *mean)
    scores = compute_f_scores(
        joint_fit, joint_fit.explained_squares / variance, joint_fit.df + prior["d0"]
    )
    return replace(scores, parameters=prior)


@_declare_limma("limma", "Smyth 2004", has_fast_refit=True)
def limma(spec: ModelSpec) -> Scores:
    return _compute_scores(spec)


@_declare_limma("voom", "Law et al. 2014", needs="counts", needs_counts=True)
def voom(spec: ModelSpec) -> Scores:
    return _compute_scores(spec.weighted)


@_declare_limma("limma trend", "Law et al. 2014")
def limma_trend(spec: ModelSpec) -> Scores:
    return _compute_scores(spec, fit_prior, spec.mean)


@_declare_limma("limma robust", "Phipson et al. 2016")
def limma_robust(spec: ModelSpec) -> Scores:
    return _compute_scores(spec, fit_robust_prior)


@_declare_limma("limma trend, robust", "Phipson et al. 2016")
def limma_trend_robust(spec: ModelSpec) -> Scores:
    return _compute_scores(spec, fit_robust_prior, spec.mean)


@_declare_limma(
    "treat",
    "McCarthy and Smyth 2009",
    supports_several_contrasts=False,
    caveat="It tests for a change beyond a threshold, so it calls fewer genes by design.",
)
def treat(spec: ModelSpec) -> Scores:
    scores = _compute_scores(spec)
    assert scores.standard_error is not None and scores.df is not None
    abs_t, df = abs(scores.statistic), scores.df
    threshold = spec.options.treat_threshold / scores.standard_error

    def compute_p_values() -> Floats:
        near, far = (compute_t_p_values(t, df) / 2 for t in (abs_t - threshold, abs_t + threshold))
        return np.minimum(np.where(abs_t > threshold, near, 1 - near) + far, 1)  # rounding

    excess = np.sign(scores.statistic) * np.maximum(abs_t - threshold, 0)
    return replace(scores, statistic=excess + 0.0, tail=compute_p_values)  # + 0.0 turns −0 into 0


@declare_method("Moderated Welch", "degbench, with the prior of Smyth 2004", has_fast_refit=True)
def moderated_welch(spec: ModelSpec) -> Scores:
    reference, test = (_fit_posterior(group.variance, group.df) for group in spec.summaries.groups)
    return compute_welch_scores(spec.summaries, [reference[0], test[0]], [reference[1], test[1]])
