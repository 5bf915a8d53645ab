"""Run every method that supports a contrast. One method's failure does not stop the others."""

from functools import partial

import numpy as np
import pandas as pd

from degbench.analysis.main_fit import MainFit
from degbench.analysis.method_result import MethodResult, run_method
from degbench.analysis.result import MethodOutcome
from degbench.common.arrays import Bools, Floats
from degbench.common.errors import MethodError
from degbench.methods.method import Method
from degbench.methods.null_distribution import NullDistribution
from degbench.methods.statistics.sam import compute_delta_table, sam

_LIST_SIZES = np.array([10, 25, 50, 100, 250, 500, 1000, 2500, 5000])
_DELTAS = np.array([0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5])


def _choose_cutoffs(null: NullDistribution) -> Floats:
    """Return rounded cut-offs that call about `_LIST_SIZES` genes, on any scale of score."""
    magnitudes = np.sort(abs(null.observed))[: null.gene_count][::-1]
    cutoffs = magnitudes[np.minimum(_LIST_SIZES, null.gene_count - 1)]
    return np.unique([float(f"{cutoff:.3g}") for cutoff in cutoffs])


class MethodResults:
    def __init__(self, fit: MainFit) -> None:
        self.fit, self._spec = fit, fit.model.spec
        self.results: dict[str, MethodResult] = {}
        self.outcomes: list[MethodOutcome] = []
        self.fdr_tables: list[pd.DataFrame] = []
        self.sam_delta = pd.DataFrame()
        for method in fit.registry.values():
            is_main = method is fit.result.method
            if is_main or (method.runs_by_default and method.supports_model(self._spec)):
                self._add_method(method)

    def _tabulate_null(self, method: Method, null: NullDistribution) -> None:
        flag = {"unadjusted": method.ignores_covariates(self._spec)}
        rates = null.compute_fdr_table(_choose_cutoffs(null))
        self.fdr_tables.append(pd.DataFrame({"method": method.name, **rates, **flag}))
        if method is sam:
            self.sam_delta = pd.DataFrame(compute_delta_table(null, _DELTAS) | flag)

    def _add_method(self, method: Method) -> None:
        main, threshold = self.fit.result, self.fit.model.analysis.fdr
        is_unadjusted = method.ignores_covariates(self._spec)
        outcome = MethodOutcome(
            name=method.name,
            label=method.label + " (unadjusted)" * is_unadjusted,
            citation=method.citation,
            caveat=method.caveat,
            has_p_values=method.gives_p_values,
            unadjusted=is_unadjusted,
        )
        self.outcomes.append(outcome)
        try:
            if method.has_permutation_fdr or not method.gives_p_values:
                result = run_method(method, self._spec, partial(self._tabulate_null, method))
            else:
                result = main if method is main.method else run_method(method, self._spec)
        except MethodError as error:
            outcome.failure = str(error)
            return
        self.results[method.name] = result
        called = (result.fdr <= threshold) & self.fit.model.is_gene
        outcome.called = int(called.sum())
        outcome.shared_with_main = int((called & (main.fdr <= threshold)).sum())
        outcome.caveat = f"{method.caveat} {result.describe_fdr_bound(threshold)}".strip()

    @property
    def calls(self) -> dict[str, Bools]:
        """The genes that each method calls, without the methods that ignore the covariates."""
        return {
            name: result.fdr <= self.fit.model.analysis.fdr
            for name, result in self.results.items()
            if not result.method.ignores_covariates(self._spec)
        }

    def build_long_table(self) -> pd.DataFrame:
        """Return the rows of methods.tsv.gz."""
        probes = self.fit.model.tested_probes
        tables = [
            pd.DataFrame({"probe": probes, "method": name, **result.scores.to_columns()}).assign(
                fdr=result.fdr, unadjusted=result.method.ignores_covariates(self._spec)
            )
            for name, result in self.results.items()
        ]
        return pd.concat(tables, ignore_index=True)
