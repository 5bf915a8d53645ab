"""What the release stored runs on this version, offline, and gives the same tables."""

import io
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.support import (
    CLEAN,
    ROOT,
    TUMOR,
    read_result_tables,
    run_workflow,
    serve_clean_series,
    snapshot_files,
)

pytestmark = pytest.mark.slow

RELEASE = "d622c25"
SMALL = {"replicates": 2, "jobs": 1, "sizes": 3}
CONTRASTS = {"tumor": TUMOR, "adjusted": TUMOR | {"adjust_for": "age"}}
CONFIG = {
    "plugins": "my_test.py",
    "datasets": {
        "remote": {"source": "GSE9000001", "contrasts": CONTRASTS},
        "local": {
            "source": "series.txt.gz",
            "samples": "results/my sheet.csv",
            "contrasts": {"three": {"by": "dose", "groups": ["a", "b", "c"], "method": "limma"}},
        },
    },
    "calibration": {"draws": 200, "power_draws": 2, "sizes": [3, 8]},
    "studies": {
        "ranking_simulation": SMALL,
        "fdr_simulation": SMALL,
        "power_simulation": SMALL | {"genes": 300},
        "resampling": SMALL | {"data": "remote/tumor"},
        "gene_lists": {"data": "remote/tumor"},
        "cutoff_table": {"data": "remote/tumor"},
    },
}


# A contrast's other tables compare or calibrate the methods, of which there are now more.
STABLE_TABLES = r"/(genes|gene_level|methods|pairwise|prepared|design|samples|top_values)\.tsv"
# Verdicts have a basis, and false-positive rates have one criterion.
CHANGED_STUDY_COLUMNS = {
    "claims.tsv": ["verdict", "basis", "observed", "criterion"],
    "claim_parts.tsv": ["verdict", "basis"],
    "error_and_power.tsv": ["mark"],
    "table3.tsv": ["false_positives_small", "false_positives_large"],
}


def list_changed_columns(name):
    """See the changelog: F tests have no interval, and discrete scores have another FDR."""
    if changed_columns := CHANGED_STUDY_COLUMNS.get(name.rpartition("/")[2]):
        return changed_columns
    intervals = ["standard_error", "ci_low", "ci_high"] * ("/three/" in name)
    return ["supporting_methods", *intervals, *["fdr"] * name.endswith("methods.tsv.gz")]


def install_release(directory):
    directory.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=directory, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", directory]
    subprocess.run([*pip, "tenacity"], check=True)  # only the release needs it
    return directory


def parse_table(name, content):
    return pd.read_csv(io.BytesIO(content), sep="\t", compression="gzip" if "gz" in name else None)


def test_a_released_directory_runs_offline(tmp_path, monkeypatch):
    release, directory = install_release(tmp_path / "release"), tmp_path / "project"
    (directory / "results").mkdir(parents=True)
    shutil.copy(CLEAN, directory / "series.txt.gz")
    shutil.copy(ROOT / "example/my_test.py", directory)
    rows = (f"GSM900000{index + 1:02},{'abc'[index % 3]}\n" for index in range(10))
    (directory / "results/my sheet.csv").write_text("sample,dose\n" + "".join(rows))
    monkeypatch.setenv("DEGBENCH_CACHE", str(directory / "cache"))
    with serve_clean_series(tmp_path / "mirror") as server:
        environment = {"PYTHONPATH": str(release), "DEGBENCH_GEO_URL": f"{server}/geo"}
        run = run_workflow(directory, CONFIG, env=os.environ | environment)
    assert run.returncode == 0, run.stderr
    assert list(directory.glob("results/**/.status"))
    for name in ("datasets/remote/tumor", "datasets/remote/tumor/figures", "studies/resampling"):
        (directory / "results" / name / "my notes.txt").write_text("keep me")

    def snapshot_user_files():
        files = snapshot_files(directory).items()
        owned = ("results", "logs", "downloads.lock", ".downloads.lock", "cache/partial")
        return {n: t for n, t in files if "my " in n or not n.startswith(owned)}

    tables, user_files = read_result_tables(directory), snapshot_user_files()
    run = run_workflow(directory, None, "--configfile", "config.yaml")
    assert run.returncode == 0, run.stderr
    assert snapshot_user_files() == user_files
    assert "GSE9000001_series_matrix" in (directory / "downloads.lock.json").read_text()
    assert not list(directory.glob("results/**/.status"))
    new_tables = read_result_tables(directory)
    expected_names = [name for name in tables if ".status" not in name]
    assert len(expected_names) > 90
    for name in expected_names:
        actual, expected = parse_table(name, new_tables[name]), parse_table(name, tables[name])
        assert set(expected) <= set(actual) or "intersections" in name, name
        if name.startswith("datasets") and not re.search(STABLE_TABLES, name):
            continue
        if name.endswith("methods.tsv.gz"):
            actual = actual[actual["method"].isin(expected["method"])].reset_index(drop=True)
        if "part" in actual:  # H10 has further parts, for comparison
            actual = actual[~actual["part"].str.contains("averaged over")].reset_index(drop=True)
        expected = expected.drop(columns=list_changed_columns(name), errors="ignore")
        assert_frame_equal(actual[expected.columns], expected, rtol=1e-8, atol=1e-12, obj=name)
