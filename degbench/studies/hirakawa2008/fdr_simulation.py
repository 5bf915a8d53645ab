"""Hirakawa's simulation 2: the four permutation FDRs against the true FDR."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import product

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.errors import MethodError
from degbench.methods import null_distribution as nulls
from degbench.methods.method import Method
from degbench.methods.model.permutations import Permutations
from degbench.settings.studies import FdrSimulationSettings
from degbench.studies.hirakawa2008.shifted_genes import PANEL_TITLE, ShiftedGenesStudy
from degbench.studies.loop import Draw, Metrics
from degbench.studies.records import Cell, Estimate, Records
from degbench.studies.summary import Plot, Summary

_CUTOFF_COUNT, _PILOT_COUNT = 60, 5
_MAX_PLOTTED_FDR = 0.2
_TRUE_FDRS = (0.05, 0.1, 0.15)
_SERIES_LABELS = {
    "fdr_mean": "Mean",
    "fdr_median": "Median",
    "fdr_75": "75th percentile",
    "fdr_90": "90th percentile",
    "realised": "Realised, without π₀",
}


def _condition_on_calls(records: Records, cell: Cell, method: str, metric: str) -> Floats:
    """Return batches × cut-offs whose mean is that of the replicates that call a gene."""
    has_calls, values = (records.get_values(cell, method, name) for name in ("calling", metric))
    fraction = has_calls.mean(axis=0)
    fraction[fraction < 0.5] = np.nan
    mean = values.mean(axis=0) / fraction
    return mean + (values - mean * has_calls) / fraction  # the delta method for a ratio


def compute_bias(records: Records, cell: Cell, method: str, metric: str, true_fdr: float) -> Floats:
    """Return `metric` minus the true FDR per batch, where the latter first falls to `true_fdr`."""
    true, estimated = (_condition_on_calls(records, cell, method, m) for m in ("true", metric))
    curve = true.mean(axis=0)
    crossings = np.flatnonzero((curve[:-1] > true_fdr) & (curve[1:] <= true_fdr))
    if not len(crossings):
        return np.full(records.batches, np.nan)
    pair = slice(crossings[0], crossings[0] + 2)
    weight = (curve[pair][0] - true_fdr) / (curve[pair][0] - curve[pair][1])
    return (estimated - true)[:, pair] @ (1 - weight, weight)


def _iterate_curves(records: Records) -> Iterator[pd.DataFrame]:
    for cell, method in records.list_measured("true"):
        true = _condition_on_calls(records, cell, method, "true").mean(axis=0)
        cutoffs = records.get_values(cell, method, "cutoff")[0]
        for metric, series in _SERIES_LABELS.items():
            estimate = Estimate.from_units(_condition_on_calls(records, cell, method, metric))
            keys = {**cell, "method": method, "panel": PANEL_TITLE.format(**cell), "series": series}
            curve = {**keys, "cutoff": cutoffs, "true_fdr": true, **estimate.to_columns("fdr")}
            yield pd.DataFrame(curve)[true < _MAX_PLOTTED_FDR]


class FdrSimulationStudy(ShiftedGenesStudy[FdrSimulationSettings]):
    stream_key = "fdr_simulation"

    def draw_data(self, cell: Cell, rng: np.random.Generator) -> Draw:
        draw, count = super().draw_data(cell, rng), self.settings.relabellings
        draw.spec.permutations = Permutations.from_random_labels(draw.spec.group_sizes, count, rng)
        return draw

    @cached_property
    def _cutoff_cache(self) -> dict[tuple[object, ...], Floats]:
        return {}

    def _get_cutoffs(self, cell: Cell, method: Method) -> Floats:
        """Span an FDR of about 0.3 to the top score, in pilot draws that are otherwise unused."""
        if (key := (*cell.values(), method.name)) not in self._cutoff_cache:
            pilots = (self.draw_data(cell, self.create_rng(cell, ~i)) for i in range(_PILOT_COUNT))
            scores = np.array([abs(method(pilot.spec).signed[0]) for pilot in pilots])
            null_rate = 0.5 * cell["changed"] / (self.settings.genes - cell["changed"])
            lowest = max(np.nanquantile(scores[:, cell["changed"] :], 1 - null_rate), 1e-9)
            self._cutoff_cache[key] = np.geomspace(lowest, np.nanmax(scores), _CUTOFF_COUNT)
        return self._cutoff_cache[key]

    def measure_method(
        self, cell: Cell, draw: Draw, method: Method, null: nulls.NullDistribution | None = None
    ) -> Metrics:
        null = null or nulls.compute_null_distributions(draw.spec, [(method, method(draw.spec))])[0]
        cutoffs, pi0 = self._get_cutoffs(cell, method), 1 - cell["changed"] / self.settings.genes
        table = null.compute_fdr_table(cutoffs, pi0)
        false_calls = nulls.count_exceedances(abs(null.observed[~draw.changed])[None], cutoffs)[0]
        realised = false_calls / np.maximum(table["called"], 1)
        rates = {name: np.nan_to_num(table[name]) for name in nulls.FDR_SUMMARIES}
        calls = {"cutoff": cutoffs, "calling": table["called"] > 0}
        return {**calls, **rates, "realised": realised, "true": pi0 * realised}

    def plan_measurements(self, cell: Cell, draw: Draw) -> Iterator[Callable[[], Metrics]]:
        try:
            scored = [(method, method(draw.spec)) for method in self.methods.values()]
            distributions = nulls.compute_null_distributions(draw.spec, scored)
        except MethodError:  # run the methods separately, so that only the failing one is lost
            return super().plan_measurements(cell, draw)
        pairs = zip(self.methods.values(), distributions, strict=True)
        return (partial(self.measure_method, cell, draw, *pair) for pair in pairs)

    def summarize_records(self, records: Records) -> Summary:
        summary = Summary.create(
            "Accuracy of the permutation FDR (Hirakawa, simulation 2)",
            f"{self.describe_design()} Each has {self.settings.relabellings} random relabellings"
            " and the true π₀. The true FDR is the paper's: π₀ times the realised share of false"
            " calls. At each cut-off, replicates that call nothing are left out of every mean, and"
            " cut-offs where most call nothing are not used.",
        )
        bias = pd.DataFrame(
            {**cell, "method": name, "true_fdr": fdr, "estimate": series}
            | Estimate.from_units(compute_bias(records, cell, name, metric, fdr)).to_columns("bias")
            for cell, name in records.list_measured("true")
            for fdr, (metric, series) in product(_TRUE_FDRS, _SERIES_LABELS.items())
        )
        caption = "Each estimate minus the true FDR, where that is reached"
        summary.add_table("bias", bias.dropna(), caption)
        curves = pd.concat(_iterate_curves(records))
        for (method, model), table in curves.groupby(["method", "model"]):
            label = self.methods[method].label
            plot = Plot(
                name=f"fdr_{method}_{model}",
                title=f"Estimated against true FDR: {label}, {model} standard deviation",
                caption="Above the diagonal, an estimate is too high. N samples per group and s"
                " changed genes; a missing panel never reached a true FDR of 0.2. Bands are 95%"
                " intervals.",
                kind="curves",
                x="true_fdr",
                y="fdr",
                x_label="True FDR",
                y_label="Estimated FDR",
                series="series",
                columns=len(self.settings.sizes),
                guide="diagonal",
            )
            summary.add_plot(table, plot)
        return summary
