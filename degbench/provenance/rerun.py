"""Run an unpacked archive again, offline, and compare the tables."""

import os
import re
import subprocess
import sys
from pathlib import Path

from degbench.common.errors import InputError
from degbench.common.files import get_clone_variables
from degbench.provenance.checksums import DOWNLOAD_DIRECTORY
from degbench.provenance.manifest import Manifest
from degbench.provenance.tables import compare_tables
from degbench.settings.workflow import WorkflowSettings
from degbench.sources.download.lock import LOCK_NAME
from degbench.sources.download.transfer import OFFLINE_VARIABLE

_RUN_TIMES = re.compile(r"results/(studies/run_times/|papers/run_times\.)")


def list_comparable_tables(manifest: Manifest) -> list[str]:
    tables = (name for name in manifest.outputs if name.endswith((".tsv", ".tsv.gz")))
    return [name for name in tables if not _RUN_TIMES.match(name)]


def rerun_archive(unpacked: Path, settings: WorkflowSettings, directory: Path) -> None:
    """Run in the new `directory`, where Snakemake finds no profile or module of the archive's."""
    directory.mkdir()
    (unpacked / LOCK_NAME).copy_into(directory)
    (directory / "config.yaml").write_text(settings.anchor_paths(unpacked).format_yaml())
    environment = {key: value for key, value in os.environ.items() if key != "SNAKEMAKE_PROFILE"}
    environment |= get_clone_variables()
    environment |= {"DEGBENCH_CACHE": str(unpacked / DOWNLOAD_DIRECTORY), OFFLINE_VARIABLE: "1"}
    command = [sys.executable, "-m", "degbench", "run", "--configfile=config.yaml"]
    run = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    if run.returncode:
        causes = re.findall(r"(?m)^FAILED .*", run.stderr) or run.stderr.splitlines()[-5:]
        raise InputError("\n".join(["The archive's rerun failed:", *causes]))


def compare_results(unpacked: Path, directory: Path, tolerance: float) -> dict[str, str]:
    stored, rerun = Manifest.load(unpacked), Manifest.load(directory)
    differences = {
        name: compare_tables(unpacked / name, directory / name, tolerance)
        if name in rerun.outputs
        else "was not written by the rerun"
        for name in list_comparable_tables(stored)
    }
    if stored.environment.version == rerun.environment.version:  # a later one may write more
        unlisted = set(list_comparable_tables(rerun)) - set(differences)
        differences |= dict.fromkeys(sorted(unlisted), "is missing from the manifest")
    return {name: problem for name, problem in differences.items() if problem}
