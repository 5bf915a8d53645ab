"""The criterion for false-positive rates, extra replicates, and the grid of assumed settings."""

import numpy as np
import pytest

from degbench.common.errors import InputError
from degbench.methods.model.spec import MethodOptions
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.settings.contrast import AnalysisSettings
from degbench.settings.studies import Studies
from degbench.studies.records import Records
from degbench.studies.registry import load_study_class
from degbench.studies.summarize import summarize_study
from degbench.studies.verdicts import judge_claims

TINY = {"genes": 100, "sizes": 5, "replicates": 2, "methods": ["welch", "limma"]}


def create_study(name, **raw_settings):
    settings = Studies.parse({name: raw_settings}).enabled[name]
    return load_study_class(name, settings)(settings, BUILT_IN_METHODS, MethodOptions())


def plant_records(study, get_metrics):
    """Return two batches around each planted value, whose interval is about ±0.0013."""
    records = Records(2, list(study.methods), study.list_cells(), {"simulated": ""})
    defaults = {"tested": 1, "false_positive_rate": 0.05, "power": 0.2, "adjusted_power": 0.2}
    for cell in records.cells:
        for method in records.methods:
            for metric, value in (defaults | get_metrics(cell, method)).items():
                records.set_values(cell, method, metric, 0, np.array(value - 1e-4))
                records.set_values(cell, method, metric, 1, np.array(value + 1e-4))
    return records


def judge_planted_studies(directory, studies, get_metrics):
    """Return the summary of the claims, and that of the last study."""
    for name, study in studies.items():
        records = plant_records(study, get_metrics)
        summary = summarize_study(
            name, study.settings, AnalysisSettings(), BUILT_IN_METHODS, records
        )
        (directory / name).mkdir()
        summary.save(directory / name)
    return judge_claims({n: directory / n for n in studies}, {}, BUILT_IN_METHODS), summary


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (0.04, ("reproduced", "▾", "fair")),
        (0.0445, ("inconclusive", "?", "inconclusive")),
        (0.048, ("differs", "", "good")),  # below the level, but within a tenth of it
        (0.0555, ("differs", "?", "inconclusive")),
        (0.06, ("differs", "▴", "weak")),
    ],
)
def test_claim_mark_and_grade_share_one_criterion(tmp_path, rate, expected):
    study = create_study("power_simulation", models="M1", sizes=5, methods=["welch", "wilcoxon"])
    claims, simulation = judge_planted_studies(
        tmp_path, {"power_simulation": study}, lambda *_: {"false_positive_rate": rate}
    )
    assert expected == (
        claims.tables["claims"].set_index("id").loc["J2", "verdict"],
        simulation.tables["error_and_power"].loc[0, "mark"],
        claims.tables["table3"].loc[0, "false_positives_small"],
    )


def test_ranges_follow_the_planted_dependence(tmp_path):
    def get_metrics(cell, method):
        if method == "limma" and cell.get("variance_ratio") == 8:
            return {"adjusted_power": 0.1}
        if method == "limma" and cell.get("small_variance") == 0.01:
            return {"adjusted_power": 0.21, "false_positive_rate": 0.07}
        return {"adjusted_power": 0.21} if method != "welch" else {}

    shared = {"sizes": 5, "models": ["M3", "M4"], "methods": ["welch", "limma", "varmixt"]}
    studies = {
        "power_simulation": create_study("power_simulation", **shared),
        "power_sensitivity": create_study(
            "power_sensitivity", **shared, shifts=1, small_shares=0.1, small_variances=[0.01, 0.2]
        ),
    }
    tables = judge_planted_studies(tmp_path, studies, get_metrics)[0].tables
    observed = tables["claims"].set_index("id").loc["J13", "observed"]
    assert "over 6 combinations" in observed and "reproduced in 4, differs in 2" in observed
    assert observed.endswith("-0.1 to 0.01).")
    limma = tables["table3"].set_index("method").loc["limma"]
    assert limma["power_small_range"] == "good in 4, weak in 2"
    assert limma["false_positives_small_range"] == "weak in 3, good in 3"
    assert "J7" not in set(tables["ranges"]["subject"])  # it needs all eight tests


def test_the_default_assumptions_in_the_grid_give_the_simulations_results():
    simulated = create_study("power_simulation", **TINY, models=["M3", "M4"]).run_replicates(2)
    varied = create_study(
        "power_sensitivity", **TINY, models=["M3", "M4"], shifts=0.5, small_shares=0.1
    ).run_replicates(2)
    assert len(varied.cells) == 6
    equal_cells = [
        cell
        for cell in varied.cells
        if np.array_equal(
            varied.get_values(cell, "limma", "power"),
            simulated.get_values({"model": cell["model"], "size": 5}, "limma", "power"),
        )
    ]
    assert [cell.get("variance_ratio") or cell["small_variance"] for cell in equal_cells] == [
        4,
        0.05,
    ]


def test_extra_replicates_equal_a_larger_count_in_their_cells_only():
    settings = TINY | {"changed": 10, "sizes": [3, 5], "models": "constant", "methods": "welch"}
    extra_replicates = [{"size": 3, "factor": 3}]
    study = create_study("ranking_simulation", **settings, extra_replicates=extra_replicates)
    records, plain = study.run_replicates(2), create_study("ranking_simulation", **settings)
    for cell, count in zip(records.cells, (6, 2), strict=True):
        expected = plain.run_replicates(count).estimate_mean(cell, "welch", "found").value
        np.testing.assert_allclose(records.estimate_mean(cell, "welch", "found").value, expected)
    assert "2 replicates (6 for size 3)" in study.describe_design()


def test_extra_replicates_refuse_a_factor_that_the_study_lacks():
    with pytest.raises(InputError, match="unknown key 'changed'"):
        create_study("power_simulation", extra_replicates=[{"changed": 40, "factor": 2}])
