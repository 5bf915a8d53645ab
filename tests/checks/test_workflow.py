"""The checks as jobs of the workflow."""

import html

import pandas as pd
import pytest

from tests.checks.test_published import GENES, GROUPS, SAMPLES, VALUES, format_table
from tests.support import list_finished_rules, run_workflow, write_study


@pytest.mark.slow
def test_a_check_is_added_fails_and_is_removed_without_touching_the_genes(tmp_path):
    write_study(tmp_path, VALUES.to_numpy(), SAMPLES["group"])
    directory, page = tmp_path / "results/datasets/d/c", tmp_path / "results/report.html"

    def run_contrast(**checks):
        dataset = {
            "source": "matrix.tsv",
            "samples": "sheet.tsv",
            "contrasts": {"c": GROUPS | checks},
        }
        return run_workflow(tmp_path, {"datasets": {"d": dataset}})

    assert run_contrast(sensitivity=True).returncode == 0
    written = (directory / "genes.tsv").stat().st_mtime_ns
    format_table(GENES).to_csv(tmp_path / "table.csv")
    run = run_contrast(sensitivity=True, published_table="table.csv")
    assert list_finished_rules(run) == ["check_reproduction", "manifest", "report"], run.stderr
    best = pd.read_csv(directory / "reproduction.tsv", sep="\t").iloc[0]
    assert best[["normalize", "method", "match_fraction"]].tolist() == ["none", "welch", 1]
    assert "the test welch" in page.read_text() and "matters most" in page.read_text()
    assert "table.csv" in (tmp_path / "results/manifest.json").read_text()

    (tmp_path / "table.csv").write_text("probe,Effect\ng1,2\ng2,3\n")
    run = run_contrast(published_table="table.csv")
    assert run.returncode == 1 and "FAILED reproduction of d/c: table.csv has no" in run.stderr
    assert "no recognised column" in html.unescape(page.read_text())
    assert not [*directory.glob("reproduction*"), *directory.glob("sensitivity*")]
    assert (directory / "genes.tsv").stat().st_mtime_ns == written
