import base64
import gzip
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from markupsafe import escape

from degbench.report.figure_index import FigureEntry, write_index
from degbench.report.html import assets, page
from degbench.report.html.contrast_view import format_agreement
from degbench.report.html.formatting import format_columns
from degbench.report.html.parts import Figures, Section, Table
from degbench.report.html.sections import build_claims_section, build_study_section
from tests.report.builders import UNSAFE_TEXT, build_study, build_tables, clear_tables, save_part


def render_page(directory, contrasts=(), failures=(), sections=()):
    path = directory / "report.html"
    page.write_report(path, list(contrasts), list(failures), list(sections))
    return path.read_text("utf-8")


def decode_gene_tables(html):
    payloads = re.findall(r'data-rows="([^"]*)"', html)
    return [json.loads(gzip.decompress(base64.b64decode(payload))) for payload in payloads]


def test_page_starts_with_overview(tmp_path):
    tables = build_tables(sizes=(30, 20))
    html = render_page(tmp_path, [save_part(tables, tmp_path / "a", recommendation="Add samples.")])
    overview = re.sub("<[^>]*>", "", html.split("<main>")[1].split("<nav")[0])
    up, down = tables.summary.up, tables.summary.down
    assert f"{up + down} genes at 5% FDR" in overview
    assert f"{up} higher and ▼ {down} lower in T than in B" in overview
    for phrase in ("named in the configuration", "(S1)", "Add samples.", "Did not run: RVM"):
        assert phrase in overview
    for phrase in ("It pools the variances.", "The fit diverged.", "ab" * 32, "degbench 0."):
        assert phrase in html
    assert str(tmp_path) not in html


def test_user_text_is_escaped(tmp_path):
    tables = build_tables(labels=(UNSAFE_TEXT, "T"), name=UNSAFE_TEXT)
    tables = replace(tables, genes=tables.genes.assign(symbol=UNSAFE_TEXT))
    table = Table(pd.DataFrame({UNSAFE_TEXT: [UNSAFE_TEXT], "verdict": [UNSAFE_TEXT]}), UNSAFE_TEXT)
    section = Section(UNSAFE_TEXT, [UNSAFE_TEXT, table], UNSAFE_TEXT)
    part = save_part(tables, tmp_path / "a", sections=[section], recommendation=UNSAFE_TEXT)
    html = render_page(tmp_path, [part, part], [(UNSAFE_TEXT, UNSAFE_TEXT)], [section])
    assert html.count("</script>") == 1
    assert '<b>"a"' not in html
    assert escape(UNSAFE_TEXT) in html
    assert decode_gene_tables(html)[0][0][0] == UNSAFE_TEXT


def test_page_renders_without_contrasts(tmp_path):
    assert "No such record." in render_page(tmp_path, failures=[("GSE0", "No such record.")])
    verdicts = Table(pd.DataFrame({"verdict": ["holds", "not reproduced", "not run"]}), "Claims")
    blocks = [verdicts, Table(pd.DataFrame(), "Empty"), Figures(tmp_path / "absent", ["a"])]
    html = render_page(tmp_path, sections=[Section("Papers", blocks)])
    assert re.findall(r'class="badge (\w+)"', html) == ["success", "error", "neutral"]


def test_degenerate_contrasts_are_described(tmp_path):
    three_groups = build_tables(20, (2, 2, 2), ("a", "b", "c"))
    three_groups = replace(three_groups, genes=three_groups.genes.assign(p_value=np.nan, fdr=0.01))
    empty = clear_tables(build_tables(), keep_columns=False)
    html = render_page(
        tmp_path, [save_part(three_groups, tmp_path / "a"), save_part(empty, tmp_path / "b")]
    )
    assert "differ somewhere among the 3 groups" in html
    assert "No genes" in html


def test_unadjusted_methods_are_excluded_from_agreement():
    summary = build_tables().summary
    summary.methods[1].shared_with_main = 999
    assert format_agreement(summary, 1000).startswith("99% of these genes")
    summary.methods[1].unadjusted = True
    assert format_agreement(summary, 1000).startswith("No other test gives a comparable list.")


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([0.05, 1.2e-30, 12345.6, np.nan, -np.inf], ["0.0500", "1.2e-30", "12,346", "–", "-∞"]),
        ([1200.0, np.nan], ["1,200", "–"]),
        ([True, False, None], ["yes", "no", "–"]),
    ],
)
def test_cell_formatting(values, cells):
    assert format_columns(pd.DataFrame({"x": values}))[0].cells == cells


@pytest.mark.slow
def test_3_large_contrasts_keep_every_probe_within_10_mb(tmp_path):
    html = render_page(tmp_path, [save_part(build_tables(55_000), tmp_path / "a")] * 3)
    assert len(html.encode()) + assets.FIGURE_BYTES < 10_000_000
    assert [len(columns[0]) for columns in decode_gene_tables(html)] == [55_000] * 3


def test_many_contrasts_share_the_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(assets, "GENE_BYTES", 20_000)
    monkeypatch.setattr(assets, "FIGURE_BYTES", 3_000)
    monkeypatch.setattr(page, "MAX_DETAILED_CONTRASTS", 7)
    figures = tmp_path / "my figures"
    figures.mkdir()
    write_index(figures, [FigureEntry("volcano", "Volcano", "")])
    (figures / "volcano.svg").write_text(" " * 1000)
    html = render_page(tmp_path, [save_part(build_tables(), tmp_path / "a", figures)] * 10)
    assert 10_000 < sum(map(len, re.findall(r'data-rows="([^"]*)"', html))) <= 20_000
    assert html.count("holds only the strongest") == 10
    assert html.count("<img") == 2
    assert html.count('href="my%20figures/volcano.svg"') == 8
    assert html.count("In short form") == 3


@pytest.mark.parametrize("max_detailed", [0, 1])
def test_header_only_tables_render_like_absent_tables(tmp_path, monkeypatch, max_detailed):
    monkeypatch.setattr(page, "MAX_DETAILED_CONTRASTS", max_detailed)
    tables = replace(build_tables(), methods=pd.DataFrame({"probe": ["a"], "method": ["welch"]}))

    def render_tables(name, tables):
        return render_page(tmp_path / name, [save_part(tables, tmp_path / name / "a")])

    full = render_tables("full", tables)
    header_only = render_tables("header_only", clear_tables(tables, keep_columns=True))
    assert (tmp_path / "header_only/a/methods.tsv.gz").exists()
    assert header_only == render_tables("absent", clear_tables(tables, keep_columns=False))
    assert 'href="a/genes' not in header_only
    assert 'href="a/methods' not in header_only
    assert 'href="a/genes.tsv"' in full
    assert ('href="a/methods.tsv.gz"' in full) == (max_detailed == 0)


def test_study_section_omits_header_only_tables():
    table = pd.DataFrame({"y": [2.0], "y_low": [1.0], "y_high": [3.0]})
    _, block = build_study_section(build_study(table), None).blocks
    assert block.frame.to_dict("list") == {"y": ["2.00 (1.00 to 3.00)"]}
    assert build_study_section(build_study(table.head(0)), None).blocks == ["Text"]


def test_claims_section_does_not_mutate_summary():
    columns = ["id", "claim", "verdict", "basis", "published", "criterion", "observed", "figure"]
    summary = build_study(pd.DataFrame())
    summary.add_table("claims", pd.DataFrame([columns], columns=columns), "Claims")
    _, verdicts, evidence = build_claims_section(summary).blocks
    assert list(verdicts.frame) == columns[:4]
    assert "observed" in evidence.frame
    assert list(summary.tables["claims"]) == columns
