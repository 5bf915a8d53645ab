"""The adapter to PyDESeq2, against R's DESeq2."""

import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr

from degbench.common.errors import MethodError
from degbench.methods.model.linear_model import LinearModel, get_plain_model
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.statistics.deseq2 import deseq2
from tests.counts.support import load_case

needs_library = pytest.mark.skipif(not find_spec("pydeseq2"), reason="PyDESeq2 is not installed")


def get_counts():
    return load_case("cornea_3v3").spec.counts.values[:, :60].copy()


def build_spec(counts, model=None):
    return ModelSpec.from_counts(counts, model or get_plain_model(3, 3), MethodOptions())


def test_without_the_library_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydeseq2.dds", None)
    assert not deseq2.runs_by_default
    with pytest.raises(MethodError, match=r"install the extra `degbench\[deseq2\]`"):
        deseq2(build_spec(get_counts()))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (replace(get_plain_model(3, 3), blocks=np.arange(6) // 2, correlation=0.3), "random block"),
        (get_plain_model(2, 2, 2), "three or more groups"),
        (LinearModel.from_groups(np.arange(6) // 3, np.eye(6)[:, 1:5]), "no residual"),
        (LinearModel.from_groups(np.arange(6) // 3, np.ones(6)), "linearly independent"),
    ],
)
def test_unsupported_models_are_refused(model, message):
    with pytest.raises(MethodError, match=message):
        deseq2(build_spec(get_counts(), model))


@pytest.mark.slow
@needs_library
@pytest.mark.parametrize(
    "name", ["cornea_3v3", pytest.param("mammary_stage", marks=pytest.mark.exhaustive)]
)
def test_the_wald_test_is_close_to_r_and_silent(name, capfd, recwarn):
    case = load_case(name)
    scores, expected = deseq2(case.spec), case.expected
    assert_allclose(scores.statistic[0, case.rows], expected["deseq2_z"], 0, 0.1)
    assert_allclose(scores.estimate[0, case.rows], expected["deseq2_logfc"], 0, 2e-3)
    assert_allclose(scores.standard_error[0, case.rows], expected["deseq2_se"], 0, 0.02)
    assert_allclose(scores.p_value, 2 * ndtr(-abs(scores.statistic)), 1e-9, 1e-300)
    assert capfd.readouterr() == ("", "") and not recwarn


@pytest.mark.slow
@needs_library
def test_fractions_and_a_covariates_units_do_not_matter():
    counts, groups, years = get_counts(), np.arange(6) // 3, np.array([1.0, 5, 2, 3, 9, 4])
    expected = deseq2(build_spec(counts, LinearModel.from_groups(groups, years)))
    fractional = np.maximum(counts - 0.3, 0)
    actual = deseq2(build_spec(fractional, LinearModel.from_groups(groups, 365 * (2000 + years))))
    assert_allclose(actual.statistic, expected.statistic, 0, 1e-4)


@pytest.mark.slow
@needs_library
def test_a_slope_is_per_unit_of_its_field():
    doses = np.array([0.0, 10, 20, 30, 40, 50])
    counts = get_counts()
    counts[:, 0] = 1000 * 2 ** (doses / 10)
    scores = deseq2(build_spec(counts, LinearModel.from_columns(np.zeros(6, int), None, doses)))
    assert scores.estimate[0, 0] == pytest.approx(0.1, abs=0.01)


@pytest.mark.slow
@needs_library
def test_every_gene_may_have_a_zero():
    counts = get_counts() + 1
    counts[np.arange(60) % 6, np.arange(60)] = counts[:, 0] = 0
    p_values = deseq2(build_spec(counts)).p_value[0]
    assert np.isnan(p_values[0]) and np.isfinite(p_values[1:]).all()
