"""fry and camera, against R and theory."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.sparse import csr_array

from degbench.methods.model.linear_model import LinearModel, get_plain_model
from degbench.methods.numerics.multiplicity import adjust_p_values
from degbench.methods.sets.effects import compute_effects
from degbench.methods.sets.statistics import camera, compute_inflation, fry
from degbench.sources.gene_sets.gmt import read_gmt
from tests.findings.support import analyze_study, read_reference
from tests.support import DATA


@pytest.mark.parametrize("case", ["colon_8v15", "colon_paired", "cornea_voom"])
def test_both_tests_equal_r(case):
    table, samples = read_reference(case, "input.tsv.gz"), read_reference(case, "samples.tsv")
    weights = read_reference(case, "weights.tsv.gz").T.to_numpy() if "voom" in case else None
    covariates = None
    if "patient" in samples:
        covariates = pd.get_dummies(samples["patient"], drop_first=True).to_numpy(float)
    model = LinearModel.from_groups((samples["group"] == "B").to_numpy(int), covariates)
    sets = read_gmt(DATA / "gene_sets" / case / "sets.gmt.gz")
    membership = csr_array([1.0 * table.index.isin(item.members) for item in sets])
    effects = compute_effects(model, table[samples.index].T.to_numpy(), weights)
    own, relative = fry(effects, membership), camera(effects, membership)

    expected = read_reference(case, "expected.tsv")
    assert_allclose(own.p_value, expected["fry_p"], 1e-9)
    assert_allclose(relative.p_value, expected["camera_p"], 1e-4)
    assert_allclose(adjust_p_values(relative.p_value), expected["camera_fdr"], 1e-4)
    assert list(own.statistic > 0) == list(expected["fry_direction"] == "Up")
    assert list(relative.statistic > 0) == list(expected["camera_direction"] == "Up")
    correlations = (compute_inflation(effects, membership) - 1) / (expected["genes"] - 1)
    assert_allclose(correlations, expected["camera_correlation"], 0, 1e-9)
    assert_allclose(effects.z_scores, read_reference(case, "genes.tsv.gz")["z"], 0, 1e-4)


def test_the_table_equals_r_in_any_order_of_samples():
    table = read_reference("colon_paired", "input.tsv.gz")
    samples = read_reference("colon_paired", "samples.tsv").sample(frac=1, random_state=1)
    result = analyze_study(
        table[samples.index],
        samples,
        adjust_for="patient:pairs",
        normalize="none",
        gene_sets=DATA / "gene_sets/colon_paired/sets.gmt.gz",
    )
    expected = read_reference("colon_paired", "expected.tsv")
    actual = result.gene_sets.table.set_index("set").loc[expected.index]
    assert list(actual["size"]) == list(expected["genes"])
    assert_allclose(actual["p_value"], expected["fry_p"], 1e-9)
    assert_allclose(actual["camera_fdr"], expected["camera_fdr"], 1e-4)


@given(seed=st.integers(0, 99), is_weighted=st.booleans(), has_blocks=st.booleans())
def test_effects_agree_with_the_linear_model(seed, is_weighted, has_blocks):
    rng = np.random.default_rng(seed)
    model = LinearModel.from_groups(np.repeat([0, 1], 6), rng.normal(size=(12, 2)))
    if has_blocks:
        model = replace(model, blocks=np.arange(12) // 3, correlation=0.4)
    values = rng.normal(size=(12, 20))
    weights = rng.uniform(0.2, 5, values.shape) if is_weighted else None
    effects = compute_effects(model, values, weights, rng.permutation(12))
    fit = model.fit(np.split(values[None], 2, axis=1), weights).get_single_contrast()
    assert_allclose(effects.estimates, fit.estimate[0], 1e-8)
    assert_allclose(effects.variances, fit.variance[0], 1e-8)
    assert_allclose(effects.values[:, 0], (fit.estimate / fit.unscaled_variance**0.5)[0], 1e-8)


def test_correlated_null_sets_get_uniform_p_values():
    rng, membership = np.random.default_rng(0), csr_array(np.eye(500).repeat(20, axis=1))
    values = rng.normal(size=(10, 10_000)) + 0.6 * rng.normal(size=(10, 500)) @ membership
    effects = compute_effects(get_plain_model(5, 5), values)
    assert stats.kstest(fry(effects, membership).p_value, "uniform").pvalue > 0.01
    assert np.mean(camera(effects, membership).p_value < 0.05) < 0.07


def test_a_huge_change_has_a_finite_deviate():
    values = np.random.default_rng(0).normal(size=(1000, 50))
    values[500:, 0] += 100
    z_scores = compute_effects(get_plain_model(500, 500), values).z_scores
    assert 38 < z_scores[0] < np.inf
