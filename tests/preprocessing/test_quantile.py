import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from degbench.preprocessing.quantile import quantile_normalize
from tests.support import DATA


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("case", ["ties", "missing"])
def test_quantile_normalize_equals_limma(case, order):
    values, expected = (
        np.array(pd.read_table(DATA / f"quantile/{case}_{part}.tsv.gz", index_col=0), order=order)
        for part in ("input", "expected")
    )
    assert quantile_normalize(values) is values
    assert_allclose(values, expected, rtol=0, atol=1e-9)


@given(st.integers(1, 30), st.integers(1, 5), st.floats(0, 0.9), st.integers(0, 999))
def test_quantile_normalize_preserves_order_ties_and_missing_cells(
    probe_count, sample_count, missing_fraction, seed
):
    rng = np.random.default_rng(seed)
    before = rng.integers(0, 8, (probe_count, sample_count)).astype(float)
    before[rng.random(before.shape) < missing_fraction] = np.nan
    before[0, 0] = 1  # at least one observed cell
    after = quantile_normalize(before.copy())
    assert_array_equal(np.isnan(after), np.isnan(before))
    ordered_pairs = before[:, None] <= before
    assert (after[:, None] <= after + 1e-12)[ordered_pairs].all()
