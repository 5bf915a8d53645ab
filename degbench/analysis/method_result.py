"""Per-gene statistic, p-value and FDR of one method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from degbench.common.arrays import Floats
from degbench.common.errors import MethodError
from degbench.methods.method import Method, Scores
from degbench.methods.model.spec import ModelSpec
from degbench.methods.null_distribution import NullDistribution, compute_null_distributions
from degbench.methods.numerics.multiplicity import adjust_p_values


@dataclass(frozen=True)
class MethodResult:
    method: Method
    scores: Scores
    fdr: Floats
    lowest_fdr: float
    """The lower bound that the number of distinct permutations sets on the FDR."""

    def describe_fdr_bound(self, fdr_threshold: float) -> str:
        if self.lowest_fdr <= fdr_threshold:
            return ""
        return (
            f"With so few ways to relabel the samples, the FDR of {self.method.label} cannot go "
            f"below {self.lowest_fdr:.2g}, so no gene can reach {fdr_threshold:g}."
        )


def run_method(
    method: Method, spec: ModelSpec, on_null: Callable[[NullDistribution], None] | None = None
) -> MethodResult:
    """Score the genes, and compute the FDR from the p-values or else from permutations.

    `on_null` is called with the permutation distribution, which is too large to keep.
    """
    scores = method(spec)
    p_values = scores.p_value
    if np.isnan(scores.statistic if p_values is None else p_values).all():
        raise MethodError("it gives no result for any gene of these data")
    if p_values is None or on_null:
        (null,) = compute_null_distributions(spec, [(method, scores)])
        if on_null:
            on_null(null)
    if p_values is None:
        return MethodResult(method, scores, null.compute_gene_fdr(), null.lowest_fdr)
    fdr = adjust_p_values(p_values[0])
    bound = spec.permutations.observed_fraction if method.has_discrete_p_values else 0
    return MethodResult(method, scores, fdr, min(bound, np.nanmin(fdr)))
