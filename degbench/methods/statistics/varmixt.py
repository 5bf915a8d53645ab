"""VarMixt: genes fall into a few classes of equal variance, found by EM and BIC."""

import numpy as np
from scipy.special import gammaln, ndtr

from degbench.common.arrays import Floats
from degbench.methods.method import Scores, declare_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.numerics.across_genes import fit_each_dataset, mask_ineligible, require_genes
from degbench.methods.numerics.quadrature import compute_variance_nodes

_MAX_CLASSES = 20


def fit_classes(variance: Floats, df: Floats) -> tuple[Floats, float]:
    """Return the selected classes, in the layout of `run_em`, and their log-likelihood.

    EM stops long before convergence, so the tolerances are part of the method.
    """
    from degbench.methods.numerics.varmixt_em import run_em

    gene_count = len(variance)
    require_genes(gene_count, 3, "that vary and have two values per group")
    rule = compute_variance_nodes(variance, df)
    half_df = rule.df / 2
    squares = rule.df * rule.variance
    terms = (half_df - 1) * np.log(squares) - half_df * np.log(2) - gammaln(half_df)
    nodes, constant, ordered = np.array(rule), rule.weight @ terms, np.sort(variance)
    best, best_bic = np.empty((4, 0)), np.inf
    for count in range(2, min(_MAX_CLASSES, gene_count) + 1):
        classes = np.full((4, count), 1 / count)
        classes[1] = [block.mean() for block in np.array_split(ordered, count)]
        bic = (2 * count - 1) * np.log(gene_count) - 2 * run_em(nodes, constant, classes, 1e-6)
        if bic > best_bic:
            break
        best, best_bic = classes, bic
    return best, run_em(nodes, constant, best, 1e-8)


def _score_dataset(standardized: Floats, variance: Floats, df: Floats) -> tuple[Floats, Floats]:
    fitted = variance > 0
    (_, variances, old_weights, old_variances), _ = fit_classes(variance[fitted], df[fitted])
    deviance = variance / old_variances[:, None] + np.log(old_variances)[:, None]
    log_density = np.log(old_weights)[:, None] - df / 2 * deviance
    posterior = np.exp(log_density - log_density.max(axis=0))
    posterior /= posterior.sum(axis=0)
    tails = ndtr(abs(standardized) * (-1 / np.sqrt(variances))[:, None])
    p = np.minimum(2 * np.einsum("kg,kg->g", posterior, tails), 1)
    return standardized / np.sqrt(variances @ posterior), p


@declare_method("VarMixt", "Delmar et al. 2005")
def varmixt(spec: ModelSpec) -> Scores:
    fit = spec.summaries.pooled_fit
    eligible = (fit.variance > 0) & ~np.isnan(spec.summaries.variances[0])
    variance = mask_ineligible(fit.variance, eligible)
    standardized = fit.estimate / np.sqrt(fit.unscaled_variance)
    score, p = fit_each_dataset(_score_dataset, standardized, variance, fit.df)
    return Scores(score, tail=lambda: p)
