from dataclasses import replace

import numpy as np
import pytest

from degbench.common.errors import InputError
from degbench.preprocessing.selection import select_values
from tests.preprocessing.builders import (
    join_notes,
    make_dataset,
    make_design,
    run_preprocessing,
    simulate_log_values,
)


def test_fully_floored_rows_are_excluded_after_normalization():
    linear = np.exp2(simulate_log_values(sample_count=8)) * np.arange(1, 9)
    linear[0] = [0, -1, np.nan, 0, 0, 0, -3, 5000]
    linear[1, :2] = 0
    dataset = make_dataset(linear)
    dataset.samples.loc["s7", "group"] = "other"
    preprocessed = run_preprocessing(dataset)
    selected = select_values(preprocessed, make_design(dataset.samples), None)
    assert "were aligned" in join_notes(selected.notes, "Normalisation")
    assert selected.tested[:2].tolist() == [False, True]
    assert selected.floored[:2].tolist() == [6, 2]
    assert np.isfinite(selected.values).all()
    assert (selected.values[:2, 0] == selected.values.min()).all()
    assert selected.values.flags.c_contiguous


def test_expression_filter_ignores_group_membership():
    values = np.array([[9, 9, 9, 2, 2, 2], [9, 2, 2, 9, 9, 2], [9, 9, 2, 2, 2, np.nan]])
    preprocessed = run_preprocessing(make_dataset(values), scale="log2", normalize="none")
    design = make_design(preprocessed.dataset.samples)
    assert select_values(preprocessed, design, 9).tested.tolist() == [True, True, False]
    with pytest.raises(InputError, match="no probe reaches"):
        select_values(preprocessed, design, 10)
    with pytest.raises(InputError, match="centred"):
        select_values(replace(preprocessed, centred=True), design, 1)


@pytest.mark.parametrize("normalize", ["none", "quantile"])
@pytest.mark.parametrize(("constant_count", "excluded_count"), [(10, 0), (11, 11), (150, 150)])
def test_constant_rows_are_excluded_above_one_percent(constant_count, excluded_count, normalize):
    values = simulate_log_values()
    values[:constant_count] = 6.5
    values[0, 0] = np.nan
    preprocessed = run_preprocessing(make_dataset(values), normalize=normalize)
    selected = select_values(preprocessed, make_design(preprocessed.dataset.samples), None)
    expected = list(range(excluded_count))
    if excluded_count and normalize == "quantile":
        expected.append(values[:, 1].argmax())  # highest in every sample, so made constant
    assert np.flatnonzero(~selected.tested).tolist() == expected
    assert ("GEO2R" in join_notes(selected.notes, "Constant probes")) == bool(excluded_count)
    assert np.isnan(preprocessed.dataset.values[0, 0])
