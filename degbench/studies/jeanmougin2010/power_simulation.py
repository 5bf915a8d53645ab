"""Jeanmougin's simulations: false positives and power under four noise models."""

from itertools import product

import numpy as np
import pandas as pd

from degbench.settings.studies import PowerSimulationSettings
from degbench.studies.criteria import CONSERVATIVE, HOLDS_LEVEL, INFLATED, REPRODUCED, judge_rates
from degbench.studies.jeanmougin2010.noise_models import Assumptions, NoiseModelStudy
from degbench.studies.loop import build_grid
from degbench.studies.records import Cell, Estimate, Records, list_interval_columns
from degbench.studies.summary import Plot, Summary

_MODELS = {
    "M1": "Gaussian",
    "M2": "uniform",
    "M3": "variance classes",
    "M4": "some small variances",
}
_PLOT_TEXTS = {
    "false_positive_rate": ("False-positive rate", "The dashed line is the nominal level."),
    "power": ("Power", "At the nominal level, whether or not a test holds it."),
    "power_gain": ("Gain in power", "Power minus that of {baseline}, at the nominal level."),
    "adjusted_power": ("Adjusted power", "At the threshold that truly gives the nominal level."),
    "adjusted_power_gain": ("Gain in adjusted power", "Adjusted power minus that of {baseline}."),
}
_MARKS = {"▴": INFLATED, "▾": CONSERVATIVE, "": HOLDS_LEVEL}


class PowerSimulationStudy(NoiseModelStudy[PowerSimulationSettings]):
    def list_cells(self) -> list[Cell]:
        return build_grid(model=self.settings.models, size=self.settings.sizes)

    def get_assumptions(self, cell: Cell) -> Assumptions:
        return Assumptions(*(getattr(self.settings, name) for name in Assumptions._fields))

    def _build_table(self, records: Records) -> pd.DataFrame:
        rate, level = "false_positive_rate", self.settings.level
        table = records.tabulate_estimates("tested", rate, "power", "adjusted_power")
        pairs, baseline = list(product(records.cells, records.methods)), records.methods[0]
        for metric in ("power", "adjusted_power"):
            gains = (records.subtract_values(*pair, baseline, metric) for pair in pairs)
            table[list_interval_columns(f"{metric}_gain")] = list(map(Estimate.from_units, gains))
        table.insert(2, "level", level)
        conditions = [judge_rates(table, bounds) == REPRODUCED for bounds in _MARKS.values()]
        marks = np.select([table[rate].isna(), *conditions], ["no p-values", *_MARKS], "?")
        table.insert(4, "mark", marks)
        return table.drop(columns=["tested_low", "tested_high"])

    def summarize_records(self, records: Records) -> Summary:
        settings, table = self.settings, self._build_table(records)
        summary = Summary.create(
            "False positives and power (Jeanmougin, Table 2 and Figure 3)",
            f"{settings.genes:,} null genes and as many shifted by {settings.shift:g}, with a"
            f" standard deviation of {settings.sd:g}, in {settings.describe_replicates()}."
            " These values, the sample sizes and the variances of M3 and M4 are assumptions, not"
            " the paper's.",
        )
        low, high = (bound * settings.level for bound in HOLDS_LEVEL)
        caption = (
            f"As in the claims, ▴ marks a false-positive rate whose interval is above {high:g}, ▾"
            f" one below {low:g}, and ? one that includes either bound; 'tested' is the share of"
            " genes with a p-value"
        )
        summary.add_table("error_and_power", table, caption)
        table = table.assign(panel=table["model"] + ": " + table["model"].map(_MODELS))
        baseline = next(iter(self.methods.values())).label
        for metric, (title, caption) in _PLOT_TEXTS.items():
            rows = table[table["method"] != "control"] if "gain" in metric else table
            plot = Plot(
                name=metric,
                title=f"{title} in simulation",
                caption=f"{caption.format(baseline=baseline)} Bars are 95% intervals; a test that"
                " gives no p-values has no point.",
                kind="lines",
                x="size",
                y=metric,
                x_label="Samples per group",
                y_label=f"{title} (share of genes)",
                guide=settings.level if metric == "false_positive_rate" else None,
                log_x=True,
            )
            columns = ["panel", "size", "method", *list_interval_columns(metric)]
            summary.add_plot(rows[columns], plot)
        return summary
