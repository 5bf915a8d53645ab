"""The filter, TMM and voom against R, and weighted fits against theory."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.statistics.limma import limma_trend, voom
from tests.counts.support import COVARIATES, load_case

each_case = pytest.mark.parametrize("name", COVARIATES)


@each_case
def test_tmm_weights_and_t_equal_r(name):
    case = load_case(name)
    spec, samples, expected = case.spec, case.samples, case.expected
    assert_allclose(spec.counts.library_sizes, samples["library_size"] * samples["tmm"], 1e-9)
    weights = case.read_table("voom_weights")[samples.index]
    assert_allclose(spec.voom_fit.weights.T[case.kept.get_indexer(weights.index)], weights, 1e-7)
    scores = voom(spec)
    assert_allclose(scores.statistic[0, case.rows], expected["voom_t"], 0, 1e-7)
    assert_allclose(scores.p_value[0, case.rows], expected["voom_p"], 1e-7)
    assert_allclose(limma_trend(spec).statistic[0, case.rows], expected["trend_t"], 0, 1e-9)


@pytest.mark.parametrize("design", ["plain", "covariate", "pairs", "random blocks", "three groups"])
def test_weighted_fits_equal_generalised_least_squares(design):
    rng, blocks = np.random.default_rng(0), np.tile(np.arange(6), 2)
    groups = np.repeat([0, 1, 2], 4) if design == "three groups" else np.repeat([0, 1], 6)
    covariates = {"covariate": rng.normal(size=(12, 1)), "pairs": np.eye(6)[blocks, 1:]}
    model, correlations = LinearModel.from_groups(groups, covariates.get(design)), np.eye(12)
    if design == "random blocks":
        model = replace(model, blocks=blocks, correlation=0.4)
        correlations = 0.6 * correlations + 0.4 * (blocks[:, None] == blocks)
    values, weights = rng.normal(5, 1, (12, 4)), rng.lognormal(0, 1, (12, 4))
    spec = ModelSpec.from_matrix(values, model, MethodOptions(), weights=weights)
    fit, components, x = spec.model_fit, spec.components[0], model.design_matrix
    for gene, (y, roots) in enumerate(zip(values.T, np.sqrt(weights.T), strict=True)):
        precision = np.linalg.inv(correlations) * np.outer(roots, roots)
        covariance = np.linalg.inv(x.T @ precision @ x)
        coefficients = covariance @ x.T @ precision @ y
        squares = (y - x @ coefficients) @ precision @ (y - x @ coefficients)
        assert_allclose(fit.estimates[0, gene], coefficients @ model.contrast_matrix)
        assert_allclose(fit.unscaled_covariance[0, gene, -1, -1], covariance[-1, -1])
        assert_allclose(fit.variance[0, gene], squares / (12 - x.shape[1]))
        assert_allclose(components.df[:, gene].sum(), 12 - x.shape[1])
        scale = 1 - (model.correlation or 0)
        assert_allclose(components.squares[:, gene].sum(), squares * scale)
        if model.contrast_count == 1:
            assert_allclose(components.weights[:, gene].sum() * scale, covariance[-1, -1])
