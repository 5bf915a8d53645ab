"""Every statistic against R: the thinned cases always, and the full ones where available."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.permutations import Permutations
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.null_distribution import FDR_SUMMARIES, compute_null_distributions
from degbench.methods.numerics.multiplicity import adjust_p_values
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.methods.statistics.limma import limma
from degbench.methods.statistics.sam import compute_delta_table
from degbench.methods.statistics.varmixt import fit_classes
from tests.support import DATA, SHARED, needs_shared

CASES = ["bladder_3v3", "bladder_5v5", "bladder_8v20", "all_10v10_ties", "edge_4v5", "gauss_5v5"]
REFERENCE_DIRECTORIES = [
    pytest.param(DATA / "reference", id="thinned"),
    pytest.param(SHARED / "reference", id="full", marks=needs_shared),
]
T_TESTS = {
    "welch": ("welch", 1e-9),
    "anova": ("anova", 1e-9),
    "limma": ("limma", 1e-9),
    "limma_trend": ("limma_trend", 1e-9),
    "limma_robust": ("limma_robust", 1e-6),
    "limma_trend_robust": ("limma_trend_robust", 1e-6),
    "treat": ("treat", 1e-9),
    "smvar": ("smvar", 1e-9),
    "rvm": ("rvm", 1e-5),
    "varmixt": ("vm", 1e-5),
    "cyber_t": ("cybert", 1e-9),
    "ibmt": ("ibmt", 1e-6),
}
SCORES = {
    "fold_change": "diff",
    "wilcoxon": "wilcox_W",
    "mann_whitney": "mw_u",
    "golub": "golub",
    "t_type": "ttype",
    "stabilized_t_type": "vst",
    "stabilized_t_type_prose": "vst_prose",
    "shrinkage_t": "shrink_t",
    "sam": "sam_d",
}


def read_tsv(path, **options):
    return pd.read_csv(path, sep="\t", **options)


@pytest.fixture(scope="module", params=REFERENCE_DIRECTORIES)
def reference_directory(request):
    return request.param


@pytest.fixture(scope="module", params=CASES)
def case(request, reference_directory):
    directory = reference_directory / request.param
    values = read_tsv(directory / "input.tsv.gz", index_col=0)
    groups = read_tsv(directory / "groups.tsv", dtype=str).set_index("sample")["group"]
    a, b = (groups.index[groups == name] for name in "AB")
    labels = read_tsv(directory / "relabellings.tsv")[[*a, *b]].to_numpy() == "B"
    expected = read_tsv(directory / "expected.tsv.gz", index_col=0)
    spec = ModelSpec.from_groups(values[a].to_numpy().T, values[b].to_numpy().T)
    spec.permutations = Permutations.from_labels(labels)
    return SimpleNamespace(
        name=request.param,
        directory=directory,
        spec=spec,
        expected=expected,
        rows=values.index.get_indexer(expected.index),
        hyperparameters=json.loads((directory / "hyperparameters.json").read_text()),
        has_ties=request.param == "all_10v10_ties",
    )


def compute_null(case, name):
    method = BUILT_IN_METHODS[name]
    return compute_null_distributions(case.spec, [(method, method(case.spec))])[0]


@pytest.mark.parametrize("name", T_TESTS)
def test_statistic_df_and_p_value(case, name):
    prefix, tolerance = T_TESTS[name]
    if name == "limma_robust" and case.has_ties:
        tolerance = 1e-3
    scores = BUILT_IN_METHODS[name](case.spec)
    expected = case.expected
    assert_allclose(scores.statistic[0, case.rows], expected[f"{prefix}_t"], tolerance, 1e-12)
    assert_allclose(
        scores.p_value[0, case.rows],
        expected[f"{prefix}_p"],
        rtol=1e-4 if name == "rvm" else tolerance,
        atol=1e-14 if name in ("smvar", "varmixt") else 0,
    )
    if f"{prefix}_df" in expected and (name, case.name) != ("rvm", "gauss_5v5"):
        tested = expected[f"{prefix}_t"].notna().to_numpy()
        df = np.broadcast_to(scores.df, scores.statistic.shape)[0, case.rows]
        assert tested.any()
        assert_allclose(df[tested], expected[f"{prefix}_df"][tested], tolerance)


@pytest.mark.parametrize("name", SCORES)
def test_score(case, name):
    actual = BUILT_IN_METHODS[name](case.spec).statistic[0, case.rows]
    assert_allclose(actual, case.expected[SCORES[name]], 1e-9, 1e-12)


def test_wilcoxon_p_value(case):
    actual = BUILT_IN_METHODS["wilcoxon"](case.spec).p_value[0, case.rows]
    assert_allclose(actual, case.expected["wilcox_p"], 1e-9)


def test_benjamini_hochberg(case):
    actual = adjust_p_values(BUILT_IN_METHODS["welch"](case.spec).p_value[0])
    assert_allclose(actual[case.rows], case.expected["welch_bh"], 1e-9)


def test_sam_p_value(case):
    actual = BUILT_IN_METHODS["sam"](case.spec).p_value[0, case.rows]
    compared = ~(case.has_ties & (case.expected["diff"].abs() < 1e-12)).to_numpy()
    expected = case.expected["sam_p"].clip(upper=1)
    assert compared.any()
    assert_allclose(actual[compared], expected[compared], 0, 2e-3 if case.has_ties else 1e-5)


def test_sam_offset_pi0_and_delta_table(case):
    null = compute_null(case, "sam")
    assert_allclose(
        BUILT_IN_METHODS["sam"](case.spec).parameters["s0"], case.hyperparameters["sam"]["s0"], 1e-9
    )
    assert_allclose(null.pi0, case.hyperparameters["sam"]["pi0"], 1e-9)
    expected = read_tsv(case.directory / "sam_delta.tsv")
    for column, actual in compute_delta_table(null, expected["delta"].to_numpy()).items():
        assert_allclose(actual, expected[column], 1e-9, 1e-12, err_msg=column)


@pytest.mark.parametrize("name", ["welch", "t_type", "stabilized_t_type"])
def test_permutation_fdr(case, name):
    if case.name == "edge_4v5":
        pytest.skip("this case has no permutation table")
    expected = read_tsv(case.directory / "permutation_fdr.tsv")
    expected = expected[expected["statistic"] == SCORES.get(name, name)]
    assert len(expected)
    actual = compute_null(case, name).compute_fdr_table(expected["cutoff"].to_numpy())
    assert_allclose(actual["called"], expected["called"], 0, 2 * case.has_ties)
    for column in ("pi0", *FDR_SUMMARIES):
        assert_allclose(
            actual[column], expected[column], 1e-9, 0.01 * case.has_ties, err_msg=column
        )


def test_rvm_prior(case):
    actual, expected = BUILT_IN_METHODS["rvm"](case.spec).parameters, case.hyperparameters["rvm"]
    assert_allclose(actual["a"] * actual["b"], expected["a"] * expected["b"], 1e-5)
    if case.name != "gauss_5v5":
        assert_allclose(actual["a"], expected["a"], 1e-5)


def test_varmixt_classes(case):
    used = ~np.isnan(BUILT_IN_METHODS["varmixt"](case.spec).statistic)
    fit, expected = case.spec.contrast_fit, case.hyperparameters["varmixt"]
    classes, likelihood = fit_classes(fit.variance[used], np.broadcast_to(fit.df, used.shape)[used])
    assert_allclose(classes[:2], [expected["weights"], expected["variances"]], 1e-5)
    assert_allclose(likelihood, expected["loglik"], 1e-5)


@pytest.mark.parametrize(
    ("model", "groups", "terms"),
    [("age", "ABC", ["age"]), ("paired", "AB", ["block"]), ("full", "ABC", ["age", "block"])],
)
def test_limma_designs(reference_directory, model, groups, terms):
    directory = reference_directory / "limma_designs"
    samples = read_tsv(directory / "samples.tsv", index_col=0)
    samples = samples[samples["group"].isin(list(groups))]
    values = read_tsv(directory / "input.tsv.gz", index_col=0)[samples.index]
    expected = read_tsv(directory / "expected.tsv.gz", index_col=0)
    rows = values.index.get_indexer(expected.index)
    covariates = pd.get_dummies(samples[terms], drop_first=True).to_numpy(float)
    group = samples["group"].map(groups.index).to_numpy()
    order = np.argsort(group, kind="stable")
    spec = ModelSpec(
        [values.to_numpy().T[group == index] for index in range(len(groups))],
        LinearModel.from_groups(group[order], covariates[order]),
        MethodOptions(),
    )
    for index in range(1, len(groups)):
        scores = limma(spec.select_pair(index - 1, index))
        prefix = f"{model}_{groups[index]}v{groups[index - 1]}"
        for suffix, actual in {
            "coef": scores.estimate,
            "t": scores.statistic,
            "p": scores.p_value,
        }.items():
            assert_allclose(actual[0, rows], expected[f"{prefix}_{suffix}"], 1e-9, 1e-12)
    if len(groups) > 2:
        joint = limma(spec)
        assert_allclose(joint.statistic[0, rows], expected[f"{model}_F"], 1e-9)
        assert_allclose(joint.p_value[0, rows], expected[f"{model}_F_p"], 1e-9)
