"""Tests that regularise the standard errors with a mean or quantile over all genes."""

from collections.abc import Iterable

import numpy as np

from degbench.common.arrays import Floats
from degbench.methods.method import Scores, compute_t_scores, declare_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.model.summaries import GroupSummaries
from degbench.methods.numerics import across_genes
from degbench.methods.numerics.across_genes import compute_mean, compute_quantile


@declare_method(
    "Shrinkage t", "Opgen-Rhein and Strimmer 2007", needs="complete rows", gives_p_values=False
)
def shrinkage_t(spec: ModelSpec) -> Scores:
    """Shrinks the pooled variances towards their median, by a James-Stein weight."""
    summaries, size = spec.summaries, sum(spec.group_sizes)
    squares = summaries.mask_incomplete(summaries.squares)
    variance = squares / (size - 1)
    sampling_variance = size / (size - 1) ** 3 * (summaries.fourth_powers - squares**2 / size)
    target = compute_quantile(variance, 0.5)
    weight = np.fmin(1, compute_mean(sampling_variance) / compute_mean((variance - target) ** 2))
    shrunk = (weight * target + (1 - weight) * variance) * (size - 1) / (size - 2)
    error = np.sqrt(summaries.unscaled_variance * shrunk)
    return Scores(summaries.difference / error, parameters={"lambda": weight})


@declare_method(
    "SMVar†",
    "Jaffrézic et al. 2007",
    caveat="† As published it is too liberal in small samples: about 7.6% false positives at a "
    "nominal 5% with five per group.",
)
def smvar(spec: ModelSpec) -> Scores:
    """Shrinks each group's log variances towards their mean."""
    eligible = (spec.summaries.variances[0] > 0) & (spec.summaries.variances[1] > 0)
    gene_count = np.count_nonzero(eligible, axis=1, keepdims=True)
    across_genes.require_genes(gene_count.min(), 2, "that vary in both groups")
    squared_error, uncertainty = np.zeros((2, *eligible.shape))
    for group in spec.summaries.groups:
        logs = np.log(across_genes.mask_ineligible(group.variance, eligible))
        centre = compute_mean(logs)
        logs -= centre
        spread = compute_mean(logs * logs) * gene_count / (gene_count - 1)
        # Not floored at zero, as published: a negative value can leave the p-value missing.
        excess = spread - 2 / group.df
        term = np.exp(centre + excess / spread * logs) / group.count
        squared_error += term
        uncertainty += term * term / (1 / excess + group.df / 2)
    df = 2 * squared_error**2 / uncertainty
    return compute_t_scores(spec.summaries.difference, squared_error, df)


def _compute_t_type(summaries: GroupSummaries, variances: Iterable[Floats]) -> Scores:
    error, test_term = (v * (1 / n) for v, n in zip(variances, summaries.counts, strict=True))
    error += test_term
    np.sqrt(error, out=error)
    offset = compute_quantile(error, 0.9)
    error += offset
    return Scores(np.divide(summaries.difference, error, out=error), parameters={"a0": offset})


def _stabilize_variances(variance: Floats) -> Floats:
    """The harmonic mean of each variance and the mean variance."""
    mean_variance = compute_mean(variance)
    # The smallest positive double keeps a group that is constant in every gene at zero.
    shrunk = variance + np.maximum(mean_variance, np.finfo(variance.dtype).tiny)
    np.divide(variance, shrunk, out=shrunk)
    shrunk *= 2 * mean_variance
    return shrunk


@declare_method("t-type", "Pan et al. 2003", gives_p_values=False)
def t_type(spec: ModelSpec) -> Scores:
    return _compute_t_type(spec.summaries, spec.summaries.variances)


@declare_method("Stabilised t-type", "Hirakawa et al. 2008", gives_p_values=False)
def stabilized_t_type(spec: ModelSpec) -> Scores:
    return _compute_t_type(spec.summaries, map(_stabilize_variances, spec.summaries.variances))


@declare_method("Stabilised t-type (prose)", "Hirakawa et al. 2008", gives_p_values=False)
def stabilized_t_type_prose(spec: ModelSpec) -> Scores:
    """Follows the paper's text, which keeps small variances; its formula increases them."""
    variances = (np.minimum(v, _stabilize_variances(v)) for v in spec.summaries.variances)
    return _compute_t_type(spec.summaries, variances)
