"""The random variance model: limma's form of prior, fitted by maximum likelihood."""

import numpy as np
from scipy.special import digamma

from degbench.common.arrays import Floats
from degbench.methods.method import Scores, compute_t_scores, declare_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.numerics.across_genes import fit_each_dataset, mask_ineligible, require_genes
from degbench.methods.numerics.quadrature import compute_variance_nodes
from degbench.methods.numerics.variance_prior import moderate_variances

_LOG_SHAPES = np.log([1e-3, 1e6])


def _fit_gamma(variance: Floats, df: Floats) -> tuple[float, float]:
    """The shape and scale of the precisions, from the two score equations."""
    from scipy.optimize import brentq

    fitted = variance > 0
    require_genes(np.count_nonzero(fitted), 2, "that vary")
    nodes = compute_variance_nodes(variance[fitted], df[fitted])
    half_df = nodes.df / 2
    half_squares = half_df * nodes.variance
    total = nodes.weight @ half_df
    log_precisions = -np.log(nodes.variance.max()) - 1, -np.log(nodes.variance.min()) + 1

    def fit_scale(shape: float) -> float:
        weight = nodes.weight * (shape + half_df)

        def score_scale(log_precision: float) -> float:
            scaled = half_squares * (np.exp(log_precision) / shape)
            return np.log(weight @ (scaled / (1 + scaled)) / total)

        return np.exp(brentq(score_scale, *log_precisions, xtol=1e-14)) / shape

    def score_shape(log_shape: float) -> float:
        shape = np.exp(log_shape)
        # The digamma difference cancels for large shapes, where its series is accurate enough.
        if shape < 1e3:
            gain = digamma(shape + half_df) - digamma(shape)
        else:
            gain = np.log1p(half_df / (shape - 0.5))
            gain += (1 / (shape + half_df - 0.5) ** 2 - 1 / (shape - 0.5) ** 2) / 24
        loss = np.log1p(half_squares * fit_scale(shape))
        return shape * (1 + shape) * (nodes.weight @ (gain - loss))

    is_capped = score_shape(_LOG_SHAPES[1]) >= 0
    shape = np.exp(_LOG_SHAPES[1] if is_capped else brentq(score_shape, *_LOG_SHAPES, xtol=1e-10))
    return shape, fit_scale(shape)


@declare_method("RVM", "Wright and Simon 2003")
def rvm(spec: ModelSpec) -> Scores:
    fit = spec.summaries.pooled_fit
    variance = mask_ineligible(fit.variance, ~np.isnan(fit.estimate))
    shape, scale = fit_each_dataset(_fit_gamma, variance, fit.df)
    posterior = moderate_variances(variance, fit.df, 2 * shape, 1 / (shape * scale))
    squared_error = fit.unscaled_variance * mask_ineligible(posterior, fit.df > 0)
    return compute_t_scores(fit.estimate, squared_error, fit.df + 2 * shape, a=shape, b=scale)
