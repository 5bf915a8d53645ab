"""Check a published table, and tabulate the outcome."""

import numpy as np
import pandas as pd

from degbench.analysis.main_fit import MainFit
from degbench.analysis.variants import VariantBuilder
from degbench.checks.check import Check, format_settings
from degbench.checks.published import verdict
from degbench.checks.published.evidence import judge_comparison
from degbench.checks.published.matching import Comparison
from degbench.checks.published.search import Search
from degbench.sources.published.table import PublishedTable
from degbench.studies.summary import Plot, Summary

_LEADING_COLUMNS = ["transform", "normalize", "method", "excluded_sample", "match_fraction"]
_AXIS_LABELS = {"statistic": "statistic", "p_value": "−log10 p-value", "fdr": "−log10 FDR"}


def _tabulate_variants(search: Search) -> pd.DataFrame:
    table = pd.DataFrame(
        trial.choices
        | {"collapse": verdict.format_rule(trial.choices["collapse"], search.fit.model)}
        | {"match_fraction": trial.match_fraction, "configured": trial is search.configured[0]}
        | {f"{quantity}_matches": fraction for quantity, fraction in trial.fractions.items()}
        for trial in search.trials
    ).astype({"min_expression": float, "treat_threshold": float})
    return table[list(dict.fromkeys([*_LEADING_COLUMNS, *table]))]


def _tabulate_differences(search: Search) -> pd.DataFrame:
    """Computed changes are on the table's own scale, and in its direction."""
    table, comparisons = search.table, {"configured": search.configured[1], "best": search.best[1]}
    columns = {table.id_kind: table.ids.array}
    for name, comparison in comparisons.items():
        differs = pd.DataFrame(comparison.distances) > 0
        columns[f"{name}_differs_in"] = differs.dot(differs.columns + " ").str.strip().array
    for quantity in table.headings:
        columns[f"{quantity}_published"] = table.cells[quantity].array
        for name, comparison in comparisons.items():
            values, scale = comparison.computed[quantity], comparison.readings[quantity].scale
            if scale in ("ratio", "signed"):
                values = 2**values if scale == "ratio" else np.copysign(2 ** abs(values), values)
            columns[f"{quantity}_{name}"] = values
    is_different = ~(comparisons["configured"].matches & comparisons["best"].matches)
    return pd.DataFrame(columns)[is_different].reset_index(drop=True)


def _list_points(table: PublishedTable, comparison: Comparison, panel: str) -> pd.DataFrame:
    quantity = next(iter(table.headings))
    values = np.array(
        [comparison.readings[quantity].intervals.value, comparison.computed[quantity]]
    )
    published, computed = -np.log10(values) if quantity in ("p_value", "fdr") else values
    series = np.where(comparison.matches, "The row matches", "The row differs")
    points = {"panel": panel, table.id_kind: table.ids, "series": series}
    frame = pd.DataFrame(points | {"published": published, "computed": computed})
    return frame[np.isfinite(published + computed)]


def _add_plot(summary: Summary, search: Search) -> None:
    table = search.table
    panels = [_list_points(table, search.configured[1], "The configured analysis")]
    if search.best[0] is not search.configured[0]:
        panels.append(_list_points(table, search.best[1], "The best variant"))
    label = _AXIS_LABELS.get(next(iter(table.headings)), "change")
    scales = {
        x[1].readings["change"].scale for x in (search.configured, search.best) if table.readings
    }
    plot = Plot(
        name="reproduction_plot",
        title="The published values against ours",
        caption="Each point is a row of the table. Close agreement is no reproduction: a row "
        "matches only if all its values agree at their printed precision."
        + " Fold changes are drawn as their log2."
        * bool(scales - {"as is"}),
        kind="scatter",
        x="published",
        y="computed",
        x_label=f"Published {label}",
        y_label=f"Computed {label}",
        series="series",
        guide="diagonal",
        same_scale=False,
    )
    summary.add_plot(pd.concat(panels, ignore_index=True), plot)


@np.errstate(all="ignore")
def check_published_table(table: PublishedTable, builder: VariantBuilder, fit: MainFit) -> Check:
    search = Search(table, builder, fit)
    summary = Summary.create("Published table", verdict.describe_procedure(search))
    summary.outline.verdict = judge_comparison(search.configured[1])
    explained = verdict.find_explained(search)
    sentences = [
        *filter(None, verdict.describe_outcome(search, summary.outline.verdict, explained))
    ]
    if settings := verdict.build_settings(search, explained):
        sentences.append(f"The settings that explain it are {format_settings(settings)}.")
    summary.outline.conclusion = " ".join(sentences)
    summary.add_table("reproduction", _tabulate_variants(search), "The variants, best first")
    caption = "The rows that differ, in the configured analysis or the best variant"
    summary.add_table("reproduction_rows", _tabulate_differences(search), caption)
    _add_plot(summary, search)
    return Check("reproduction", summary, settings)
