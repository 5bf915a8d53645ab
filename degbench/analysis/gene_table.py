"""The gene table of one method's result."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from degbench.analysis.method_result import MethodResult
from degbench.analysis.model import ContrastModel
from degbench.common.arrays import Floats
from degbench.methods.method import Scores


def compute_interval(scores: Scores) -> dict[str, Floats | float]:
    """An interval belongs to the reported test, so it is blank without that test's own error."""
    if scores.standard_error is None or scores.estimate is None or scores.df is None:
        return dict.fromkeys(("standard_error", "ci_low", "ci_high"), np.nan)
    estimate, error = scores.estimate[0], scores.standard_error[0]
    distinct_dfs, indices = np.unique(scores.df[0], return_inverse=True)
    margin = stdtrit(distinct_dfs, 0.975)[indices] * error
    return {"standard_error": error, "ci_low": estimate - margin, "ci_high": estimate + margin}


def build_gene_table(
    model: ContrastModel, result: MethodResult, **extra_columns: object
) -> pd.DataFrame:
    """Return one row per probe, strongest first and control probes last.

    `extra_columns` have a value per tested probe.
    """
    spec, scores = model.spec, result.scores
    columns = scores.to_columns()
    estimate = spec.summaries.difference if scores.estimate is None else scores.estimate
    tested = pd.DataFrame(
        {
            model.change_column: estimate[0],
            "mean_expression": spec.mean[0],
            "statistic": columns["statistic"],
            "p_value": columns["p_value"],
            "fdr": result.fdr,
            **compute_interval(scores),
            **extra_columns,
            "sort_key": -abs(scores.signed[0]),
        },
        index=np.flatnonzero(model.selection.tested),
        copy=False,
    )
    probes = model.dataset.probes
    table = pd.DataFrame({"probe": probes.index, "symbol": probes["symbol"].array}).join(tested)
    table.insert(table.columns.get_loc("ci_high") + 1, "floored", model.selection.floored)
    table["control"] = model.is_control
    table["blank_in"] = model.blank_groups.reindex(table.index, fill_value="")
    order = np.lexsort((table.pop("sort_key"), table["p_value"], table["control"]))
    return table.iloc[order].reset_index(drop=True)


def count_calls(genes: pd.DataFrame, model: ContrastModel) -> tuple[int, int]:
    """Return the numbers of genes called up and down."""
    changes = genes.loc[
        (genes["fdr"] <= model.analysis.fdr) & ~genes["control"], model.change_column
    ]
    return int((changes >= 0).sum()), int((changes < 0).sum())


def count_tested(genes: pd.DataFrame) -> int:
    return int(genes.loc[~genes["control"], "fdr"].count())
