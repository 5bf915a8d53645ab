import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import degbench

VALUES = pd.DataFrame(
    np.random.default_rng(0).normal(8, 1, (60, 9)), index=[f"g{i}" for i in range(60, 0, -1)]
)
REFERENCE, TEST = VALUES.iloc[:, :4], VALUES.iloc[:, 4:]


def test_results_are_test_minus_reference_in_input_order():
    actual = degbench.score_genes(REFERENCE, TEST, method="welch")
    expected = stats.ttest_ind(TEST, REFERENCE, axis=1, equal_var=False)
    assert list(actual.columns) == ["difference", "statistic", "df", "p_value"]
    assert actual.index.equals(VALUES.index)
    difference = TEST.mean(axis=1) - REFERENCE.mean(axis=1)
    assert_allclose(actual.T, [difference, expected.statistic, expected.df, expected.pvalue], 1e-10)


def test_score_without_p_values_has_nan_columns():
    actual = degbench.score_genes(REFERENCE.to_numpy(), TEST.to_numpy().tolist(), "golub")
    assert actual.notna().all().tolist() == [True, True, False, False]


def test_input_is_not_mutated():
    reference, test = REFERENCE.to_numpy().T.copy().T, TEST.to_numpy().copy()
    assert degbench.score_genes(reference, test, "sam")["p_value"].notna().all()
    assert (reference == REFERENCE.to_numpy()).all() and (test == TEST.to_numpy()).all()


@pytest.mark.parametrize(
    ("reference", "test", "options", "message"),
    [
        (REFERENCE, TEST[::-1], {}, "same order"),
        (REFERENCE, TEST[:5].to_numpy(), {}, "60 genes"),
        (REFERENCE.iloc[:, :1], TEST, {}, "two or more samples"),
        (REFERENCE.assign(symbol="TP53"), TEST, {}, "numbers only"),
        (REFERENCE.mask(REFERENCE < 7, -np.inf), TEST, {}, "infinities"),
        (REFERENCE, TEST.mask(TEST > 9, np.inf), {}, "infinities"),
        (REFERENCE, TEST, {"method": "lima"}, "welch, anova"),
        (REFERENCE, TEST, {"permutations": 0}, "permutations"),
        (REFERENCE[:5], TEST[:5], {"method": "limma_trend"}, "at least 30 genes"),
    ],
)
def test_invalid_input_raises_input_error(reference, test, options, message):
    with pytest.raises(degbench.InputError, match=message):
        degbench.score_genes(reference, test, **options)


def test_linear_values_raise_a_warning():
    with pytest.warns(UserWarning, match="log scale"):
        degbench.score_genes(2**REFERENCE, 2**TEST)
