import numpy as np
import pandas as pd
import pytest

import degbench
from degbench.analysis.contrast_tables import build_contrast_tables
from degbench.analysis.final_tables import finalize_tables
from degbench.analysis.main_fit import MainFit
from degbench.analysis.robustness import run_leave_one_out
from degbench.methods.registry import BUILT_IN_METHODS

RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(300, 12)) * RNG.lognormal(-1, 0.3, (300, 1)) + RNG.uniform(
    5, 12, (300, 1)
)
VALUES[:60, 6:] += np.linspace(3, 0.3, 60)[:, None]
VALUES[RNG.random(VALUES.shape) < 0.02] = np.nan
METHODS = {name: BUILT_IN_METHODS[name] for name in ("welch", "limma", "treat", "golub")}


def fit_contrast(groups="aaaaaabbbbbb", **options):
    ids = [f"s{index}" for index in range(12)]
    sheet = pd.DataFrame({"group": list(groups), "age": np.arange(12) * 7.3 % 11}, ids)
    values = pd.DataFrame(VALUES, [f"g{index}" for index in range(300)], ids)
    options |= {"groups": ["a", "b", "c"]} if "c" in groups else {"reference": "a", "test": "b"}
    result = degbench.analyze_contrast(
        values, samples=sheet, normalize="none", by="group", **options
    )
    return MainFit(result.fit.model, METHODS)


@pytest.mark.parametrize("design", [{}, {"adjust_for": "age"}, {"groups": "aaacccbbbbbb"}])
def test_survival_equals_excluding_each_sample(design):
    def call_genes(*exclude):
        return fit_contrast(exclude=exclude, method="limma", **design).result.fdr <= 0.05

    actual, called = run_leave_one_out(fit_contrast(method="limma", **design)), call_genes()
    expected = np.all([call_genes(f"s{index}") for index in range(12)], axis=0)
    assert (actual.isna() == ~called).all()
    assert (actual[called] == expected[called]).all() and 0 < actual.sum() < called.sum()


@pytest.mark.parametrize(
    ("terms", "inflated", "support"), [([], [], 4), ([], ["welch"], 3), (["age"], [], 2)]
)
def test_inflated_and_unadjusted_methods_are_no_support(terms, inflated, support):
    tables = build_contrast_tables(fit_contrast(adjust_for=terms), "d", "c")
    assert finalize_tables(tables, inflated).genes["supporting_methods"][0] == support
    called_by_any = finalize_tables(tables, ()).genes["supporting_methods"] > 0
    assert tables.intersections["genes called"].sum() == called_by_any.sum() > 0
