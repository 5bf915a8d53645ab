"""The figures of a contrast's checks."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from degbench.analysis.file_names import CHECK_FILES
from degbench.checks.check import Check
from degbench.report.figures import palette
from degbench.report.figures.chart import PLACEHOLDER_SVG, Chart, render_svg
from degbench.report.figures.style import create_figure, use_style
from degbench.report.messages import truncate_text
from degbench.studies.summary import Plot

_SERIES_STYLES = {
    "The row differs": (palette.VERMILION, "x"),
    "The row matches": (palette.BLUE, "o"),
}


def _draw_scatter(plot: Plot, table: pd.DataFrame) -> Figure:
    panels = table.groupby("panel", sort=False)
    figure, grid = create_figure(10.5, 4.4, ncols=len(panels))
    legend = {}
    for axes, (title, panel) in zip(np.ravel(grid), panels, strict=True):
        size = np.clip(100 / np.sqrt(len(panel)), 1.5, 5)
        for name, rows in panel.groupby(plot.series):
            color, marker = _SERIES_STYLES[name]
            (legend[name],) = axes.plot(
                rows[plot.x], rows[plot.y], marker, c=color, ms=size, mew=0.6
            )
        start = (panel[plot.x].min(),) * 2
        axes.axline(start, slope=1, color=palette.GREY, linestyle="--", linewidth=0.8, zorder=0)
        axes.set(title=title, xlabel=plot.x_label, ylabel=plot.y_label, box_aspect=0.8)
    figure.add_legend(legend, markerscale=5 / size)
    return figure


def _draw_bars(plot: Plot, table: pd.DataFrame) -> Figure:
    figure, axes = create_figure(10.5, 1.2 + 0.26 * len(table))
    legend, table = {}, table.reset_index()
    for (name, rows), color in zip(table.groupby(plot.series), palette.GROUP_COLORS, strict=False):
        bars = axes.barh(rows.index, rows[plot.y], 0.65, color=color)
        axes.bar_label(bars, padding=3)
        legend[name] = bars[0]
    axes.set_yticks(table.index, table[plot.x].map(truncate_text, width=40))
    axes.set(xlabel=plot.y_label, xlim=(0, 1.1 * max(1, table[plot.y].max())))
    axes.invert_yaxis()
    axes.locator_params("x", integer=True)
    figure.add_legend(legend)
    return figure


def _draw_sets(plot: Plot, table: pd.DataFrame) -> Figure:
    figure, axes = create_figure(10.5, 1.3 + 0.25 * len(table))
    legend, rows, limit = {}, np.arange(len(table)), -np.log10(float(plot.guide or 1))
    for side in (-limit, limit):
        axes.axvline(side, color=palette.GREY, linestyle="--", linewidth=0.8)
    for label, prefix, style in (
        ("fry: changed", "", {"marker": "o", "color": palette.BLUE}),
        (
            "camera: changed more than other genes",
            "camera_",
            {"marker": "D", "color": palette.ORANGE},
        ),
    ):
        signs = np.where(table[f"{prefix}direction"] == "up", 1, -1)
        x = -signs * np.log10(table[f"{prefix}fdr"].clip(1e-300))
        (legend[label],) = axes.plot(x, rows, linestyle="", ms=5, **style)
        limit = max(limit, x.abs().max())
    names = table["set"].map(truncate_text, width=60) + table["size"].map(" ({:,})".format)
    axes.set_yticks(rows, names)
    axes.set(xlabel="−log10 FDR (left: down, right: up)", xlim=(-1.1 * limit, 1.1 * limit))
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.xaxis.set_major_formatter(lambda x, _: f"{abs(x):g}")
    axes.axvline(0, color=palette.GREY, linewidth=0.8)
    axes.grid(True, axis="y")
    figure.add_legend(legend)
    return figure


def draw_check(check: Check) -> Chart | None:
    for plot in check.summary.outline.plots:
        with use_style():
            draw = {"scatter": _draw_scatter, "bars": _draw_bars, "sets": _draw_sets}[plot.kind]
            figure = draw(plot, check.summary.tables[plot.name])
        return Chart(plot.name, plot.title, plot.caption, figure)
    return None


def save_check(check: Check, directory: Path, dataset_name: str, contrast_name: str) -> None:
    """Write all of its `CHECK_FILES`."""
    check.save(directory, dataset_name, contrast_name)
    if (name := f"{check.name}_plot.svg") in CHECK_FILES[check.name]:
        svg = render_svg(chart) if (chart := draw_check(check)) else PLACEHOLDER_SVG.encode()
        (directory / name).write_bytes(svg)
