"""The real-noise benchmark's tables: every cell, and the methods ranked over all cells."""

import pandas as pd

from degbench.settings.studies import BASELINE_METHOD, NoiseBenchmarkSettings
from degbench.studies.records import Records, list_interval_columns
from degbench.studies.summary import Plot, Summary

_CELL_KEYS = ["source", "design", "samples", "pools"]
_SAFE_FDR_FACTOR, _MIN_LIMMA_POWER = 2, 0.1


def _rank_methods(cells: pd.DataFrame, fdr: float) -> pd.DataFrame:
    """Per design: first the methods that never exceed the limit, by power; then the others."""
    reference = cells.loc[cells["method"] == BASELINE_METHOD, [*_CELL_KEYS, "power"]]
    cells = cells.merge(reference, "left", _CELL_KEYS, suffixes=("", "_limma"))
    # Where almost nothing is called, a ratio of powers is noise.
    relative = cells["power"] / cells["power_limma"].where(cells["power_limma"] >= _MIN_LIMMA_POWER)
    table = (
        cells.assign(
            is_unsafe=cells["realized_fdr_low"] > _SAFE_FDR_FACTOR * fdr,
            within=relative.where(cells["within_pool"]),
            across=relative.mask(cells["within_pool"]),
        )
        .groupby(["design", "method"], sort=False)
        .agg(
            cells=("power", "size"),
            unsafe_cells=("is_unsafe", "sum"),
            worst_fdr=("realized_fdr", "max"),
            mean_fdr=("realized_fdr", "mean"),
            power=("power", "mean"),
            lowest_power_ratio_within=("within", "min"),
            mean_power_ratio_across=("across", "mean"),
        )
        .reset_index()
    )
    order = table.assign(
        design=pd.factorize(table["design"])[0], cells=-table["cells"], power=-table["power"]
    )
    table = table.loc[
        order.sort_values(["design", "cells", "unsafe_cells", "power"], kind="stable").index
    ]
    table.insert(1, "rank", table.groupby("design").cumcount() + 1)
    return table.reset_index(drop=True)


def summarize_benchmark(records: Records, settings: NoiseBenchmarkSettings) -> Summary:
    folds = ", ".join(f"{fold:g}" for fold in sorted(settings.fold_changes))
    limit = _SAFE_FDR_FACTOR * settings.fdr
    summary = Summary.create(
        "The real-noise benchmark",
        f"Each cell has {settings.replicates:,} draws of real samples and up to {settings.genes:,}"
        f" random genes, with changes of {folds}-fold planted in {settings.planted_share:.0%} of"
        f" them. Genes are called at an FDR of {settings.fdr:g}. Groups come from one pool of like"
        " samples, or from two pools centred on their means. A method is left out of the designs"
        " that it cannot fit.",
    )
    cells = records.tabulate_estimates("realized_fdr", "power").dropna(subset="power")
    rates = list_interval_columns("realized_fdr", "power")
    summary.tables["cells"] = cells = cells.assign(**cells[rates].clip(0, 1))
    summary.add_table(
        "ranking",
        _rank_methods(cells, settings.fdr),
        f"The methods by their number of unsafe cells, where the FDR is shown to exceed {limit:g},"
        " and then by power; one that failed in some cells comes last."
        " Power ratios are to limma's, within one pool and across two",
    )
    worst = cells.loc[cells.groupby(["design", "method"], sort=False)["realized_fdr"].idxmax()]
    plot = Plot(
        name="worst_fdr",
        title="The realised FDR in each method's worst cell",
        caption=f"Bars are 95% Monte Carlo intervals. The dashed line is at {settings.fdr:g}.",
        kind="dots",
        y="realized_fdr",
        y_label="Share of calls that are false",
        guide=settings.fdr,
    )
    columns = ["panel", "method", *_CELL_KEYS, *list_interval_columns("realized_fdr")]
    summary.add_plot(worst.assign(panel=worst["design"].str.replace("_", " "))[columns], plot)
    return summary
