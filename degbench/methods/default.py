"""Choose the default method of a model: limma where pooling is sound, else the joint test.

The limits come from the real-noise benchmark; docs/methods.md has the evidence.
"""

from typing import NamedTuple

import numpy as np

from degbench.common.arrays import Floats
from degbench.common.errors import MethodError
from degbench.methods.method import Method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.model.variance_sources import assign_sources
from degbench.methods.statistics.joint import fit_spec_prior, joint_t
from degbench.methods.statistics.limma import limma, voom

_MAX_SIZE_RATIO = 1.5
_MAX_SMALL_GROUP = 5  # beyond it, the joint test costs almost no power
# Of a group's variance over the pooled one. 1.2 is a ratio of 1.5 between two equal groups.
_MIN_RELATIVE_VARIANCE, _MAX_RELATIVE_VARIANCE, _MAX_IF_BALANCED = 0.7, 1.2, 1.4
_MAX_EXCESS_SPREAD, _REGROUPING_COUNT = 0.15, 8
_MIN_GENES, _MAX_GENES = 50, 3000


class DefaultChoice(NamedTuple):
    method: Method
    reason: str
    """A clause that follows "because"."""


def _measure_spread(spec: ModelSpec) -> float:
    """Return the variance, over genes, of the true log ratio of two groups' variances."""
    covariance = fit_spec_prior(spec, 0).covariance
    return float(
        2 * (covariance.trace() - covariance.sum() / len(covariance)) / (len(covariance) - 1)
    )


def _has_gene_specific_ratios(spec: ModelSpec) -> bool:
    """Heavy tails alone spread the ratios, so compare with random regroupings of the residuals."""
    complete = np.flatnonzero(np.isfinite(sum(part[0].sum(axis=0) for part in spec.group_values)))
    if len(genes := complete[:: 1 + len(complete) // (_MAX_GENES + 1)]) < _MIN_GENES:
        return True
    values = np.vstack([part[0][:, genes] for part in spec.group_values])
    basis, rng = spec.model.basis, np.random.default_rng(0)
    scales = np.sqrt(np.maximum(1 - np.square(basis).sum(axis=1, keepdims=True), 1e-6))
    regrouped = (values - basis @ (basis.T @ values)) / scales + values.mean(axis=0)

    def measure_spread(rows: Floats) -> float:
        return _measure_spread(ModelSpec.from_matrix(rows, spec.model, spec.options))

    null = [measure_spread(rng.permutation(regrouped)) for _ in range(_REGROUPING_COUNT)]
    return bool(measure_spread(values) > np.mean(null) + _MAX_EXCESS_SPREAD)


def _compare_sources(spec: ModelSpec) -> DefaultChoice:
    model, components = spec.model, spec.components[0]
    if np.count_nonzero((components.squares > 0).all(axis=0)) < _MIN_GENES:
        raise MethodError("too few genes")
    variances = np.exp(fit_spec_prior(spec, 0).means)
    if model.correlation is not None:
        reason = "genes differ in their correlation within blocks, and {} takes one for all"
        return DefaultChoice(joint_t, reason)
    df = components.df.mean(axis=1)
    relative = np.median(variances / (df @ variances / df.sum()), axis=1)
    sizes = np.array(model.group_sizes) - 1
    is_balanced = sizes.max() < _MAX_SIZE_RATIO * sizes.min()
    # One noisy group weighs less in F. In counts, one noisy library often gives such a ratio.
    has_higher_limit = is_balanced and (model.contrast_count > 1 or spec.weights is not None)
    limit = _MAX_IF_BALANCED if has_higher_limit else _MAX_RELATIVE_VARIANCE
    if relative.max() >= limit or (relative.min() < _MIN_RELATIVE_VARIANCE and not is_balanced):
        ratio = relative.max() / relative.min()
        reason = f"one group's variance is typically {ratio:.1f} times another's"
        return DefaultChoice(joint_t, f"{reason}, and {{}} would pool them")
    if is_balanced or len(variances) == 1:
        return DefaultChoice(limma, "the groups are about equally large and equally variable")
    if min(model.group_sizes) > _MAX_SMALL_GROUP:
        reason = "the groups differ in size, so {} would judge the smaller by the larger's noise"
        return DefaultChoice(joint_t, reason)
    if _has_gene_specific_ratios(spec):
        reason = "the groups differ in size and, gene by gene, in variance, which {} would pool"
        return DefaultChoice(joint_t, reason)
    return DefaultChoice(limma, "the groups are equally variable, so their sizes do not matter")


def _choose_by_variances(spec: ModelSpec) -> DefaultChoice:
    """In the reason, `{}` stands for the name of the pooled test."""
    model = spec.model
    if model.blocks is not None and assign_sources(model).source_count == 1:
        return DefaultChoice(limma, "the differences of matched samples have only one variance")
    if max(model.group_sizes) == 2:
        return DefaultChoice(limma, "two samples per group cannot show that their variances differ")
    try:
        return _compare_sources(spec.weighted)
    except MethodError:
        return DefaultChoice(limma, "too few genes vary in every group to compare the variances")


@np.errstate(all="ignore")
def choose_default(spec: ModelSpec) -> DefaultChoice:
    """`spec` holds one data set. For counts, both candidates use voom's weights."""
    method, reason = _choose_by_variances(spec)
    pooled = voom if spec.counts else limma
    return DefaultChoice(pooled if method is limma else method, reason.format(pooled.name))
