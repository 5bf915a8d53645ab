"""The ways in which papers reduce the probes of a gene to one row."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from degbench.analysis.method_result import run_method
from degbench.analysis.model import ContrastModel
from degbench.checks.published.matching import (
    DIFFERENCE,
    NOISE,
    RATIO_OF_MEANS,
    Links,
    Values,
    compute_ordinary_scores,
    compute_ratio_of_means,
)
from degbench.common.arrays import Floats, Ints
from degbench.methods.method import Method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.numerics.multiplicity import adjust_p_values
from degbench.sources.published.table import PublishedTable

ANY_PROBE = "any probe"
GENE_LEVEL = "as in gene_level.tsv"
_BEFORE, _GENE_FDR = " before the test", " with the FDR over genes"
_BLIND_RULES = ("highest mean", "highest variance", "highest interquartile range", "first")
_AFTER_RULES = (*_BLIND_RULES, "lowest p-value", "largest change")
OWN_RULES = (GENE_LEVEL, ANY_PROBE)
"""What degbench's tables hold."""
ALL_RULES = (
    *OWN_RULES,
    *(rule + suffix for rule in _AFTER_RULES for suffix in ("", _GENE_FDR)),
    *(rule + _BEFORE for rule in ("mean", "median", *_BLIND_RULES)),
)


class GeneSet:
    """Tested rows, and the id of each."""

    def __init__(self, table: PublishedTable, spec: ModelSpec, keys: Ints) -> None:
        self.spec, self.links = spec, Links.from_keys(table.row_keys, keys)
        power = 1 if spec.model.contrast_count == 1 else 0.5
        self._shared = {NOISE: abs(compute_ordinary_scores(spec).statistic[0]) ** -power}
        if spec.model.is_two_group and table.readings:
            self._shared[RATIO_OF_MEANS] = compute_ratio_of_means(spec, spec.options.is_logged)[0]

    def compute_values(self, method: Method) -> Values:
        result = run_method(method, self.spec)
        scores, summaries = result.scores, self.spec.summaries
        estimate = summaries.difference if scores.estimate is None else scores.estimate
        return {DIFFERENCE: estimate[0], **scores.to_columns(), "fdr": result.fdr, **self._shared}


class Collapser:
    """Tests one model under each rule for collapsing probes."""

    def __init__(self, table: PublishedTable, model: ContrastModel, treatment: str) -> None:
        self._table, self._model = table, model
        self._keys = table.probe_keys[treatment][model.selection.tested]
        self._probes = GeneSet(table, model.spec, self._keys)

    def _select_probes(self, scores: Floats) -> Ints:
        """The probe of each id with the highest score."""
        order = np.lexsort((-scores, self._keys))
        return order[np.diff(self._keys[order], prepend=-1) > 0]

    @cached_property
    def _selections(self) -> dict[str, Ints]:
        values, mean = self._model.selection.values, self._model.spec.mean[0]
        quartiles = np.quantile(values, [0.25, 0.75], axis=0)
        squares = np.nansum((values - mean) ** 2, axis=0)
        scores = mean, squares, quartiles[1] - quartiles[0], np.zeros_like(mean)
        return dict(zip(_BLIND_RULES, map(self._select_probes, scores), strict=True))

    @cached_property
    def _collapsed(self) -> dict[str, GeneSet]:
        values, spec, keys = self._model.selection.values, self._model.spec, self._keys
        groups = pd.DataFrame(values.T[keys >= 0]).groupby(keys[keys >= 0])
        matrices = {"mean": groups.mean().to_numpy().T, "median": groups.median().to_numpy().T}
        matrices |= {rule: values[:, probes] for rule, probes in self._selections.items()}
        return {
            rule + _BEFORE: GeneSet(
                self._table,
                ModelSpec.from_matrix(np.ascontiguousarray(matrix), spec.model, spec.options),
                np.unique(keys[keys >= 0]),
            )
            for rule, matrix in matrices.items()
        }

    @cached_property
    def _gene_level_probes(self) -> Ints:
        model = self._model
        symbols = model.dataset.probes["symbol"][model.selection.tested]
        is_usable = ~symbols.str.contains("///").to_numpy() & model.is_gene
        probes = self._select_probes(np.where(is_usable, model.spec.mean[0], -np.inf))
        return probes[is_usable[probes]]

    def _choose_probes(self, rule: str, values: Values) -> Ints:
        if rule == GENE_LEVEL:
            return self._gene_level_probes
        if rule in _BLIND_RULES:
            return self._selections[rule]
        is_by_p = rule == "lowest p-value"
        return self._select_probes(-values["p_value"] if is_by_p else abs(values[DIFFERENCE]))

    def apply_rules(
        self, method: Method, rules: Iterable[str]
    ) -> Iterator[tuple[str, Links, Values]]:
        values = self._probes.compute_values(method)
        if self._model.selection.counts and pd.Index(self._keys[self._keys >= 0]).is_unique:
            rules = [rule for rule in rules if rule in OWN_RULES]  # the others would only tie
        for rule in [""] if self._table.id_kind == "probe" else rules:
            if rule in ("", ANY_PROBE):
                yield rule, self._probes.links, values
            elif rule.endswith(_BEFORE):
                yield (
                    rule,
                    self._collapsed[rule].links,
                    self._collapsed[rule].compute_values(method),
                )
            elif "fdr" in self._table.headings or not rule.endswith(_GENE_FDR):
                probes = self._choose_probes(rule.removesuffix(_GENE_FDR), values)
                selected = {name: array[probes] for name, array in values.items()}
                if rule.endswith((_GENE_FDR, GENE_LEVEL)) and method.gives_p_values:
                    selected["fdr"] = adjust_p_values(selected["p_value"])
                yield rule, Links.from_keys(self._table.row_keys, self._keys[probes]), selected
