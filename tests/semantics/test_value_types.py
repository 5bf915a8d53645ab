"""Values of each type give the planted log2 changes, or a refusal that names a setting."""

import numpy as np
import pandas as pd
import pytest

import degbench
from degbench.common.errors import InputError
from tests.semantics.builders import analyze_series, join_notes, simulate_study, write_series

PCR = {"type": "Expression profiling by RT-PCR"}


@pytest.mark.parametrize(
    ("text", "convert"),
    [
        ("Raw Cq values from SDS 2.4", lambda x: 36 - x),
        ("Quantification cycles, fixed threshold", lambda x: 38 - x),
        ("ΔCt against the mean of three housekeeping genes", lambda x: 10 - x),
        ("delta CT = Ct(target) - Ct(GAPDH)", lambda x: 10 - x),
        ("normalized signal (dCt)", lambda x: 14 - x),
        ("Values are -ΔCt", lambda x: x - 10),
        ("negative delta Ct, normalised to U6", lambda x: x - 10),
        ("reported as 40-Ct", lambda x: x + 4),
        ("dCt = Ct(ACTB) - Ct(gene)", lambda x: x - 10),
        ("dCq = average Cq - assay Cq (sample)", lambda x: x - 10),
        ("delta Ct (reference gene minus target gene)", lambda x: x - 10),
        ("2^-ΔCt, relative to 18S", lambda x: 2 ** (x - 14)),
        ("2^(-ddCt)", lambda x: 2 ** (x - 8)),
        ("log2 of 2^-dCt", lambda x: x - 10),
    ],
)
def test_pcr_values_give_the_direction_of_the_transcript(tmp_path, text, convert):
    study = simulate_study(len(text), 380, (4, 6))
    path = write_series(tmp_path, study, convert(study.values), PCR, data_processing=text)
    study.assert_recovered(analyze_series(path))


@pytest.mark.parametrize(
    "text",
    [
        "delta Ct * -1",
        "Ct values were subtracted from 40",
        "reports delta Ct; fold changes are -ddCt",
        "dCt = Ct(gene) - Ct(ACTB); fold change was calculated as 2^-ddCt",
        "normalized data - delta Ct",
    ],
)
def test_an_unclear_definition_of_pcr_values_needs_a_scale(tmp_path, text):
    study = simulate_study(0, 380)
    with pytest.raises(InputError, match="scale: ct"):
        analyze_series(write_series(tmp_path, study, 16 - study.values, PCR, data_processing=text))


@pytest.mark.parametrize(
    "text",
    [
        "RMA. Genes with ln(fold change) > 1 were selected",
        "RMA (Smith LG et al. 2004); log10 of p-values plotted",
        "Untransformed intensities were imported and normalised with RMA",
        "Outliers with Z-score > 3 were removed",
    ],
)
def test_words_about_other_steps_leave_log2_values_alone(tmp_path, text):
    study = simulate_study(0)
    study.assert_recovered(analyze_series(write_series(tmp_path, study, data_processing=text)))


@pytest.mark.parametrize("gene_count", [48, 750])
def test_cycles_without_metadata_need_a_scale(gene_count):
    study = simulate_study(1, gene_count, changed=0.2)
    with pytest.raises(InputError, match="scale: ct"):
        study.analyze(36 - study.values)
    with pytest.raises(InputError, match="scale: ct"):
        study.analyze((47 - study.values).clip(upper=40))
    study.assert_recovered(study.analyze(36 - study.values, scale="ct"))


def test_protein_intensities_are_not_cycles():
    study = simulate_study(2, sd=0.1, level=24)
    means = study.values.mean(axis=1).to_numpy()[:, None]
    noise = np.random.default_rng(0).normal(0, 0.05 * (30 - means), study.values.shape)
    study.assert_recovered(study.analyze(study.values + noise))


def test_an_array_validated_by_pcr_is_not_negated(tmp_path):
    study, text = simulate_study(3), "RMA. Ten genes were validated by their delta Ct."
    study.assert_recovered(analyze_series(write_series(tmp_path, study, data_processing=text)))


@pytest.mark.parametrize(
    ("text", "base"),
    [
        ("Signals were natural log-transformed", np.e),
        ("ln-transformed intensity", np.e),
        ("loge(signal)", np.e),
        ("ln-normalized", np.e),
        ("logarithm to the base e of the signal", np.e),
        ("common logarithm of the signal", 10),
        ("Log (base 10) intensity", 10),
        ("log-transformed using base 10", 10),
        ("lg(signal)", 10),
    ],
)
@pytest.mark.parametrize("offset", [0, 8])
def test_stated_bases_are_converted(tmp_path, text, base, offset):
    study = simulate_study(len(text))
    values = (study.values - offset) / np.log2(base)
    path = write_series(tmp_path, study, values, data_processing=text)
    study.assert_recovered(analyze_series(path))


@pytest.mark.parametrize("gene_count", [90, 3000])
def test_signed_fold_changes_are_recognised_by_their_values(gene_count):
    study = simulate_study(4, gene_count, changed=0.15)
    ratios = study.values.sub(study.values.loc[:, ~study.is_test].mean(axis=1), axis=0)
    study.assert_recovered(study.analyze((np.sign(ratios) * 2 ** abs(ratios)).round(2)))


@pytest.mark.parametrize("factor", [1, 100])
def test_methylation_fractions_become_m_values(factor):
    study = simulate_study(5, level=0)
    study.values.index = study.truth.index = [f"cg{i:08}" for i in range(len(study.truth))]
    study.assert_recovered(study.analyze(factor / (1 + 2**-study.values)))


def test_other_fractions_need_a_scale():
    study = simulate_study(6, level=0)
    with pytest.raises(InputError, match="scale: beta"):
        study.analyze(1 / (1 + 2**-study.values))


@pytest.mark.parametrize("axis", [0, 1])
def test_z_scores_are_refused_without_metadata(axis):
    study = simulate_study(7)
    values = study.values.apply(lambda x: (x - x.mean()) / x.std(), axis=axis).round(3)
    with pytest.raises(InputError, match=r"z-scores.*scale: log2"):
        study.analyze(values)
    assert "z-scores" in join_notes(study.analyze(values, scale="log2"), warnings_only=True)


@pytest.mark.parametrize(
    ("code", "convert"),
    [
        (0, np.asarray),
        (0, np.exp2),
        (-1, np.exp2),
        (-999, np.asarray),
        (-99999, np.exp2),
        (-20, np.asarray),
        (1e6, np.asarray),
    ],
)
@pytest.mark.parametrize("fraction", [0.02, 0.12])
def test_codes_for_missing_values_equal_blanks(code, convert, fraction):
    study = simulate_study(8, sizes=(6, 7))
    values = study.values.apply(convert)
    is_missing = np.random.default_rng(1).random(values.shape) < fraction
    expected = study.analyze(values.mask(is_missing)).genes
    pd.testing.assert_frame_equal(study.analyze(values.mask(is_missing, code)).genes, expected)
    assert expected["fdr"].count() > 700


def test_a_stated_zero_is_missing_in_ratios(tmp_path):
    study = simulate_study(9, level=0)
    is_missing = np.random.default_rng(1).random(study.values.shape) < 0.1
    text = "log2 ratio; a value of 0 indicates a missing measurement"
    path = write_series(tmp_path, study, study.values.mask(is_missing, 0), data_processing=text)
    study.assert_recovered(analyze_series(path))
    study.assert_recovered(study.analyze(study.values.mask(is_missing, 0)))
    assert "as missing" not in join_notes(analyze_series(path, missing_value="none"))


@pytest.mark.parametrize("convert", [np.asarray, np.exp2])
def test_zeros_of_genes_that_are_off_stay_findings(convert):
    study = simulate_study(10)
    values = study.values.apply(convert)
    strong = values.index[study.values.min(axis=1) > 9][:40]
    values.loc[strong[:20], study.is_test] = values.loc[strong[20:], ~study.is_test] = 0
    genes = study.analyze(values).genes.set_index("probe")
    assert (genes.loc[strong, "fdr"] < 0.01).all()


@pytest.mark.parametrize("gene_count", [60, 400, 4000])
def test_a_linear_panel_is_not_taken_for_logarithms(gene_count):
    study = simulate_study(11, gene_count, changed=0.15, sd=0.15)
    means = study.values.loc[:, ~study.is_test].mean(axis=1)
    values = 2 ** study.values.sub(0.65 * means, axis=0)
    with pytest.raises(InputError, match=r"linear.*`scale`"):
        study.analyze(values)
    study.assert_recovered(study.analyze(values, scale="linear"))


def simulate_counts(seed, gene_count, level):
    study, rng = simulate_study(seed, gene_count, sd=0.15, level=level), np.random.default_rng(seed)
    return study, study.values.apply(lambda x: rng.poisson(2**x * rng.uniform(0.6, 1.6)))


@pytest.mark.parametrize(("gene_count", "level"), [(30, 4), (150, 7), (350, 7)])
def test_few_rows_of_counts_are_refused(gene_count, level):
    study, counts = simulate_counts(12, gene_count, level)
    with pytest.raises(InputError, match="counts"):
        study.analyze(counts)


@pytest.mark.parametrize("fractional_rows", [0.3, 1])
def test_estimated_and_scaled_counts_are_refused(fractional_rows):
    study, counts = simulate_counts(13, 2000, 4)
    factors = np.random.default_rng(0).uniform(0.93, 1.07, counts.shape)
    factors[int(fractional_rows * 2000) :] = 1
    with pytest.raises(InputError, match=r"counts.*scale: linear"):
        study.analyze((counts * factors).round(3))


@pytest.mark.parametrize("decimals", [0, 1, 2])
@pytest.mark.parametrize("gene_count", [300, 3000])
def test_rounded_intensities_are_not_counts(decimals, gene_count):
    study = simulate_study(14, gene_count)
    study.assert_recovered(study.analyze((2**study.values).round(decimals)))


@pytest.mark.parametrize("centred", ["a", "b"])
@pytest.mark.parametrize("sd", [0.2, 0.8])
def test_a_group_that_alone_was_centred_is_refused(centred, sd):
    study = simulate_study(15, sizes=(8, 3), sd=sd)
    part = study.values.loc[:, (study.sheet["group"] == centred).to_numpy()]
    study.values[part.columns] = part.sub(part.median(axis=1), axis=0)
    with pytest.raises(InputError, match="centred"):
        study.analyze()
    assert "centred" in join_notes(study.analyze(scale="log2"), warnings_only=True)


@pytest.mark.parametrize(
    ("text", "is_flagged"),
    [
        ("RMA, then ComBat", True),
        ("Log2 signal, adjusted for hybridisation batch", True),
        ("Batch effect was subsequently removed in Partek", True),
        ("ComBat was applied with no covariates", True),
        ("Randomised across batches and background corrected", False),
        ("RMA. No batch correction was applied", False),
        ("All arrays were run in one batch. Background was corrected", False),
    ],
)
def test_batch_removal_is_flagged(tmp_path, text, is_flagged):
    result = analyze_series(write_series(tmp_path, simulate_study(16), data_processing=text))
    assert ("Batch" in join_notes(result, warnings_only=True)) == is_flagged


@pytest.mark.parametrize("scale", ["auto", "log2", "linear"])
def test_a_huge_value_is_named(scale):
    study = simulate_study(17)
    study.values.iloc[3, 2] = 1e160
    with pytest.raises(InputError, match=r"G3 in a_2.*missing_value"):
        study.analyze(scale=scale)
    study.assert_recovered(study.analyze(missing_value=1e160))


def test_a_dataset_records_its_value_type():
    assert degbench.load_dataset(2 ** simulate_study(18).values).value_type.scale == "linear"
