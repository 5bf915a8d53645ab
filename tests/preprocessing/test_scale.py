import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from degbench.common.errors import InputError
from degbench.preprocessing.transform import describe_scale
from degbench.sources.dataset import Description
from degbench.sources.value_type.declared import parse_declared_scale
from tests.preprocessing.builders import (
    join_notes,
    load_case,
    make_dataset,
    make_design,
    run_preprocessing,
    simulate_log_values,
)
from tests.support import DATA, TUMOR


@pytest.mark.parametrize(
    ("case", "expected_text"),
    [("linear-low-range", "scale"), ("log-outlier", "qz0031_at"), ("mixed-scales", "GSM90000009")],
)
def test_describe_scale_names_the_conflict(case, expected_text):
    text = describe_scale(load_case(case).value_type)
    assert "undecided" in text and expected_text in text


@pytest.mark.parametrize("case", ["clean", "missing-cells", "log-centred"])
def test_log2_values_are_unchanged(case):
    preprocessed = run_preprocessing(load_case(case))
    assert_array_equal(preprocessed.dataset.values, load_case(case).values)
    assert preprocessed.floored is None
    assert preprocessed.centred == (case == "log-centred")
    assert not any(note.warning for note in preprocessed.dataset.notes)


@pytest.mark.parametrize(
    ("case", "scale", "shift"), [("linear", "auto", 0), ("linear-low-range", "linear", -10)]
)
def test_linear_values_are_converted_without_offset(case, scale, shift):
    preprocessed = run_preprocessing(load_case(case), scale=scale)
    assert_array_equal(preprocessed.dataset.values, np.log2(load_case(case).values))
    assert_allclose(
        preprocessed.dataset.values, load_case("clean").values + shift, atol=1e-4, equal_nan=False
    )
    assert preprocessed.floored is None


def test_group_differences_equal_the_simulated_effects():
    dataset = run_preprocessing(load_case("clean")).dataset
    design = make_design(dataset.samples, **TUMOR)
    normal, tumor = (
        dataset.values[:, design.sample_indices[design.group == group]] for group in (0, 1)
    )
    truth = np.loadtxt(DATA / "cases/clean/truth.tsv", skiprows=1, usecols=2)
    assert_allclose(tumor.mean(axis=1) - normal.mean(axis=1), truth, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "scales"),
    [
        ("Signal intensities, not log transformed", {"linear"}),
        ("values were not log2-transformed", {"linear"}),
        ("non-log scaled", {"linear"}),
        ("RMA, log2 scale", {"log2"}),
        ("log (base 2) signal", {"log2"}),
        ("log10(Cy5/Cy3)", {"log10"}),
        ("natural logarithm of signal", {"ln"}),
        ("log-transformed", {"log"}),
        ("genes with a log2 fold change above 1 and -log10(p) above 2", set()),
        ("catalog 2, analog 10, a linear model, non-linear scale", set()),
    ],
)
def test_parse_declared_scale(text, scales):
    assert set(parse_declared_scale(Description(processing=(text,))).quotes) == scales


@pytest.mark.parametrize(
    ("transform", "description", "message_pattern"),
    [
        (np.exp2, {"processing": ("log2 signal",)}, "'log2'.*too large"),
        (np.asarray, {"value_type": "count"}, "value type 'count'"),
        (np.asarray, {"processing": ("log10 signal",)}, "suggests log2"),
        (lambda v: v * np.log10(2), {}, "fits log10"),
        (lambda v: np.exp2(v - 10), {}, "skewed"),
        (lambda v: np.exp2(v - v.mean(axis=1, keepdims=True)), {}, "plain ratios"),
        (lambda v: v * 5, {}, "lacks the long tail"),
        (lambda v: np.where(v == v.min(), -999, v), {}, "-999"),
        (lambda v: v * [1, 1, np.nan, 1, 1, 1], {}, "s2 have no values"),
    ],
)
def test_conflicting_evidence_raises(transform, description, message_pattern):
    dataset = make_dataset(transform(simulate_log_values()), **description)
    assert "undecided" in describe_scale(dataset.value_type)
    with pytest.raises(InputError, match=message_pattern):
        run_preprocessing(dataset)


def test_left_censored_log_values_are_not_inferred_as_linear():
    values = np.maximum(simulate_log_values() - 6, 2.2)
    assert_array_equal(
        run_preprocessing(make_dataset(values), normalize="none").dataset.values, values
    )


def test_small_linear_values_with_negatives_are_inferred_as_linear():
    preprocessed = run_preprocessing(make_dataset(np.exp2(simulate_log_values()) / 100 - 1.5))
    assert "Linear" in join_notes(preprocessed.dataset.notes, "Scale")


def test_declared_log10_is_converted():
    values = simulate_log_values()
    preprocessed = run_preprocessing(
        make_dataset(values * np.log10(2), processing=("log10 signal",))
    )
    assert_allclose(preprocessed.dataset.values, values, rtol=1e-12)


def test_explicit_scale_overrides_a_conflict_with_a_warning():
    preprocessed = run_preprocessing(load_case("log-outlier"), scale="log2")
    assert preprocessed.dataset.values.max() == 750
    assert "qz0031_at" in join_notes(
        [note for note in preprocessed.dataset.notes if note.warning], "Scale"
    )


def test_explicit_linear_scale_on_ratios_does_not_warn():
    ratios = np.exp2(np.random.default_rng(0).normal(0, 0.5, (1000, 6)))
    notes = run_preprocessing(make_dataset(ratios), scale="linear").dataset.notes
    assert [note for note in notes if note.warning] == []
    note_text = join_notes(
        run_preprocessing(make_dataset(ratios), scale="log2").dataset.notes, "Scale"
    )
    assert "plain ratios" in note_text
    assert note_text.count(" but ") == 1
