"""Assemble calibration's text, tables and plots into a `Summary`."""

import pandas as pd

from degbench.calibration.advice import INFLATED, Advice
from degbench.calibration.loops import ALPHA, RANDOM, RESIDUALS, TOP_LIKE
from degbench.calibration.messages import describe_conclusion, describe_procedure
from degbench.calibration.output import FIRST_COLUMNS, TITLE, summarize_no_advice
from degbench.calibration.tables import FDR, RATE
from degbench.methods.registry import MethodRegistry
from degbench.settings.calibration import CalibrationSettings
from degbench.settings.contrast import AnalysisSettings
from degbench.studies.records import Records, list_interval_columns
from degbench.studies.summary import Plot, Summary


def _build_overview(advice: Advice) -> pd.DataFrame:
    """Return calibration.tsv. At the contrast's sizes, each error rate is the worse null's."""
    rates, sizes = advice.error_rates, advice.shape.draw_sizes
    keys = ["method", "n_per_group", "n_reference", "n_test", "basis"]
    power = advice.power[advice.power["fold_change"] == advice.fold_change]
    top_like = power.loc[power["genes"] == TOP_LIKE, [*keys, "power"]]
    power = power[power["genes"] == RANDOM].drop(columns="genes")
    power = power.merge(top_like, "left", keys, suffixes=("", "_top_like"))
    table = pd.DataFrame(advice.verdicts.items(), columns=["method", "verdict"])
    table[keys[1:]] = list(map(advice.shape.describe_sizes(sizes).get, keys[1:]))
    for metric in (RATE, FDR):
        worst = rates.sort_values(metric, ascending=False, kind="stable").drop_duplicates("method")
        table = table.merge(worst[["method", *list_interval_columns(metric)]], "left")
    table = table.merge(rates.loc[rates["null"] == RESIDUALS, ["method", "top_share"]], "left")
    other_sizes = power[power["n_per_group"] != min(sizes)]
    table = pd.concat([table.merge(power, "left", keys), other_sizes], ignore_index=True)
    return table[[*FIRST_COLUMNS, *table.columns.drop(FIRST_COLUMNS)]]


def _add_error_plot(advice: Advice, summary: Summary) -> None:
    rates = advice.error_rates
    rates = rates.assign(panel=rates["null"] + ", " + rates["samples"])
    panels = pd.concat(
        rates[["panel", "method", *list_interval_columns(metric)]]
        .set_axis(["panel", "method", *list_interval_columns("rate")], axis=1)
        .assign(panel=f"{label}: " + rates["panel"])
        for metric, label in ((RATE, "False-positive rate"), (FDR, "Realised FDR"))
    )
    plot = Plot(
        name="calibration_errors",
        title="Error rates on this contrast's noise",
        caption=f"Bars are 95% intervals. The dashed line is at {ALPHA:g}.",
        kind="dots",
        y="rate",
        y_label="Share of null genes called, or of calls that are false",
        guide=ALPHA,
        same_scale=False,
    )
    summary.add_plot(panels.dropna(), plot)


def _add_power_plot(advice: Advice, summary: Summary) -> None:
    methods = {advice.main_method, advice.recommended_method, *advice.best_methods[:3]}
    power = advice.power[advice.power["method"].isin(methods)].query("n_reference == n_test")
    power = power.assign(panel=power["fold_change"].map("{:g}-fold\n".format) + power["genes"])
    plot = Plot(
        name="calibration_power",
        title="Power against sample size",
        caption=f"The share of planted genes called at an FDR of {advice.fdr_threshold:g}, with 95%"
        f" intervals. Beyond {min(advice.shape.group_sizes)} {advice.shape.scope} it is"
        " model-based. The dashed line is the target.",
        kind="lines",
        x="n_per_group",
        y="power",
        x_label=f"{advice.shape.unit_name.capitalize()} {advice.shape.scope}",
        y_label="Power",
        columns=min(3, len(advice.settings.fold_changes)),
        guide=advice.settings.target_power,
        log_x=True,
    )
    summary.add_plot(power, plot)


def summarize_calibration(
    errors: Records,
    power: Records,
    settings: CalibrationSettings,
    registry: MethodRegistry,
    analysis: AnalysisSettings,
    main_method: str,
) -> tuple[Summary, list[str]]:
    """Return the advice and the names of the inflated methods, from the two stages' records."""
    if reason := (errors.metadata | power.metadata).get("skip_reason"):
        return summarize_no_advice(reason), []
    advice = Advice(errors, power, settings, registry, analysis.fdr, main_method)
    summary, overview = Summary.create(TITLE, describe_procedure(advice)), _build_overview(advice)
    summary.outline.conclusion = describe_conclusion(advice)
    summary.outline.labels = {name: method.label for name, method in registry.items()}
    summary.tables |= {"calibration": overview, "error_rates": advice.error_rates}
    summary.tables |= {
        "power": advice.power,
        "sample_sizes": advice.sample_sizes,
        "depth": advice.depth,
    }
    columns = ["method", "verdict", *list_interval_columns(RATE, FDR, "power"), "top_share"]
    summary.add_table(
        "verdicts",
        overview.loc[overview["verdict"].notna(), columns],
        "At this contrast's size: error rates under the worse null, power for"
        f" {advice.fold_change:g}-fold changes in random genes, and the share of planted genes at"
        " the top of the ranking",
    )
    if len(advice.depth):
        summary.add_table("depth", advice.depth, "Power with a fraction of the reads")
    _add_error_plot(advice, summary)
    _add_power_plot(advice, summary)
    return summary, advice.list_methods(INFLATED)
