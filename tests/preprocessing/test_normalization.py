"""`normalize: auto`, on planted distortions and on real arrays."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicSpline

from benchmarks.normalization import DISTORTIONS, measure_normalization
from degbench.common.errors import InputError
from degbench.preprocessing.normalization.offsets import build_basis
from degbench.preprocessing.selection import select_values
from tests.preprocessing.builders import load_case, make_design, run_preprocessing
from tests.semantics.builders import join_notes, simulate_study
from tests.support import needs_shared

CONTRASTS = {
    "ALL": {"by": "subtype", "reference": "NEG", "test": "BCR/ABL", "where": {"lineage": "B"}},
    "GSE42872": {"by": "title", "reference": "*Control*", "test": "*Vemurafenib*"},
    "GSE14520": {"by": "tissue", "reference": "*non-tumor*", "test": "liver tumor*"},
    "GDS507": {"by": "disease state", "reference": "normal", "test": "RCC"},
    "GSE9750": {"by": "Cell_Type", "reference": "normal", "test": "squamous*"},
}


def mark_shared(*names):
    return [pytest.param(name, marks=needs_shared) for name in names]


def select_contrast(dataset, name):
    preprocessed = run_preprocessing(dataset)
    design = make_design(dataset.samples, **CONTRASTS[name])
    return select_values(preprocessed, design, None), design


def test_the_basis_is_a_natural_cubic_spline():
    knots, heights = np.array([2, 3, 5.5, 6, 11]), np.array([0.3, -0.2, 0.1, 0.4, -1])
    levels = np.linspace(2, 11, 50)
    expected = CubicSpline(knots, heights, bc_type="natural")(levels)
    assert_allclose(heights @ build_basis(levels, knots), expected, atol=1e-10, equal_nan=False)


@pytest.mark.parametrize("name", ["ALL", *mark_shared("GSE42872", "GSE14520")])
def test_rma_series_keep_their_deposited_values(name):
    selection, design = select_contrast(load_case(name), name)
    assert_array_equal(selection.values, load_case(name).values.T[design.sample_indices])


@pytest.mark.parametrize("name", mark_shared("GSE9750", "GDS507"))
def test_mas5_series_are_aligned(name):
    selection, design = select_contrast(load_case(name), name)
    medians = np.median(selection.values, axis=1)
    assert medians[design.group == 0].std() < 0.06


@needs_shared
@pytest.mark.parametrize("shift", [0.1, -0.1])
def test_a_small_shift_of_a_real_group_is_removed(shift):
    shifted, far = load_case("GSE42872"), load_case("GSE42872")
    shifted.values[:, 3:] += shift
    far.values[:, 3:] += 1
    actual, expected = (select_contrast(data, "GSE42872")[0].values for data in (shifted, far))
    assert_allclose(actual - actual.mean(), expected - expected.mean(), atol=1e-6, equal_nan=False)


@given(
    seed=st.integers(0, 10_000),
    distortion=st.sampled_from(list(DISTORTIONS)),
    changed=st.sampled_from([0.05, 0.3, 0.5]),
    up=st.sampled_from([0, 0.5, 1]),
    sizes=st.sampled_from([(4, 4), (12, 4), (10, 10)]),
    level=st.sampled_from([1, 8]),
)
@pytest.mark.slow
def test_distortions_and_one_sided_changes_leave_the_planted_result(
    seed, distortion, changed, up, sizes, level
):
    study = simulate_study(seed, 2000, sizes, changed, up, level=level)
    study.values += DISTORTIONS[distortion](study.values - level) * study.is_test
    study.values += np.random.default_rng(seed).normal(0, 0.15, sum(sizes))
    study.assert_recovered(study.analyze(), max_error=0.25)


@pytest.mark.parametrize("sizes", [(4, 4), (40, 40)])
def test_weak_values_left_blank_invent_nothing(sizes):
    study = simulate_study(1, 3000, sizes)
    values = (study.values + 0.3 * study.is_test).mask(study.values < 5.5 + study.is_test)
    study.truth[study.values.min(axis=1) < 6.5] = 0
    genes = study.analyze(values).genes.set_index("probe")
    measured = genes[genes["mean_expression"] > 8]
    null = measured[simulate_study(1, 3000, sizes).truth[measured.index] == 0]
    assert abs(null["log2_fold_change"].median()) < 0.02
    assert (null["fdr"] <= 0.05).mean() < 0.02


@pytest.mark.parametrize("gene_count", [300, 5000])
def test_a_change_in_the_brightest_gene_survives(gene_count):
    study = simulate_study(2, gene_count, changed=0)
    study.values.iloc[0] += 15 - study.values.iloc[0].mean() + 2 * study.is_test
    result = study.analyze(study.values + np.linspace(-0.5, 0.5, 10))
    assert "were aligned" in join_notes(result)
    assert result.genes.iloc[0]["probe"] == "G0"
    assert result.genes.iloc[0]["log2_fold_change"] == pytest.approx(2, abs=0.4)


@pytest.mark.parametrize("changed_count", [15, 100])
def test_a_change_in_all_of_the_brightest_genes_survives(changed_count):
    study = simulate_study(2, 3000, changed=0)
    brightest = study.values.mean(axis=1).nlargest(changed_count).index
    study.values.loc[brightest] += 1.5 * study.is_test
    study.truth[brightest] = 1.5
    # No unchanged gene is that bright, so the curve is extrapolated there, with an error.
    study.assert_recovered(study.analyze(study.values + np.linspace(-0.5, 0.5, 10)), max_error=0.3)


def test_samples_outside_the_contrast_change_nothing():
    study = simulate_study(3)
    study.values += 0.4 * study.is_test
    expected = study.analyze().genes
    others = (0.5 * study.values + 1).add_prefix("other ")
    for name in others:
        study.sheet.loc[name] = "c"
    assert study.analyze(study.values.join(others)).genes.equals(expected)


def test_a_shared_floor_makes_no_changes():
    study = simulate_study(4, 3000, changed=0.03)
    linear = (2 ** (study.values - study.is_test) - 70).clip(lower=0)
    genes = study.analyze(linear).genes.set_index("probe")
    floored = genes[(genes["floored"] >= 8) & (study.truth[genes.index] == 0)]
    assert len(floored) > 50
    assert (floored["fdr"] <= 0.05).mean() < 0.05


def test_ratios_to_the_reference_group_keep_their_changes():
    study = simulate_study(5, 2000, changed=0.3, up=1)
    ratios = study.values.sub(study.values.loc[:, ~study.is_test].mean(axis=1), axis=0)
    study.assert_recovered(study.analyze(ratios + 0.4 * study.is_test))


def test_a_panel_whose_level_differs_needs_a_choice():
    study = simulate_study(6, 120)
    values = study.values + study.is_test
    with pytest.raises(InputError, match=r"panel.*`normalize`"):
        study.analyze(values)
    result = study.analyze(values, normalize="none")
    assert result.genes["log2_fold_change"].median() == pytest.approx(1, abs=0.1)
    assert "can pass for changes" in join_notes(result, warnings_only=True)


@pytest.mark.slow
def test_the_realised_fdr_on_real_arrays_ignores_distortions():
    keys = ["Method", "Per group", "Changed"]
    percentages = pd.DataFrame(measure_normalization()).set_index(keys)
    assert (percentages["none"].drop(0, level="Changed") > 1).all()
    differences = percentages.sub(percentages["none"], axis=0).round(9)
    assert differences.loc["limma"].abs().max(axis=None) <= 2, percentages.to_string()
    # A narrower group has a lower variance, for which the default turns to a stricter test.
    default = differences.loc["default"]
    assert default.drop(columns="spread 0.8").abs().max(axis=None) <= 2, percentages.to_string()
    assert default["spread 0.8"].max() <= 2, percentages.to_string()
