"""Counts through the Python interface."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import degbench
from degbench.analysis.export import export_fit
from degbench.methods.model.planting import thin_counts
from tests.counts.support import COVARIATES, load_case

GROUPS = {"by": "group", "reference": "A", "test": "B", "scale": "counts"}


def analyze_case(name, table=None, **options):
    case = load_case(name)
    options = {"samples": case.samples[["group", *case.covariates]], **GROUPS, **options}
    adjust_for = [f"{name}:numeric" if name == "age" else name for name in case.covariates]
    table = case.input if table is None else table
    return degbench.analyze_contrast(table, **{"adjust_for": adjust_for} | options)


def simulate_counts(group_size, depths=1):
    """Negative-binomial counts. The first 50 genes are four times as high in group B."""
    rng, is_test = np.random.default_rng(0), np.repeat([0, 1], group_size)
    means = rng.lognormal(4.5, 1.3, (600, 1)) * 4.0 ** np.outer(np.arange(600) < 50, is_test)
    counts = rng.poisson(rng.gamma(20, means * depths / 20))
    table = pd.DataFrame(counts).rename(index="g{}".format, columns="s{}".format)
    return table, pd.DataFrame({"group": np.array(["A", "B"])[is_test]}, table.columns)


@pytest.mark.parametrize("name", COVARIATES)
def test_gene_tables_equal_r(name):
    case = load_case(name)
    genes = analyze_case(name, method="voom").genes.set_index("probe")
    assert set(genes.index[genes["p_value"].notna()]) == set(case.kept)
    actual = genes.loc[case.expected.index]
    assert_allclose(actual["statistic"], case.expected["voom_t"], 0, 1e-7)
    assert_allclose(actual["log2_fold_change"], case.expected["voom_coef"], 0, 1e-7)


def test_poor_libraries_in_one_group_are_flagged():
    table, samples = simulate_counts(4, depths=np.array([1, 0.2, 0.1, 1, 1, 1, 1, 1]))
    notes = degbench.analyze_contrast(table, samples=samples, **GROUPS).notes
    (note,) = (note for note in notes if note.topic == "Library")
    assert note.samples == ("s1", "s2") and "All are in 'A'" in note.text
    assert not any(note.topic == "Library" for note in analyze_case("mammary_stage").notes)


def test_depth_is_no_change_and_the_default_finds_the_planted_genes():
    table, samples = simulate_counts(4, depths=np.repeat([1, 4], 4))
    result = degbench.analyze_contrast(table, samples=samples, **GROUPS)
    genes = result.genes.set_index("probe").loc[table.index]
    assert result.method in ("voom", "joint_t")
    assert (genes["fdr"][:50] < 0.05).mean() > 0.9 and (genes["fdr"][50:] < 0.05).sum() <= 8
    assert genes["log2_fold_change"][:50].median() == pytest.approx(2, abs=0.15)


def test_technical_replicates_are_summed_and_empty_samples_dropped():
    table, samples = simulate_counts(3)
    expected = degbench.analyze_contrast(table, samples=samples, **GROUPS).genes
    lanes = table.assign(s0=table["s0"] // 3, rest=table["s0"] - table["s0"] // 3, empty=0)
    sheet = samples.reindex(lanes.columns, fill_value="A").assign(mouse=[*table, "s0", "x"])
    result = degbench.analyze_contrast(lanes, samples=sheet, technical_replicates="mouse", **GROUPS)
    pd.testing.assert_frame_equal(result.genes, expected)
    assert any("no reads: empty" in note.text for note in result.notes)


def test_close_replicates_beside_a_strong_covariate_are_kept_and_copies_are_not():
    case = load_case("mammary_stage")
    assert len(analyze_case("mammary_stage").fit.model.samples) == 12
    options = {"by": "stage", "reference": None, "test": None, "adjust_for": "group"}
    result = analyze_case("mammary_stage", groups=case.samples["stage"].unique(), **options)
    assert len(result.fit.model.samples) == 12
    first, second = case.samples.index[:2]
    copied = analyze_case("mammary_stage", case.input.assign(**{second: case.input[first]}))
    assert second not in copied.fit.model.samples.index


def test_a_failed_library_is_flagged_and_not_taken_for_a_lane():
    table = load_case("cornea_3v3").input.copy()
    table.iloc[:, 0] = np.random.default_rng(0).binomial(table.iloc[:, 0], 0.001)
    notes = analyze_case("cornea_3v3", table).notes
    assert any(note.warning and table.columns[0] in note.samples for note in notes)


def test_unnamed_lanes_are_refused():
    table, samples = simulate_counts(3)
    lane = table.apply(np.random.default_rng(0).binomial, p=0.5)
    lanes = pd.concat([lane, (table - lane).add_suffix("b")], axis=1)
    sheet = pd.concat([samples, samples.rename(index="{}b".format)])
    with pytest.raises(degbench.InputError, match=r"technical replicates are: s0 \+ s0b"):
        degbench.analyze_contrast(lanes, samples=sheet, **GROUPS)


@pytest.mark.parametrize("name", ["TPM1_knockdown.tsv", "CPM_knockout_counts.tsv"])
def test_names_and_other_columns_do_not_hide_counts(tmp_path, name):
    table, _ = simulate_counts(3)
    others = (table / 7.3).add_suffix("_FPKM").assign(**{"Length (bp)": range(500, 1100)})
    table.join(others).to_csv(tmp_path / name, sep="\t", index_label="gene")
    dataset = degbench.load_dataset(tmp_path / name)
    assert dataset.value_type.scale == "counts" and list(dataset.samples.index) == list(table)


def test_intensities_with_ensembl_ids_and_zeros_stay_intensities(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.lognormal(6, 1.5, (600, 1)) * rng.lognormal(0, 0.2, (600, 6)) * range(1, 7)
    table = pd.DataFrame(values * (rng.random(values.shape) > 0.03), columns=list("abcdef"))
    table.rename(index="ENSG{:011}".format).to_csv(tmp_path / "county.tsv", sep="\t")
    value_type = degbench.load_dataset(tmp_path / "county.tsv").value_type
    assert (value_type.scale, value_type.conflict) == ("linear", "")
    assert not value_type.is_normalized_abundance


def test_tpm_is_logged_and_filtered_and_never_taken_for_counts():
    table, samples = simulate_counts(4)
    table.iloc[-100:] = 0
    table = 1e6 * table / table.sum()
    result = degbench.analyze_contrast(table, samples=samples, **GROUPS | {"scale": "auto"})
    genes = result.genes.set_index("probe").loc[table.index]
    assert result.method == "limma_trend" and genes["p_value"][-100:].isna().all()
    assert (genes["fdr"][:50] < 0.05).mean() > 0.9 and (genes["fdr"][50:] < 0.05).sum() <= 8
    with pytest.raises(degbench.InputError, match="`scale` is counts, but"):
        degbench.analyze_contrast(table, samples=samples, **GROUPS)


def test_refusals():
    table, samples = simulate_counts(3)
    for data, options, message in (
        (table.mask(table == table.iloc[5, 2]), {}, "missing"),
        (table, {"normalize": "quantile"}, "does not apply to counts"),
        (table, {"scale": "ln"}, "these values are counts"),
        (np.log2(table + 1), {"scale": "log2", "method": "voom"}, "voom needs sequencing counts"),
    ):
        with pytest.raises(degbench.InputError, match=message):
            degbench.analyze_contrast(data, samples=samples, **GROUPS | options)


def test_thinning_gives_the_fold_change_and_keeps_poisson_noise():
    rng = np.random.default_rng(0)
    changes = np.outer([0, 1], [2, -1]).repeat(20_000, axis=0)
    thinned = thin_counts(rng.poisson(80, changes.shape), changes, rng, 0.5).reshape(2, -1, 2)
    assert_allclose(thinned.mean(axis=1), [[10, 40], [40, 20]], 0.01)
    assert_allclose(thinned.var(axis=1), thinned.mean(axis=1), 0.05)


@pytest.mark.slow
def test_calibration_finds_that_voom_holds_and_depth_matters():
    table, samples = simulate_counts(6)
    options = {"draws": 200, "genes": 500, "sizes": [3, 6], "power_draws": 10, "permutations": 20}
    calibration = degbench.calibrate_methods(table, samples=samples, **GROUPS, **options)
    rates = calibration.error_rates.query("method == 'voom'")
    assert len(rates) == 2 and rates["false_positive_rate"].between(0.035, 0.06).all()
    power = calibration.tables["depth"].query("method == 'voom' and fold_change == 2")["power"]
    assert power.is_monotonic_decreasing and power.iloc[0] > power.iloc[-1] + 0.2
    assert "Deeper sequencing" in calibration.advice


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"method": "voom"},
        {"method": "limma_trend"},
        {"method": "voom", "adjust_for": "stage:random"},
        {"method": "voom", "by": "stage", "adjust_for": "group", "reference": None, "test": None}
        | {"groups": ["virgin", "preg*", "lact*"]},
    ],
)
def test_the_r_script_repeats_the_table(tmp_path, options):
    result = analyze_case("mammary_stage", **options)
    export_fit(result.fit, tmp_path)
    subprocess.run(["Rscript", "reproduce.R"], cwd=tmp_path, check=True)
    expected = pd.read_csv(tmp_path / "limma_in_r.csv", dtype={"probe": str}).set_index("probe")
    actual = result.genes.set_index("probe").loc[expected.index]
    assert_allclose(actual["p_value"], expected["P.Value"], 1e-6)


@pytest.mark.slow
def test_the_checks_run_on_counts():
    case = load_case("cornea_3v3")
    published = case.expected[["voom_coef", "voom_p"]].set_axis(["logFC", "P.Value"], axis=1)
    options = {"method": "limma_trend", "sensitivity": True}
    result = analyze_case("cornea_3v3", published_table=published.reset_index(), **options)
    best = result.reproduction.table.iloc[0]
    assert (best["method"], best["match_fraction"]) == ("voom", 1)
    assert result.sensitivity.table["called_fraction"].max() == 1
