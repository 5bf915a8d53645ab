"""The permutation FDR of scores that are not symmetric about zero, or not continuous."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import degbench
from degbench.analysis.method_result import run_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.null_distribution import compute_null_distributions
from degbench.methods.registry import BUILT_IN_METHODS

SCORES = {
    "difference": lambda a, b: b.mean - a.mean,
    "shifted": lambda a, b: b.mean - a.mean + 5,
    "ratio": lambda a, b: 2 ** (b.mean - a.mean),
    "one_sided": lambda a, b: np.maximum(b.mean - a.mean, 0),
    "squared": lambda a, b: (b.mean - a.mean) ** 2,
    "test_variance": lambda a, b: (b.mean - a.mean) / np.sqrt(b.variance + 0.05),
    "test_mean": lambda a, b: b.mean - 8,
}


def compute_fdr(name, values):
    method = degbench.method(SCORES[name], p_values=False)
    return run_method(method, ModelSpec.from_groups(*np.split(values, 2))).fdr


def sample_values(seed, size, changed_count=0):
    values = np.random.default_rng(seed).normal(8, 0.3, (2 * size, 2000))
    values[size:, :changed_count] += np.resize([2, -2], changed_count)
    return values


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("noisy_sample", [0, 9])
def test_no_score_calls_null_genes(name, noisy_sample):
    values = sample_values(1, 5)
    values[noisy_sample] = 8 + 4 * (values[noisy_sample] - 8)
    assert np.count_nonzero(compute_fdr(name, values) <= 0.05) <= 2


@pytest.mark.parametrize("name", ["difference", "shifted", "ratio", "squared"])
def test_changes_are_found_in_both_directions(name):
    called = compute_fdr(name, sample_values(2, 6, 200)) <= 0.05
    assert called[:200].all()
    assert called[200:].sum() <= 20


def test_a_constant_does_not_change_the_fdr():
    values = sample_values(3, 5, 200)
    assert_allclose(compute_fdr("shifted", values), compute_fdr("difference", values), atol=1e-9)


@pytest.mark.parametrize("size", [3, 4, 5, 8])
@pytest.mark.parametrize("changed_count", [0, 400])
def test_pi0_of_a_discrete_score_is_not_too_low(size, changed_count):
    spec = ModelSpec.from_groups(*np.split(sample_values(4, size, changed_count), 2))
    method = BUILT_IN_METHODS["mann_whitney"]
    (null,) = compute_null_distributions(spec, [(method, method(spec))])
    assert null.pi0 == pytest.approx(1 - changed_count / 2000, abs=0.05)
