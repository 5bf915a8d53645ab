from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from degbench.preprocessing.selection import select_values
from degbench.quality.flags import flag_samples
from degbench.quality.overview import summarize_samples
from tests.preprocessing.builders import (
    load_case,
    make_design,
    make_samples,
    run_preprocessing,
    simulate_log_values,
)
from tests.support import TUMOR, needs_shared


def compute_flags(values, groups, adjust_for=(), **fields):
    samples = make_samples(group=groups, **fields)
    design = make_design(samples, adjust_for=list(adjust_for))
    return flag_samples(values.T[design.sample_indices], samples, design)


def summarize_flags(notes):
    assert all(note.warning for note in notes)
    return {(note.topic, *sorted(note.samples)) for note in notes}


def make_case(name, by, reference, test, **settings):
    groups = {"by": by, "reference": reference, "test": test, **settings}
    return pytest.param(name, groups, marks=() if name == "ALL" else needs_shared)


@pytest.mark.parametrize(
    ("name", "groups"),
    [
        ("clean", TUMOR),
        ("missing-cells", TUMOR),
        make_case("ALL", "lineage", "B", "T"),
        make_case("ALL", "subtype", "NEG", "BCR/ABL", where={"lineage": "B"}),
        make_case("GSE42872", "title", "*Control*", "*Vemurafenib*"),
        make_case("GSE14520", "tissue", "*non-tumor*", "liver tumor*"),
        make_case("GSE9750", "Cell_Type", "normal", "squamous*", where={"Sample_Type": "micro*"}),
    ],
)
def test_clean_series_have_no_flags(name, groups):
    preprocessed = run_preprocessing(load_case(name))
    design = make_design(preprocessed.dataset.samples, **groups)
    values = select_values(preprocessed, design, None).values
    assert flag_samples(values, preprocessed.dataset.samples, design) == ()


@needs_shared
def test_every_swap_in_a_three_by_three_study_is_flagged():
    values = load_case("GSE42872").values
    for mislabeled in [*((index,) for index in range(6)), *product(range(3), range(3, 6))]:
        groups = ["ab"[(index >= 3) != (index in mislabeled)] for index in range(6)]
        assert summarize_flags(compute_flags(values, groups)) == {
            ("Label", f"s{index}") for index in mislabeled
        }


def test_mislabeled_sample_in_a_large_study_is_flagged():
    dataset = load_case("ALL")
    groups = ["b", *dataset.samples["lineage"].map({"B": "a", "T": "b"})[1:]]
    assert summarize_flags(compute_flags(dataset.values, groups)) == {("Label", "s0")}


@given(st.integers(2, 12), st.integers(2, 12), st.sampled_from([1, 3]), st.integers(0, 999))
def test_noise_has_no_label_flags(reference_size, test_size, sd_ratio, seed):
    noise = np.random.default_rng(seed).normal(0, 0.3, (1000, reference_size + test_size))
    noise[:, reference_size:] *= sd_ratio
    assert "Label" not in {
        note.topic for note in compute_flags(noise, "a" * reference_size + "b" * test_size)
    }


@pytest.mark.parametrize("size", [2, 3, 10])
def test_outliers_and_duplicates_are_flagged(size):
    groups = "a" * size + "b" * size
    noisy = simulate_log_values(sample_count=2 * size)
    copied = noisy.copy()
    noisy[:, 1] += np.random.default_rng(1).normal(0, 0.8, len(noisy))
    assert summarize_flags(compute_flags(noisy, groups)) == {("Outlier", "s1")}
    copied[:, 1] = copied[:, 0].round(2)
    copied[:50, 1] = np.nan
    assert summarize_flags(compute_flags(copied, groups)) == {("Duplicates", "s0", "s1")}


@needs_shared
def test_the_wrong_titles_of_three_normal_kidneys_are_flagged():
    dataset = run_preprocessing(load_case("GDS507")).dataset
    design = make_design(dataset.samples, by="disease state", reference="normal", test="RCC")
    notes = flag_samples(dataset.values.T[design.sample_indices], dataset.samples, design)
    assert [note.samples for note in notes] == [("GSM12287", "GSM12301", "GSM12448")]


def test_confounded_fields_are_flagged_but_group_aliases_are_not():
    fields = {
        "batch": [1] * 10 + [2] * 10,
        "site": "x" * 9 + "yx" + "y" * 9,
        "age": [*range(30, 40), *range(60, 70)],
        "sex": "FM" * 10,
        "stage": ["a1", "a2"] * 5 + ["b1", "b2"] * 5,
        "source": ["liver"] * 10 + ["tumour"] * 10,
        "number": range(20),
    }

    def get_flagged_fields(**options):
        notes = compute_flags(
            simulate_log_values(sample_count=20), "a" * 10 + "b" * 10, **fields, **options
        )
        return {note.text.split("'")[1] for note in notes}

    assert get_flagged_fields() == {"batch", "site", "age"}
    assert get_flagged_fields(adjust_for=["site"]) == {"batch", "age"}


@pytest.mark.parametrize("fill_value", [5.0, np.nan])
@pytest.mark.parametrize("probe_count", [1, 200])
def test_constant_values_have_no_components_and_at_most_duplicate_flags(fill_value, probe_count):
    values = np.full((probe_count, 4), fill_value)
    table, fractions = summarize_samples(values.T)
    assert fractions == [0, 0]
    assert not table[["pc1", "pc2"]].to_numpy().any()
    assert {note.topic for note in compute_flags(values, "aabb")} <= {"Duplicates"}


def test_summarize_samples_equals_numpy_quantiles_and_svd():
    values = load_case("missing-cells").values.T
    table, fractions = summarize_samples(values)
    probabilities = [0.05, 0.25, 0.5, 0.75, 0.95]
    assert_allclose(
        table.iloc[:, :5],
        np.nanquantile(values, probabilities, axis=1).T,
        rtol=1e-12,
        equal_nan=False,
    )
    complete = values[:, ~np.isnan(values).any(axis=0)]
    axes, singular_values, _ = np.linalg.svd(complete - complete.mean(axis=0), full_matrices=False)
    scores = (axes * singular_values * -np.sign(axes[0]))[:, :2]
    assert_allclose(table[["pc1", "pc2"]], scores, atol=1e-9)
    assert_allclose(fractions, singular_values[:2] ** 2 / (singular_values**2).sum(), rtol=1e-9)


@pytest.mark.parametrize("pair_count", [3, 4, 10])
def test_swapped_pair_is_flagged_despite_large_patient_effects(pair_count):
    rng = np.random.default_rng(pair_count)
    values = simulate_log_values(2000, 2 * pair_count) + np.tile(
        rng.normal(0, 1.5, (2000, pair_count)), 2
    )
    values[:100, pair_count:] += rng.choice([-1, 1], (100, 1))
    options = {"adjust_for": ["patient:pairs"], "patient": [*range(pair_count)] * 2}
    assert compute_flags(values, "a" * pair_count + "b" * pair_count, **options) == ()
    swapped_groups = "b" + "a" * pair_count + "b" * (pair_count - 1)
    assert summarize_flags(compute_flags(values, swapped_groups, **options)) == {
        ("Label", "s0", f"s{pair_count}")
    }


@given(st.integers(3, 12), st.integers(0, 999))
def test_paired_noise_has_no_label_flags(pair_count, seed):
    values = simulate_log_values(sample_count=2 * pair_count, seed=seed)
    notes = compute_flags(
        values, "a" * pair_count + "b" * pair_count, ["id:pairs"], id=[*range(pair_count)] * 2
    )
    assert "Label" not in {note.topic for note in notes}
