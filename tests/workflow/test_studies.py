"""The studies through the workflow."""

import gzip
import shutil
import zlib

import numpy as np
import pandas as pd
import pytest

import degbench
from degbench.analysis.result import ContrastTables
from tests.servers import serve_directory
from tests.support import ROOT, SHARED, list_finished_rules, needs_shared, run_workflow, write_study

SMALL = {
    "ranking_simulation": {"replicates": 2, "jobs": 1},
    "fdr_simulation": {"replicates": 2, "jobs": 1, "models": "constant", "sizes": 3},
    "power_simulation": {"replicates": 2, "jobs": 1, "genes": 300, "sizes": [5, 10]},
    "power_sensitivity": {"replicates": 2, "jobs": 1, "genes": 100, "sizes": 5, "shifts": 1},
    "resampling": {"replicates": 2, "jobs": 1},
    "spike_in": {"replicates": 2},
    "run_times": {"replicates": 2, "genes": 500},
}
GROUP_SIZES = {
    ("colorectal", "metastasis"): [3, 3],
    ("lymphoma", "stage"): [65, 78],
    ("breast_p53", "p53"): [189, 58],
    ("lung", "sex"): [23, 35],
    ("leukaemia", "sex"): [19, 41],
    ("breast_er", "er"): [131, 174],
}


def read_result(directory, path):
    return pd.read_csv(directory / "results" / path, sep="\t")


@pytest.mark.slow
def test_a_truth_table_makes_any_data_set_a_spike_in(tmp_path):
    values = np.random.default_rng(0).normal(0, 0.3, (400, 8)) + np.linspace(5, 12, 400)[:, None]
    values[::20, 4:] += 3
    write_study(tmp_path, values, "aaaabbbb")
    (tmp_path / "truth.csv").write_text("\n".join(["probe", *(f"g{i}" for i in range(0, 400, 20))]))
    dataset = {
        "source": "matrix.tsv",
        "samples": "sheet.tsv",
        "truth": "truth.csv",
        "normalize": "none",
    }
    dataset["contrasts"] = {"c": {"by": "group", "reference": "a", "test": "b"}}
    studies = {"spike_in": {"data": "d", "methods": ["anova", "limma"]}}
    run = run_workflow(tmp_path, {"datasets": {"d": dataset}, "studies": studies}, "jeanmougin2010")
    assert run.returncode == 0, run.stderr
    assert "test_genes" not in list_finished_rules(run)
    actual = read_result(tmp_path, "studies/spike_in/error_and_power.tsv").set_index(
        ["measure", "method"]
    )["share"]
    assert actual["Power", "limma"] == 1
    assert actual["False-positive rate", "anova"] == pytest.approx(0.05, abs=0.01)
    assert len(read_result(tmp_path, "papers/claims.tsv")) == 25


def generate_series(mirror, accession):
    """Invented values under the real samples' ids, titles and fields."""
    listed = pd.read_csv(SHARED / "data/paper_series_samples.tsv", sep="\t", keep_default_na=False)
    samples = listed[listed["GSE"] == accession]
    fields = samples["Characteristics"].str.split(" | ", regex=False, expand=True).fillna("")
    rng = np.random.default_rng(zlib.crc32(accession.encode()))
    values = rng.normal(8, 1.5, (600, 1)) + rng.normal(size=(600, len(samples))) * rng.lognormal(
        -1, 0.4, (600, 1)
    )
    values[:30] += fields[0].str.endswith(": P").to_numpy()
    rows = [
        ("title", samples["Title"]),
        ("geo_accession", samples["GSM"]),
        ("platform_id", samples["GPL"]),
    ]
    rows += [
        ("source_name_ch1", samples["Source"]),
        *(("characteristics_ch1", f) for _, f in fields.items()),
    ]
    header = "".join(
        "\t".join([f"!Sample_{key}", *(f'"{cell}"' for cell in cells)]) + "\n"
        for key, cells in rows
    )
    matrix = pd.DataFrame(
        values.round(3), pd.Index(range(600), name="ID_REF"), samples["GSM"]
    ).to_csv(sep="\t")
    series = f'!Series_geo_accession\t"{accession}"\n'
    text = f"{series}{header}!series_matrix_table_begin\n{matrix}!series_matrix_table_end\n"
    # GSE4922 has two platforms, so its file's name holds the platform.
    name = accession + "-GPL96" * (accession == "GSE4922")
    directory = mirror / f"geo/series/{accession[:-3]}nnn/{accession}/matrix"
    directory.mkdir(parents=True)
    (directory / f"{name}_series_matrix.txt.gz").write_bytes(gzip.compress(text.encode()))
    return samples.set_index("GSM")


@needs_shared
@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_papers_configuration_survives_a_missing_series(tmp_path, monkeypatch):
    mirror = tmp_path / "mirror"
    shutil.copytree(SHARED / "mirror/bioconductor", mirror / "bioconductor")
    for accession in ("GSE4475", "GSE4922", "GSE10072", "GSE4698", "GSE25055"):
        generate_series(mirror, accession)
    arguments = ({"studies": SMALL}, "--configfile", ROOT / "config/papers.yaml")
    with serve_directory(mirror) as server:
        monkeypatch.setenv("DEGBENCH_GEO_URL", f"{server}/geo")
        monkeypatch.setenv("DEGBENCH_BIOCONDUCTOR_URL", f"{server}/bioconductor")
        monkeypatch.setenv("DEGBENCH_CACHE", str(tmp_path / "cache"))
        run = run_workflow(tmp_path, *arguments)
        assert run.returncode == 1 and run.stderr.count("FAILED") == 1, run.stderr
        absent = (
            read_result(tmp_path, "papers/claims.tsv").query("verdict == 'not run'").set_index("id")
        )
        assert {"H8", "H9", "H12"} <= set(absent.index) <= {"H7", "H8", "H9", "H12"}
        assert "GSE2509" in absent.loc["H9", "observed"]

        generate_series(mirror, "GSE2509")
        run = run_workflow(tmp_path, *arguments)
    assert run.returncode == 0, run.stderr
    assert run.stderr.count("(Rule: run_study)") == 1
    claims = read_result(tmp_path, "papers/claims.tsv").set_index("id")
    assert claims.loc["H8", "verdict"] == "differs"
    assert "RMA is left out" in (tmp_path / "results/report.html").read_text()
    bases = ["assumed settings", "assumed settings", "stand-in data"]
    assert claims.loc[["H1", "H8", "J1"], "basis"].tolist() == bases
    assert "reduced" in claims.loc["H1", "basis_detail"]
    for (dataset, contrast), sizes in GROUP_SIZES.items():
        summary = ContrastTables.load(tmp_path / "results/datasets" / dataset / contrast).summary
        assert [group.size for group in summary.groups] == sizes
    spikes = read_result(tmp_path, "studies/spike_in/error_and_power.tsv").set_index(
        ["source", "measure", "method"]
    )
    assert spikes.loc[("latin_square_22300", "Power", "limma"), "share"] == pytest.approx(38 / 42)
    for figure in (tmp_path / "results/studies").rglob("*.svg"):
        assert figure.with_suffix(".tsv").exists()
    assert all((tmp_path / "results/studies" / figure).exists() for figure in claims["figure"])


@needs_shared
def test_spikes_among_the_top_genes():
    directory = SHARED / "data/latin-square"
    values = pd.read_csv(directory / "22300x6_log2.tsv.gz", sep="\t", index_col=0)
    spikes = pd.read_csv(directory / "concentration_pM_42x42.tsv", sep="\t", index_col=0).index
    for method, expected in (("limma", 26), ("welch", 20)):
        t = degbench.score_genes(values.iloc[:, :3], values.iloc[:, 3:], method)["statistic"]
        assert t.abs().nlargest(42).index.isin(spikes).sum() == expected
