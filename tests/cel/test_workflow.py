"""Raw data through the workflow."""

import os

import pandas as pd
import pytest

import degbench
from tests.cel.support import CHANGES, CHIP, GROUPS, HGFOCUS, NAMES
from tests.cel_builders import build_latin_square, encode_cel, write_series, write_spike_in_package
from tests.sources.support import ACCESSION, CLEAN
from tests.support import SHARED, TUMOR, list_finished_rules, needs_shared, run_workflow

pytestmark = pytest.mark.slow
OFFLINE = {"DEGBENCH_OFFLINE": "1"}


def read_result(directory, path):
    return pd.read_csv(directory / "results" / path, sep="\t")


@needs_shared
def test_real_arrays_run_to_a_report_and_again_offline(tmp_path, start_mirror):
    start_mirror(directory=SHARED / "mirror")
    monocytes = {"by": "title", "reference": "Monocyte_HCMV-*", "test": "*B11*"}
    cell_lines = {"by": "group", "reference": "Sensitive", "test": "Insensitive"}
    files = {"source": str(HGFOCUS), "samples": str(HGFOCUS / "samples.tsv")}
    datasets = {
        "geo": {"source": "GSE9601", "use_raw_data": True, "contrasts": {"c": monocytes}},
        "local": files | {"contrasts": {"c": cell_lines}},
    }
    for name, variables in (("online", {}), ("offline", OFFLINE)):
        (directory := tmp_path / name).mkdir()
        run = run_workflow(directory, {"datasets": datasets}, env=os.environ | variables)
        assert run.returncode == 0, run.stderr
        for dataset, expected in (("geo", 1590), ("local", 1289)):  # R's affy and limma
            genes = read_result(directory, f"datasets/{dataset}/c/genes.tsv")
            assert (genes["fdr"] < 0.05).sum() == expected
        page = (directory / "results/report.html").read_text()
        assert "summarised together by RMA" in page and "array quality" in page
        assert read_result(directory, "datasets/geo/c/samples.tsv")["nuse_median"].max() < 1.05


def test_a_directory_is_tracked_by_its_cel_files_and_archived(tmp_path, directory):
    pd.DataFrame({"sample": NAMES, "group": list("aaabbb")}).to_csv(directory / "s.csv")
    config = {"datasets": {"d": {"source": ".", "samples": "s.csv", "contrasts": {"c": GROUPS}}}}
    assert (run := run_workflow(directory, config)).returncode == 0, run.stderr
    (directory / "notes.txt").write_text("not an input")
    assert not list_finished_rules(run_workflow(directory, config))
    degbench.archive_run(directory, tmp_path / "run.zip")
    assert not degbench.verify_run(tmp_path / "run.zip").differences
    (directory / "new.CEL").write_bytes(CHIP.encode_scan(20))
    assert "prepare" in list_finished_rules(run_workflow(directory, config, "--until", "prepare"))


def test_the_studies_use_raw_data(tmp_path, mirror):
    is_tumor = degbench.load_dataset(CLEAN).samples["disease state"] == "tumor"
    write_series(tmp_path / "mirror", ACCESSION, dict(is_tumor), CHIP, CHANGES)
    write_spike_in_package(tmp_path / "mirror")
    chip, arrays = build_latin_square()
    (tmp_path / "square").mkdir()
    for name, cells in arrays.items():
        (tmp_path / f"square/{name}.CEL").write_bytes(encode_cel(chip.name, cells))
    datasets = {"d": {"source": ACCESSION, "contrasts": {"c": TUMOR}}}
    datasets |= {"package": {"source": "SpikeIn"}, "files": {"source": "square"}}
    spike_in = {"data": ["package", "files"], "replicates": 2, "methods": ["welch", "limma"]}
    studies = {"cutoff_table": {"data": "d/c"}, "spike_in": spike_in}
    config = {"datasets": datasets, "studies": studies}
    assert (run := run_workflow(tmp_path, config, "download")).returncode == 0, run.stderr
    run = run_workflow(tmp_path, config, env=os.environ | OFFLINE)
    assert run.returncode == 0, run.stderr
    table = read_result(tmp_path, "studies/cutoff_table/calls.tsv")
    assert list(table["preprocessing"].unique())[-2:] == ["quantile-normalised log2", "RMA"]
    shares = read_result(tmp_path, "studies/spike_in/error_and_power.tsv")
    power = shares.query("measure == 'Power' and method == 'limma'")["share"]
    assert len(power) == 2 and power.nunique() == 1 and power.min() > 0.7
