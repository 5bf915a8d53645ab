"""The figures that a study's `Plot` records specify."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from degbench.analysis.overlap import compare_shared_counts
from degbench.report.figures.chart import Chart
from degbench.report.figures.overlap import Labels, plot_dendrogram, plot_matrix, plot_method_pca
from degbench.report.figures.palette import GREY, get_group_style, get_method_style
from degbench.report.figures.style import create_figure, use_style
from degbench.studies.summary import Plot, Summary

_WIDTH = 10.5
_SERIES_COLORS = ("#004488", "#bb5566", "#ddaa33", "#555555", "#66aa99", "#9970ab")
_LINE_STYLES = ("-", (0, (5, 2)), (0, (1.5, 1.5)))
_GUIDE_STYLE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.8, "zorder": 0}


def _plot_series(axes: Axes, plot: Plot, rows: pd.DataFrame, index: int, count: int) -> Artist:
    if plot.series == "method":
        style = get_method_style(rows["method"].iloc[0])
    else:
        style = get_group_style(index, _SERIES_COLORS)
    y, color = rows[plot.y], style["color"]
    low, high = rows.get(f"{plot.y}_low", y), rows.get(f"{plot.y}_high", y)
    if plot.kind == "dots":
        axes.hlines([index] * len(y), low, high, color)
        return axes.plot(y, [index] * len(y), linestyle="", clip_on=False, **style)[0]
    x = rows[plot.x]
    if plot.kind == "cloud":
        return axes.plot(x, y, ".", color=color, markersize=1.5, alpha=0.3)[0]
    if plot.kind == "lines":
        x = x * 1.012 ** (index - count / 2)  # offset, because many series coincide
        axes.vlines(x, low, high, color, linewidth=0.8)
        return axes.plot(x, y, markersize=4, linewidth=0.9, **style)[0]
    axes.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0)
    style["linestyle"] = _LINE_STYLES[index % len(_LINE_STYLES)]
    return axes.plot(x, y, lw=1.2, markersize=4, markevery=(0.3 * index / count, 0.3), **style)[0]


def _configure_axes(axes: Axes, plot: Plot, rows: pd.DataFrame, series_labels: list[str]) -> None:
    if plot.guide == "diagonal":
        axes.axline((0, 0), slope=1, **_GUIDE_STYLE)
    elif plot.guide is not None:
        (axes.axvline if plot.kind == "dots" else axes.axhline)(plot.guide, **_GUIDE_STYLE)
    axes.grid(True)
    if plot.log_x:
        axes.set_xscale("log")
        # The default log formatters emit mathtext, which the style disables.
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    if plot.kind == "lines":
        axes.set_xticks(sorted(set(rows[plot.x])))
        axes.minorticks_off()
    if plot.kind == "dots":
        axes.set_yticks(range(len(series_labels)), series_labels)
        axes.set_ylim(len(series_labels) - 0.5, -0.5)
        axes.update_datalim([(0, 0)])
        axes.autoscale_view(scaley=False)


def _draw_panels(plot: Plot, table: pd.DataFrame, labels: Labels) -> Figure:
    panels = list(table.groupby("panel", sort=False)) if "panel" in table else [("", table)]
    series = list(dict.fromkeys(table[plot.series]))
    series_labels = [labels.get(name, name) for name in series]
    column_count, is_dots = min(plot.columns, len(panels)), plot.kind == "dots"
    row_count = ceil(len(panels) / column_count)
    height = 0.5 + 0.19 * len(series) if is_dots else min(3.0, 0.75 * _WIDTH / column_count)
    sharing = {"sharex": plot.same_scale, "sharey": plot.same_scale or is_dots}
    figure, grid = create_figure(
        _WIDTH, 0.7 + row_count * height, nrows=row_count, ncols=column_count, **sharing
    )
    handles = {}
    for axes, (title, panel) in zip(np.ravel(grid), panels, strict=False):
        for name, rows in panel.groupby(plot.series, sort=False):
            index = series.index(name)
            handles[index] = _plot_series(axes, plot, rows, index, len(series))
        axes.set_title(title)
        axes.tick_params(labelbottom=True)
        _configure_axes(axes, plot, panel, series_labels)
    for axes in figure.axes[len(panels) :]:
        axes.remove()
    figure.supxlabel(plot.y_label if is_dots else plot.x_label, fontsize=10)
    if not is_dots:
        figure.supylabel(plot.y_label, fontsize=10)
    if plot.kind in ("lines", "curves"):
        figure.add_legend({series_labels[index]: handles[index] for index in sorted(handles)})
    return figure


def _draw_overlap(pairs: pd.DataFrame, labels: Labels) -> Figure:
    names = list(dict.fromkeys(pairs["method"]))
    overlap = compare_shared_counts(names, pairs["shared"].to_numpy(float).reshape(len(names), -1))
    figure, axes = create_figure(_WIDTH + 1, 3.9, ncols=3, width_ratios=(4, 3, 4))
    plot_matrix(axes[0], pairs, labels)
    plot_dendrogram(axes[1], overlap.linkage, names, labels)
    plot_method_pca(axes[2], overlap.pca, overlap.inertia.tolist(), labels)
    return figure


def draw_study(summary: Summary) -> Iterator[Chart]:
    """Lazily draw each plot whose table has rows."""
    outline, labels = summary.outline, summary.outline.labels
    for plot in outline.plots:
        if (table := summary.tables.get(plot.name, pd.DataFrame())).empty:
            continue
        is_lists = plot.kind == "lists"
        with use_style():
            figure = _draw_overlap(table, labels) if is_lists else _draw_panels(plot, table, labels)
            if plot.warning:
                figure.suptitle(plot.warning, fontsize=10, fontweight="bold", wrap=True)
        methods = set(table.get("method", ()))
        caveats = [text for name, text in outline.caveats.items() if name in methods]
        caption = " ".join(filter(None, [plot.caption, plot.warning, *caveats, outline.note]))
        yield Chart(plot.name, plot.title, caption, figure, table)
