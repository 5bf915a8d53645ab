"""Invariants of every method, and comparisons with SciPy and per-gene loops."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from degbench.common.errors import MethodError
from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.permutations import Permutations
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.null_distribution import compute_null_distributions
from degbench.methods.numerics.multiplicity import adjust_p_values
from degbench.methods.numerics.quadrature import compute_variance_nodes
from degbench.methods.numerics.ranks import compute_doubled_ranks
from degbench.methods.numerics.t_tail import compute_t_p_values
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.methods.statistics.limma import limma
from tests.methods.support import LOG_METHODS, assert_close, assert_scores_close, sample_values

each_method = pytest.mark.parametrize("method", LOG_METHODS.values(), ids=LOG_METHODS)
seeds = st.integers(0, 2**32)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@each_method
def test_batch_equals_its_datasets(method):
    values = sample_values(1, 3, 9, 600, missing_rate=0.02)
    batch_scores = method(ModelSpec.from_groups(values[:, :4], values[:, 4:]))
    for index, single in enumerate(values):
        single_scores = method(ModelSpec.from_groups(single[:4], single[4:]))
        assert_scores_close(batch_scores, single_scores, index=index)


@each_method
def test_swapping_the_groups_flips_the_sign(method):
    values = sample_values(2, 9, 600, missing_rate=0.02)
    forward, backward = (
        method(ModelSpec.from_groups(*pair))
        for pair in (np.split(values, [4]), np.split(values, [4])[::-1])
    )
    assert_close(forward.signed, -backward.signed, 1e-9, 1e-12)
    if method.gives_p_values:
        assert_close(forward.p_value, backward.p_value, 1e-9)


@each_method
def test_null_distribution_equals_scores_of_permuted_samples(method):
    values = sample_values(3, 8, 300, missing_rate=0.02)
    spec = ModelSpec.from_groups(values[:4], values[4:], options=MethodOptions(permutations=5))
    scores = method(spec)
    (null,) = compute_null_distributions(spec, [(method, scores)])
    scored = ~np.isnan(null.observed)
    assert scored.mean() > 0.5
    for split, actual in zip(spec.permutations.splits, null.by_split, strict=True):
        permuted = ModelSpec.from_groups(values[~split], values[split])
        with np.errstate(all="ignore"):
            expected = scores.rescore(permuted) if scores.rescore else method(permuted).signed
        assert_close(actual[scored], expected[0, scored], 1e-6, 1e-9)


@each_method
@given(
    seeds,
    st.integers(2, 4),
    st.sampled_from([1, 2, 5, 40]),
    st.sampled_from([0, 0.3, 1]),
    st.sampled_from([-2, 0, 3]),
)
@example(0, 4, 40, 0, 3)
def test_degenerate_data_give_valid_results_or_method_error(
    method, seed, size, gene_count, missing_rate, digits
):
    values = sample_values(seed, size + 2, gene_count, missing_rate=missing_rate).round(digits)
    # A complete gene that varies in both groups is eligible for every method.
    eligible = (np.ptp(values[:2], axis=0) > 0) & (np.ptp(values[2:], axis=0) > 0)
    try:
        scores = method(ModelSpec.from_groups(values[:2], values[2:]))
    except MethodError as error:
        assert "genes" in str(error)
        assert eligible.sum() < 30
        return
    assert scores.statistic.shape == (1, gene_count)
    if method.name != "smvar" or digits > 0:  # SMVar is undefined if all variances tie
        assert not np.isnan(scores.statistic[0, eligible]).any()
    if method.gives_p_values:
        if method.name != "smvar":  # its published df can be negative
            assert np.isfinite(scores.p_value[0, eligible]).all()
        assert not ((scores.p_value < 0) | (scores.p_value > 1)).any()


@pytest.mark.parametrize("df", [0.3, 2, 4.7, 19, 120, 1e4, 2e6, np.inf])
def test_t_tail_equals_scipy(df):
    t = np.concatenate([np.linspace(-8, 8, 801), np.geomspace(1e-8, 1e8, 200), [np.inf, np.nan]])
    expected = 2 * special.stdtr(df, -abs(t))
    for dfs in (np.array([df]), np.full(t.shape, df)):
        assert_close(compute_t_p_values(t, dfs), expected, 1e-11, 1e-300)


@given(seeds, st.integers(1, 70))
def test_ranks_equal_scipy(seed, sample_count):
    values = sample_values(seed, 20, sample_count, missing_rate=0.2).round(0)
    ranks = stats.rankdata(values, axis=1, nan_policy="omit")
    observed = (~np.isnan(values)).sum(axis=1, keepdims=True)
    assert_allclose(compute_doubled_ranks(values), np.nan_to_num(2 * ranks - observed - 1))


@given(seeds)
def test_benjamini_hochberg_equals_scipy(seed):
    p = np.random.default_rng(seed).random(50).round(2) ** 3
    assert_allclose(
        adjust_p_values(np.append(p, np.nan)), [*stats.false_discovery_control(p), np.nan]
    )


@given(seeds, st.sampled_from([1, 3, 9]))
def test_quadrature_equals_the_sum_over_genes(seed, digits):
    rng = np.random.default_rng(seed)
    variance, df = rng.lognormal(0, 2, 500).round(digits) + 0.01, rng.integers(3, 6, 500) * 1.0
    nodes = compute_variance_nodes(variance, df)
    actual = nodes.weight @ (nodes.df * np.log1p(nodes.variance))
    assert_allclose(actual, df @ np.log1p(variance), 1e-9)


@given(seeds)
def test_linear_model_equals_a_fit_per_gene(seed):
    values = sample_values(seed, 12, 30, missing_rate=0.25)
    group, patient = np.repeat([0, 1], 6), np.tile(np.arange(6), 2)
    age = np.random.default_rng(seed + 1).normal(50, 10, 12)
    covariates = np.column_stack([np.eye(6)[patient][:, 1:], age])
    fit = ModelSpec(
        np.split(values, 2), LinearModel.from_groups(group, covariates), MethodOptions()
    ).contrast_fit
    matrix = np.column_stack([np.ones(12), covariates, group])
    for gene, y in enumerate(values.T):
        x, y = matrix[~np.isnan(y)], y[~np.isnan(y)]
        coefficients, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-10)
        estimable = rank > np.linalg.matrix_rank(x[:, :-1])
        assert_allclose(fit.estimate[0, gene], coefficients[-1] if estimable else np.nan, 1e-6)
        assert np.broadcast_to(fit.df, (1, 30))[0, gene] == len(y) - rank
        if len(y) > rank:
            squares = np.sum((y - x @ coefficients) ** 2)
            assert_allclose(fit.variance[0, gene], squares / (len(y) - rank), 1e-6, 1e-12)


@pytest.mark.parametrize(
    ("sizes", "permutation_count", "splits"),
    [((3, 3), 20, 10), ((5, 5), 252, 126), ((4, 5), 126, 126)],
)
def test_small_designs_are_enumerated(sizes, permutation_count, splits):
    permutations = Permutations.enumerate_or_sample(sizes, 200, np.random.default_rng(0))
    assert (permutations.enumerated, len(permutations), len(permutations.splits)) == (
        True,
        permutation_count,
        splits,
    )


def test_sampled_permutations_include_the_identity():
    permutations = Permutations.enumerate_or_sample((10, 12), 200, np.random.default_rng(0))
    assert (permutations.enumerated, len(permutations)) == (False, 200)
    assert permutations.splits[permutations.split_indices[0]].tolist() == [False] * 10 + [True] * 12


@pytest.mark.parametrize("name", ["t_type", "mann_whitney"])
def test_gene_fdr_follows_its_definition(name):
    values = sample_values(4, 6, 200)
    values[3:, :40] += 30
    spec, method = ModelSpec.from_groups(values[:3], values[3:]), BUILT_IN_METHODS[name]
    (null,) = compute_null_distributions(spec, [(method, method(spec))])
    magnitude, permuted = abs(null.observed), abs(null.expand_splits())
    rates = np.array([(permuted >= c).sum() / 20 / (magnitude >= c).sum() for c in magnitude])
    expected = [min(1, min(null.pi0, 1) * rates[magnitude <= c].min()) for c in magnitude]
    assert_close(null.compute_gene_fdr(), expected)
    assert_close(null.lowest_fdr, min(null.pi0, 1) / 10)
    assert null.compute_gene_fdr().min() >= null.lowest_fdr - 1e-15


def test_float32_permutations_keep_sam_within_tolerance():
    values = sample_values(5, 12, 3000, missing_rate=0.01)
    double, single = (
        BUILT_IN_METHODS["sam"](
            ModelSpec.from_groups(
                values[:6], values[6:], options=MethodOptions(permutation_dtype=dtype)
            )
        )
        for dtype in (np.float64, np.float32)
    )
    assert_close(single.p_value, double.p_value, 0, 1e-5)


@pytest.mark.parametrize("missing_group", range(3))
def test_unobserved_group_affects_only_its_own_contrasts(missing_group):
    values, group = sample_values(6, 9, 50), np.repeat(range(3), 3)
    values[group == missing_group, 0] = np.nan
    spec = ModelSpec.from_groups(*np.split(values, 3))
    for first, second in ((0, 1), (0, 2), (1, 2)):
        expected = values[group == second].mean(axis=0) - values[group == first].mean(axis=0)
        assert_allclose(spec.select_pair(first, second).contrast_fit.estimate[0], expected)
    assert np.isnan(limma(spec).p_value[0]).tolist() == [True] + [False] * 49
