"""The methods paragraph states every setting that affects genes.tsv."""

import html
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import degbench
from degbench.analysis.contrast_tables import build_contrast_tables
from degbench.analysis.final_tables import finalize_tables
from degbench.common.notes import Note
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.report.html import page
from degbench.report.html.parts import ContrastPart
from degbench.settings import contrast
from degbench.sources.dataset import SYMBOL_TOPIC, Description
from tests.api.test_designs import GENOTYPE, TREATED, build_study
from tests.report.builders import build_tables, save_part

# By case: its settings, and for each setting the text that states it.
CASES = {
    "treat": (
        TREATED
        | {"method": "treat", "treat_threshold": 0.25, "min_expression": -9.5, "seed": 7}
        | {"normalize": "none", "scale": "log2", "ratio": "reference/sample", "fdr": 0.1}
        | {"technical_replicates": "none", "duplicate_probes": "mean", "missing_value": -99}
        | {"where": {"site": ["lung", "gut"]}, "exclude": ["s0", "s1"], "permutations": 12}
        | {"adjust_for": "age:numeric", "missing_covariates": "drop", "transform": "log2p1"}
        | {"extract_fields": {"no. of mouse": r"mouse:(\d)"}},
        {
            "source": "Expression values for 300 probes came from the data set",
            "samples": "is joined on its column",
            "annotation": "Gene symbols: Taken from DataFrame 'annotation'",
            "exclude": "Excluded samples: s0 and s1.",
            "missing_value": "-99 is taken as missing",
            "extract_fields": r"'no. of mouse' is extracted from 'mouse' by '(\d)'",
            "scale": "scale: log2",
            "transform": "transform: log2p1",
            "normalize": "The values were not normalised, as `normalize: none` says.",
            "ratio": 'ratio: "reference/sample"',
            "technical_replicates": "technical_replicates: none",
            "duplicate_probes": "duplicate_probes: mean",
            "by": "by: drug",
            "reference": "reference: no",
            "test": "test: yes",
            "where": "where: {site: [lung, gut]}",
            "adjust_for": 'adjust_for: "age:numeric"',
            "missing_covariates": "'age' is missing for s3",
            "method": "using treat against a change of 0.25 with adjustment for age.",
            "min_expression": "min_expression: -9.5",
            "treat_threshold": "treat_threshold: 0.25",
            "seed": "The random seed was 7.",
            "permutations": "12 random relabellings",
            "fdr": "10% FDR",
        },
    ),
    "groups": (
        {"by": "site", "groups": ["lung", "gut", "skin*"], "missing_value": "none"},
        {
            "groups": 'groups: [lung, gut, "skin*"]',
            "missing_value": "No number was taken as a code for missing values.",
        },
    ),
    "slope": ({"slope": "dose"}, {"slope": "The change per unit of dose (mg) was estimated"}),
    "interaction": (
        TREATED | {"interaction": GENOTYPE, "method": "treat"},
        {
            "interaction": "interaction: {by: genotype, reference: WT, test: KO}",
            "treat_threshold": "against a change of 0.5",
        },
    ),
}
STATED_BY_THE_SOURCE = {"platform", "organism", "use_raw_data"}
"""They need a server: see `test_the_platform_and_organism_are_stated`, and tests/cel."""
WITHOUT_EFFECT = {"sha256", "overlap_p_value", *contrast.CheckSettings.model_fields}
WITHOUT_EFFECT |= {"expected_author"}
STATED_BY_THE_SOURCE |= {
    "supplementary_file",
    "quantity",
}  # see workflow/test_arrayexpress.py


def extract_paragraph(directory, part):
    page.write_report(directory / "report.html", [part], [], [])
    text = (directory / "report.html").read_text().split('<p class="methods">')[1].split("</p>")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", text)).split())


def render_paragraph(directory, options):
    values, samples = build_study(gene_count=300)
    values.loc[:, samples["drug"] == "yes"] += 1  # makes the note of `normalize: none` a warning
    if "duplicate_probes" in options:
        values = pd.concat([values, values[:1]])
        values.iloc[5, 4] = -99
        samples.loc["s3", "age"] = np.nan
    annotation = pd.DataFrame({"symbol": "A"}, pd.Index(values.index.unique(), name="probe"))
    result = degbench.analyze_contrast(
        values, samples=samples, annotation=annotation, **{"permutations": 4} | options
    )
    registry = {name: BUILT_IN_METHODS[name] for name in ("limma", "welch", result.method)}
    tables = build_contrast_tables(replace(result.fit, registry=registry), "mice", "main")
    finalize_tables(tables, ()).save(directory)
    return extract_paragraph(directory, ContrastPart(directory, None)), result


def test_every_setting_is_stated_or_has_no_effect():
    """For a new setting, add its text to `CASES`, or its name to `WITHOUT_EFFECT`."""
    blocks = (
        contrast.SourceSettings,
        contrast.PreprocessingSettings,
        contrast.ContrastSettings,
        contrast.AnalysisSettings,
    )
    stated = {key for _, texts in CASES.values() for key in texts} | STATED_BY_THE_SOURCE
    assert {key for block in blocks for key in block.model_fields} == stated | WITHOUT_EFFECT


@pytest.mark.parametrize(
    "name",
    [name if name == "treat" else pytest.param(name, marks=pytest.mark.slow) for name in CASES],
)
def test_settings_are_stated(tmp_path, name):
    options, texts = CASES[name]
    paragraph, result = render_paragraph(tmp_path, options)
    assert [text for text in texts.values() if text not in paragraph] == [], paragraph
    if "normalize" in options:
        assert any(note.topic == "Normalisation" and note.warning for note in result.notes)


def test_a_method_that_ignores_covariates_is_not_said_to_adjust(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MAX_DETAILED_CONTRASTS", 0)
    options = TREATED | {"method": "welch", "adjust_for": "mouse:random"}
    paragraph, _ = render_paragraph(tmp_path, options)
    assert "using Welch (unadjusted), which ignores mouse." in paragraph
    assert "Adjusted for" not in paragraph and "correlation" not in paragraph
    assert "Scale: " in paragraph  # the short form has the decisions too


def test_the_platform_and_organism_are_stated(tmp_path):
    tables, text = build_tables(), "Mapped from gene ids with Mus_musculus.gene_info.gz."
    tables.summary.description = Description(accession="GSE1", platform="GPL96")
    tables.summary.notes.append(Note(SYMBOL_TOPIC, text))
    paragraph = extract_paragraph(tmp_path, save_part(tables, tmp_path / "a"))
    assert "GEO record GSE1 (platform GPL96)." in paragraph and text in paragraph


def test_a_summary_without_settings_is_reported(tmp_path):
    part = save_part(build_tables(), tmp_path / "a")
    record = json.loads((tmp_path / "a/summary.json").read_text()) | {"method": "treat"}
    del record["settings"]
    (tmp_path / "a/summary.json").write_text(json.dumps(record))
    paragraph = extract_paragraph(tmp_path, part)
    assert "using treat." in paragraph and "defaults" not in paragraph


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("joint_t", "with voom's precision weights"),
        ("limma_trend", "a prior count of 2 and no weights"),
        ("deseq2", "its own size factors"),
    ],
)
def test_the_input_of_a_test_on_counts_is_stated(tmp_path, method, expected):
    tables = build_tables()
    tables.summary.is_counts, tables.summary.method = True, method
    paragraph = extract_paragraph(tmp_path, save_part(tables, tmp_path / "a"))
    assert expected in paragraph and "missing values" not in paragraph
