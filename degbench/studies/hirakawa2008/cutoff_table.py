"""Hirakawa's analysis of real data: genes called and their FDR at fixed cut-offs."""

import numpy as np
import pandas as pd

from degbench.common.streams import create_stream
from degbench.methods.method import Method
from degbench.methods.model.permutations import Permutations
from degbench.methods.null_distribution import compute_null_distributions
from degbench.settings.studies import CutoffTableSettings
from degbench.studies.loop import Draw, Metrics, Study, build_grid
from degbench.studies.records import Cell, Records
from degbench.studies.summary import Plot, Summary

_TOP_GENE_COUNT = 500


def _stack_metrics(records: Records, *metrics: str) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame(
            {**cell, "method": name} | {m: records.get_values(cell, name, m)[0] for m in metrics}
        )
        for cell, name in records.list_measured("called")
    )


class CutoffTableStudy(Study[CutoffTableSettings]):
    stream_key, factor_keys = "cutoff_table", ("source", "preprocessing")
    requires_p_values = False

    def list_cells(self) -> list[Cell]:
        return build_grid(source=[self.source], preprocessing=self.inputs)

    def draw_data(self, cell: Cell, rng: np.random.Generator) -> Draw:
        spec = self.reseed_spec(self.inputs[cell["preprocessing"]].spec, rng)
        # All preprocessings get the same permutations, so that they differ in nothing else.
        rng = create_stream(self.options.seed, self.stream_key, self.source)
        spec.permutations = Permutations.from_random_labels(
            spec.group_sizes, self.settings.relabellings, rng
        )
        return Draw(spec)

    def measure_method(self, cell: Cell, draw: Draw, method: Method) -> Metrics:
        (null,) = compute_null_distributions(draw.spec, [(method, method(draw.spec))])
        groups = draw.spec.summaries.groups
        error = np.sqrt(sum(group.variance / group.count for group in groups))[0]
        top = np.argsort(-abs(null.observed))[: min(_TOP_GENE_COUNT, max(1, null.gene_count // 10))]
        return null.compute_fdr_table(np.sort(self.settings.cutoffs)) | {
            "statistic": null.observed,
            "standard_error": error,
            "top_error": np.nanmedian(error[top]) / np.nanmedian(error),
        }

    def summarize_records(self, records: Records) -> Summary:
        summary = Summary.create(
            "Calls at fixed cut-offs (Hirakawa, Table 1 and Figure 3)",
            "The article does not state its preprocessing, so several are tried. For values that"
            " were deposited on log2, the first two coincide. The FDRs rest on"
            f" {self.settings.relabellings} random relabellings, so the mean FDR"
            " carries sampling luck.",
        )
        calls = _stack_metrics(records, "cutoff", "pi0", "called", "fdr_mean", "fdr_median")
        caption = "Genes called, with their mean and median FDR"
        summary.add_table("calls", calls.astype({"called": int}), caption)
        genes = _stack_metrics(records, "standard_error", "statistic").query("standard_error > 0")
        for source, points in genes.groupby("source", sort=False):
            labels = points["method"].map(lambda name: self.methods[name].label)
            plot = Plot(
                name=self.settings.format_plot_name("standard_error", source),
                title=f"Each statistic against the standard error: {source}",
                caption="One point per probe. A statistic that peaks at small standard errors"
                " rewards variances that are low by chance.",
                kind="cloud",
                x="standard_error",
                y="statistic",
                x_label="Welch's standard error, in the units of the values",
                y_label="Statistic (test minus reference)",
                columns=len(self.methods),
                log_x=True,
                same_scale=False,
            )
            points = points.assign(panel=labels + "\n" + points["preprocessing"])
            columns = ["panel", "method", "standard_error", "statistic", "source"]
            summary.add_plot(points[columns], plot)
        return summary
