"""The parts of a linear model that are estimated once, from all genes."""

from dataclasses import replace

import numpy as np

from degbench.common.arrays import Floats, Ints
from degbench.methods.model.block_correlation import estimate_correlation
from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.summaries import GroupSummaries
from degbench.methods.numerics.variance_prior import compute_log_variance_bias

_MAX_VARIANCE_CLASSES = 5  # the joint test's time grows with their cube


def _classify_groups(values: Floats, model: LinearModel) -> Ints:
    """Order the groups by their typical variance, and cut at the largest gaps."""
    summaries = GroupSummaries(np.split(values, np.cumsum(model.group_sizes[:-1])))
    logs = (np.log(g.variance) - compute_log_variance_bias(g.df) for g in summaries.groups)
    levels = np.array(
        [row[np.isfinite(row)].sum() / max(np.isfinite(row).sum(), 1) for row in logs]
    )
    order = np.argsort(levels, kind="stable")
    cuts = np.sort(np.argsort(np.diff(levels[order]), kind="stable")[1 - _MAX_VARIANCE_CLASSES :])
    return np.searchsorted(cuts, np.argsort(order))


@np.errstate(all="ignore")
def fit_structure(values: Floats, model: LinearModel, has_random_blocks: bool) -> LinearModel:
    """`values` is samples × genes. Raises `MethodError` if no correlation can be estimated."""
    if has_random_blocks and model.blocks is not None:
        correlation = estimate_correlation(values, model.design_matrix, model.blocks)
        model = replace(model, correlation=correlation)
    if len(model.group_sizes) > _MAX_VARIANCE_CLASSES:
        model = replace(model, variance_classes=_classify_groups(values, model))
    return model
