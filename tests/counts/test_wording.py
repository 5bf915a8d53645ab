"""The text that users read about sequencing data names genes and reads."""

import html
import re

import numpy as np
import pytest
from click.testing import CliRunner

from degbench.cli.commands import main
from tests.counts.test_analysis import simulate_counts
from tests.support import run_workflow

ARRAY_TERMS = re.compile(r"(?i).{0,40}\b(?:probe|array|chip|intensit|hybridi).{0,40}")
CONTRAST = {"by": "group", "reference": "A", "test": "B"}


def write_inputs(directory, file_name):
    """Write the values, their sheet, and a published table that no variant reproduces."""
    table, samples = simulate_counts(4)
    table = table.rename(index={"g0": "ACTB", "g1": "GAPDH", "g2": "B2M"})
    table.iloc[-20:] = 0
    values = table / table.sum() * 1e6 if "tpm" in file_name else table
    values.to_csv(directory / file_name, sep="\t", index_label="gene")
    samples.to_csv(directory / "sheet.tsv", sep="\t", index_label="sample")
    changes = np.log2(table.iloc[:100, 4:].mean(axis=1) / table.iloc[:100, :4].mean(axis=1))
    changes.rename("logFC").to_csv(directory / "paper.csv", index_label="gene")


@pytest.mark.parametrize("file_name", ["counts.tsv", "tpm.tsv"])
def test_terminal_output_has_no_array_terms(tmp_path, monkeypatch, file_name):
    write_inputs(tmp_path, file_name)
    monkeypatch.chdir(tmp_path)
    source = f"{file_name} --samples sheet.tsv"
    options = "--by group --reference A --test B --published-table paper.csv --sensitivity"
    for command in (f"inspect {source}", f"compare {source} {options} -o genes.tsv"):
        result = CliRunner().invoke(main, command)
        assert result.exit_code == 0 and re.search(r"\d genes", result.output)
        assert ARRAY_TERMS.findall(result.output) == []


@pytest.mark.slow
def test_report_has_no_array_terms(tmp_path):
    datasets = {}
    for name in ("counts", "tpm"):
        write_inputs(tmp_path, f"{name}.tsv")
        contrasts = {"c": CONTRAST | {"published_table": "paper.csv", "sensitivity": True}}
        datasets[name] = {"source": f"{name}.tsv", "samples": "sheet.tsv", "contrasts": contrasts}
    run = run_workflow(tmp_path, {"datasets": datasets, "permutations": 20}, "--cores", 1)
    assert run.returncode == 0, run.stderr
    page = (tmp_path / "results/report.html").read_text()
    figures = [path.read_text() for path in tmp_path.glob("results/datasets/**/*.svg")]
    markup = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", "".join([page, *figures]))
    text = html.unescape(re.sub(r"<[^>]*>", " ", markup))
    assert "Gene id" in text and "Genes replaced" in text and "TMM factor" in text
    assert ARRAY_TERMS.findall(text + run.stderr) == []
    assert "voom's precision weights" in text and "Robinson and Oshlack" in text
