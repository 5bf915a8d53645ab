"""`ModelSpec` with general designs, against per-gene least squares and specs built directly."""

import gc
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from degbench.common.errors import MethodError
from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.methods.statistics.limma import limma
from tests.methods.support import LOG_METHODS, assert_close, assert_scores_close, sample_values

ONE, GROUP, SEX = np.ones(12), np.repeat([0, 1], 6), np.tile([0, 1], 6)
THREE_GROUPS = np.repeat([0, 1, 2], 4)
A, B, C = np.eye(3)[THREE_GROUPS].T
PATIENTS = np.tile(np.eye(6), (2, 1)).T[1:]
DOSE = np.random.default_rng(0).normal(5, 2, 12)


def build_model(columns, contrasts, groups):
    return LinearModel(np.column_stack(columns), np.array(contrasts, float).T, groups)


MODELS = {
    "plain": build_model([ONE, GROUP], [[0, 1]], GROUP),
    "sum_coded": build_model([ONE, 2 * GROUP - 1], [[0, 2]], GROUP),
    "adjusted": build_model([ONE, GROUP, DOSE, SEX], [[0, 1, 0, 0]], GROUP),
    "paired": LinearModel.from_groups(GROUP, PATIENTS.T),
    "reversed": build_model([ONE, GROUP], [[0, -1]], GROUP),
    "non_unit": build_model([ONE, GROUP], [[0, 2.5]], GROUP),
    "slope": build_model([ONE, DOSE], [[0, 1]], 0 * GROUP),
    "slope_in_two_groups": build_model([ONE, DOSE], [[0, 1]], GROUP),
    "interaction": build_model([ONE, GROUP, SEX, GROUP * SEX], [[0, 0, 0, 1]], GROUP),
    "weighted_sum": build_model([ONE, B, C, DOSE], [[0, -0.5, 1, 0]], THREE_GROUPS),
    "cell_means": build_model([DOSE, A, B, C], [[0, -1, 0.5, 0.5]], THREE_GROUPS),
    "three_groups": LinearModel.from_groups(THREE_GROUPS),
    "several": build_model([ONE, B, C, DOSE], [[0, 1, -1, 0], [0, 0, 2, 0.1]], THREE_GROUPS),
}
TWO_GROUP_MODELS = {"plain", "sum_coded", "adjusted", "paired"}
MODEL_METHODS = {"limma", "limma_trend", "limma_robust", "limma_trend_robust", "treat", "joint_t"}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def build_spec(values, model):
    group_values = np.split(values, np.cumsum(model.group_sizes)[:-1], axis=-2)
    return ModelSpec(group_values, model, MethodOptions())


def get_supported_methods(spec):
    return [method for method in BUILT_IN_METHODS.values() if method.supports_model(spec)]


def fit_gene(values, model):
    """Return the contrasts' estimates and unscaled covariance, the variance and the df."""
    x, y = model.design_matrix[~np.isnan(values)], values[~np.isnan(values)]
    inverse, contrasts = np.linalg.pinv(x, 1e-10), model.contrast_matrix.T
    estimable = abs(contrasts @ inverse @ x - contrasts).max(axis=1) < 1e-8
    weights = np.where(estimable[:, None], contrasts @ inverse, np.nan)
    df = len(y) - np.linalg.matrix_rank(x)
    variance = np.sum((y - x @ inverse @ y) ** 2) / df if df else np.nan
    return weights @ y, weights @ weights.T, variance, df


@each_model
@pytest.mark.parametrize("missing_rate", [0, 0.3])
def test_fit_equals_per_gene_least_squares(model, missing_rate):
    values = sample_values(1, 2, 12, 80, missing_rate=missing_rate)
    spec = build_spec(values, model)
    fits = [fit_gene(gene, model) for dataset in values for gene in dataset.T]
    estimates, covariance, variance, df = map(np.array, zip(*fits, strict=True))
    for index in range(model.contrast_count):
        single = LinearModel(model.design_matrix, model.contrast_matrix[:, [index]], model.groups)
        fit = build_spec(values, single).contrast_fit
        fields = np.reshape(np.broadcast_arrays(*vars(fit).values()), (4, -1))
        expected = [estimates[:, index], covariance[:, index, index], variance, df]
        for actual_field, expected_field in zip(fields, expected, strict=True):
            assert_close(actual_field, expected_field, 1e-7, 1e-10)
    assert_close(spec.mean, np.nanmean(values, axis=1), 1e-12)


@pytest.mark.parametrize("name", ["three_groups", "several"])
def test_moderated_f_equals_the_per_gene_wald_statistic(name):
    values, model = sample_values(2, 12, 200, missing_rate=0.05), MODELS[name]
    spec = build_spec(values, model)
    single = LinearModel(model.design_matrix, model.contrast_matrix[:, :1], model.groups)
    prior, scores = limma(build_spec(values, single)).parameters, limma(spec)
    prior_df, prior_variance = prior["d0"].item(), prior["s0sq"].item()
    for index, gene in enumerate(values.T):
        estimates, covariance, variance, df = fit_gene(gene, model)
        posterior = (df * variance + prior_df * prior_variance) / (df + prior_df)
        f = estimates @ np.linalg.solve(covariance, estimates) / (2 * posterior)
        assert_close(scores.statistic[0, index], f)
        assert_close(scores.p_value[0, index], stats.f.sf(f, 2, df + prior_df))


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e7)])
@pytest.mark.parametrize("contrasts", [[[0, 0, 1]], [[0, 1, 0], [0, 0, 1]]])
def test_statistic_is_invariant_to_the_unit_and_origin_of_a_slope(unit, offset, contrasts):
    values = sample_values(3, 12, 100, missing_rate=0.1)
    actual, expected = (
        limma(build_spec(values, build_model([ONE, GROUP, dose], contrasts, GROUP)))
        for dose in (DOSE * unit + offset, DOSE)
    )
    assert_scores_close(actual, expected, 1e-6)


@each_model
def test_batch_equals_its_datasets(model):
    values = sample_values(4, 3, 12, 100, missing_rate=0.02)
    batch = build_spec(values, model)
    for method in get_supported_methods(batch):
        scores = method(batch)
        for index, dataset in enumerate(values):
            assert_scores_close(scores, method(build_spec(dataset, model)), index=index)


def assert_equals_subset(actual, values, model, indices):
    subset = LinearModel(model.design_matrix[indices], model.contrast_matrix, model.groups[indices])
    expected = build_spec(values[indices], subset)
    assert actual.group_sizes == expected.group_sizes
    assert_close(actual.mean, np.nanmean(values[indices], axis=0, keepdims=True))
    assert_array_equal(np.hstack(actual.group_values)[0], values[indices])
    for method in get_supported_methods(expected):
        assert_scores_close(method(actual), method(expected), 1e-6)


@each_model
def test_select_samples_equals_a_spec_of_the_subset(model):
    values = sample_values(5, 12, 100, missing_rate=0.02)
    indices = np.array([11, 0, 6, 2, 9, 3, 5, 8, 8])
    by_group = np.array(sorted(indices, key=model.groups.__getitem__))
    assert_equals_subset(build_spec(values, model).select_samples(indices), values, model, by_group)


@each_model
@pytest.mark.parametrize("indices", [[0], [6], [11], [7, 1]])
def test_drop_sample_equals_a_spec_of_the_subset(model, indices):
    values = sample_values(6, 12, 100, missing_rate=0.02)
    spec = build_spec(values, model)
    for index in indices:
        spec = spec.drop_sample(index)
    assert_equals_subset(spec, values, model, np.delete(np.arange(12), indices))


def test_group_sizes_must_match_the_model():
    values = sample_values(7, 12, 5)
    with pytest.raises(ValueError, match="group sizes"):
        ModelSpec(np.split(values, [5]), MODELS["plain"], MethodOptions())
    with pytest.raises(ValueError, match="group sizes"):
        build_spec(values, MODELS["plain"]).select_samples(np.arange(6))


def test_drop_covariates_equals_the_plain_comparison():
    values = sample_values(8, 12, 100)
    spec = build_spec(values, MODELS["adjusted"])
    assert_scores_close(limma(spec.drop_covariates()), limma(build_spec(values, MODELS["plain"])))
    assert BUILT_IN_METHODS["welch"].ignores_covariates(spec)
    assert not limma.ignores_covariates(spec)


@pytest.mark.parametrize("name", MODELS)
def test_two_group_methods_support_only_test_minus_reference(name):
    spec = build_spec(sample_values(9, 12, 100), MODELS[name])
    expected = MODEL_METHODS - {"treat"} if spec.model.contrast_count > 1 else MODEL_METHODS
    supported = {method.name for method in get_supported_methods(spec)}
    assert supported == (set(LOG_METHODS) if name in TWO_GROUP_MODELS else expected)
    assert spec.model.is_plain == (name in ("plain", "sum_coded"))
    if name not in TWO_GROUP_MODELS:
        with pytest.raises(MethodError, match="it cannot test"):
            BUILT_IN_METHODS["welch"](spec)


def test_mean_skips_unobserved_groups_and_keeps_constants_exact():
    values = np.full((12, 3), 0.1)
    values[:8, 1] = values[:, 2] = np.nan
    assert_allclose(build_spec(values, MODELS["three_groups"]).mean[0], [0.1, 0.1, np.nan], 0)


def measure_memory(function):
    """Return the bytes retained after a second call without garbage collection, and the peak."""
    function()
    gc.disable()
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize("method", LOG_METHODS.values(), ids=LOG_METHODS)
def test_no_reference_cycle_retains_an_array(method):
    values = sample_values(10, 8, 20_000)
    retained, _ = measure_memory(
        lambda: method(ModelSpec.from_groups(values[:4], values[4:]).drop_sample(0)).p_value
    )
    assert retained < values[0].nbytes


@pytest.mark.parametrize("group_count", [2, 3])
def test_moments_do_not_copy_the_values(group_count):
    groups = np.split(sample_values(11, 300, 5000), group_count)
    _, peak = measure_memory(lambda: ModelSpec.from_groups(*groups).drop_sample(0).mean)
    assert peak < groups[0].nbytes / 2
