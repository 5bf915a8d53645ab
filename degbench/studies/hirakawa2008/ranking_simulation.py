"""Hirakawa's simulation 1: how well each score ranks the changed genes."""

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.methods.method import Method
from degbench.settings.studies import RankingSimulationSettings
from degbench.studies.hirakawa2008.shifted_genes import PANEL_TITLE, ShiftedGenesStudy
from degbench.studies.loop import Draw, Metrics
from degbench.studies.metrics import count_changed_in_top
from degbench.studies.records import Cell, Estimate, Records
from degbench.studies.summary import Plot, Summary

_STEP_COUNT = 20


def _compute_list_sizes(cell: Cell) -> Floats:
    """Step `_STEP_COUNT` is the number of changed genes, and the last step is twice that."""
    return np.ceil(cell["changed"] * np.arange(1, 2 * _STEP_COUNT + 1) / _STEP_COUNT)


class RankingSimulationStudy(ShiftedGenesStudy[RankingSimulationSettings]):
    stream_key = "ranking_simulation"

    def measure_method(self, cell: Cell, draw: Draw, method: Method) -> Metrics:
        scores = method(draw.spec).signed[0]
        counts = count_changed_in_top(scores, draw.changed, _compute_list_sizes(cell))
        return {"found": counts, "top_share": counts[_STEP_COUNT - 1] / cell["changed"]}

    def _build_curve(self, records: Records, cell: Cell, method: str) -> pd.DataFrame:
        counts, percent = records.get_values(cell, method, "found"), 100 / self.settings.genes
        sizes, panel = _compute_list_sizes(cell), PANEL_TITLE.format(**cell)
        false_negatives = Estimate.from_units((cell["changed"] - counts) * percent)
        return pd.DataFrame(
            {**cell, "panel": panel, "method": method, "list_size": sizes}
            | {"false_positives": Estimate.from_units((sizes - counts) * percent).value}
            | false_negatives.to_columns("false_negatives")
        )

    def summarize_records(self, records: Records) -> Summary:
        title = "Ranking the changed genes (Hirakawa, simulation 1)"
        summary = Summary.create(title, self.describe_design())
        shares = records.tabulate_estimates("top_share")
        summary.add_table("top_share", shares, "The share of changed genes among the top s")
        curves = (self._build_curve(records, *pair) for pair in records.list_measured("found"))
        for model, table in pd.concat(curves).groupby("model"):
            plot = Plot(
                name=f"roc_{model}",
                title=f"Errors of each score's gene list, {model} standard deviation",
                caption="Mean errors as the list grows to twice the s changed genes, with N samples"
                " per group. Lower is better. Bands are 95% intervals.",
                kind="curves",
                x="false_positives",
                y="false_negatives",
                x_label="False positives (% of all genes)",
                y_label="False negatives (% of all genes)",
                columns=len(self.settings.sizes),
                same_scale=False,
            )
            summary.add_plot(table, plot)
        return summary
