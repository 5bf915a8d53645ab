"""Figures that show whether a contrast's samples are comparable."""

from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from degbench.analysis.result import ContrastTables
from degbench.quality.arrays import MAX_NUSE
from degbench.report.figures.chart import Chart
from degbench.report.figures.palette import DARK, get_group_style
from degbench.report.figures.point_labels import label_points
from degbench.report.figures.style import StyledFigure, create_figure
from degbench.report.messages import get_flagged_samples, get_scale_label, truncate_text

_MAX_TICK_LABELS = 30
_MAX_BARS = 90
_MAX_POINT_LABELS = 10
_QUALITY_PANELS = ("rle_", "RLE (log2)", 0), ("nuse_", "NUSE", MAX_NUSE)


class SampleGroup(NamedTuple):
    label: str
    rows: np.ndarray
    style: dict[str, Any]


def get_sample_groups(tables: ContrastTables) -> list[SampleGroup]:
    names = dict.fromkeys([*(g.label for g in tables.summary.groups), *tables.samples["group"]])
    return [
        SampleGroup(f"{truncate_text(name, 36)} (n = {len(rows):,})", rows, get_group_style(index))
        for index, name in enumerate(names)
        if len(rows := np.flatnonzero(tables.samples["group"] == name))
    ]


def _circle_flagged(axes: Axes, x: pd.Series, y: pd.Series) -> dict[str, Artist]:
    if x.empty:
        return {}
    return {"Flagged": axes.plot(x, y, "o", markersize=10, fillstyle="none", color=DARK)[0]}


def _get_bar_edges(centers: pd.Series, half_width: float) -> np.ndarray:
    """Return each bar's two edges and a NaN separator, so that one artist draws every bar."""
    return (centers.to_numpy()[:, None] + [-half_width, half_width, np.nan]).ravel()


def _draw_bars(
    axes: Axes, samples: pd.DataFrame, groups: list[SampleGroup], prefix: str = ""
) -> dict[str, Artist]:
    """Draw the quantiles whose columns start with `prefix`. Return the legend's entries."""
    sample_count, x, medians = len(samples), samples["x"], samples[f"{prefix}median"]
    ranges = [("q05", "q95", 0.3)] * (not prefix) + [(f"{prefix}q25", f"{prefix}q75", 0.9)]
    legend: dict[str, Artist] = {}
    for label, rows, style in groups:
        for low, high, alpha in ranges:
            legend[label] = axes.fill_between(
                _get_bar_edges(x.iloc[rows], 0.36 if sample_count <= _MAX_BARS else 0.5),
                np.repeat(samples[low].iloc[rows], 3),
                np.repeat(samples[high].iloc[rows], 3),
                color=style["color"],
                alpha=alpha,
                linewidth=0,
                rasterized=sample_count > _MAX_TICK_LABELS,
            )
    if sample_count <= _MAX_BARS:
        axes.plot(_get_bar_edges(x, 0.36), np.repeat(medians, 3), color=DARK, solid_capstyle="butt")
    else:
        axes.plot(x, medians, ".", color=DARK, markersize=1.5 if sample_count > 500 else 3)
    return legend | _circle_flagged(axes, x[samples["flagged"]], medians[samples["flagged"]])


def draw_distributions(tables: ContrastTables) -> Chart | None:
    if not (sample_count := len(tables.samples)):
        return None
    groups = get_sample_groups(tables)
    samples = tables.samples.assign(
        x=np.argsort(np.concatenate([group.rows for group in groups])) + 1,
        flagged=tables.samples["sample"].isin(get_flagged_samples(tables.summary)),
    )
    panels = [panel for panel in _QUALITY_PANELS if f"{panel[0]}median" in samples]
    figure, grid = create_figure(
        height=4.2 + len(panels), nrows=1 + len(panels), sharex=True, squeeze=False
    )
    axes, *quality_axes = grid.flat
    figure.add_legend(_draw_bars(axes, samples, groups))
    axes.set_ylabel(f"Expression ({get_scale_label(tables.summary)})")
    for axes, (prefix, label, guide) in zip(quality_axes, panels, strict=True):
        _draw_bars(axes, samples, groups, prefix)
        axes.axhline(guide, color=DARK, linewidth=0.6, linestyle="--")
        axes.set_ylabel(label)
    if sample_count <= _MAX_TICK_LABELS:
        names = samples["sample"].map(truncate_text, width=16)
        axes.set_xticks(samples["x"], names, rotation=90, fontsize=8)
    else:
        axes.set_xlabel("Samples, by group")
    axes.set(xlim=(0.5 - sample_count / 100, sample_count * 1.01 + 0.5))
    caption = (
        "Each column is a sample after preparation: its median (black), the middle half of its "
        "values (solid) and their 5th to 95th percentiles (pale). Comparable samples line up."
    )
    if panels:
        caption += (
            " RLE is its distance from the median array: a good array's is narrow and centred on "
            "zero. NUSE is how much its probes disagree, relative to the other arrays: a median "
            "above the dashed line suggests a poor array."
        )
    data = samples.filter(regex=r"^(sample|group)$|(median|q\d\d)$")
    title = f"Expression {'and array quality ' * bool(panels)}in each sample"
    return Chart("sample_distributions", title, caption, figure, data)


def label_components(axes: Axes, inertia: list[float], quantity: str) -> None:
    suffixes = [f" ({part:.0%} of {quantity})" if np.isfinite(part) else "" for part in inertia]
    first, second, *_ = [*suffixes, "", ""]
    axes.set(xlabel=f"Component 1{first}", ylabel=f"Component 2{second}")


def scatter_samples(axes: Axes, tables: ContrastTables, x: str, y: str) -> None:
    """Plot two columns of `tables.samples`. Set the axes first: label positions depend on them."""
    samples = tables.samples
    marker_size = np.clip(60 / np.sqrt(len(samples)), 2.5, 7)
    legend: dict[str, Artist] = {}
    for label, rows, style in get_sample_groups(tables):
        points = samples[x].iloc[rows], samples[y].iloc[rows]
        (legend[label],) = axes.plot(*points, ls="", ms=marker_size, mew=0, alpha=0.85, **style)
    axes.margins(0.08)
    flagged = samples[samples["sample"].isin(get_flagged_samples(tables.summary))]
    figure = cast(StyledFigure, axes.figure)
    figure.add_legend(legend | _circle_flagged(axes, flagged[x], flagged[y]))
    subset = samples if len(samples) <= _MAX_POINT_LABELS else flagged.head(_MAX_POINT_LABELS)
    label_points(axes, subset[x], subset[y], subset["sample"].map(truncate_text, width=16))


def draw_sample_pca(tables: ContrastTables) -> Chart | None:
    samples = tables.samples
    if samples.empty or samples[["pc1", "pc2"]].dropna().empty:
        return None
    figure, axes = create_figure()
    label_components(axes, tables.summary.sample_pca_inertia, "variance")
    scatter_samples(axes, tables, "pc1", "pc2")
    caption = (
        "Samples with similar expression lie close together. One that sits alone, or among "
        "another group, is worth checking; clusters that cut across the groups suggest a batch."
    )
    data = samples[["sample", "group", "pc1", "pc2"]]
    return Chart("sample_pca", "Principal components of the samples", caption, figure, data)
