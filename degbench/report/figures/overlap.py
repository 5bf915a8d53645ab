"""Figures of the overlap between methods' gene lists. Studies reuse the `plot_` functions."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import dendrogram

from degbench.analysis.result import ContrastSummary, ContrastTables
from degbench.report.figures.chart import Chart
from degbench.report.figures.palette import DARK, GREY, LIGHT, get_method_style
from degbench.report.figures.point_labels import label_points
from degbench.report.figures.samples import label_components
from degbench.report.figures.style import create_figure
from degbench.report.messages import format_fdr, get_method_labels, truncate_text

type Labels = Mapping[str, str]
_MAX_ANNOTATED_METHODS = 19


def _format_labels(names: Iterable[str], labels: Labels) -> list[str]:
    return [truncate_text(labels.get(name, name), 40) for name in names]


def plot_matrix(axes: Axes, overlap: pd.DataFrame, labels: Labels) -> None:
    sizes = overlap.groupby("method", sort=False)["size"].first()
    names, count = list(sizes.index), len(sizes)
    proportions = overlap.pivot(index="method", columns="other", values="shared_proportion")
    percentages = 100 * proportions.reindex(index=names, columns=names).to_numpy(float)
    axes.imshow(percentages, cmap="Blues", vmin=0, vmax=110, aspect="auto", interpolation="none")
    x_labels = _format_labels(names, labels)
    y_labels = [f"{label} ({size:,})" for label, size in zip(x_labels, sizes, strict=True)]
    axes.set_yticks(range(count), y_labels)
    axes.set_xticks(range(count), x_labels, rotation=50, ha="right", rotation_mode="anchor")
    axes.tick_params(length=0, labelsize=8 if count <= 14 else 7)
    axes.spines[:].set_visible(False)
    axes.set_title("% of the row's list in the column's", loc="right")
    if count > _MAX_ANNOTATED_METHODS:
        return
    options: dict[str, Any] = {"size": min(8, 105 / count), "ha": "center", "va": "center_baseline"}
    for row, column in np.argwhere(np.isfinite(percentages) & ~np.eye(count, dtype=bool)):
        value = percentages[row, column]
        color = "white" if value > 62 else DARK
        axes.text(column, row, f"{value:.0f}", color=color, in_layout=False, **options)


def plot_dendrogram(axes: Axes, linkage: Any, names: list[str], labels: Labels) -> None:
    tree = dendrogram(np.asarray(linkage, float), no_plot=True)
    # SciPy puts the leaves at 5, 15, 25 and so on.
    axes.plot(np.transpose(tree["dcoord"]), (np.transpose(tree["icoord"]) - 5) / 10, GREY)
    leaves = [names[leaf] for leaf in tree["leaves"]]
    for row, name in enumerate(leaves):
        axes.plot(0, row, linestyle="", clip_on=False, **get_method_style(name))
    axes.set_yticks(range(len(leaves)), _format_labels(leaves, labels), fontsize=8)
    axes.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)
    axes.set(xlabel="Ward height (Jaccard distance)", xlim=(0, None), ylim=(len(leaves), -0.7))


def plot_method_pca(axes: Axes, pca: pd.DataFrame, inertia: list[float], labels: Labels) -> None:
    """Call this after plotting the figure's other axes: it freezes the layout."""
    for name, x, y in zip(pca["method"], pca["pc1"], pca["pc2"], strict=True):
        axes.plot(x, y, linestyle="", clip_on=False, **get_method_style(name))
    label_components(axes, inertia, "inertia")
    axes.margins(0.15)
    label_points(axes, pca["pc1"], pca["pc2"], _format_labels(pca["method"], labels))


def _get_labels(summary: ContrastSummary) -> Labels:
    return {"control": "Random control"} | get_method_labels(summary)


def _format_footnotes(summary: ContrastSummary) -> str:
    """Join the caveats that explain a symbol in a method's label, such as a dagger."""
    caveats = (m.caveat for m in summary.methods if m.caveat and m.caveat[0] in m.label)
    return "".join(f" {caveat}" for caveat in caveats if not caveat[0].isalnum())


def _format_caption(text: str, summary: ContrastSummary) -> str:
    return (
        f"{text} A test's list holds its {summary.row_name}s with p < "
        f"{summary.overlap_p_value:g}, uncorrected; "
        f"the control draws p-values at random.{_format_footnotes(summary)}"
    )


def draw_matrix(tables: ContrastTables) -> Chart | None:
    if len(overlap := tables.overlap) < 2:
        return None
    figure, axes = create_figure(height=4.8)
    plot_matrix(axes, overlap, _get_labels(tables.summary))
    caption = _format_caption("List sizes are in brackets.", tables.summary)
    return Chart("overlap_matrix", "Overlap between the tests' lists", caption, figure, overlap)


def draw_dendrogram(tables: ContrastTables) -> Chart | None:
    summary, pca = tables.summary, tables.overlap_pca
    if pca.empty or not summary.overlap_linkage:
        return None
    figure, axes = create_figure(height=4.8)
    plot_dendrogram(axes, summary.overlap_linkage, list(pca["method"]), _get_labels(summary))
    caption = _format_caption("Tests that join further left have more similar lists.", summary)
    data = pd.DataFrame(summary.overlap_linkage, columns=["left", "right", "height", "size"])
    return Chart("overlap_dendrogram", "Clustering of the tests", caption, figure, data)


def draw_method_pca(tables: ContrastTables) -> Chart | None:
    summary, pca = tables.summary, tables.overlap_pca
    if pca.empty or pca[["pc1", "pc2"]].isna().any(axis=None):
        return None
    figure, axes = create_figure()
    plot_method_pca(axes, pca, summary.overlap_pca_inertia, _get_labels(summary))
    caption = _format_caption(
        f"Tests that lie close together choose much the same {summary.row_name}s.", summary
    )
    return Chart("overlap_pca", "Principal components of the tests", caption, figure, pca)


def draw_upset(tables: ContrastTables) -> Chart | None:
    table, summary = tables.intersections, tables.summary
    if table.empty:
        return None
    membership, counts = table.iloc[:, :-1].astype(bool), table.iloc[:, -1]
    heights = (1.2, 0.17 * membership.shape[1])
    figure, (bars, dots) = create_figure(
        height=0.3 + sum(heights), nrows=2, sharex=True, height_ratios=heights
    )
    bars.bar_label(bars.bar(table.index, counts, color=DARK), fmt="{:,.0f}", fontsize=6.5)
    bars.set(ylabel="Genes", xticks=[], ymargin=0.15)
    for column, mask in enumerate(membership.to_numpy()):
        dots.plot([column] * 2, np.flatnonzero(mask)[[0, -1]], color=GREY, linewidth=0.8)
    for row, (name, mask) in enumerate(membership.items()):
        dots.plot(table.index[~mask], [row] * (~mask).sum(), ".", color=LIGHT)
        dots.plot(table.index[mask], [row] * mask.sum(), "o", color=get_method_style(name)["color"])
    labels = {m.name: f"{truncate_text(m.label)} ({m.called:,})" for m in summary.methods}
    dots.set_yticks(range(membership.shape[1]), [labels[name] for name in membership], fontsize=8)
    dots.set_ylim(membership.shape[1] - 0.5, -0.5)
    dots.spines[:].set_visible(False)
    caption = (
        f"Each bar counts the genes called at {format_fdr(summary)} by just the methods marked "
        "below it; the largest sets are shown. List sizes are in brackets."
    ) + _format_footnotes(summary)
    return Chart("overlap_upset", "Which methods agree", caption, figure, table)
