"""How far each call depends on the method, and on any one sample."""

import numpy as np
import pandas as pd

from degbench.analysis.all_methods import MethodResults
from degbench.analysis.final_tables import CALL_PREFIX
from degbench.analysis.main_fit import MainFit
from degbench.analysis.method_result import run_method
from degbench.common.errors import MethodError
from degbench.methods.model.spec import ModelSpec
from degbench.methods.statistics.limma import limma, moderated_welch

_MAX_SLOW_REFITS = 300
_MAX_INTERSECTIONS = 15
_MAX_POOLING_RATIO = 1.15


def _compute_pooling_ratio(spec: ModelSpec) -> float:
    """The median squared standard error with separate variances, over the pooled one."""
    spec = spec.drop_covariates()
    try:
        separate, pooled = (method(spec).standard_error for method in (moderated_welch, limma))
    except MethodError:  # too few genes, or more than two groups
        return 1.0
    assert separate is not None and pooled is not None
    ratios = (separate / pooled) ** 2
    return 1.0 if np.isnan(ratios).all() else float(np.nanmedian(ratios))


def build_support_columns(methods: MethodResults) -> dict[str, pd.api.extensions.ExtensionArray]:
    """Return `supporting_methods`, and the calls that it counts.

    A score's permutation FDR is not calibrated, and fails where pooling the variances does.
    """
    counts_scores = _compute_pooling_ratio(methods.fit.model.spec) <= _MAX_POOLING_RATIO
    calls = {
        CALL_PREFIX + name: called
        for name, called in methods.calls.items()
        if counts_scores or methods.results[name].method.gives_p_values
    }
    counts = sum(calls.values(), np.zeros(len(methods.fit.result.fdr), int))
    columns = {name: pd.array(called, "boolean") for name, called in calls.items()}
    return {"supporting_methods": pd.array(counts, "Int64"), **columns}


def count_intersections(methods: MethodResults) -> pd.DataFrame:
    """Return the most frequent sets of methods that call a gene, with their gene counts."""
    calls = (
        pd.DataFrame(methods.calls)[methods.fit.model.is_gene] if methods.calls else pd.DataFrame()
    )
    calls = calls.loc[:, calls.any()]
    if calls.shape[1] < 2:
        return pd.DataFrame()
    counts = calls[calls.any(axis=1)].astype(int).value_counts(sort=False).sort_index()
    return counts.nlargest(_MAX_INTERSECTIONS).reset_index(name="genes called")


def run_leave_one_out(fit: MainFit) -> pd.arrays.BooleanArray:
    """Return, for called genes, whether every fit without one sample calls them too."""
    spec, method, threshold = fit.model.spec, fit.result.method, fit.model.analysis.fdr
    called, sample_count = fit.result.fdr <= threshold, sum(spec.group_sizes)
    is_fast = method.has_fast_refit and spec.model.is_plain and not spec.counts
    if method.is_expensive or (sample_count > _MAX_SLOW_REFITS and not is_fast):
        return pd.arrays.BooleanArray(called, np.ones_like(called))
    survives = called.copy()
    for index in range(sample_count):
        if not survives.any():
            break
        try:
            survives &= run_method(method, spec.drop_sample(index)).fdr <= threshold
        except MethodError:
            survives[:] = False
    return pd.arrays.BooleanArray(survives, ~called)
