"""The rows of a replication's genes.tsv."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from degbench.common.arrays import Floats
from degbench.methods.numerics.multiplicity import adjust_p_values, compute_partial_conjunction
from degbench.methods.numerics.random_effects import estimate_heterogeneity, pool_estimates
from degbench.replication.study import StudyResult

STUDY_COLUMNS = ("log2_fold_change", "standard_error", "p_value", "fdr", "ci_low", "ci_high")


def _test_replication(
    changes: Floats, p_values: Floats, min_studies: int, threshold: float
) -> dict[str, object]:
    """Each direction is tested with one-sided p-values, and the smaller result doubled."""
    up, down = (
        compute_partial_conjunction(
            np.where(sign * changes > 0, p_values / 2, 1 - p_values / 2), min_studies
        )
        for sign in (1, -1)
    )
    combined = np.minimum(2 * np.minimum(up, down), 1)
    is_both = 2 * np.maximum(up, down) <= threshold
    cases = {"both": is_both, "": combined == 1, "up": up < down, "down": down < up}
    direction = np.select(list(cases.values()), list(cases), "")
    return {"p_value": combined, "fdr": adjust_p_values(combined), "direction": direction}


@np.errstate(all="ignore")
def _pool_changes(changes: Floats, errors: Floats) -> dict[str, Floats]:
    estimates, variances = np.nan_to_num(changes), np.where(np.isnan(errors), np.inf, errors**2)
    fixed, tau2 = pool_estimates(estimates, variances), estimate_heterogeneity(estimates, variances)
    fit = pool_estimates(estimates, variances + tau2)
    margin = fit.compute_margin()
    return {
        "log2_fold_change": fit.estimate,
        "ci_low": fit.estimate - margin,
        "ci_high": fit.estimate + margin,
        "tau2": tau2,
        "i2": 100 * np.fmax(1 - fixed.df / fixed.q, 0),
        "heterogeneity_p_value": chdtrc(fixed.df, fixed.q),
    }


def combine_genes(
    studies: Sequence[StudyResult], min_studies: int, fdr: float = 0.05
) -> pd.DataFrame:
    """One row per gene that at least two studies measure, strongest first."""
    symbols = pd.concat([study.genes["symbol"] for study in studies])
    symbols = symbols[symbols.index.duplicated(keep=False) & ~symbols.index.duplicated()]
    frames = [study.genes.reindex(symbols.index) for study in studies]
    changes, errors, p_values = (
        np.array([frame[column] for frame in frames]) for column in STUDY_COLUMNS[:3]
    )
    pooled = _pool_changes(changes, errors)
    columns = {
        "symbol": symbols.array,
        "log2_fold_change": pooled.pop("log2_fold_change"),
        **_test_replication(changes, p_values, min_studies, fdr),
        "studies": np.isfinite(changes).sum(axis=0),
        **pooled,
    }
    for study, frame in zip(studies, frames, strict=True):
        columns |= {f"{study.name} {column}": frame[column].array for column in STUDY_COLUMNS}
    return pd.DataFrame(columns).sort_values(["p_value", "symbol"], ignore_index=True)
