"""The studies against theory, and against values from an independent implementation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from degbench.methods.model.spec import MethodOptions
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.settings.studies import Studies
from degbench.studies.hirakawa2008.fdr_simulation import compute_bias
from degbench.studies.metrics import count_changed_in_top, measure_detection
from degbench.studies.records import Records
from degbench.studies.registry import load_study_class


def create_study(name, seed=1, **raw_settings):
    settings = Studies.parse({name: raw_settings}).enabled[name]
    return load_study_class(name, settings)(settings, BUILT_IN_METHODS, MethodOptions(seed=seed))


def assert_within_error(units, expected):
    assert units.mean() == pytest.approx(expected, abs=3.5 * stats.sem(units))


@pytest.fixture(scope="module")
def gaussian_records():
    settings = {"models": "M1", "sizes": [5, 50], "methods": ["anova", "wilcoxon"]}
    return create_study("power_simulation", **settings).run_replicates(20)


@pytest.mark.parametrize("size", [5, 50])
def test_anova_follows_the_noncentral_t(gaussian_records, size):
    cell, df = {"model": "M1", "size": size}, 2 * size - 2
    power = stats.ncf.sf(stats.f.isf(0.05, 1, df), 1, df, 0.5**2 * size / 2)
    assert round(power, 3) == {5: 0.108, 50: 0.697}[size]
    assert_within_error(gaussian_records.get_values(cell, "anova", "false_positive_rate"), 0.05)
    for metric in ("power", "adjusted_power"):
        assert_within_error(gaussian_records.get_values(cell, "anova", metric), power)


def compute_order_probability(order, shift):
    """Return the probability that sorted Gaussian values come from the groups in this order."""
    x, probability = np.linspace(-9, 9, 4001), 1.0
    for group in order:
        probability = integrate.cumulative_trapezoid(
            probability * stats.norm.pdf(x - shift * group), x, initial=0
        )
    return probability[-1] * 120**2


def test_wilcoxon_follows_its_exact_distribution(gaussian_records):
    cell = {"model": "M1", "size": 5}
    assert_within_error(
        gaussian_records.get_values(cell, "wilcoxon", "false_positive_rate"), 8 / 252
    )
    extremes = [
        [int(c) for c in order]
        for order in ("0000011111", "0000101111", "0001001111", "0000110111")
    ]
    power = sum(
        compute_order_probability(order, shift) for order in extremes for shift in (0.5, -0.5)
    )
    assert_within_error(gaussian_records.get_values(cell, "wilcoxon", "power"), power)


def test_false_positive_rates_at_five_per_group():
    expected = {"welch": 0.044, "smvar": 0.076} | dict.fromkeys(
        ["sam", "rvm", "limma", "varmixt"], 0.049
    )
    records = create_study(
        "power_simulation", models="M1", sizes=5, methods=list(expected)
    ).run_replicates(20)
    rates = {
        m: records.estimate_mean(records.cells[0], m, "false_positive_rate").value for m in expected
    }
    assert rates == pytest.approx(expected, abs=0.002)


def test_a_method_without_p_values_is_not_shown_as_zero():
    simulation = create_study(
        "power_simulation", models="M2", sizes=10, genes=1000, methods=["welch", "smvar", "golub"]
    )
    records = simulation.run_replicates(2)
    table = simulation.summarize_records(records).tables["error_and_power"].set_index("method")
    assert 0 < table.loc["welch", "power"] < 1
    assert table.loc[["smvar", "golub"], "power"].isna().all()
    assert (table.loc[["smvar", "golub"], "mark"] == "no p-values").all()
    assert records.failures == {"golub": "it gives no p-values"}


@pytest.mark.parametrize(
    ("model", "size", "changed", "shares"),
    [
        ("constant", 3, 40, (0.14, 0.35, 0.37, 0.39)),
        ("constant", 5, 400, (0.71, 0.78, 0.80, 0.80)),
        ("random", 3, 40, (0.16, 0.33, 0.33, 0.31)),
        ("random", 10, 400, (0.90, 0.93, 0.93, 0.93)),
    ],
)
def test_top_shares(model, size, changed, shares):
    methods = ["welch", "t_type", "stabilized_t_type", "fold_change"]
    records = create_study(
        "ranking_simulation", models=model, sizes=size, changed=changed, methods=methods
    ).run_replicates(300)
    actual = [
        records.estimate_mean(records.cells[0], method, "top_share").value for method in methods
    ]
    assert actual == pytest.approx(shares, abs=0.02)


def test_the_mean_fdr_is_high_and_the_median_low_at_three_per_group():
    records = create_study(
        "fdr_simulation", models="constant", sizes=3, changed=400
    ).run_replicates(100)
    # A realised FDR of 0.1 is a true one of 0.09 by the paper's definition.
    actual = [
        0.09 + compute_bias(records, records.cells[0], "stabilized_t_type", summary, 0.09).mean()
        for summary in ("fdr_mean", "fdr_median")
    ]
    assert actual == pytest.approx([0.15, 0.07], abs=0.015)


@pytest.mark.parametrize("name", ["ranking_simulation", "fdr_simulation"])
def test_results_depend_on_the_seed_and_not_on_the_jobs(tmp_path, name):
    def build_tables(part_count, seed=1):
        paths = [tmp_path / f"{part}.npz" for part in range(part_count)]
        for part, path in enumerate(paths):
            simulation = create_study(name, seed, genes=200, changed=20, sizes=4, models="random")
            simulation.run_replicates(60, part, part_count).save(path)
        return simulation.summarize_records(Records.load(paths[::-1])).tables

    undivided, divided, reseeded = build_tables(1), build_tables(7), build_tables(1, seed=2)
    assert len(undivided) >= 2
    for key, table in undivided.items():
        assert table.equals(divided[key]) and not table.equals(reseeded[key]), key


@given(st.integers(0, 2**32))
def test_tied_score_counts_are_independent_of_row_order(seed):
    rng = np.random.default_rng(seed)
    scores, truth, sizes = rng.integers(-2, 3, 50) * 1.0, np.arange(50) < 10, np.arange(1.0, 51)
    order = rng.permutation(50)
    actual = count_changed_in_top(scores, truth, sizes)
    assert np.isfinite(actual).all()
    assert_array_equal(actual, count_changed_in_top(scores[order], truth[order], sizes))
    assert_allclose(count_changed_in_top(np.ones(50), truth, sizes), sizes / 5)
    assert actual[-1] == 10


def test_randomised_power_uses_the_exact_level_of_a_discrete_test():
    p = np.concatenate([np.tile(np.arange(1, 11) / 10, 100), [0.1, 0.2]])
    actual = measure_detection(p, np.arange(1002) >= 1000, 0.05)
    assert actual["false_positive_rate"] == 0 and not actual["adjusted_power"].any()
    assert_allclose(actual["randomised_power"], [0.5, 0])
