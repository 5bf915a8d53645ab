import numpy as np
import pandas as pd
import pytest

from degbench.analysis.overlap import compare_lists
from degbench.methods.model.spec import MethodOptions
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.settings.contrast import AnalysisSettings
from degbench.settings.studies import PowerSimulationSettings
from degbench.studies.criteria import Part
from degbench.studies.hirakawa2008.published import CUTOFFS, PI0, TABLE1
from degbench.studies.jeanmougin2010.power_simulation import PowerSimulationStudy
from degbench.studies.records import Estimate, Records
from degbench.studies.verdicts import evaluate_claim_parts, merge_claims


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.1, 0.9, "reproduced"),
        (-0.1, 0.5, "inconclusive"),
        (0.5, 1.1, "inconclusive"),
        (0, 0, "differs"),
        (1.1, 2, "differs"),
        (np.nan, np.nan, "not run"),
    ],
)
def test_verdict_follows_the_interval(low, high, verdict):
    assert Part("", Estimate((low + high) / 2, low, high), above=0, below=1).verdict == verdict


def build_table1_records(accession, factor):
    """Return Table 1 as records, with its counts multiplied by `factor`."""
    cell = {"source": "d/c", "preprocessing": "log2"}
    records = Records(1, list(TABLE1), [cell], {"d/c": accession}, group_sizes={"d/c": [[3, 3]]})
    for method, columns in TABLE1.items():
        constants = {"cutoff": CUTOFFS, "pi0": [PI0[method]] * 6}
        for metric, values in (columns | constants).items():
            records.set_values(
                cell, method, metric, 0, np.array(values) * (factor if metric == "called" else 1)
            )
    return records


@pytest.mark.parametrize(
    ("accession", "factor", "verdict"),
    [("GSE2509", 1.01, "reproduced"), ("GSE2509", 1.03, "not reproduced"), ("GSE1", 1, "not run")],
)
def test_table1_is_judged_only_on_the_original_series(accession, factor, verdict):
    parts = evaluate_claim_parts("cutoff_table", build_table1_records(accession, factor), "")
    claims = merge_claims(parts, {}).set_index("id")
    assert list(claims.index) == [f"H{i}" for i in range(1, 13)] + [f"J{i}" for i in range(1, 14)]
    assert claims.loc[["H8", "H9", "H1"], "verdict"].tolist() == [verdict, "reproduced", "not run"]
    assert ("stand-in" in claims.loc["H9", "basis"]) == (accession == "GSE1")


def test_overlap_of_known_lists():
    genes = np.arange(10)
    overlap = compare_lists({"a": genes < 4, "b": genes < 5, "c": genes >= 8})
    pairs = overlap.pairs.set_index(["method", "other"])
    expected = pd.Series({"size": 5, "shared": 4, "shared_proportion": 0.8, "jaccard": 0.8})
    assert (pairs.loc["b", "a"] == expected).all()
    # Ward's update of the distances 0.2, 1 and 1.
    np.testing.assert_allclose(overlap.linkage[:, :3], [[0, 1, 0.2], [2, 3, np.sqrt(3.96 / 3)]])
    points = overlap.pca[["pc1", "pc2"]].to_numpy()
    assert np.sum((points[0] - points[2]) ** 2) == pytest.approx(6)
    assert overlap.inertia.sum() == pytest.approx(1)


def judge_simulated_claims(**settings):
    settings = PowerSimulationSettings(
        models=["M1"], sizes=[5], methods=["welch", "anova", "rvm"], **settings
    )
    records = PowerSimulationStudy(settings, BUILT_IN_METHODS, MethodOptions()).run_replicates(4)
    protocol = settings.describe_protocol(AnalysisSettings())
    parts = evaluate_claim_parts("power_simulation", records, protocol)
    return merge_claims(parts, {}).set_index("id")


def test_rate_bounds_scale_with_the_significance_level():
    assert judge_simulated_claims(level=0.1).loc["J4", "verdict"] == "differs"


def test_claim_is_inconclusive_if_one_of_its_studies_is_missing():
    claim = judge_simulated_claims().loc["J12"]
    assert claim["verdict"] == "inconclusive"
    assert "resampling was not run" in claim["basis_detail"]


def test_degenerate_units_give_a_wide_interval():
    assert Estimate.from_units(np.array([0.06, np.nan, np.nan])).high == np.inf
    assert Estimate.from_gene_outcomes(np.zeros(30)) == (0, -0.1, 0.1)
