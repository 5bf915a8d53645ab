"""The quasi-likelihood test, against R, statsmodels and simulated counts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from degbench.common.errors import MethodError
from degbench.methods.model.counts import Counts
from degbench.methods.model.linear_model import LinearModel, get_plain_model
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.numerics import dispersion
from degbench.methods.statistics.quasi_likelihood import (
    compute_scores,
    get_arrays,
    quasi_likelihood,
)
from tests.counts.support import COVARIATES, load_case
from tests.support import SHARED, needs_shared


def draw_counts(sample_count, gene_count=300, seed=0):
    rng = np.random.default_rng(seed)
    means = np.exp(rng.uniform(2.5, 8, gene_count)) * rng.uniform(0.5, 2, (sample_count, 1))
    return rng.poisson(means * rng.gamma(10, 0.1, means.shape)).astype(float)


def build_spec(counts, model=None):
    model = model or get_plain_model(len(counts) // 2, len(counts) // 2)
    return ModelSpec.from_counts(counts, model, MethodOptions())


def build_paired_model(pair_count):
    pairs = np.tile(np.arange(pair_count), 2)
    return LinearModel.from_groups(np.repeat([0, 1], pair_count), np.eye(pair_count)[pairs, 1:])


def build_models():
    ages = np.random.default_rng(1).uniform(1950, 2000, (12, 3))
    three, four = np.repeat(np.arange(3), 4), np.repeat(np.arange(4), 3)
    adjusted = LinearModel.from_groups(three, ages)
    return {
        "pairs": build_paired_model(6),
        "many pairs": build_paired_model(30),
        "slope": LinearModel.from_columns(np.zeros(12, int), ages[:, 0], ages[:, 1]),
        "interaction": LinearModel(np.eye(4)[four], np.array([[1.0], [-1], [-1], [1]]), four),
        "three groups": adjusted,
        "two of three groups": adjusted.select_pair(1, 2),
    }


@pytest.mark.parametrize("name", COVARIATES)
def test_dispersions_and_p_values_equal_r(name):
    case = load_case(name)
    fit = dispersion.fit_dispersions(*get_arrays(case.spec))
    assert_allclose(fit.common, case.hyperparameters["common_dispersion"], 1e-3)
    assert_allclose(fit.trended[case.rows], case.expected["ql_dispersion"], 0.1)
    p_values = quasi_likelihood(case.spec).p_value[0, case.rows]
    assert_allclose(np.log10(p_values), np.log10(case.expected["ql_p"]), 0, 0.15)


@pytest.mark.parametrize("name", COVARIATES)
def test_fits_equal_r_given_its_dispersions(name):
    case = load_case(name)
    expected, (_, counts, sizes) = case.expected, get_arrays(case.spec)
    common = case.hyperparameters["common_dispersion"]
    abundance = dispersion.compute_abundance(counts, sizes, common)
    assert_allclose(abundance[case.rows], expected["ql_abundance"], 0, 1e-7)
    dispersions = np.full(len(abundance), common)
    dispersions[case.rows] = expected["ql_dispersion"]
    scores = compute_scores(case.spec, dispersions, abundance)
    assert_array_equal(scores.parameters["residual_df"][0, case.rows], expected["ql_df"])
    assert_allclose(scores.parameters["deviance"][0, case.rows], expected["ql_deviance"], 0, 5e-3)
    tolerance = 0.05 if case.covariates else 1e-7
    assert_allclose(scores.estimate[0, case.rows], expected["ql_logfc"], 0, tolerance)
    assert_array_equal(np.sign(scores.statistic), np.sign(scores.estimate))


@needs_shared
@pytest.mark.parametrize("name", COVARIATES)
def test_scores_equal_r_given_the_dispersions_of_all_genes(name):
    expected = pd.read_csv(SHARED / "reference/counts" / name / "expected.tsv.gz", sep="\t")
    inputs = expected[["ql_dispersion", "ql_abundance"]].to_numpy().T
    scores = compute_scores(load_case(name).spec, *inputs)
    assert_array_equal(scores.parameters["residual_df"][0], expected["ql_df"])
    assert_allclose(scores.statistic[0] ** 2, expected["ql_F"], 0, 5e-3)
    assert_allclose(scores.parameters["posterior_variance"][0], expected["ql_var_post"], 1e-3)
    assert_allclose(scores.p_value[0], expected["ql_p"], 1e-3)


@pytest.mark.parametrize("name", ["cornea_3v3", "endometrium_age"])
def test_the_interpolated_trend_is_close_to_that_at_each_gene(name):
    arrays = get_arrays(load_case(name).spec)
    fit, profiles = dispersion.fit_dispersions(*arrays), dispersion.compute_profiles(*arrays)
    gene_count = len(fit.abundance)
    distances = abs(fit.abundance - fit.abundance[::5, None])
    rank = int(gene_count * (0.25 + 0.75 * np.sqrt(50 / gene_count)))
    weights = np.maximum(1 - (distances / np.sort(distances)[:, [rank - 1]]) ** 3, 0) ** 3
    assert_allclose(fit.trended[::5], dispersion.maximize_profiles(profiles @ weights.T), 0.01)


@pytest.mark.parametrize("name", build_models())
def test_any_design_equals_a_general_glm(name):
    from scipy.linalg import null_space
    from statsmodels.genmod.families import NegativeBinomial
    from statsmodels.genmod.generalized_linear_model import GLM

    model = build_models()[name]
    design, contrasts = model.design_matrix, model.contrast_matrix
    spec = build_spec(draw_counts(len(design), 40), model)
    counts, sizes = spec.counts.values, spec.counts.library_sizes
    scores = compute_scores(spec, np.full(40, 0.1), spec.mean[0])
    f = scores.statistic[0] ** (2 if model.contrast_count == 1 else 1)
    rises = f * model.contrast_count * scores.parameters["posterior_variance"][0]
    priors = 0.125 * sizes / sizes.mean()

    def fit_glm(values, columns, exposure):
        return GLM(values, columns, NegativeBinomial(alpha=0.1), exposure=exposure).fit(tol=1e-11)

    for gene in range(3):
        full = fit_glm(counts[:, gene], design, sizes)
        null = fit_glm(counts[:, gene], design @ null_space(contrasts.T), sizes)
        changes = fit_glm(counts[:, gene] + priors, design, sizes + 2 * priors).params @ contrasts
        assert scores.parameters["residual_df"][0, gene] == full.df_resid
        assert rises[gene] == pytest.approx(null.deviance - full.deviance, abs=1e-7)
        assert scores.estimate[0, gene] == pytest.approx(
            max(changes, key=abs) / np.log(2), abs=1e-5
        )


@pytest.mark.parametrize(
    "model", [get_plain_model(3, 3), get_plain_model(4, 4, 4), build_paired_model(8)]
)
def test_the_false_positive_rate_is_nominal(model):
    spec = build_spec(draw_counts(len(model.groups), 5000), model)
    assert (quasi_likelihood(spec).p_value < 0.05).mean() == pytest.approx(0.05, abs=0.01)
    fit = dispersion.fit_dispersions(*get_arrays(spec))
    assert fit.common == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize(
    ("model", "expected_df"), [(get_plain_model(4, 4), [3, 3, 0]), (build_paired_model(4), [0] * 3)]
)
def test_a_group_of_zeros_is_found_and_has_no_df(model, expected_df):
    counts = draw_counts(8)
    counts[:, :3] += 200
    counts[:4, 0] = counts[4:, 1] = counts[:, 2] = 0
    scores = quasi_likelihood(build_spec(counts, model))
    assert_array_equal(scores.parameters["residual_df"][0, :3], expected_df)
    assert scores.estimate[0, 0] > 8 and scores.estimate[0, 1] < -8
    assert_allclose(scores.p_value[0, :3], [0, 0, 1], 0, 1e-4)


def test_the_order_of_samples_and_groups_does_not_matter():
    spec = load_case("endometrium_age").spec
    order = np.r_[6 + np.array([3, 0, 5, 1, 4, 2]), [2, 4, 0, 5, 1, 3]]
    model = LinearModel.from_groups(spec.model.groups, spec.model.design_matrix[order, 1])
    counts = spec.counts.select_samples(order)
    reordered = ModelSpec.from_matrix(counts.compute_log_cpm(), model, spec.options, counts)
    actual, expected = quasi_likelihood(reordered), quasi_likelihood(spec)
    assert_allclose(actual.statistic, -expected.statistic, 0, 1e-5)
    assert_allclose(actual.p_value, expected.p_value, 1e-5)


@pytest.mark.parametrize("name", build_models())
def test_sparse_fractional_counts_with_outliers_get_results(name):
    model, rng = build_models()[name], np.random.default_rng(2)
    shape = len(model.groups), 100
    values = np.exp(rng.normal(2, 4, shape)) * (rng.random(shape) < np.linspace(0, 1, 100))
    counts = Counts(values, np.full(len(values), 1e7))
    spec = ModelSpec.from_matrix(counts.compute_log_cpm(), model, MethodOptions(), counts)
    scores = quasi_likelihood(spec)
    assert np.isfinite([scores.statistic, scores.estimate, scores.p_value]).all()


def test_random_blocks_are_not_supported():
    model = replace(get_plain_model(4, 4), blocks=np.arange(8) // 2, correlation=0.3)
    spec = build_spec(draw_counts(8), model)
    assert not quasi_likelihood.supports_model(spec)
    with pytest.raises(MethodError, match="random block"):
        quasi_likelihood(spec)


@pytest.mark.parametrize("shape", [(2, 300), (6, 10)])
def test_too_few_samples_or_genes_are_refused(shape):
    with pytest.raises(MethodError, match="at least 30 genes with a residual variance"):
        quasi_likelihood(build_spec(draw_counts(*shape)))
