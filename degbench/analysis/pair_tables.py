"""The tables of each pair of three or more groups."""

from pathlib import Path

import pandas as pd

from degbench.analysis.file_names import list_pair_files
from degbench.analysis.gene_table import build_gene_table
from degbench.analysis.main_fit import MainFit
from degbench.analysis.result import PairInfo
from degbench.common.tables import write_table


def summarize_pairs(fit: MainFit) -> list[PairInfo]:
    return [
        PairInfo(
            reference=reference,
            test=test,
            file=file,
            method=result.method.name,
            called=int((result.fdr[fit.model.is_gene] <= fit.model.analysis.fdr).sum()),
        )
        for ((reference, test), result), file in zip(
            fit.pair_results.items(), list_pair_files(fit.model.settings.groups), strict=True
        )
    ]


def write_pair_tables(fit: MainFit, directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    for pair in summarize_pairs(fit):
        result = fit.pair_results[pair.reference, pair.test]
        write_table(build_gene_table(fit.model, result), directory / pair.file)


def build_pairwise_table(fit: MainFit) -> pd.DataFrame:
    """Return all pairs in one long table."""
    tables = []
    for (reference, test), result in fit.pair_results.items():
        assert result.scores.estimate is not None
        keys = {"probe": fit.model.tested_probes, "reference": reference, "test": test}
        columns = {fit.model.change_column: result.scores.estimate[0], **result.scores.to_columns()}
        tables.append(
            pd.DataFrame(keys | columns).assign(fdr=result.fdr, method=result.method.name)
        )
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True)
