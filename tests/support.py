"""Paths, markers and helpers that tests share."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from tests.servers import serve_directory

ROOT = Path(__file__).parent.parent
DATA = Path(__file__).parent / "data"
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the directory of real GEO files (../shared) is absent"
)
TUMOR = {"by": "disease state", "reference": "normal", "test": "tumor"}
CLEAN = DATA / "cases/clean/GSE9000001_series_matrix.txt.gz"
# The test cluster has no accounting database, and may be polled often.
ON_SLURM = [
    *("--workflow-profile=slurm", "--slurm-status-command=squeue", "--slurm-no-account"),
    *("--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"),
]


def mark_exhaustive(values, routine):
    """Parameters of which CI runs only those in `routine`."""
    return [v if v in routine else pytest.param(v, marks=pytest.mark.exhaustive) for v in values]


def write_study(directory, values, groups, **fields):
    """Save genes × samples with a sheet. Returns the arguments that compare group b with a."""
    samples = [f"s{index}" for index in range(len(groups))]
    probes = pd.Index([f"g{index}" for index in range(len(values))], name="probe")
    pd.DataFrame(values, probes, samples).to_csv(directory / "matrix.tsv", sep="\t")
    sheet = pd.DataFrame({"sample": samples, "group": list(groups), **fields})
    sheet.to_csv(directory / "sheet.tsv", sep="\t", index=False)
    files = [directory / "matrix.tsv", "--samples", directory / "sheet.tsv"]
    return [*files, "--by", "group", "--reference", "a", "--test", "b"]


def run_workflow(
    directory, config=None, *arguments, program=(sys.executable, "-m", "degbench"), **options
):
    """Run in `directory`, with `config` saved there as its configuration.

    Calibration, which takes the most time, is off unless `config` sets it.
    """
    if config is not None:
        config = {"calibration": {"enabled": False}} | config
        (directory / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        arguments = ("--configfile", "config.yaml", *arguments)
    command = [*program, "run", *map(str, arguments)]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, **options)


def list_finished_rules(run):
    """The rules of the jobs that a run finished, in alphabetical order."""
    return sorted(set(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", run.stderr)) - {"all"})


def read_result_tables(directory):
    """The bytes of every result table but the run times."""
    results = directory / "results"
    return {
        path.relative_to(results).as_posix(): path.read_bytes()
        for path in results.rglob("*.tsv*")
        if "intermediate" not in path.parts and "run_times" not in str(path)
    }


def list_differences(actual, expected):
    return sorted(name for name in actual | expected if actual.get(name) != expected.get(name))


def serve_clean_series(directory):
    """A loopback GEO that holds the clean case as GSE9000001."""
    matrices = directory / "geo/series/GSE9000nnn/GSE9000001/matrix"
    matrices.mkdir(parents=True)
    shutil.copy(CLEAN, matrices)
    return serve_directory(directory)


def build_kill_environment(log_pattern, library=ROOT):
    """Return an environment that kills the jobs whose log matches, as a memory limit would."""
    paths = os.pathsep.join(map(str, [library, ROOT / "tests/fault_injection"]))
    return os.environ | {"KILL_JOBS": log_pattern, "PYTHONPATH": paths}


def copy_workflow(directory):
    directory.mkdir()
    for name in ("degbench", "rules", "scripts", "profiles", "envs", "Snakefile"):
        (ROOT / name).copy(directory / name)
    return directory


def snapshot_files(directory):
    """Return the modification time of each file, outside Snakemake's own directory."""
    paths = (path for path in directory.rglob("*") if ".snakemake" not in path.parts)
    return {
        path.relative_to(directory).as_posix(): path.stat().st_mtime_ns
        for path in paths
        if path.is_file()
    }
