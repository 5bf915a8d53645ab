"""The figures of a replication."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd

from degbench.report.figures import palette
from degbench.report.figures.chart import Chart, save_charts
from degbench.report.figures.style import create_figure, use_style
from degbench.report.messages import truncate_text
from degbench.studies.summary import Summary

_GENES_PER_DIRECTION, _PANELS_PER_ROW = 4, 4
_POOLED, _COLUMNS = "Pooled", ("log2_fold_change", "ci_low", "ci_high")


def _select_genes(genes: pd.DataFrame, symbols: Sequence[str]) -> pd.DataFrame:
    rows = pd.Index(genes["symbol"].str.upper()).get_indexer([name.upper() for name in symbols])
    if (rows >= 0).any():
        return genes.iloc[pd.unique(rows[rows >= 0])]
    strongest = genes[genes["direction"] != ""].groupby("direction").head(_GENES_PER_DIRECTION)
    return strongest.sort_values("direction", kind="stable") if len(strongest) else genes[:1]


def _tabulate_intervals(genes: pd.DataFrame, studies: Sequence[str]) -> pd.DataFrame:
    parts = []
    for study in studies:
        parts.append(genes.assign(study=study, **{k: genes[f"{study} {k}"] for k in _COLUMNS}))
    return pd.concat([*parts, genes.assign(study=_POOLED)])[["symbol", "study", *_COLUMNS]]


@use_style()
def draw_forest(summary: Summary, symbols: Sequence[str] = ()) -> Chart:
    genes, studies = _select_genes(summary.tables["genes"], symbols), summary.tables["studies"]
    table, labels = _tabulate_intervals(genes, list(studies["study"])), [*studies["study"], _POOLED]
    column_count = min(len(genes), _PANELS_PER_ROW)
    row_count = ceil(len(genes) / column_count)
    size = 3.3 + 1.8 * column_count, 0.4 + row_count * (0.8 + 0.24 * len(labels))
    figure, grid = create_figure(*size, nrows=row_count, ncols=column_count, sharey=True)
    for axes, (index, gene) in zip(np.ravel(grid), genes.iterrows(), strict=False):
        rows, y = table.loc[index], np.arange(len(labels))
        axes.hlines(y, rows["ci_low"], rows["ci_high"], [*[palette.BLUE] * y[-1], palette.DARK])
        axes.plot(rows["log2_fold_change"][:-1], y[:-1], "s", color=palette.BLUE, ms=5)
        axes.plot(gene["log2_fold_change"], y[-1], "D", color=palette.DARK, ms=6)
        axes.axvline(0, color=palette.GREY, linestyle="--", linewidth=0.8)
        fdr = f"FDR {gene['fdr']:.2g}" if pd.notna(gene["fdr"]) else "not tested"
        axes.set_title(f"{truncate_text(gene['symbol'], 16)} ({fdr})")
        axes.set_yticks(y, [truncate_text(label, 32) for label in labels])
        axes.set_ylim(len(labels) - 0.4, -0.6)
    for axes in figure.axes[len(genes) :]:
        axes.remove()
    figure.set_layout_engine("constrained", hspace=0.08, wspace=0.04)
    figure.supxlabel("log2 fold change", fontsize=10)
    caption = (
        "Each study's change with its 95% interval, and the pooled change with an interval that "
        "allows for differences between studies. A study that lacks the gene has no mark."
    )
    return Chart("forest", "Forest plots", caption, figure)


@use_style()
def draw_concordance(summary: Summary) -> Chart:
    table, names = summary.tables["concordance"], list(summary.tables["studies"]["study"])
    height, labels = min(2 + 0.35 * len(names), 7), [truncate_text(name, 32) for name in names]
    figure, grid = create_figure(10.5, height, ncols=2, sharey=True)
    titles = {"same_direction": "Same direction", "replicated": "Same direction, and p < 0.05"}
    for axes, (column, title) in zip(grid, titles.items(), strict=True):
        matrix = table.pivot(index="study", columns="other", values=column).loc[names, names]
        axes.imshow(matrix, "Blues", vmin=0, vmax=1, aspect="auto")
        for (row, other), value in np.ndenumerate(matrix):
            text, color = (f"{value:.0%}" if value >= 0 else "–"), "w" if value > 0.6 else "k"
            size = min(9, 90 / len(names))
            axes.text(other, row, text, ha="center", va="center", color=color, size=size)
        axes.set_xticks(range(len(names)), labels, rotation=30, ha="right")
        axes.set_yticks(range(len(names)), labels)
        axes.set(title=title, xlabel="Checked in")
    grid[0].set_ylabel("Genes called by")
    caption = (
        "The share of each study's called genes that another study supports. Chance gives 50% on "
        "the left, and 5% on the right, where the p-value is one-sided."
    )
    return Chart("concordance", "How each study's findings replicate", caption, figure)


def save_replication(summary: Summary, symbols: Sequence[str], directory: Path) -> None:
    charts = draw_forest(summary, symbols), draw_concordance(summary)
    save_charts(charts, directory)
    summary.save(directory, "replication")
