"""The tables that depend on calibration: genes.tsv's `supporting_methods`, and gene_level.tsv."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from degbench.analysis.gene_rows import select_gene_rows
from degbench.analysis.result import ContrastTables
from degbench.methods.numerics.multiplicity import adjust_p_values

CALL_PREFIX = "called by "
"""Until `finalize_tables`, `genes` has such a column for each method in `supporting_methods`."""


def build_gene_level_table(genes: pd.DataFrame) -> pd.DataFrame:
    usable = genes[genes["fdr"].notna() & ~genes["control"]].drop(columns="control")
    table = select_gene_rows(usable)
    if table["p_value"].notna().all():
        table["fdr"] = adjust_p_values(table["p_value"].to_numpy())
    table.insert(0, "symbol", table.pop("symbol"))
    return table.reset_index(drop=True)


def finalize_tables(tables: ContrastTables, inflated: Collection[str]) -> ContrastTables:
    """Discount the `inflated` methods, which calibration found to call too many genes."""
    calls = tables.genes.filter(regex=f"^{CALL_PREFIX}")
    genes = tables.genes.drop(columns=calls.columns)
    genes["supporting_methods"] -= calls.filter([CALL_PREFIX + n for n in inflated]).sum(axis=1)
    summary = tables.summary.model_copy(deep=True)
    for outcome in summary.methods:
        outcome.inflated = outcome.name in inflated
    genes = genes.astype({"supporting_methods": "Int64"})
    return replace(tables, summary=summary, genes=genes, gene_level=build_gene_level_table(genes))
