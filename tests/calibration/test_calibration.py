"""Calibration on simulated data whose truth is known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import degbench
from degbench.calibration.advice import Advice
from degbench.calibration.loops import RANDOM, RESIDUALS, SPLIT, TOP_LIKE
from degbench.calibration.noise import NoiseModel
from degbench.calibration.presentation import summarize_calibration
from degbench.calibration.run import run_calibration_stage
from degbench.calibration.tables import estimate_sample_size, tabulate_error_rates
from degbench.methods.model.spec import ModelSpec
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.settings.calibration import (
    CALIBRATION_PLOTS,
    CALIBRATION_TABLES,
    STAGES,
    CalibrationSettings,
)
from degbench.settings.contrast import AnalysisSettings, SourceSettings
from degbench.sources.load import load_source
from degbench.studies.records import Records
from tests.support import SHARED, needs_shared

ANALYSIS = AnalysisSettings(seed=0)
GENES = 1500
SIZES = [3, 4, 6, 9, 14, 22]


@degbench.method
def z_test(reference, test):
    """Treat the estimated variance as known, which is too liberal in small samples."""
    z = (test.mean - reference.mean) / np.sqrt(
        test.variance / test.n + reference.variance / reference.n
    )
    return z, 2 * stats.norm.sf(abs(z))


METHODS = {
    name: BUILT_IN_METHODS[name] for name in ("welch", "anova", "wilcoxon", "limma", "golub")
} | {"z_test": z_test}


def sample_groups(rng, sizes, genes, spreads=(1, 1)):
    sd = np.sqrt(0.25 * 6 / rng.chisquare(6, genes))
    return [
        8 + spread * sd * rng.standard_normal((size, genes))
        for size, spread in zip(sizes, spreads, strict=True)
    ]


def run_stages(spec, settings):
    return [run_calibration_stage(stage, spec, settings, METHODS, ANALYSIS) for stage in STAGES]


def calibrate_groups(groups, fold_changes=(1.5, 2, 4)):
    settings = CalibrationSettings(
        draws=200, power_draws=30, sizes=SIZES, fold_changes=fold_changes
    )
    records = run_stages(ModelSpec.from_groups(*groups), settings)
    return Advice(*records, settings, METHODS, ANALYSIS.fdr, "limma")


def summarize_advice(advice):
    records = advice.error_records, advice.power_records
    return summarize_calibration(*records, advice.settings, METHODS, ANALYSIS, advice.main_method)[
        0
    ]


@pytest.fixture(scope="module")
def advice():
    return calibrate_groups(
        sample_groups(np.random.default_rng(0), (8, 8), 10_000), fold_changes=[2]
    )


@cache
def simulate_power(size):
    """Draw directly from the population, with SciPy's own FDR procedure."""
    rng, powers = np.random.default_rng(size), []
    for _ in range(150):
        reference, test = sample_groups(rng, (size, size), GENES)
        test[:, :150] += 1
        p = degbench.score_genes(reference.T, test.T)["p_value"]
        powers.append(np.mean(stats.false_discovery_control(p)[:150] <= 0.05))
    return np.mean(powers)


@pytest.mark.slow
def test_power_agrees_with_direct_simulation(advice):
    rows = advice.power.query("method == 'limma' and genes == @RANDOM")
    assert set(rows["basis"]) == {"this contrast", "residuals", "model-based"}
    missed = [
        row.n_per_group
        for row in rows.itertuples()
        if not row.power_low <= simulate_power(row.n_per_group) <= row.power_high
    ]
    assert len(missed) <= 1, missed  # of seven 95% intervals
    assert (rows["power_high"] - rows["power_low"]).max() < 0.1


@pytest.mark.slow
def test_the_advised_size_agrees_with_direct_simulation(advice):
    needed = next(size for size in range(5, 23) if simulate_power(size) >= 0.8)
    row = advice.sample_sizes.query("method == 'limma' and genes == @RANDOM").iloc[0]
    assert row["n_per_group_low"] <= needed <= row["n_per_group_high"] <= row["n_per_group_low"] + 2


def test_an_inflated_test_is_flagged_and_never_recommended(advice):
    assert advice.verdicts["z_test"] == "inflated" and advice.verdicts["golub"] == "ranking only"
    assert advice.verdicts["wilcoxon"] == "holds"
    power = advice.power.query("basis == 'this contrast' and genes == @RANDOM").set_index("method")
    assert power["power"].idxmax() == "z_test"
    z_test_advice = replace(advice, main_method="z_test")
    assert (
        "z_test" not in z_test_advice.best_methods and z_test_advice.recommended_method == "limma"
    )
    assert (
        "z_test, which gave the gene list, calls too many"
        in summarize_advice(z_test_advice).outline.conclusion
    )


def test_model_based_sizes_have_power_but_no_error_rates(advice):
    table = summarize_advice(advice).tables["calibration"]
    assert list(table.columns[:5]) == [
        "method",
        "n_per_group",
        "false_positive_rate",
        "realized_fdr",
        "power",
    ]
    beyond = table[table["n_per_group"] > 8]
    assert set(beyond["n_per_group"]) == {9, 14, 22}
    assert (beyond["basis"] == "model-based").all() and beyond["power"].notna().all()
    assert beyond[["verdict", "false_positive_rate", "realized_fdr"]].isna().all(axis=None)
    assert not table.duplicated(["method", "n_per_group"]).any()


@pytest.mark.slow
def test_only_the_residual_null_shows_unequal_variances():
    advice = calibrate_groups(
        sample_groups(np.random.default_rng(1), (15, 5), 3000, spreads=(1, 2))
    )
    rates = advice.error_rates.set_index(["method", "null"])["false_positive_rate"]
    assert rates["anova", SPLIT] == pytest.approx(0.05, abs=0.004)
    assert rates["anova", RESIDUALS] > 0.12
    assert advice.verdicts["limma"] == "inflated" and advice.recommended_method != "limma"


@pytest.mark.slow
def test_three_against_three_with_missing_values():
    groups = sample_groups(np.random.default_rng(2), (3, 3), 2000)
    groups[0][0, ::15] = np.nan
    advice = calibrate_groups(groups)
    assert advice.verdicts["wilcoxon"] == "cannot reject"
    assert "Neither group is large enough to split" in summarize_advice(advice).outline.text


@pytest.mark.slow
def test_variable_top_genes_need_more_samples():
    groups = sample_groups(np.random.default_rng(3), (20, 20), 3000)
    for group, shift in zip(groups, (0, 10), strict=True):
        group[:, :100] = shift + np.random.default_rng(shift).normal(8, 0.8, (20, 100))
    sizes = (
        calibrate_groups(groups)
        .sample_sizes.query("method == 'limma' and fold_change == 2")
        .set_index("genes")["n_per_group"]
    )
    # At 80% power the FDR threshold is near p = 0.0044, which a z test needs this many for.
    theory = 2 * (0.8 * (stats.norm.isf(0.0022) + stats.norm.isf(0.2))) ** 2
    assert sizes[RANDOM] < 0.8 * theory < sizes[TOP_LIKE] == pytest.approx(theory, abs=2)


@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (5, 5), (3, 8)])
def test_exact_tests_hold_their_level_on_ideal_data_at_small_sizes(sizes):
    spec = ModelSpec.from_groups(*sample_groups(np.random.default_rng(4), sizes, 8000))
    exact = {name: METHODS[name] for name in ("anova", "limma")}
    records = run_calibration_stage("errors", spec, CalibrationSettings(draws=200), exact, ANALYSIS)
    rates = tabulate_error_rates(records, NoiseModel(spec).shape)
    assert set(rates["method"]) == set(exact)
    assert rates["false_positive_rate"].to_numpy() == pytest.approx(0.05, abs=0.004)


@pytest.mark.slow
@needs_shared
def test_pooled_variance_is_inflated_on_real_unequal_variances():
    matrix = next((SHARED / "mirror").rglob("GSE14520-GPL571_series_matrix.txt.gz"))
    dataset = load_source(SourceSettings(source=str(matrix)))
    normal, tumour = (
        dataset.values[:, dataset.samples["Tissue"] == f"Liver {kind} Tissue"].T
        for kind in ("Non-Tumor", "Tumor")
    )
    advice = calibrate_groups([normal[:15], tumour[:5]])
    assert advice.verdicts["limma"] == "inflated"
    assert (
        advice.error_rates.set_index(["method", "null"]).loc[("limma", RESIDUALS), "realized_fdr"]
        > 0.15
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 4])
def test_two_against_thirty(seed):
    advice = calibrate_groups(sample_groups(np.random.default_rng(seed), (2, 30), 6000))
    assert {advice.verdicts["anova"], advice.verdicts["limma"]} <= {"holds", "undetermined"}
    assert "wilcoxon" not in advice.best_methods  # it holds, but has no power


def test_model_based_sizes_keep_the_missing_values():
    rng = np.random.default_rng(5)
    groups = sample_groups(rng, (12, 12), 3000)
    for group in groups:
        group[rng.random(group.shape) < 0.4] = np.nan
    noise = NoiseModel(ModelSpec.from_groups(*groups))
    with np.errstate(all="ignore"):
        null = noise.sample_null_data(noise.usable_genes, noise.usable_genes, (30, 30), rng)
    assert np.isnan(null.values).mean() == pytest.approx(0.4, abs=0.02)


def test_size_interpolated_between_distant_sizes_has_a_wide_interval():
    curve = pd.DataFrame(dict.fromkeys(["n_reference", "n_test", "n_per_group"], (4, 100)))
    curve[["power", "power_low", "power_high"]] = [[0.2] * 3, [1.0] * 3]
    assert estimate_sample_size(curve, 0.8)[1:] == (5, 100)


def test_saved_records_give_the_declared_outputs_for_any_target_power(advice, tmp_path):
    advice.error_records.save(tmp_path / "errors.npz")
    advice.power_records.save(tmp_path / "power.npz")
    records = [Records.load([tmp_path / f"{stage}.npz"]) for stage in STAGES]
    summary, inflated = summarize_calibration(*records, advice.settings, METHODS, ANALYSIS, "limma")
    assert inflated == ["z_test"]
    assert summary.outline == summarize_advice(advice).outline
    assert set(summary.tables) == {*CALIBRATION_TABLES, *CALIBRATION_PLOTS}
    assert tuple(plot.name for plot in summary.outline.plots) == CALIBRATION_PLOTS
    settings = advice.settings.model_copy(update={"target_power": 0.5})
    lowered, _ = summarize_calibration(*records, settings, METHODS, ANALYSIS, "limma")
    sizes = [result.tables["sample_sizes"]["n_per_group"] for result in (lowered, summary)]
    assert (sizes[0] < sizes[1]).all() and len(sizes[0])


def test_too_few_genes_record_the_reason(tmp_path):
    spec = ModelSpec.from_groups(*sample_groups(np.random.default_rng(0), (3, 3), 99))
    reason = "it needs 100 genes that vary, and there are 99"
    settings, path = CalibrationSettings(), tmp_path / "records.npz"
    errors, power = run_stages(spec, settings)
    errors.save(path)
    for records in ((errors, power), (Records.load([path]), Records())):
        summary, inflated = summarize_calibration(*records, settings, METHODS, ANALYSIS, "limma")
        assert summary.outline.conclusion == f"No advice is given: {reason}."
        assert not inflated and summary.tables["calibration"].empty
