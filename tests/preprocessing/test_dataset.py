import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from degbench.methods.model.spec import ModelSpec
from degbench.methods.statistics.limma import limma
from degbench.preprocessing.selection import select_values
from tests.preprocessing.builders import (
    join_notes,
    load_case,
    make_dataset,
    make_design,
    run_preprocessing,
    simulate_log_values,
)
from tests.support import TUMOR, needs_shared


@pytest.mark.parametrize(
    ("offset", "description"), [(0, {}), (1.5, {"channels": 2}), (3, {"value_type": "log2 ratio"})]
)
def test_ratios_are_recognised_and_take_quantiles_on_request(offset, description):
    values = np.random.default_rng(0).normal(offset, 1, (1000, 6)) + np.linspace(-0.4, 0.4, 6)
    preprocessed = run_preprocessing(make_dataset(values, **description))
    assert preprocessed.centred
    assert_array_equal(preprocessed.dataset.values, values)
    normalized = run_preprocessing(make_dataset(values, **description), normalize="quantile")
    assert np.ptp(normalized.dataset.values.mean(axis=0)) < 1e-12


def test_negative_cells_are_counted_and_floored():
    linear = load_case("linear-negatives").values
    preprocessed = run_preprocessing(load_case("linear-negatives"))
    text = join_notes(preprocessed.dataset.notes, "Floor")
    assert "107 cells in 31 probes" in text
    floor = float(text.split("floor of ")[1].split(",")[0])
    assert_array_equal(preprocessed.dataset.values, np.log2(np.maximum(linear, floor)))
    assert_array_equal(preprocessed.floored, linear < floor)


def fit_limma(dataset, **groups):
    preprocessed = run_preprocessing(dataset)
    design = make_design(dataset.samples, **groups)
    values = select_values(preprocessed, design, None).values
    return limma(ModelSpec.from_groups(values[design.group == 0], values[design.group == 1]))


@pytest.mark.parametrize("low_value", [0, -5, -900])
@pytest.mark.parametrize("case", ["linear", "linear-negatives"])
def test_gene_unexpressed_in_one_group_is_significant(case, low_value):
    dataset = load_case(case)
    dataset.values[0] = np.where(dataset.samples["disease state"] == "normal", low_value, 2000)
    fit = fit_limma(dataset, **TUMOR)
    assert fit.estimate[0, 0] > 5
    assert fit.p_value[0, 0] < 0.05 / fit.p_value.size


@needs_shared
def test_floor_preserves_the_limma_prior():
    groups = {"by": "Cell_Type", "reference": "normal", "test": "squamous*"}
    dataset = load_case("GSE9750")
    without_zeros = replace(dataset, values=np.maximum(dataset.values, 0.1))
    floored, plain = fit_limma(dataset, **groups), fit_limma(without_zeros, **groups)
    assert floored.df.max() == pytest.approx(plain.df.max(), abs=0.5)
    assert (floored.p_value < 1e-3).sum() == pytest.approx((plain.p_value < 1e-3).sum(), 0.02)


def test_preprocessing_does_not_copy_the_matrix():
    dataset = make_dataset(np.exp2(simulate_log_values(20_000, 500)) - 30)
    tracemalloc.start()
    preprocessed = run_preprocessing(dataset, normalize="quantile")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert preprocessed.dataset.values is dataset.values
    assert peak < 0.5 * dataset.values.nbytes


def simulate_sparse_abundances():
    """40% of the genes are zero, and the first is expressed in the second group only."""
    rng = np.random.default_rng(0)
    linear = rng.lognormal(2, 2, (3000, 1)) * rng.lognormal(0, 0.1, (3000, 6))
    linear[1800:] = 0
    linear[0] = [0, 0, 0, 500, 520, 480]
    return linear


def test_log2p1_values_are_not_centred():
    values = np.log2(simulate_sparse_abundances() + 1)
    assert not run_preprocessing(make_dataset(values), scale="log2").centred


@pytest.mark.parametrize(("log", "scale"), [(np.log2, "auto"), (np.log10, "log10")])
def test_logs_of_zero_are_floored_like_linear_zeros(log, scale):
    linear = run_preprocessing(make_dataset(simulate_sparse_abundances()))
    with np.errstate(divide="ignore"):
        logged = run_preprocessing(make_dataset(log(simulate_sparse_abundances())), scale=scale)
    assert_allclose(
        logged.dataset.values, linear.dataset.values, rtol=0, atol=1e-12, equal_nan=False
    )
    assert_array_equal(logged.floored, linear.floored)
    assert logged.floored[0].tolist() == [True] * 3 + [False] * 3
    assert not logged.centred


def test_ratios_with_a_log_of_zero_are_centred():
    values = np.random.default_rng(0).normal(0, 1, (1000, 6))
    values[0, 0] = -np.inf
    assert run_preprocessing(make_dataset(values)).centred
