"""The lock file, the manifest and archives, on real runs of the workflow."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

import degbench
from degbench.provenance.manifest import Manifest
from tests.provenance.support import REVISED, invoke_command, read_members, write_consistent_zip
from tests.sources.support import ACCESSION, ANNOT, ANNOT_PATH, MATRIX, MATRIX_PATH
from tests.support import CLEAN, ROOT, TUMOR, list_finished_rules, run_workflow

pytestmark = pytest.mark.slow

GENES = "results/datasets/d/c/genes.tsv"


def build_config(contrast=TUMOR, **dataset):
    return {"datasets": {"d": {"source": ACCESSION, "contrasts": {"c": contrast}} | dataset}}


def run_successfully(directory, config, *arguments):
    run = run_workflow(directory, config, *arguments)
    assert run.returncode == 0, run.stderr
    return list_finished_rules(run)


@pytest.fixture
def directory(tmp_path):
    (directory := tmp_path / "run").mkdir()
    return directory


@pytest.fixture
def original(directory, start_mirror, publish_file, write_file, cache_directory):
    """The gene table of a run whose download is then deleted, and revised on the server."""
    start_mirror()
    run_successfully(directory, build_config(), GENES)
    genes = (directory / GENES).read_bytes()
    shutil.rmtree(cache_directory)
    publish_file(write_file(REVISED), MATRIX_PATH)
    return genes


def test_a_revision_stops_one_data_set_and_loses_nothing(directory, original):
    run = run_workflow(directory, build_config(), "download", GENES)
    assert run.returncode == 1 and f"FAILED d: {MATRIX} is locked" in run.stderr
    assert (directory / GENES).read_bytes() == original

    config = build_config(normalize="none")
    config["datasets"]["local"] = {"source": str(CLEAN), "contrasts": {"c": TUMOR}}
    run = run_workflow(directory, config, GENES, other := GENES.replace("/d/", "/local/"))
    assert run.returncode == 1 and "degbench downloads --accept" in run.stderr
    (backup,) = directory.glob("superseded/*")
    assert str(backup) in run.stderr and not (directory / GENES).exists()
    assert (backup / "datasets/d/c/genes.tsv").read_bytes() == original
    manifest = Manifest.load(directory)
    assert manifest.failures == ["d"] and {GENES, other} & set(manifest.outputs) == {other}
    with pytest.raises(degbench.InputError, match=r"incomplete \(d failed"):
        degbench.archive_run(directory, directory / "run.zip")
    assert "records failures: d" in str(degbench.verify_run(directory))

    degbench.check_downloads(directory, accept=True)
    run_successfully(directory, config, GENES)
    assert (directory / GENES).read_bytes() != original


def test_without_the_lock_file_a_revision_is_named_and_the_results_are_kept(directory, original):
    degbench.load_dataset(ACCESSION)  # another project, which shares the cache
    assert degbench.verify_run(directory)
    (directory / "downloads.lock.json").unlink()
    run = run_workflow(directory, build_config(), GENES)
    assert f"Revised since the last run: {MATRIX}" in run.stderr
    (backup,) = directory.glob("superseded/*/datasets/d/c/genes.tsv")
    assert backup.read_bytes() == original != (directory / GENES).read_bytes()


def test_a_local_input_is_followed_by_content_and_its_loss_costs_no_result(directory):
    (path := directory / "series.txt").write_bytes(text := gzip.decompress(CLEAN.read_bytes()))
    config, status = build_config(source="series.txt"), path.stat()
    run_successfully(directory, config, GENES)
    path.write_bytes(text.replace(b"\t7.", b"\t6.", 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "prepare" in run_successfully(directory, config, GENES)
    assert degbench.verify_run(directory) and not (directory / "superseded").exists()
    genes = (directory / GENES).read_bytes()
    path.unlink()
    assert run_workflow(directory, config, GENES).returncode == 1
    assert [p.read_bytes() for p in directory.glob("superseded/*/*/d/c/genes.tsv")] == [genes]


def test_restored_results_of_other_settings_are_made_again(directory):
    welch, default = (build_config(TUMOR | c, source=str(CLEAN)) for c in ({"method": "welch"}, {}))
    run_successfully(directory, welch, GENES)
    backup = shutil.copytree(directory / "results", directory / "backup")
    run_successfully(directory, default, GENES)
    expected = (directory / GENES).read_bytes()
    shutil.rmtree(directory / "results")
    backup.move(directory / "results")
    assert run_successfully(directory, default, GENES) == ["test_genes", "write_genes"]
    assert (directory / GENES).read_bytes() == expected


def test_a_module_archives_a_series_that_verifies_offline(
    directory, start_mirror, publish_file, cache_directory, tmp_path
):
    publish_file(ANNOT, ANNOT_PATH)
    server = start_mirror()
    shutil.copy(ROOT / "example/my_test.py", directory)
    config = build_config() | {"plugins": "my_test.py", "calibration": {"enabled": False}}
    config["studies"] = {"run_times": {"replicates": 2, "genes": 300, "methods": ["welch"]}}
    (directory / "Snakefile").write_text(
        f'module m:\n    snakefile: "{ROOT}/Snakefile"\n    config: config\n    prefix: "out"\n'
        "use rule * from m as m_*\n"
    )
    (directory / "config.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", "out/results/manifest.json", "--cores=2"]
    for expected in ("Report: ", "Nothing to be done"):
        run = subprocess.run(
            [*command, "--configfile=config.yaml"], cwd=directory, capture_output=True, text=True
        )
        assert run.returncode == 0 and expected in run.stderr, run.stderr
    assert set(Manifest.load(directory / "out").downloads) == {MATRIX, ANNOT.name}
    degbench.archive_run(directory / "out", path := tmp_path / "run.zip")
    for used in (directory, cache_directory):
        shutil.rmtree(used)
    server.requests.clear()

    # With consistent checksums, only the rerun can find the changed digit.
    members = read_members(path)
    assert not [name for name, content in members.items() if bytes(tmp_path) in content]
    manifest = json.loads(members["results/manifest.json"])
    members[GENES] = members[GENES].replace(b"\t7.", b"\t6.", 1)
    manifest["outputs"][GENES] = hashlib.sha256(members[GENES]).hexdigest()
    write_consistent_zip(path, members, manifest)
    assert list(degbench.verify_run(path, run_plugins=True).differences) == [GENES]
    assert server.requests == [] and not cache_directory.exists()


def test_the_example_verifies(directory, tmp_path):
    names = yaml.safe_load((ROOT / "config/config.yaml").read_text())["studies"]
    studies = json.dumps({name: {"replicates": 2} for name in names})
    overrides = ["calibration={enabled: false}", "permutations=20", f"studies={studies}"]
    run_successfully(directory, None, "--config", *overrides)
    manifest = Manifest.load(directory)
    assert (manifest.seed, manifest.environment.version) == (1, degbench.__version__)
    assert manifest.configuration["datasets"]["leukaemia"]["normalize"] == "auto"
    assert manifest.decisions["leukaemia/lineage"]["normalize"] == "none"
    path = tmp_path / "run.zip"
    assert invoke_command("archive", directory, "-o", path).exit_code == 0
    shutil.rmtree(directory)
    for name, content in read_members(path).items():
        assert bytes(tmp_path) not in content and bytes(ROOT / "example") not in content, name
    result = invoke_command("verify", path)
    assert result.exit_code == 0 and "tolerance of 1e-06" in result.stdout, result.output
