"""Jeanmougin's resampling: the fraction of a large study's gene list that subsamples recover."""

from functools import cached_property

import numpy as np

from degbench.common.arrays import Bools
from degbench.common.errors import InputError, MethodError
from degbench.methods.method import Method
from degbench.methods.numerics.multiplicity import find_discoveries
from degbench.methods.registry import get_method
from degbench.settings.studies import ResamplingSettings
from degbench.studies.loop import Draw, Metrics, Study, build_grid, compute_p_values
from degbench.studies.records import Cell, Records, list_interval_columns
from degbench.studies.summary import Plot, Summary


class ResamplingStudy(Study[ResamplingSettings]):
    stream_key, factor_keys = "resampling", ("source", "size")
    has_control = True

    def list_cells(self) -> list[Cell]:
        size, limit = max(self.settings.sizes), min(self.inputs[self.source].spec.group_sizes)
        if size > limit:
            raise InputError(f"'sizes' needs {size} samples per group; the smaller one has {limit}")
        return build_grid(source=[self.source], size=self.settings.sizes)

    @cached_property
    def _truth(self) -> Bools:
        method = get_method(self.settings.truth_method, self.registry)
        threshold = self.settings.truth_p_value
        truth = compute_p_values(method, self.inputs[self.source].spec) <= threshold
        if not truth.any():
            raise InputError(
                f"no gene has p ≤ {threshold:g} in the whole contrast; raise 'truth_p_value' or"
                " choose other data"
            )
        return truth

    def draw_data(self, cell: Cell, rng: np.random.Generator) -> Draw:
        spec, count = self.inputs[self.source].spec, cell["size"]
        reference, test = (rng.choice(size, count, replace=False) for size in spec.group_sizes)
        subsample = spec.select_samples(np.concatenate([reference, spec.group_sizes[0] + test]))
        return Draw(self.reseed_spec(subsample, rng), self._truth)

    def measure_method(self, cell: Cell, draw: Draw, method: Method) -> Metrics:
        if np.isnan(p_values := compute_p_values(method, draw.spec)).all():
            raise MethodError("it gives no p-values on some subsamples")
        called = find_discoveries(p_values, self.settings.fdr)
        floored = find_discoveries(np.maximum(p_values, self.settings.p_floor), self.settings.fdr)
        power, floored_power = called[draw.changed].mean(), floored[draw.changed].mean()
        counts = {"truth": draw.changed.sum(), "called": called.sum()}
        return {**counts, "power": power, "floored_power": floored_power}

    def summarize_records(self, records: Records) -> Summary:
        settings = self.settings
        summary = Summary.create(
            "Resampling (Jeanmougin, Figure 5)",
            f"The truth is the genes with p ≤ {settings.truth_p_value:g} by {settings.truth_method}"
            f" on all samples. Each of {settings.replicates:,} subsamples is tested at an FDR of"
            f" {settings.fdr:g}. The threshold, the sizes and the number of subsamples are"
            " assumptions.",
        )
        table = records.tabulate_estimates("truth", "called", "power", "floored_power")
        table = table.drop(columns=["truth_low", "truth_high"])
        summary.add_table("recovery", table, "Genes called, and the share of the truth among them")
        table = table.assign(panel=table["source"] + table["size"].map(", {} per group".format))
        floor = f", with no p-value below {settings.p_floor:g}"
        for metric, condition in (("power", ""), ("floored_power", floor)):
            plot = Plot(
                name=metric,
                title=f"Power in subsamples{condition}",
                caption=f"The share of the whole study's genes found at an FDR of {settings.fdr:g}."
                " Bars are 95% Monte Carlo intervals.",
                kind="dots",
                y=metric,
                y_label="Share of the truth found",
                columns=len(settings.sizes),
            )
            columns = ["panel", "method", *list_interval_columns(metric), "source"]
            summary.add_plot(table[columns], plot)
        return summary
