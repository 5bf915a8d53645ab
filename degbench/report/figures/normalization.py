"""The figure that shows what normalisation found, and what it left."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from degbench.analysis.result import ContrastSummary, ContrastTables
from degbench.report.figures.chart import Chart
from degbench.report.figures.counts import format_read_axis
from degbench.report.figures.palette import DARK, LIGHT
from degbench.report.figures.samples import get_sample_groups, scatter_samples
from degbench.report.figures.style import create_figure
from degbench.report.messages import get_scale_label

_MAX_CURVES, _MAX_POINTS = 60, 6000
_GUIDE_STYLE: dict[str, Any] = {"color": DARK, "linewidth": 0.6, "linestyle": "--"}


def _draw_offsets(axes: Axes, tables: ContrastTables, limits: list[float]) -> dict[str, Artist]:
    offsets = tables.normalization.pivot(index="sample", columns="mean_expression", values="offset")
    curves, x = offsets.loc[tables.samples["sample"]].to_numpy(), offsets.columns.to_numpy()
    if x.size == 1:
        curves, x = np.repeat(curves, 2, axis=1), np.array(limits)
    legend: dict[str, Artist] = {}
    for label, rows, style in get_sample_groups(tables):
        shown = curves[rows[:: -(-len(curves) // _MAX_CURVES)]]
        axes.plot(x, shown.T, color=style["color"], linewidth=0.6, alpha=0.45)
        (legend[label],) = axes.plot(
            x, curves[rows].mean(axis=0), c=style["color"], lw=2.5, zorder=3
        )
    extent = max(0.5, 1.1 * abs(curves).max())
    axes.set(ylabel="Offset of each sample (log2)", ylim=(-extent, extent))
    return legend


def _draw_changes(axes: Axes, genes: pd.DataFrame, summary: ContrastSummary) -> None:
    shown = genes.sample(min(len(genes), _MAX_POINTS), random_state=0)
    axes.plot(shown["mean_expression"], shown["log2_fold_change"], ".", c=LIGHT, ms=3, mew=0)
    bins = pd.qcut(genes["mean_expression"].rank(method="first"), max(2, min(25, len(genes) // 50)))
    medians = genes.groupby(bins)[["mean_expression", "log2_fold_change"]].median()
    axes.plot(*medians.to_numpy().T, color=DARK)
    extent = max(0.5, 1.2 * genes["log2_fold_change"].abs().quantile(0.98))
    axes.set(ylabel="log2 fold change, as tested", ylim=(-extent, extent))
    axes.set_xlabel(f"Mean expression ({get_scale_label(summary)})")
    axes.axhline(0, **_GUIDE_STYLE)


def _draw_factors(tables: ContrastTables, genes: pd.DataFrame) -> tuple[Figure, str]:
    """A TMM factor is one number per sample, so it is drawn against depth, not expression."""
    figure, (top, bottom) = create_figure(height=5.2, nrows=2)
    _draw_changes(bottom, genes, tables.summary)
    format_read_axis(top, tables.samples)
    limit = max(1.25, 1.3 * tables.samples["normalization_factor"].max())
    top.set(ylabel="TMM factor", ylim=(0, limit))
    top.axhline(1, **_GUIDE_STYLE)
    scatter_samples(top, tables, "library_size", "normalization_factor")
    return figure, (
        "Above: the factor by which TMM multiplied each library's size. It is below 1 where a few "
        "genes take more of the reads than in other samples."
    )


def _draw_curves(tables: ContrastTables, genes: pd.DataFrame) -> tuple[Figure, str]:
    figure, (top, bottom) = create_figure(height=5.2, nrows=2, sharex=True)
    limits = genes["mean_expression"].quantile([0.005, 0.995]).tolist()
    figure.add_legend(_draw_offsets(top, tables, limits))
    _draw_changes(bottom, genes, tables.summary)
    top.axhline(0, **_GUIDE_STYLE)
    is_removed = tables.normalization["removed"].all()
    top.set_title("Removed by normalisation" if is_removed else "Left in the values")
    return figure, (
        "Above: how far each sample (thin) and each group (thick) lies from the average on "
        f"unchanged genes. These offsets were {'' if is_removed else 'not '}subtracted."
    )


def draw_normalization(tables: ContrastTables) -> Chart | None:
    if tables.normalization.empty:
        return None
    genes = tables.genes.dropna(subset=["mean_expression", "log2_fold_change"])
    figure, caption = (_draw_factors if tables.summary.is_counts else _draw_curves)(tables, genes)
    caption += (
        f" Below: the {tables.summary.row_name}s' changes as tested, with their median. "
        "The densest band should follow zero."
    )
    title = "What normalisation did"
    return Chart("sample_normalization", title, caption, figure, tables.normalization)
