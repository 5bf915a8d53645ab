"""Jeanmougin's spike-in study: real arrays on which the changed genes are known."""

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.methods.method import Method
from degbench.methods.model.spec import ModelSpec
from degbench.settings.studies import SpikeInSettings
from degbench.studies.loop import Draw, Metrics, Study, compute_p_values
from degbench.studies.metrics import measure_detection
from degbench.studies.records import Cell, Estimate, Records
from degbench.studies.summary import Plot, Summary

_METRIC_LABELS = {
    "false_positive_rate": "False-positive rate",
    "power": "Power",
    "adjusted_power": "Adjusted power",
    "randomised_power": "Adjusted power, randomised",
    "graded_power": "Power, doubled spikes only",
    "graded_adjusted_power": "Adjusted power, doubled only",
}


def collect_units(records: Records, cells: list[Cell], method: str, metric: str) -> Floats:
    """Return an interval's units: batches for the error rate, and changed genes for power.

    Replicates redraw only the null genes, so they do not measure the error of power.
    """
    if metric == "false_positive_rate":
        return np.mean([records.get_values(cell, method, metric) for cell in cells], axis=0)
    means = []
    for cell in cells:
        gene_count = max(records.get_values(cell, name, metric)[0].size for name in records.methods)
        means.append(np.broadcast_to(records.estimate_mean(cell, method, metric).value, gene_count))
    return np.hstack(means)


def _tabulate_shares(records: Records, cells: list[Cell], comparison: str) -> pd.DataFrame:
    return pd.DataFrame(
        {"source": cells[0]["source"], "comparison": comparison, "method": method, "panel": label}
        | Estimate.from_units(collect_units(records, cells, method, metric)).to_columns("share")
        for metric, label in _METRIC_LABELS.items()
        if any(records.has_values(cells[0], name, metric) for name in records.methods)
        for method in records.methods
    )


class SpikeInStudy(Study[SpikeInSettings]):
    stream_key, factor_keys = "spike_in", ("source", "comparison", "size")
    has_control = True

    def list_cells(self) -> list[Cell]:
        return [
            {"source": self.source, "comparison": label, "size": max(draw.spec.group_sizes)}
            for label, draw in self.inputs.items()
        ]

    def draw_data(self, cell: Cell, rng: np.random.Generator) -> Draw:
        original = self.inputs[cell["comparison"]]
        values = np.concatenate(original.spec.group_values, axis=1)[0]
        values[:, ~original.changed] = rng.permuted(values[:, ~original.changed], axis=0)
        spec = ModelSpec.from_groups(*np.split(values, original.spec.group_sizes[:1]))
        return Draw(self.reseed_spec(spec, rng), original.changed, original.doubled)

    def measure_method(self, cell: Cell, draw: Draw, method: Method) -> Metrics:
        p_values = compute_p_values(method, draw.spec)
        metrics = measure_detection(p_values, draw.changed, self.settings.level)
        if draw.doubled is not None:
            for name in ("power", "adjusted_power"):
                metrics[f"graded_{name}"] = metrics[name][draw.doubled[draw.changed]]
        return metrics

    def _build_plot(self, stem: str, source: str, title: str, caption: str, columns: int) -> Plot:
        return Plot(
            name=self.settings.format_plot_name(stem, source),
            title=title,
            caption=f"{caption} The dashed line is the nominal level. Bars are 95% intervals.",
            kind="dots",
            y="share",
            y_label="Share of genes called",
            columns=columns,
            guide=self.settings.level,
            same_scale=columns > 3,
        )

    def summarize_records(self, records: Records) -> Summary:
        summary = Summary.create(
            "Spike-in (Jeanmougin, Figure 4)",
            "The unchanged probes are made null by permuting each one's labels,"
            f" {self.settings.replicates} times. Adjusted power uses the threshold that gives a"
            f" true {self.settings.level:g}; randomising at that threshold helps a test with few"
            " distinct p-values. In a Latin square, 36 of the 42 spikes double between"
            " neighbouring experiments.",
        )
        tables = []
        for source, accession in records.origins.items():
            cells, scope = records.select_cells(source=source), f"{source}, {accession}".strip(", ")
            tables.append(_tabulate_shares(records, cells, "all"))
            caption = f"Over {len(cells)} comparisons." if len(cells) > 1 else "One comparison."
            plot = self._build_plot("spike_in", source, f"Spike-in: {scope}", caption, 3)
            summary.add_plot(tables[-1], plot)
            if len(cells) > 1:
                rows = pd.concat(_tabulate_shares(records, [c], c["comparison"]) for c in cells)
                rows = rows[rows["panel"] == _METRIC_LABELS["adjusted_power"]]
                title = f"Adjusted power in each comparison: {scope}"
                plot = self._build_plot("comparisons", source, title, "Without randomising.", 5)
                summary.add_plot(rows.assign(panel=rows["comparison"]), plot)
        table = pd.concat(tables).drop(columns="comparison").rename(columns={"panel": "measure"})
        caption = "False positives and power over all comparisons"
        summary.add_table("error_and_power", table, caption)
        return summary
