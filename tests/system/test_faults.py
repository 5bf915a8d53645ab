"""After any fault, the next run gives the tables of an undisturbed one."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support import (
    TUMOR,
    list_differences,
    list_finished_rules,
    mark_exhaustive,
    read_result_tables,
    run_workflow,
    serve_clean_series,
    write_study,
)

pytestmark = pytest.mark.slow

CONFIG = {
    "datasets": {"gland": {"source": "GSE9000001", "contrasts": {"tumor": TUMOR}}},
    "studies": {"resampling": {"data": "gland/tumor", "sizes": 3, "replicates": 4, "jobs": 2}},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve_clean_series(tmp_path_factory.mktemp("mirror")) as address:
        yield address


def build_environment(server, cache):
    return os.environ | {"DEGBENCH_GEO_URL": f"{server}/geo", "DEGBENCH_CACHE": str(cache)}


@pytest.fixture(scope="module")
def undisturbed(server, tmp_path_factory):
    directory, start = tmp_path_factory.mktemp("undisturbed"), time.monotonic()
    run = run_workflow(directory, CONFIG, env=build_environment(server, directory / "cache"))
    assert run.returncode == 0, run.stderr
    return SimpleNamespace(
        directory=directory, tables=read_result_tables(directory), seconds=time.monotonic() - start
    )


def assert_recovers(directory, env, undisturbed):
    run = run_workflow(directory, CONFIG, env=env)
    assert run.returncode == 0, run.stderr
    assert list_differences(read_result_tables(directory), undisturbed.tables) == []
    assert (directory / "results/report.html").read_text().rstrip().endswith("</html>")


def assert_nothing_partial(directory, undisturbed):
    actual = read_result_tables(directory)
    assert list_differences(actual, {name: undisturbed.tables.get(name) for name in actual}) == []


def start_run(directory, env, undisturbed):
    shutil.copy(undisturbed.directory / "config.yaml", directory)
    command = [sys.executable, "-m", "degbench", "run", "--configfile", "config.yaml"]
    return subprocess.Popen(
        command, cwd=directory, env=env, start_new_session=True, stderr=subprocess.DEVNULL
    )


@pytest.mark.parametrize("twentieth", mark_exhaustive(range(20), range(2, 20, 4)))
def test_a_killed_run(tmp_path, server, undisturbed, twentieth):
    env = build_environment(server, tmp_path / "cache")
    process = start_run(tmp_path, env, undisturbed)
    time.sleep(undisturbed.seconds * (twentieth + random.Random(twentieth).random()) / 22)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert_nothing_partial(tmp_path, undisturbed)
    assert_recovers(tmp_path, env, undisturbed)


def test_a_run_killed_between_download_and_preparation(tmp_path, server, undisturbed):
    env = build_environment(server, tmp_path / "cache")
    process = start_run(tmp_path, env, undisturbed)
    while not list(tmp_path.glob(".snakemake/scripts/*prepare.py")):
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert list(tmp_path.glob("results/intermediate/downloads/fetch/*.json"))
    assert_recovers(tmp_path, env, undisturbed)
    assert list_finished_rules(run_workflow(tmp_path, CONFIG, env=env)) == []


@pytest.mark.parametrize("size", ["100k", "600k"])
def test_a_full_disk(tmp_path, server, undisturbed, size):
    results, env = tmp_path / "results", build_environment(server, tmp_path / "cache")
    results.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", results]).returncode:
        pytest.skip("a small file system cannot be mounted here")
    try:
        run = run_workflow(tmp_path, CONFIG, env=env)
        assert run.returncode != 0 and "No space left on device" in run.stderr
        assert "Traceback" not in run.stderr, run.stderr
        assert all(
            name.startswith("papers/") or undisturbed.tables[name] == table
            for name, table in read_result_tables(tmp_path).items()
        )
        subprocess.run(["mount", "-o", "remount,size=100m", results], check=True)
        assert_recovers(tmp_path, env, undisturbed)
    finally:
        subprocess.run(["umount", results], check=True)


def test_a_damaged_download(tmp_path, server, undisturbed):
    env = build_environment(server, tmp_path / "cache")
    assert run_workflow(tmp_path, CONFIG, "download", env=env).returncode == 0
    (cached,) = (tmp_path / "cache").glob("*_series_matrix.txt.gz")
    whole = cached.read_bytes()
    cached.write_bytes(whole[:4000] + bytes(100) + whole[4100:])
    assert_recovers(tmp_path, env, undisturbed)
    assert cached.read_bytes() == whole


def test_after_download_no_request_is_made(tmp_path, server, undisturbed):
    env = build_environment(server, tmp_path / "cache")
    assert run_workflow(tmp_path, CONFIG, "download", env=env).returncode == 0
    requests = len(server.requests)
    assert_recovers(tmp_path, env, undisturbed)
    assert len(server.requests) == requests


def test_two_runs_on_one_cache(tmp_path, server, undisturbed):
    env, directories = (
        build_environment(server, tmp_path / "cache"),
        [tmp_path / "a", tmp_path / "b"],
    )
    server.requests.clear()
    for directory in directories:
        directory.mkdir()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda directory: assert_recovers(directory, env, undisturbed), directories))
    assert sum(path.endswith("_series_matrix.txt.gz") for path in server.requests) == 1


def test_two_runs_in_one_directory(tmp_path, server, undisturbed):
    env = build_environment(server, tmp_path / "cache")
    first = start_run(tmp_path, env, undisturbed)
    while not (tmp_path / "results").exists() and first.poll() is None:
        time.sleep(0.1)
    second = run_workflow(tmp_path, None, "--configfile", "config.yaml", env=env)
    assert second.returncode == 1 and "another run" in second.stderr
    assert (
        first.wait() == 0
        and list_differences(read_result_tables(tmp_path), undisturbed.tables) == []
    )


@pytest.mark.parametrize(
    "change",
    mark_exhaustive(
        ["matrix", "sheet", "seed", "setting", "setting, records lost"],
        ["matrix", "setting, records lost"],
    ),
)
def test_a_change_leaves_nothing_stale(tmp_path, change):
    values, groups = np.random.default_rng(0).normal(8, 1, (250, 12)), "aaaaaabbbbbb"
    contrast = {"by": "group", "reference": "a", "test": "b"}
    dataset = {"source": "../matrix.tsv", "samples": "../sheet.tsv", "contrasts": {"c": contrast}}
    config = {"datasets": {"d": dataset}}

    def run_in(name):
        (directory := tmp_path / name).mkdir(exist_ok=True)
        assert run_workflow(directory, config).returncode == 0
        return read_result_tables(directory) | {
            "report": (directory / "results/report.html").read_bytes()
        }

    write_study(tmp_path, values, groups)
    before = run_in("reused")
    if change in ("matrix", "sheet"):
        times = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.tsv")}
        write_study(
            tmp_path, *((values[::-1], groups) if change == "matrix" else (values, groups[::-1]))
        )
        for path, then in times.items():  # the changed file looks older than the results
            os.utime(path, ns=(then, then - 10**12 * (path.stem == change)))
    elif change == "seed":
        config["seed"] = 2
    else:
        dataset["normalize"] = "quantile"
        if "lost" in change:
            shutil.rmtree(tmp_path / "reused/.snakemake")
    after = run_in("reused")
    assert list_differences(after, run_in("fresh")) == [] and after["report"] != before["report"]
