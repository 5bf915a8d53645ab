"""reproduce.R repeats the method of genes.tsv, or says that R has no equivalent."""

import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import degbench
from degbench.analysis.export import R_CALLS, export_fit
from degbench.methods.registry import BUILT_IN_METHODS
from tests.api.test_designs import DESIGNS, TREATED, build_study

ALL_DESIGNS = DESIGNS | {
    "plain": TREATED,
    "adjusted": TREATED | {"adjust_for": ["genotype", "age:numeric"]},
    "paired": TREATED | {"adjust_for": "mouse:pairs"},
    "random_groups": DESIGNS["groups"] | {"adjust_for": "mouse:random"},
}
LIMMA_COLUMNS = {
    "logFC": "log2_fold_change",
    "AveExpr": "mean_expression",
    "t": "statistic",
    "F": "statistic",
    "P.Value": "p_value",
    "adj.P.Val": "fdr",
    "CI.L": "ci_low",
    "CI.R": "ci_high",
}
LIMMA_CASES = [
    *(("limma", design) for design in ("plain", "adjusted", "paired", "groups", "random_groups")),
    *(("treat", design) for design in ("plain", "paired", "slope_in_subjects", "between_blocks")),
    ("treat", "random_interaction"),
    *(
        (method, design)
        for method in ("limma_trend", "limma_robust", "limma_trend_robust")
        for design in ("plain", "paired_interaction", "groups")
    ),
    ("limma_trend_robust", "random_slope"),
]


def analyze_study(design, method, **options):
    """The values have ties, missing cells, and rows that some or all methods cannot test."""
    values, samples = build_study(0.03, gene_count=300)
    values.iloc[40:80] = values.iloc[40:80].round(1)
    is_treated = samples["drug"] == "yes"
    values.loc["g80"] = 7.3
    values.loc["g81"] = np.nan
    values.loc["g82", is_treated] = np.nan
    values.loc["g83", ~is_treated] = np.nan
    values.loc["g84", samples["site"] == "lung"] = np.nan
    values.loc["g85", samples["site"] == "gut"] = np.nan
    values.loc["g86", is_treated] = 7.3
    values.loc["g87", values.columns[2:]] = np.nan
    values.loc["g88", values.columns[3:]] = np.nan
    values.loc["g89"] = 7.3 + is_treated
    values.loc["g90"] = values.loc["g90"] * 8 - 60
    options |= ALL_DESIGNS[design] | {"technical_replicates": "none", "normalize": "none"}
    return degbench.analyze_contrast(values, samples=samples, method=method, **options)


def run_script(result, directory):
    """Return the script's messages."""
    export_fit(result.fit, directory)
    run = subprocess.run(["Rscript", "reproduce.R"], cwd=directory, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stderr


def assert_equal_tables(genes, r_genes, columns, tolerance=1e-8):
    assert sorted(r_genes["probe"]) == sorted(genes["probe"])
    genes = genes.set_index("probe").loc[r_genes["probe"]]
    r_genes = r_genes.rename(columns=columns).set_index("probe")
    for name in columns.values():
        # A bound near zero has lost digits, so its distance from the estimate is compared.
        actual, expected = (
            table[name] - table["log2_fold_change"] if name.startswith("ci_") else table[name]
            for table in (r_genes, genes)
        )
        # The absolute tolerance is for changes that are zero but for rounding.
        absolute = 0 if name in ("p_value", "fdr") else 1e-11
        assert_allclose(actual, expected, tolerance, absolute, err_msg=name)


def assert_equal_to_limma(result, directory):
    # The robust prior comes from root finding, so it has the tolerance of test_reference.py.
    tolerance = 1e-6 if "robust" in result.method else 1e-8
    tables = [(result.genes, pd.read_csv(directory / "limma_in_r.csv"))]
    if result.pairs:
        pairs = pd.read_csv(directory / "limma_pairs_in_r.csv").groupby(["reference", "test"])
        tables += zip(result.pairs.values(), (table for _, table in pairs), strict=True)
    for genes, r_genes in tables:
        columns = {key: name for key, name in LIMMA_COLUMNS.items() if key in r_genes}
        assert len(columns) == (4 if "F" in columns else 7)
        assert_equal_tables(genes, r_genes, columns, tolerance)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "design"), LIMMA_CASES)
def test_limma_methods_are_repeated(tmp_path, method, design):
    result = analyze_study(design, method, treat_threshold=0.0625)
    messages = run_script(result, tmp_path)
    assert "no equivalent" not in messages
    assert_equal_to_limma(result, tmp_path)
    if "random" in str(ALL_DESIGNS[design]):
        used, estimated = re.findall(r"-?\d\.\d{4}", messages)
        assert float(used) == pytest.approx(float(estimated), abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("design", ["plain", "between_blocks"])
@pytest.mark.parametrize("method", [n for n, call in R_CALLS.items() if call.template != "limma"])
def test_per_gene_methods_are_repeated_without_covariates(tmp_path, method, design):
    result = analyze_study(design, method)
    messages = run_script(result, tmp_path)
    r_genes = pd.read_csv(tmp_path / "genes_in_r.csv")
    if BUILT_IN_METHODS[method].gives_p_values:
        assert "no equivalent" not in messages
    else:
        assert "no equivalent of the permutation FDR" in messages
        assert r_genes.pop("fdr").isna().all()
    assert {"statistic", "p_value", "log2_fold_change"} < set(r_genes)
    assert_equal_tables(result.genes, r_genes, {name: name for name in r_genes.columns[1:]})


@pytest.mark.slow
@pytest.mark.parametrize("design", ["plain", "groups"])
def test_a_method_without_an_equivalent_runs_limma_and_says_so(tmp_path, design):
    messages = run_script(analyze_study(design, "joint_t"), tmp_path)
    text = "R has no equivalent of joint_t: these numbers are limma's, and will differ from "
    assert f"{text}genes.tsv" in messages
    assert f"# {text}genes.tsv" in (tmp_path / "reproduce.R").read_text()
    assert messages.count(f"{text}pairwise.tsv.gz") == (3 if design == "groups" else 0)
    assert_equal_to_limma(analyze_study(design, "limma"), tmp_path)


@pytest.mark.slow
def test_the_name_of_a_plugin_stays_text(tmp_path):
    def compute_score(reference, test):
        return test.mean - reference.mean

    compute_score.__name__ = 'a\nstop(1)\r"); stop(2) #\\ {{ é }}'
    result = analyze_study("plain", degbench.method(compute_score, p_values=False))
    assert "R has no equivalent of a\nstop(1)" in run_script(result, tmp_path)
    assert (tmp_path / "limma_in_r.csv").exists()


def test_each_pair_is_described_by_its_own_method(tmp_path):
    values, samples = build_study()
    is_noisy = samples["site"] == "skin/hair"
    values.loc[:, is_noisy] += np.random.default_rng(1).normal(0, 0.19, (len(values), 8))
    result = degbench.analyze_contrast(values, samples=samples, **DESIGNS["groups"])
    methods = [pair.method.name for pair in result.fit.pair_results.values()]
    assert (result.method, methods) == ("limma", ["joint_t"] * 3)
    export_fit(result.fit, tmp_path)
    script = (tmp_path / "reproduce.R").read_text()
    expected = [f"pairwise.tsv.gz for groups {pair}" for pair in ("1 and 2", "1 and 3", "2 and 3")]
    assert re.findall(r'message.*no equivalent of joint_t.*from (.*)\."', script) == expected


def test_every_r_call_belongs_to_a_built_in_method():
    assert R_CALLS.keys() < BUILT_IN_METHODS.keys()
