"""The rules' outputs are the files that users open."""

import os
import shutil

import numpy as np
import pytest

from degbench import verify_run
from degbench.provenance.manifest import Manifest
from tests.support import (
    CLEAN,
    TUMOR,
    build_kill_environment,
    list_finished_rules,
    run_workflow,
    serve_clean_series,
    snapshot_files,
    write_study,
)

CONTRAST = "results/datasets/d/c"


def build_config(contrast=TUMOR, **dataset):
    return {"datasets": {"d": {"source": str(CLEAN), "contrasts": {"c": contrast}} | dataset}}


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("finished")
    studies = {"gene_lists": {"data": "d/c", "methods": ["welch", "limma"]}}
    run = run_workflow(directory, build_config() | {"studies": studies})
    assert run.returncode == 0, run.stderr
    return directory


@pytest.fixture
def directory(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "copy", symlinks=True)


def test_every_result_can_be_requested_by_name(finished_run, tmp_path):
    names = [f"results/{name}" for name in snapshot_files(finished_run / "results")]
    names = [name for name in names if "intermediate" not in name]
    assert len(names) > 50
    run = run_workflow(tmp_path, None, "--configfile", finished_run / "config.yaml", "-n", *names)
    assert run.returncode == 0, run.stderr
    assert [path.name for path in tmp_path.iterdir()] == [".snakemake"]


def test_an_edited_table_is_out_of_date(directory):
    status = (table := directory / CONTRAST / "genes.tsv").stat()
    table.write_bytes(table.read_bytes().replace(b"7", b"8", 1))
    os.utime(table, ns=(status.st_atime_ns, status.st_mtime_ns))
    run = run_workflow(directory, None, "--configfile=config.yaml", "--dry-run")
    assert f"{CONTRAST}/genes.tsv is out of date" in run.stderr
    assert "write_genes" in run.stdout and "test_genes  " not in run.stdout
    assert list(verify_run(directory).differences) == [f"{CONTRAST}/genes.tsv"]


def test_a_requested_file_is_made_and_its_stale_dependents_are_removed(directory):
    config = build_config(TUMOR | {"method": "welch"})
    run = run_workflow(directory, config, f"{CONTRAST}/genes.tsv")
    assert list_finished_rules(run) == ["test_genes", "write_genes"]
    assert not (directory / "results/report.html").exists()
    manifest = Manifest.load(directory)
    assert not manifest.complete and manifest.decisions["d/c"]["method"] == "welch"
    assert f"{CONTRAST}/genes.tsv" in manifest.outputs and verify_run(directory)
    assert not snapshot_files(directory / CONTRAST / "figures")
    run = run_workflow(directory, config, "results/datasets/d/other/genes.tsv")
    assert run.returncode == 1 and "no 'other' under datasets.d.contrasts" in run.stderr


@pytest.mark.parametrize("option", ["--dry-run", "--lint"])
def test_a_dry_run_changes_nothing(directory, option):
    (directory / CONTRAST / "samples.tsv").unlink()
    shutil.rmtree(directory / ".snakemake")
    before = snapshot_files(directory)
    run = run_workflow(directory, None, "--configfile=config.yaml", "--config", "seed=2", option)
    assert run.returncode == 0, run.stderr
    assert snapshot_files(directory) == before


@pytest.mark.parametrize(
    ("key", "path"),
    [
        ("samples", f"{CONTRAST}/samples.tsv"),
        ("source", f"{CONTRAST}/../c/prepared.tsv.gz"),
        ("annotation", "link.tsv"),
    ],
)
def test_an_output_is_refused_as_an_input(directory, key, path):
    (directory / "link.tsv").symlink_to(f"{CONTRAST}/genes.tsv")
    before = snapshot_files(directory / "results")
    run = run_workflow(directory, build_config(**{key: path}))
    assert run.returncode == 1 and "one of the input files" in run.stderr, run.stderr
    assert snapshot_files(directory / "results") == before


@pytest.mark.slow
def test_a_killed_calibration_leaves_the_gene_table_and_is_run_again(directory):
    config = build_config() | {"calibration": {"enabled": True}}
    expected = (directory / CONTRAST / "genes.tsv").read_bytes()
    run = run_workflow(directory, config, env=build_kill_environment("calibrate"))
    assert run.returncode == 1 and "FAILED calibration of d/c" in run.stderr, run.stderr
    assert (directory / CONTRAST / "genes.tsv").read_bytes() == expected
    assert "calibration failed" in (directory / "results/report.html").read_text()
    assert Manifest.load(directory).failures == ["calibration of d/c"]
    assert list(verify_run(directory).differences) == ["results/manifest.json"]
    assert "calibrate" in run_workflow(directory, config, "--dry-run").stdout
    assert run_workflow(directory, build_config()).returncode == 0
    assert "calibration failed" not in (directory / "results/report.html").read_text()


@pytest.mark.slow
def test_a_killed_study_is_the_manifests_only_failure(directory):
    arguments = ["--configfile=config.yaml", "--forcerun=run_study"]
    run = run_workflow(directory, None, *arguments, env=build_kill_environment("run_study"))
    manifest = Manifest.load(directory)
    assert run.stderr.count("FAILED") == 1 and manifest.failures == ["gene_lists (d/c)"], run.stderr
    assert not manifest.complete and "results/report.html" in manifest.outputs
    assert list(verify_run(directory).differences) == ["results/manifest.json"]


@pytest.mark.slow
def test_results_outlive_the_cache_but_not_the_lock_file(tmp_path, monkeypatch):
    cache, config = tmp_path / "cache", build_config(source="GSE9000001")
    target = "results/intermediate/datasets/d/values.npy"
    monkeypatch.setenv("DEGBENCH_CACHE", str(cache))
    with serve_clean_series(tmp_path / "mirror") as server:
        monkeypatch.setenv("DEGBENCH_GEO_URL", f"{server}/geo")

        def list_rules(target):
            run = run_workflow(tmp_path, config, target)
            assert run.returncode == 0, run.stderr
            return list_finished_rules(run)

        assert list_rules(target) == ["fetch", "prepare"]
        shutil.rmtree(cache)
        assert list_rules(target) == []
        assert "fetch" in list_rules("download") and list(cache.glob("*_series_matrix.txt.gz"))
        assert list_rules(target) == []
        assert list_finished_rules(run_workflow(tmp_path, config, "download", target)) == [
            "download",
            "fetch",
        ]
        (lock := tmp_path / "downloads.lock.json").unlink()
        assert list_rules(target) == ["fetch", "prepare"] and lock.exists()


@pytest.mark.slow
def test_pair_tables_follow_the_groups(tmp_path):
    values = np.random.default_rng(0).normal(8, 1, (200, 12))
    matrix, _, sheet, *_ = write_study(tmp_path, values, "aaabbbcccddd")
    pairs = tmp_path / CONTRAST / "pairwise"
    for groups, target in (("abc", "c_minus_a.tsv"), ("abd", "d_minus_a.tsv")):
        contrast = {"by": "group", "groups": list(groups)}
        config = build_config(contrast, source=str(matrix), samples=str(sheet))
        run = run_workflow(tmp_path, config, f"{CONTRAST}/pairwise/{target}")
        assert run.returncode == 0, run.stderr
    names = sorted(path.name for path in pairs.iterdir())
    assert names == ["b_minus_a.tsv", "d_minus_a.tsv", "d_minus_b.tsv"]
