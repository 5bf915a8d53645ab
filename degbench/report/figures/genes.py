"""Figures of a contrast's genes."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from degbench.analysis.result import ContrastTables
from degbench.report import messages
from degbench.report.figures import palette
from degbench.report.figures.chart import Chart
from degbench.report.figures.point_labels import label_points
from degbench.report.figures.samples import get_sample_groups
from degbench.report.figures.style import create_figure
from degbench.report.messages import format_fdr, get_gene_labels, truncate_text

_TOP_GENE_COUNT = 10
_HEAT_MAP_GENE_COUNT = 30
_HEAT_MAP_COLORS = {"cmap": "RdBu_r", "vmin": -2.5, "vmax": 2.5}


def draw_volcano(tables: ContrastTables) -> Chart | None:
    summary, genes = tables.summary, tables.genes
    if genes.empty or summary.is_f_test:
        return None
    method, change = messages.get_main_method(summary).label, summary.change_column
    if genes["p_value"].notna().any():
        # A p-value that underflowed to zero is drawn at the smallest positive p-value.
        floor = genes["p_value"][genes["p_value"] > 0].min()
        column, y = "p_value", -np.log10(genes["p_value"].clip(floor).clip(1e-300))
        y_label = f"−log10 p-value, {truncate_text(method)}"
    else:
        column, y = "statistic", genes["statistic"].abs()
        y_label = f"Absolute statistic, {truncate_text(method)}"
    genes = genes.assign(y=y, called=messages.is_called(tables))
    genes = genes[np.isfinite(y) & np.isfinite(genes[change]) & ~genes["control"]]
    if genes.empty:
        return None
    x, y, is_called = genes[change], genes["y"], genes["called"]
    lower, higher = messages.get_direction_labels(summary)
    figure, axes = create_figure()
    legend = {
        f"{label} ({mask.sum():,})": axes.plot(x[mask], y[mask], "o", color=color, ms=3, mew=0)[0]
        for label, mask, color in (
            ("Not called", ~is_called, palette.LIGHT),
            (lower, is_called & (x < 0), palette.BLUE),
            (higher, is_called & (x >= 0), palette.VERMILION),
        )
    }
    x_limit = 1.15 * x.abs().max() or 1
    axes.set(xlim=(-x_limit, x_limit), ylim=(0, 1.08 * y.max() or 1))
    x_label = f"{messages.get_change_label(summary)} ({truncate_text(summary.effect, 110)})"
    axes.set(xlabel=fill(x_label, 62), ylabel=y_label)
    figure.add_legend(legend, markerscale=2, handlelength=1)
    top = genes.head(_TOP_GENE_COUNT)
    label_points(axes, top[change], top["y"], get_gene_labels(top))
    caption = (
        f"Each point is a {summary.row_name}, coloured if {method} calls it at "
        f"{format_fdr(summary)}. "
        "The strongest are named."
    )
    if summary.is_logged:
        unit = f" {summary.effect}" if summary.design == "slope" else ""
        caption += f" One unit along the horizontal axis is a two-fold change{unit}."
    data = genes[["probe", change, column, "called"]]
    return Chart("volcano", "Size of change against strength of evidence", caption, figure, data)


def draw_p_values(tables: ContrastTables) -> Chart | None:
    summary, p_values = tables.summary, tables.genes.get("p_value", pd.Series()).dropna()
    if p_values.empty:
        return None
    counts, edges = np.histogram(p_values.clip(0, 1), 40 if len(p_values) > 400 else 10, (0, 1))
    figure, axes = create_figure()
    color = palette.get_method_style(summary.method)["color"]
    axes.stairs(counts, edges, fill=True, color=color, alpha=0.65)
    null_line = axes.axhline(counts.mean(), color=palette.DARK, linestyle="--", linewidth=1)
    method = truncate_text(messages.get_main_method(summary).label)
    comparison = truncate_text(messages.format_comparison(summary), 40)
    axes.set(
        xlabel=f"p-value, {method} ({comparison})",
        ylabel=f"Number of {tables.summary.row_name}s",
        xlim=(0, 1),
    )
    figure.add_legend({"Expected if no gene differed": null_line})
    caption = (
        "A peak at zero over a flat floor is the mark of real differences. A hump, or a rise "
        "towards one, suggests that the model misses something, such as a batch or pairing."
    )
    data = pd.DataFrame({"p_from": edges[:-1], "p_to": edges[1:], "probes": counts})
    return Chart("p_values", "Distribution of p-values", caption, figure, data)


def _select_top_genes(tables: ContrastTables, count: int) -> tuple[pd.DataFrame, np.ndarray, str]:
    """Return `count` genes, their values, and a warning for the caption if some are not called."""
    top = tables.top_values.head(count)
    all_genes = tables.genes.assign(called=messages.is_called(tables)).drop_duplicates("probe")
    genes = top.iloc[:, 0].to_frame("probe").merge(all_genes, how="left", on="probe")
    uncalled_count = len(genes) - int(genes["called"].sum())
    warning = f" Not called at {format_fdr(tables.summary)}: {uncalled_count} of these {len(top)}."
    return genes, top.iloc[:, 1:].to_numpy(float), warning if uncalled_count else ""


def draw_top_genes(tables: ContrastTables) -> Chart | None:
    if tables.top_values.empty or tables.samples.empty or tables.genes.empty:
        return None
    genes, values, warning = _select_top_genes(tables, _TOP_GENE_COUNT)
    groups = get_sample_groups(tables)
    group_height, rows = 0.72 / len(groups), np.arange(len(genes))
    jitter = (np.random.default_rng(0).random(len(tables.samples)) - 0.5) * 0.6 * group_height
    marker_size = np.clip(30 / np.sqrt(len(jitter)), 1.5, 5)
    figure, axes = create_figure(height=5.2)
    for index, (_, columns, style) in enumerate(groups):
        centers = rows - 0.36 + group_height * (index + 0.5)
        x, y = values[:, columns], centers[:, None] + jitter[columns]
        axes.plot(x.ravel(), y.ravel(), "o", c=style["color"], ms=marker_size, mew=0, zorder=1.5)
        means = pd.DataFrame(x).mean(axis=1)
        axes.vlines(means, centers - group_height / 2, centers + group_height / 2, palette.DARK)
    axes.hlines(rows[1:] - 0.5, 0, 1, palette.LIGHT, transform=axes.get_yaxis_transform(), lw=0.5)
    names = zip(get_gene_labels(genes), genes["probe"], genes["symbol"].fillna(""), strict=True)
    labels = [f"{name}\n{truncate_text(p, 18)}" if symbol else name for name, p, symbol in names]
    axes.set_yticks(rows, labels)
    axes.tick_params(axis="y", length=0)
    x_label = f"Expression ({messages.get_scale_label(tables.summary)})"
    axes.set(xlabel=x_label, ylim=(len(genes) - 0.5, -0.5))
    figure.add_legend({group.label: Patch(color=group.style["color"]) for group in groups})
    adjustment_note = " Values are shown before adjustment." if tables.summary.adjusted_for else ""
    caption = (
        "Each point is a sample and each black bar a group's mean. Look for differences that "
        f"rest on one or two samples.{adjustment_note}{warning}"
    )
    data = tables.top_values.head(_TOP_GENE_COUNT)
    return Chart("top_genes", "Expression of the strongest genes", caption, figure, data)


def draw_heat_map(tables: ContrastTables) -> Chart | None:
    if tables.top_values.empty or tables.samples.empty or tables.genes.empty:
        return None
    genes, values, warning = _select_top_genes(tables, _HEAT_MAP_GENE_COUNT)
    table = pd.DataFrame(values, columns=tables.samples["sample"])
    z_scores = table.sub(table.mean(axis=1), axis=0).div(table.std(axis=1).replace(0, 1), axis=0)
    groups = get_sample_groups(tables)
    columns = np.concatenate([group.rows for group in groups])
    rows = np.argsort(~(genes[tables.summary.change_column] > 0).to_numpy(), kind="stable")
    z_scores, genes = z_scores.iloc[rows, columns], genes.iloc[rows]

    figure, (group_axes, axes) = create_figure(height=5.2, nrows=2, height_ratios=[1, 36])
    colors = [to_rgb(group.style["color"]) for group in groups for _ in group.rows]
    group_axes.imshow([colors], aspect="auto", interpolation="none")
    group_axes.set_axis_off()
    # Without interpolation the file holds one pixel per cell; wide maps are downsampled.
    interpolation = "none" if len(columns) <= 600 else "nearest"
    image = axes.imshow(z_scores, aspect="auto", interpolation=interpolation, **_HEAT_MAP_COLORS)
    axes.set_yticks(range(len(genes)), get_gene_labels(genes), fontsize=8)
    if len(columns) <= 24:
        labels = [truncate_text(name, 16) for name in z_scores.columns]
        axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize=8)
    else:
        axes.set(xticks=[], xlabel="Samples, by group")
    axes.tick_params(length=0)
    axes.set_facecolor(palette.GREY)
    axes.spines[:].set_visible(False)
    figure.colorbar(image, ax=axes, shrink=0.6, label="Standard deviations from the gene's mean")
    figure.add_legend({group.label: Patch(color=group.style["color"]) for group in groups})
    caption = (
        "Red is high for that gene, blue low and grey missing. The genes were chosen for "
        f"separating the groups, so a clean split here is no further evidence.{warning}"
    )
    data = z_scores.set_axis(genes["probe"]).reset_index(allow_duplicates=True)
    return Chart("heat_map", "Heat map of the strongest genes", caption, figure, data)
