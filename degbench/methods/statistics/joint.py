"""The joint test: one empirical prior on all of a gene's variances, which it does not pool."""

from functools import cache

import numpy as np

from degbench.common.arrays import Floats
from degbench.methods.method import Scores, compute_f_scores, compute_t_scores, declare_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.model.variance_components import simulate_dependence
from degbench.methods.numerics.joint_prior import JointPrior, compute_log_moments, fit_joint_prior
from degbench.methods.numerics.variance_prior import compute_log_variance_bias, invert_trigamma

_LOG_VARIANCES = np.linspace(-16, 5, 4201)


@cache
def _tabulate_chi_square() -> tuple[Floats, Floats]:
    """The log df and log bias of the chi-squares whose logs have these `_LOG_VARIANCES`."""
    df = 2 * invert_trigamma(np.exp(_LOG_VARIANCES))
    return np.log(df), compute_log_variance_bias(df)


def fit_spec_prior(spec: ModelSpec, index: int) -> JointPrior:
    """Fit the prior of data set `index`."""
    parts, mean = spec.components[index], np.broadcast_to(spec.mean, spec.summaries.shape)[index]
    return fit_joint_prior(parts.squares, parts.df, mean, simulate_dependence(spec.model))


def _moderate_variances(spec: ModelSpec, index: int) -> tuple[Floats, Floats]:
    """Return the squared standard error and its df, by a scaled inverse chi-square's moments."""
    parts, prior = spec.components[index], fit_spec_prior(spec, index)
    log_mean, log_variance = compute_log_moments(parts.weights, parts.squares, parts.df, prior)
    log_df, bias = (
        np.interp(np.log(log_variance), _LOG_VARIANCES, y) for y in _tabulate_chi_square()
    )
    return np.exp(log_mean + bias), np.exp(log_df)


@declare_method(
    "Joint t",
    "degbench, after Ignatiadis and Sen 2023",
    needs="each group's residual variance",
    fits_covariates=True,
    supports_several_contrasts=True,
    has_fast_refit=True,
)
def joint_t(spec: ModelSpec) -> Scores:
    """Several contrasts are tested by Scheffé's rule, on the combination that F would choose."""
    spec = spec.weighted
    results = (_moderate_variances(spec, index) for index in range(spec.batch_size))
    squared_error, df = map(np.stack, zip(*results, strict=True))
    if spec.model.contrast_count == 1:
        return compute_t_scores(spec.contrast_fit.estimate, squared_error, df)
    return compute_f_scores(spec.model_fit, spec.model_fit.explained_squares**2 / squared_error, df)
