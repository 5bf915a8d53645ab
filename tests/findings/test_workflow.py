"""Gene sets and replications in the workflow."""

import gzip
import json
import zipfile

import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal

import degbench
from degbench.common.tables import read_table
from degbench.settings.workflow import WorkflowSettings
from tests.findings.support import GROUPS, SETS, format_gmt, simulate_study
from tests.servers import serve_directory
from tests.support import ROOT, SHARED, list_finished_rules, needs_shared, run_workflow

HALLMARK_PATH = "msigdb/msigdb/release/2024.1.Hs/h.all.v2024.1.Hs.symbols.gmt"


def write_datasets(directory, count):
    datasets = {}
    for seed in range(1, count + 1):
        files = {"source": directory / f"m{seed}.tsv", "samples": directory / f"s{seed}.tsv"}
        for table, path in zip(simulate_study(seed), files.values(), strict=True):
            table.to_csv(path, sep="\t")
        datasets[f"d{seed}"] = {k: str(v) for k, v in files.items()} | {"contrasts": {"c": GROUPS}}
    return datasets


def use_server(server, directory, monkeypatch):
    monkeypatch.setenv("DEGBENCH_CACHE", str(directory / "cache"))
    for name in ("geo", "msigdb", "reactome"):
        monkeypatch.setenv(f"DEGBENCH_{name.upper()}_URL", f"{server}/{name}")


def write_served_file(path, content):
    path.parent.mkdir(parents=True)
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("replication", "message"),
    [
        (["d1/c"], "two or more"),
        (["d1/c", "d1/c"], "two or more"),
        (["d1/c", "d2"], "'d2' is not valid.*leaves d1/c, d2/c"),
        ({"contrasts": ["d1/c", "d2/c"], "min_studies": 3}, "'min_studies' is 3"),
    ],
)
def test_invalid_replications_are_refused(tmp_path, replication, message):
    config = {"datasets": write_datasets(tmp_path, 2), "replications": {"r": replication}}
    with pytest.raises(degbench.InputError, match=message):
        WorkflowSettings.parse(config)


@pytest.mark.slow
def test_findings_are_fetched_archived_and_kept_current(tmp_path, monkeypatch):
    (mirror := tmp_path / "mirror/reactome/97").mkdir(parents=True)
    with zipfile.ZipFile(mirror / "ReactomePathways.gmt.zip", "w") as archive:
        archive.writestr("ReactomePathways.gmt", format_gmt(SETS))
    (tmp_path / "my.gmt").write_text(format_gmt({"<i>mine": SETS["raised"][:9]}))
    datasets, results = write_datasets(tmp_path, 2), tmp_path / "results"
    config = {"datasets": datasets, "permutations": 10, "gene_sets": ["Reactome", "my.gmt"]}
    config["replications"] = {"both": ["d1/c", "d2/c"]}
    with serve_directory(tmp_path / "mirror") as server:
        use_server(server, tmp_path, monkeypatch)
        assert run_workflow(tmp_path, config, "download").returncode == 0
    run = run_workflow(tmp_path, config, "--verbose")
    assert run.returncode == 0, run.stderr

    sets = ["reactome", tmp_path / "my.gmt"]
    expected = {
        f"{name}/c": degbench.analyze_contrast(
            item["source"], samples=item["samples"], gene_sets=sets, **GROUPS
        )
        for name, item in datasets.items()
    }
    actual = read_table(results / "datasets/d1/c/gene_sets.tsv")
    assert_frame_equal(actual, expected["d1/c"].gene_sets.table, check_dtype=False)
    actual = read_table(results / "replications/both/genes.tsv")
    assert_frame_equal(actual, degbench.replicate_contrasts(expected).genes)
    page = (results / "report.html").read_text()
    assert "Replication: both" in page and "Reactome release 97" in page and "<i>mine" not in page
    assert len(json.loads((results / "manifest.json").read_text())["downloads"]) == 1
    assert list_finished_rules(run_workflow(tmp_path, config, "--verbose")) == []
    degbench.archive_run(tmp_path, tmp_path / "run.zip")
    assert degbench.verify_run(tmp_path / "run.zip").differences == {}

    # Failures leave the genes, and nothing of the earlier settings.
    config["gene_sets"], datasets["d2"] = ["hallmark"], datasets["d1"]
    run = run_workflow(tmp_path, config)
    assert "FAILED replication both: d1/c and d2/c share samples" in run.stderr
    assert "FAILED gene sets: " in run.stderr and "Traceback" not in run.stderr
    assert not [*results.glob("datasets/*/*/gene_sets*"), *results.glob("replications/*/*.tsv")]
    assert (results / "datasets/d2/c/genes.tsv").exists()
    assert "share samples" in (results / "report.html").read_text()


@pytest.mark.slow
def test_calibration_reports_the_error_rates_of_the_set_tests(tmp_path):
    (tmp_path / "my.gmt").write_text(format_gmt(SETS))
    config = {"datasets": write_datasets(tmp_path, 1), "permutations": 10, "gene_sets": "my.gmt"}
    config["calibration"] = {"draws": 200, "genes": 200, "sizes": [3, 5], "power_draws": 2}
    run = run_workflow(tmp_path, config)
    assert run.returncode == 0, run.stderr
    rates = read_table(tmp_path / "results/datasets/d1/c/gene_set_calibration.tsv")
    assert list(rates["method"]) == ["fry", "camera"] and rates["any_set_called"].max() < 0.1
    assert "Gene-set error rates" in (tmp_path / "results/report.html").read_text()


@needs_shared
@pytest.mark.slow
def test_the_colorectal_example_replicates_known_genes(tmp_path, monkeypatch):
    copies, hallmark = (
        SHARED / "data/colorectal",
        SHARED / "data/gene-sets/h.all.v7.0.symbols.gmt.gz",
    )
    write_served_file(tmp_path / "mirror" / HALLMARK_PATH, gzip.decompress(hallmark.read_bytes()))
    (tmp_path / "mirror/geo").symlink_to(SHARED / "mirror/geo")
    datasets = {
        name: {"source": f"{copies}/{name}/expr.tsv.gz"} for name in ("GSE4183", "GSE24550")
    }
    for name in ("GSE4183", "GSE33126"):
        datasets.setdefault(name, {})["annotation"] = f"{copies}/{name}/symbols.tsv.gz"
    overrides = {"datasets": datasets, "permutations": 10, "calibration": {"enabled": False}}
    (tmp_path / "copies.yaml").write_text(yaml.safe_dump(overrides))
    with serve_directory(tmp_path / "mirror") as server:
        use_server(server, tmp_path, monkeypatch)
        files = ["--configfile", ROOT / "config/colorectal.yaml", "--configfile", "copies.yaml"]
        run = run_workflow(tmp_path, None, *files)
    assert run.returncode == 0, run.stderr
    genes = pd.read_csv(tmp_path / "results/replications/colorectal/genes.tsv", sep="\t")
    called = genes[genes["fdr"] <= 0.05].set_index("symbol")["direction"]
    assert 300 < len(called) < 1500
    assert list(called[["CA1", "CA4", "MMP7"]]) == ["down", "down", "up"]
    sets = pd.read_csv(tmp_path / "results/datasets/GSE33126/tumour/gene_sets.tsv", sep="\t")
    assert sets.set_index("set").at["HALLMARK_MYC_TARGETS_V1", "direction"] == "up"
