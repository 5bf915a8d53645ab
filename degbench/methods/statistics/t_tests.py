"""Tests that use only each gene's own means and variances."""

import numpy as np

from degbench.common.arrays import Floats
from degbench.methods.method import Scores, compute_t_scores, declare_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.model.summaries import GroupSummaries
from degbench.methods.numerics.across_genes import mask_ineligible


def compute_welch_scores(
    summaries: GroupSummaries, variances: list[Floats], dfs: list[Floats]
) -> Scores:
    """Welch's statistic with Satterthwaite's df, from any estimate of the two variances."""
    reference, test = map(np.divide, variances, summaries.counts, strict=True)
    total = reference + test
    df = total**2 / (reference**2 / dfs[0] + test**2 / dfs[1])
    return compute_t_scores(summaries.difference, total, df)


@declare_method("Welch", "Welch 1947", has_permutation_fdr=True)
def welch(spec: ModelSpec) -> Scores:
    dfs = [group.df for group in spec.summaries.groups]
    return compute_welch_scores(spec.summaries, spec.summaries.variances, dfs)


@declare_method("ANOVA", "Student 1908")
def anova(spec: ModelSpec) -> Scores:
    fit = spec.summaries.pooled_fit
    return compute_t_scores(fit.estimate, fit.unscaled_variance * fit.variance, fit.df)


@declare_method("Golub", "Golub et al. 1999", gives_p_values=False)
def golub(spec: ModelSpec) -> Scores:
    spread = np.sqrt(spec.summaries.variances[0]) + np.sqrt(spec.summaries.variances[1])
    return Scores(spec.summaries.difference / mask_ineligible(spread, spread > 0))


@declare_method("Fold change", "the difference of means", needs="means", gives_p_values=False)
def fold_change(spec: ModelSpec) -> Scores:
    return Scores(spec.summaries.difference)
