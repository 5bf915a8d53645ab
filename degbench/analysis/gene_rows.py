"""One row per gene, chosen without regard to the groups."""

import numpy as np
import pandas as pd

from degbench.analysis.model import ContrastModel
from degbench.common.arrays import Bools
from degbench.sources.annotation.columns import DATE_PATTERN
from degbench.sources.annotation.gene_info import get_gene_ids


def select_gene_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Keep each `symbol`'s `probe` with the highest `mean_expression`, and count its `probes`.

    Probes of no gene or of several are left out. A symbol that a spreadsheet turned into a date
    may stand for two genes, so such probes are not merged.
    """
    table = table[(table["symbol"] != "") & ~table["symbol"].str.contains("///", regex=False)]
    is_date = table["symbol"].str.fullmatch(DATE_PATTERN, case=False)
    keys = table["symbol"].where(~is_date, "///" + table["probe"]).factorize()[0]
    # Ties must not follow the order of the rows.
    order = np.lexsort((table["probe"].rank(), -table["mean_expression"], keys))
    rows = np.sort(order[np.diff(keys[order], prepend=-1) > 0])
    return table.assign(probes=np.bincount(keys)[keys]).iloc[rows]


def select_genes(model: ContrastModel, symbols: pd.Series, is_usable: Bools) -> pd.DataFrame:
    """`symbols` covers the data set, and `is_usable` and the result's index the tested probes."""
    columns = {"probe": model.tested_probes, "symbol": symbols.array[model.selection.tested]}
    table = pd.DataFrame(columns | {"mean_expression": model.spec.mean[0]})
    return select_gene_rows(table[is_usable & model.is_gene])


def get_gene_names(probes: pd.DataFrame) -> pd.Series:
    """The symbols or, if there are none, the ids. A row number names no gene."""
    if (probes["symbol"] != "").any():
        return probes["symbol"]
    if ((ids := get_gene_ids(probes)) != "").any():
        return ids.str.replace(r"\.\d+$", "", regex=True)
    return probes.index.to_series().mask(probes.index.str.isdigit(), "")
