"""`degbench.calibrate_methods` and its result."""

from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from degbench.api.checks import CheckResult
from degbench.api.contrast import analyze_contrast
from degbench.api.options import CalibrationOptions, ContrastOptions, Source
from degbench.api.result import ContrastResult
from degbench.calibration.presentation import summarize_calibration
from degbench.calibration.run import run_calibration_stage
from degbench.common.errors import InputError, format_list
from degbench.gene_sets.calibration import calibrate_gene_sets
from degbench.settings.base import check_keys
from degbench.settings.calibration import CALIBRATION_TABLES, STAGES, CalibrationSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Calibration:
    """The error rates, power and sample sizes of all methods on one contrast's own noise."""

    advice: str
    inflated: list[str]
    """The methods that call too many genes."""
    tables: dict[str, pd.DataFrame]
    """`calibration`, `verdicts`, `error_rates`, `power` and `sample_sizes`, as in the workflow."""
    gene_sets: CheckResult | None = None
    """If the contrast has gene sets: the error rates of their tests."""

    def __init__(self, result: ContrastResult, settings: CalibrationSettings) -> None:
        model, registry, self.result = result.fit.model, result.fit.registry, result
        errors, power = (
            run_calibration_stage(
                stage, model.spec, settings, registry, model.analysis, model.settings.method
            )
            for stage in STAGES
        )
        self.summary, self.inflated = summarize_calibration(
            errors, power, settings, registry, model.analysis, result.method
        )
        self.advice = self.summary.outline.conclusion
        self.tables = {n: self.summary.tables[n].copy(deep=False) for n in CALIBRATION_TABLES}
        if result.matched_sets:
            self.gene_sets = CheckResult(calibrate_gene_sets(model, result.matched_sets, settings))
            self.advice += f" {self.gene_sets.conclusion}"
            self.tables |= self.gene_sets.tables
        self.error_rates, self.power = self.tables["error_rates"], self.tables["power"]
        self.sample_sizes, self.verdicts = self.tables["sample_sizes"], self.tables["verdicts"]

    @cached_property
    def figures(self) -> dict[str, Figure]:
        from degbench.report.figures.study import draw_study

        return {chart.name: chart.figure for chart in draw_study(self.summary)}

    def __repr__(self) -> str:
        return f"Calibration\n  {self.advice}"

    def _repr_html_(self) -> str:
        table = self.verdicts.filter(regex=r"(?<!_low)(?<!_high)$")
        rows = table.to_html(index=False, na_rep="", float_format="{:.3f}".format)
        return f"<strong>Calibration</strong><p>{escape(self.advice)}</p>{rows * bool(len(table))}"


def calibrate_methods(
    source: ContrastResult | Source, **options: Unpack[CalibrationOptions]
) -> Calibration:
    """Measure each method's error rates and power on a contrast's noise. No argument is changed.

    `source` is a `ContrastResult`, or what `analyze_contrast` takes, with its keywords. The other
    keywords are the keys of `calibration` in the configuration, such as `draws` and `sizes`.
    """
    check_keys(options, sorted(CalibrationOptions.__optional_keys__))
    settings = CalibrationSettings.from_options(options)
    keys: dict[str, Any] = {
        k: v for k, v in options.items() if k in ContrastOptions.__optional_keys__
    }
    if not isinstance(source, ContrastResult):
        return Calibration(analyze_contrast(source, **keys), settings)
    if keys:
        raise InputError(
            f"a ContrastResult fixes {format_list(keys)}; pass that to analyze_contrast"
        )
    return Calibration(source, settings)
