"""Replication, against R, theory and planted changes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import degbench
from degbench.methods.numerics.random_effects import estimate_heterogeneity, pool_estimates
from degbench.replication.genes import combine_genes
from degbench.replication.study import StudyResult
from tests.findings.support import analyze_study, read_reference, simulate_study

PLANTED = {f"G{index}" for index in range(60)}


def build_studies(changes, errors, p_values, symbols):
    columns = {"log2_fold_change": changes, "standard_error": errors, "p_value": p_values}
    frames = (
        pd.DataFrame({"symbol": symbols} | {k: v[index] for k, v in columns.items()}, symbols)
        for index in range(len(changes))
    )
    return [
        StudyResult(str(index), frame.dropna().assign(fdr=1, ci_low=0, ci_high=0), "", {}, None)
        for index, frame in enumerate(frames)
    ]


def analyze_seeds(*seeds, **options):
    return [analyze_study(*simulate_study(seed), **options) for seed in seeds]


def test_pooled_estimates_equal_metafor():
    expected = read_reference("replication", "expected.tsv.gz")
    table = read_reference("replication", "input.tsv.gz").pivot(columns="study").loc[expected.index]
    changes, errors = table["estimate"].T.to_numpy(), table["se"].T.to_numpy()
    studies = build_studies(changes, errors, 0 * errors, expected.index)
    genes = combine_genes(studies, 2).set_index("symbol").loc[expected.index]
    assert_allclose(genes["tau2"], expected["reml_tau2"], 0, 1e-8)
    assert_allclose(genes["log2_fold_change"], expected["reml_estimate"], 1e-6)
    assert_allclose(genes["i2"], expected["I2"], 1e-9)
    assert_allclose(genes["heterogeneity_p_value"], expected["Q_p"], 1e-9)

    variances, estimates = np.nan_to_num(errors**2, nan=np.inf), np.nan_to_num(changes)
    for name, tau2, tolerance in (
        ("fixed", 0, 1e-9),
        ("reml", genes["tau2"].to_numpy(), 1e-6),
        ("dl", expected["dl_tau2"].to_numpy(), 1e-9),
    ):
        fit = pool_estimates(estimates, variances + tau2)
        assert_allclose(fit.estimate, expected[f"{name}_estimate"], tolerance)
        assert_allclose(fit.standard_error, expected[f"{name}_se"], tolerance)
    assert_allclose(fit.standard_error * np.sqrt(fit.q / fit.df), expected["dl_hk_se"], 1e-9)


@given(st.integers(0, 999))
def test_reml_finds_the_lowest_minimum(seed):
    rng = np.random.default_rng(seed)
    variances, estimates = rng.lognormal(0, 3, (4, 1)), rng.standard_cauchy((4, 1))
    tau2 = np.append(estimate_heterogeneity(estimates, variances), np.geomspace(1e-6, 1e6, 3000))
    weights = 1 / (variances + tau2)
    q = (weights * (estimates - np.average(estimates + 0 * weights, 0, weights)) ** 2).sum(axis=0)
    deviances = np.log(weights.sum(axis=0)) - np.log(weights).sum(axis=0) + q
    assert deviances[0] <= deviances.min() + 1e-9


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("tau", [0, 2])
def test_the_interval_covers_the_mean_change(count, tau):
    rng = np.random.default_rng(0)
    errors = np.sqrt(rng.choice([0.5, 1, 2], (count, 5000)))
    changes = rng.normal(0, np.hypot(errors, tau))
    genes = combine_genes(build_studies(changes, errors, 0 * errors, np.arange(5000)), 2)
    assert ((genes["ci_low"] < 0) & (genes["ci_high"] > 0)).mean() > 0.94


def test_the_p_value_needs_two_studies_to_agree():
    changes = np.array([[1, 1, -1, 1], [1, -1, -1, 1], [1, 1, np.nan, np.nan]])
    p_values = np.array([[1e-9, 1e-9, 0.01, 1e-9], [0.02, 1e-9, 0.03, 1], [0.5, 1, 0, 0]])
    studies = build_studies(changes, changes**2, p_values, list("abcd"))
    genes = combine_genes(studies, 2).set_index("symbol").sort_index()
    assert_allclose(genes["p_value"], [0.04, 1, 0.03, 1])
    assert list(genes["direction"]) == ["up", "", "down", ""]
    assert_allclose(combine_genes(studies, 3)["p_value"], [0.5, 1, np.nan, np.nan])


def test_arrays_and_counts_replicate_the_planted_genes(tmp_path):
    table, samples = simulate_study(3)
    counts = analyze_study(
        (2**table).round().rename(index=str.lower),
        samples,
        method="quasi_likelihood",
        scale="counts",
    )
    unchanged = analyze_study(*simulate_study(4, change=0))
    results = {"<b>": analyze_seeds(1)[0], "counts": counts, "unchanged": unchanged}
    replication = degbench.replicate_contrasts(results)
    called = set(replication.genes.query("fdr <= 0.05")["symbol"])
    assert len(called & PLANTED) > 50 and len(called - PLANTED) < 3
    assert list(replication.studies["method"])[1] == "voom"
    assert not replication.studies["may_be_reversed"].any()
    shares = replication.concordance.set_index(["study", "other"])["replicated"]
    assert shares["<b>", "counts"] > 0.9 > 0.2 > shares["<b>", "unchanged"]
    assert not (degbench.replicate_contrasts(results, min_studies=3).genes["fdr"] < 0.05).any()

    assert replication.draw_forest(["g7"]).axes[0].get_title().startswith("G7 (FDR")
    with pytest.raises(degbench.InputError, match="no forest plot of TP53"):
        replication.draw_forest("TP53")
    replication.write(tmp_path)
    assert '<td class="text">&lt;b&gt;' in (tmp_path / "report.html").read_text()
    assert list(pd.read_csv(tmp_path / "genes.tsv", sep="\t")) == list(replication.genes)


def test_reversed_groups_are_flagged():
    reversed_study = analyze_seeds(3, reference="B", test="A")
    replication = degbench.replicate_contrasts(analyze_seeds(1, 2) + reversed_study)
    assert list(replication.studies["may_be_reversed"]) == [False, False, True]
    assert "study 3 run against those of the other" in replication.conclusion
    pair = degbench.replicate_contrasts(analyze_seeds(1) + reversed_study)
    assert pair.studies["may_be_reversed"].all() and not (pair.genes["fdr"] < 0.05).any()


def test_two_opposed_pairs_of_studies_are_flagged():
    results = analyze_seeds(1, 2) + analyze_seeds(3, 4, reference="B", test="A")
    replication = degbench.replicate_contrasts(results, forest_genes=["G1", "NOPE"])
    assert replication.studies["may_be_reversed"].all()
    assert set(replication.genes["direction"][:20]) == {"both"}
    assert "no forest plot of NOPE" in replication.conclusion
    assert len(replication.figures["forest"].axes) == 1


@pytest.mark.parametrize(("gene_count", "missing_fraction"), [(40, 0), (600, 0.25)])
def test_copies_of_panels_and_of_incomplete_tables_are_refused(gene_count, missing_fraction):
    rng, (table, samples) = np.random.default_rng(0), simulate_study(1)
    tables = [table, table, simulate_study(2)[0]]
    first, copy, other = (
        analyze_study(t.mask(rng.random(t.shape) < missing_fraction)[-gene_count:], samples)
        for t in tables
    )
    with pytest.raises(degbench.InputError, match="share samples"):
        degbench.replicate_contrasts([first, copy])
    assert len(degbench.replicate_contrasts([first, other]).genes) > 0.9 * gene_count


@pytest.mark.parametrize("kind", ["accession", "one copy", "processed anew"])
def test_shared_samples_are_refused(kind):
    (table, samples), (other, _) = simulate_study(1), simulate_study(2)
    other = other.rename(columns="t{}".format)
    if kind == "accession":
        table, other = table.rename(columns={"s00": "GSM1"}), other.rename(columns={"ts09": "GSM1"})
    elif kind == "one copy":
        other["ts00"] = 1.02 * table["s00"] - 0.2
    else:
        other[:] = table + np.random.default_rng(0).normal(0, 0.25, table.shape)
        other = other.add(np.random.default_rng(1).normal(0, 1, len(other)), axis=0)
    results = [analyze_study(frame, samples.set_axis(frame.columns)) for frame in (table, other)]
    with pytest.raises(degbench.InputError, match=r"share samples \((GSM1\)|s00 = ts00)"):
        degbench.replicate_contrasts(results)


def test_contrasts_that_cannot_be_combined_are_refused():
    (table, samples), (first,) = simulate_study(2, "AAABBBCCC"), analyze_seeds(1)
    samples["dose"], ungrouped = range(9), {"reference": None, "test": None}
    for other, message in (
        (analyze_study(table, samples, groups=["A", "B", "C"], **ungrouped), "no direction"),
        (analyze_study(table, samples, by=None, slope="dose", **ungrouped), "kinds of change"),
        (analyze_study(table.rename(index="{}_at".format), samples), "shares few genes"),
        (table, "must come from analyze_contrast"),
    ):
        with pytest.raises(degbench.InputError, match=message):
            degbench.replicate_contrasts([first, other])
    renamed = [analyze_study(t.add_suffix("x", axis=0), s) for t, s in map(simulate_study, (3, 4))]
    with pytest.raises(degbench.InputError, match="shares few genes with study 3"):
        degbench.replicate_contrasts([first, *analyze_seeds(5), *renamed])
    with pytest.raises(degbench.InputError, match="row numbers"):
        degbench.replicate_contrasts([first, analyze_study(table.set_axis(range(1, 601)), samples)])
    with pytest.raises(degbench.InputError, match="two or more"):
        degbench.replicate_contrasts([first])
