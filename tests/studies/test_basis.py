"""A verdict's basis follows from the data and the settings, and so does the word for a failure."""

import numpy as np
import pandas as pd
import pytest

from degbench.methods.registry import BUILT_IN_METHODS
from degbench.report.figures.chart import render_svg
from degbench.report.figures.study import draw_study
from degbench.settings.contrast import AnalysisSettings
from degbench.settings.studies import Studies
from degbench.studies.basis import split_by_basis
from degbench.studies.hirakawa2008.published import CUTOFFS, PI0, TABLE1
from degbench.studies.records import Records
from degbench.studies.summarize import summarize_study
from degbench.studies.verdicts import (
    PART_COLUMNS,
    count_verdicts,
    evaluate_claim_parts,
    merge_claims,
)

PAPER, ASSUMED, STAND_IN = "paper's protocol and data", "assumed settings", "stand-in data"
DATA = {"data": "d/c"}
TRIPLICATES = [[3, 3]]


@pytest.mark.parametrize(
    ("study", "raw_settings", "identity", "group_sizes", "expected"),
    [
        ("ranking_simulation", {"jobs": 9}, "", [], PAPER),
        ("ranking_simulation", {"replicates": 5000}, "", [], PAPER),
        ("fdr_simulation", {"extra_replicates": [{"size": 3, "factor": 2}]}, "", [], PAPER),
        ("ranking_simulation", {"replicates": 999}, "", [], ASSUMED),
        ("ranking_simulation", {"replicates": 5000, "sd": 1}, "", [], ASSUMED),
        ("power_simulation", {}, "", [], ASSUMED),
        ("cutoff_table", DATA, "GSE2509", TRIPLICATES, ASSUMED),
        ("cutoff_table", DATA | {"relabellings": 20}, "GSE2509", TRIPLICATES, ASSUMED),
        ("cutoff_table", DATA, "GSE2509", [[3, 2]], STAND_IN),
        ("cutoff_table", DATA, "GSE42872", TRIPLICATES, STAND_IN),
        ("gene_lists", DATA, "Boyault", [[20, 30]], ASSUMED),
        ("gene_lists", DATA, "E-TABM-36", [[20, 30]], STAND_IN),
        ("gene_lists", DATA, "GSE2509", TRIPLICATES, STAND_IN),
        ("resampling", DATA, "Soulier", [[20, 30]], ASSUMED),
        ("resampling", DATA, "", [[20, 30]], STAND_IN),
        ("spike_in", DATA, "SpikeIn", TRIPLICATES * 13, ASSUMED),
        ("spike_in", DATA, "SpikeIn", TRIPLICATES * 12, STAND_IN),
        ("spike_in", DATA, "spkTools", TRIPLICATES * 13, STAND_IN),
        ("spike_in", DATA, "SpikeInSubset", TRIPLICATES, STAND_IN),
    ],
)
def test_basis_follows_data_and_settings(study, raw_settings, identity, group_sizes, expected):
    settings = Studies.parse({study: raw_settings}).enabled[study]
    (source,) = settings.sources
    names = {source: identity}
    records = Records(origins=names, authors=names, group_sizes={source: group_sizes})
    ((basis, _),) = split_by_basis(study, records, settings.describe_protocol(AnalysisSettings()))
    assert basis.name == expected
    assert basis.qualify_verdict("differs") == (
        "not reproduced" if expected == PAPER else "differs"
    )


def test_permutations_depart_only_from_studies_that_use_them():
    studies = Studies.parse({"fdr_simulation": {}, "spike_in": DATA})
    analysis = AnalysisSettings(permutations=10)
    assert studies.fdr_simulation.describe_protocol(analysis) == ""
    assert studies.spike_in.describe_protocol(analysis).endswith("changed (permutations 10)")


def judge_part_rows(*rows):
    """Return claim J13 from (study, verdict, basis) rows."""
    parts = [
        ("J13", study, "gain", "above 0", 0, 0, 0, verdict, True, basis, study)
        for study, verdict, basis in rows
    ]
    return merge_claims(pd.DataFrame(parts, columns=PART_COLUMNS), {}).iloc[-1]


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (("reproduced", "reproduced", "reproduced"), ("reproduced", STAND_IN)),
        (("inconclusive", "reproduced", "reproduced"), ("inconclusive", STAND_IN)),
        (("reproduced", "reproduced", "differs"), ("differs", STAND_IN)),
        (("reproduced", "differs", "differs"), ("differs", ASSUMED)),
        (("not reproduced", "differs", "differs"), ("not reproduced", PAPER)),
    ],
)
def test_a_failure_has_the_strongest_failing_basis_and_others_the_weakest(verdicts, expected):
    studies = ("spike_in", "power_simulation", "resampling")
    claim = judge_part_rows(*zip(studies, verdicts, (PAPER, ASSUMED, STAND_IN), strict=True))
    assert (claim["verdict"], claim["basis"]) == expected


def build_cutoff_records():
    """The paper's series, of which only RMA gives Table 1, and a stand-in that contradicts H9."""
    preprocessings = {"as deposited": 3, "log2": 2, "quantile-normalised log2": 1.5, "RMA": 1}
    cells = [{"source": "own/c", "preprocessing": label} for label in preprocessings]
    cells.append({"source": "other/c", "preprocessing": "log2"})
    origins = {"own/c": "GSE2509", "other/c": "GSE1"}
    records = Records(1, list(TABLE1), cells, origins)
    records.group_sizes = dict.fromkeys(origins, TRIPLICATES)
    for cell, factor in zip(cells, [*preprocessings.values(), 0], strict=True):
        genes = np.arange(1.0, 4 + 2 * factor)  # preprocessings may differ in their probes
        for (method, columns), error in zip(TABLE1.items(), (0.5, 1, 2), strict=True):
            metrics = columns | {"called": np.array(columns["called"]) * factor}
            metrics |= {"cutoff": CUTOFFS, "pi0": [PI0[method]] * 6}
            metrics |= {"top_error": error if factor == 1 else 2}
            for metric, values in (metrics | {"standard_error": genes, "statistic": genes}).items():
                records.set_values(cell, method, metric, 0, np.array(values))
    return records


def test_the_papers_data_decide_under_the_closest_of_four_preprocessings():
    parts = evaluate_claim_parts("cutoff_table", build_cutoff_records(), "")
    assert parts.loc[parts["decides"], "part"].str.startswith("own/c, RMA").all()
    assert "differs" in set(parts.loc[parts["basis"] == STAND_IN, "verdict"])
    assert count_verdicts(merge_claims(parts, {})) == (
        "Paper's protocol and data: 3 reproduced. Not run: 22."
    )


def test_only_stand_ins_are_labelled_in_figures():
    raw_settings = {"data": ["own/c", "other/c"], "methods": list(TABLE1)}
    settings = Studies.parse({"cutoff_table": raw_settings}).cutoff_table
    summary = summarize_study(
        "cutoff_table", settings, AnalysisSettings(), BUILT_IN_METHODS, build_cutoff_records()
    )
    labels = summary.tables["calls"].groupby("source")["data"].agg(set).to_dict()
    assert labels == {"own/c": {"paper's data"}, "other/c": {"stand-in"}}
    own, other = draw_study(summary)
    assert len(own.figure.axes) == 4 * len(TABLE1)
    assert not own.figure.get_suptitle() and "Stand-in" not in own.caption
    assert b"Stand-in: other/c." in render_svg(other) and "Stand-in" in other.caption
