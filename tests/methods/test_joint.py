"""The joint test against its definition, and the choice of the default method."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from degbench.methods.default import choose_default
from degbench.methods.model.linear_model import LinearModel, get_plain_model
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.model.structure import fit_structure
from degbench.methods.statistics.joint import fit_spec_prior, joint_t

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def build_groups(*sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def build_adjusted(*sizes):
    count = sum(sizes)
    covariates = np.column_stack(
        [np.arange(count) % 2, np.random.default_rng(1).normal(size=count)]
    )
    return LinearModel.from_groups(build_groups(*sizes), covariates)


def sample_null(model, ratios, gene_count=4000, spread=0.5, seed=0):
    """Each group's variance is `ratios` times the gene's, times a gene-specific factor."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(-2, 0.7, gene_count) + rng.normal(0, spread, (len(ratios), gene_count))
    deviations = np.sqrt(np.exp(logs) * np.reshape(ratios, (-1, 1)))[model.groups]
    values = rng.normal(8, 2, gene_count) + deviations * rng.normal(size=deviations.shape)
    return ModelSpec.from_matrix(values, model, MethodOptions())


def integrate_gene(values, model, prior_mean, prior_covariance):
    """Return t and its df, from the hat matrix and a dense grid over the log variances."""
    observed = ~np.isnan(values)
    x, y, groups = model.design_matrix[observed], values[observed], model.groups[observed]
    inverse = np.linalg.pinv(x)
    multipliers, residuals = model.contrast_matrix[:, 0] @ inverse, y - x @ inverse @ y
    weights, squares, df = (
        np.bincount(groups, terms)
        for terms in (multipliers**2, residuals**2, 1 - np.diag(x @ inverse))
    )
    axis = np.linspace(-7, 7, 281 if len(df) == 2 else 71)
    logs = prior_mean + np.stack(np.meshgrid(*[axis] * len(df)), axis=-1).reshape(-1, len(df))
    density = stats.multivariate_normal(prior_mean, prior_covariance).logpdf(logs)
    density += (stats.chi2.logpdf(squares / np.exp(logs), df) - logs).sum(axis=1)
    posterior, totals = special.softmax(density), np.log(np.exp(logs) @ weights)
    mean = posterior @ totals
    variance = posterior @ (totals - mean) ** 2
    half_df = optimize.brentq(lambda a: special.polygamma(1, a) - variance, 1e-3, 1e6)
    squared_error = np.exp(mean + special.digamma(half_df) - np.log(half_df))
    return multipliers @ y / np.sqrt(squared_error), 2 * half_df


@pytest.mark.parametrize(
    "model",
    [
        get_plain_model(3, 3),
        get_plain_model(15, 3),
        build_adjusted(8, 5),
        LinearModel.from_columns(build_groups(4, 4, 4), np.empty((12, 0)), np.arange(12.0) ** 2),
    ],
    ids=["3 v 3", "15 v 3", "adjusted", "slope"],
)
def test_joint_t_equals_direct_integration(model):
    spec = sample_null(model, [1, 3, 2][: len(model.group_sizes)])
    values = np.vstack([part[0] for part in spec.group_values])
    values[0, :3] = np.nan
    spec = ModelSpec.from_matrix(values, model, spec.options)
    scores, prior = joint_t(spec), fit_spec_prior(spec, 0)
    for gene in range(8):
        t, df = integrate_gene(values[:, gene], model, prior.means[:, gene], prior.covariance)
        assert_allclose(scores.statistic[0, gene], t, 3e-3)
        assert_allclose(scores.df[0, gene], df, 0.03)


@pytest.mark.parametrize("model", [get_plain_model(6, 3), build_adjusted(4, 4)])
def test_the_prior_recovers_the_spread_of_the_true_variances(model):
    prior = fit_spec_prior(sample_null(model, [1, 1], 60_000, spread=0), 0)
    assert_allclose(prior.means.mean(axis=1), -2, atol=0.04)
    assert_allclose(prior.covariance, 0.49, atol=0.07)


@pytest.mark.parametrize(
    ("model", "ratios"),
    [
        (get_plain_model(15, 3), [1, 4]),
        (get_plain_model(3, 15), [1, 4]),
        (build_adjusted(15, 5), [1, 4]),
        (build_adjusted(3, 3), [1, 1]),
        (get_plain_model(8, 8, 3), [1, 1, 4]),
        (get_plain_model(*[4] * 7, 3), [1] * 7 + [4]),
        (
            LinearModel.from_columns(
                build_groups(6, 6, 6), np.empty((18, 0)), np.arange(18.0) ** 3
            ),
            [1, 1, 4],
        ),
    ],
)
def test_null_p_values_are_uniform_in_the_tail(model, ratios):
    spec = sample_null(model, ratios, 20_000, spread=0.3)
    values = np.vstack([part[0] for part in spec.group_values])
    spec = ModelSpec.from_matrix(values, fit_structure(values, model, False), spec.options)
    # With several contrasts, Scheffé's rule is conservative.
    lowest = 0.006 if model.contrast_count == 1 else 0
    assert lowest < np.mean(joint_t(spec).p_value < 0.01) < 0.016


def test_random_blocks_hold_when_genes_differ_in_their_correlation():
    rng, blocks = np.random.default_rng(0), np.repeat(np.arange(10), 4)
    correlations = rng.beta(1, 2, 10_000)
    values = np.sqrt(correlations) * rng.normal(size=(10, 10_000))[blocks]
    values += 8 + np.sqrt(1 - correlations) * rng.normal(size=values.shape)
    model = fit_structure(values, replace(get_plain_model(20, 20), blocks=blocks), True)
    spec = ModelSpec.from_matrix(values, model, MethodOptions())
    assert choose_default(spec).method is joint_t
    assert 0.005 < np.mean(joint_t(spec).p_value < 0.01) < 0.016


@pytest.mark.parametrize(
    ("sizes", "ratios", "spread", "expected"),
    [
        ((3, 3), [1, 1], 0, "limma"),
        ((6, 5), [1, 1.3], 0.3, "limma"),
        ((5, 5), [1, 2], 0, "joint_t"),
        ((2, 2), [1, 3], 0, "limma"),
        ((2, 2, 2), [1, 1, 3], 0, "limma"),
        ((30, 10), [1, 1], 0, "joint_t"),
        ((15, 3), [1, 1], 0, "limma"),
        ((15, 3), [1, 1.4], 0, "joint_t"),
        ((15, 3), [2, 1], 0, "joint_t"),
        ((15, 3), [1, 1], 0.5, "joint_t"),
        ((4, 4, 4), [1, 1, 1], 0, "limma"),
        ((8, 8, 3), [1, 1, 2], 0, "joint_t"),
    ],
)
def test_the_default_is_limma_only_where_pooling_is_sound(sizes, ratios, spread, expected):
    spec = sample_null(get_plain_model(*sizes), ratios, spread=spread)
    assert choose_default(spec).method.name == expected
