"""What a replication needs of one contrast."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from degbench.analysis.gene_rows import get_gene_names, select_genes
from degbench.analysis.gene_table import compute_interval
from degbench.analysis.main_fit import MainFit
from degbench.analysis.method_result import MethodResult
from degbench.common.errors import InputError
from degbench.methods.numerics.multiplicity import adjust_p_values
from degbench.replication.profiles import SampleProfiles


def _select_result(fit: MainFit) -> MethodResult:
    """Pooling needs a t test of no change. The default takes the place of any other method."""
    scores = fit.result.scores
    if scores.standard_error is not None and scores.df is not None and scores.tail is None:
        return fit.result
    settings = fit.model.settings.model_copy(update={"method": None})
    return MainFit(replace(fit.model, settings=settings), fit.registry).result


@dataclass(frozen=True)
class StudyResult:
    name: str
    genes: pd.DataFrame
    """By symbol in upper case: the `symbol`, and the estimates and p-values of genes.tsv."""
    kind: str
    description: dict[str, str]
    profiles: SampleProfiles

    @classmethod
    def from_fit(cls, name: str, fit: MainFit) -> Self:
        model, design = fit.model, fit.model.design
        if model.spec.model.contrast_count > 1:
            raise InputError(f"{name} tests several groups, so its changes have no direction.")
        if not model.selection.is_logged:
            raise InputError(f"{name} has no log fold changes, as its `transform` is none.")
        scores = (result := _select_result(fit)).scores
        assert scores.estimate is not None and scores.standard_error is not None
        assert scores.p_value is not None
        is_usable = np.isfinite(scores.p_value[0] + scores.standard_error[0])
        symbols = select_genes(model, get_gene_names(model.dataset.probes), is_usable)["symbol"]
        symbols = symbols[~symbols.str.upper().duplicated(keep=False)]
        if symbols.empty:
            raise InputError(
                f"{name} has no gene symbols, and its ids are row numbers. Give it `annotation`."
            )
        rows, keys = symbols.index.to_numpy(), pd.Index(symbols.str.upper(), name=None)
        columns = {
            "symbol": symbols.array,
            "log2_fold_change": scores.estimate[0, rows],
            **{key: np.take(column, rows) for key, column in compute_interval(scores).items()},
            "p_value": scores.p_value[0, rows],
            "fdr": adjust_p_values(scores.p_value[0, rows]),
        }
        is_pair = design.kind == "groups"
        sizes = design.model.group_sizes[::-1] if is_pair else [len(design.group)]
        description = {
            "change": " minus ".join(design.labels[::-1]) if is_pair else design.effect,
            "samples": " v ".join(map(str, sizes)),
            "method": result.method.name,
        }
        profiles = SampleProfiles.from_model(model, rows, keys)
        return cls(name, pd.DataFrame(columns, keys), design.kind, description, profiles)
