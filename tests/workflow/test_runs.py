"""The workflow as users run it, on a small series served from loopback."""

import os
import re
import shutil
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from degbench.common.tables import read_table
from degbench.methods.registry import BUILT_IN_METHODS
from tests.support import (
    CLEAN,
    ROOT,
    TUMOR,
    list_finished_rules,
    run_workflow,
    serve_clean_series,
    write_study,
)


def build_config(**changes):
    return {
        "datasets": {"gland": {"source": "GSE9000001", "contrasts": {"tumor": TUMOR | changes}}}
    }


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    with serve_clean_series(tmp_path / "mirror") as server:
        monkeypatch.setenv("DEGBENCH_GEO_URL", f"{server}/geo")
        monkeypatch.setenv("DEGBENCH_CACHE", str(tmp_path / "cache"))
        yield server


@pytest.mark.slow
def test_a_failure_costs_nothing_else_and_is_tried_again(tmp_path, mirror):
    settings = build_config()
    settings["datasets"]["gland"]["contrasts"]["typo"] = TUMOR | {"test": "tumour"}
    settings["datasets"]["late"] = {"source": "late.txt.gz", "contrasts": {"tumor": TUMOR}}
    run = run_workflow(tmp_path, settings)
    assert run.returncode == 1 and "Traceback" not in run.stderr
    assert run.stderr.count("FAILED") == 2
    results = tmp_path / "results/datasets"
    assert [path.parent for path in results.rglob("genes.tsv")] == [results / "gland/tumor"]
    methods = pd.read_csv(results / "gland/tumor/methods.tsv.gz", sep="\t")
    assert set(methods["method"]) == {
        name
        for name, method in BUILT_IN_METHODS.items()
        if method.runs_by_default and not method.needs_counts
    }
    assert methods["fdr"].between(0, 1).all()
    page = (tmp_path / "results/report.html").read_text()
    assert "late.txt.gz" in page and "tumour" in page and "qz0012_at" in page

    shutil.copy(CLEAN, tmp_path / "late.txt.gz")
    del settings["datasets"]["gland"]["contrasts"]["typo"]
    assert run_workflow(tmp_path, settings).returncode == 0
    tables = [(results / name / "tumor/genes.tsv").read_bytes() for name in ("gland", "late")]
    assert tables[0] == tables[1]
    assert "tumour" not in (tmp_path / "results/report.html").read_text()


@pytest.mark.slow
def test_a_change_reruns_what_it_affects_and_no_download(tmp_path, mirror):
    clone = tmp_path / "clone"
    for name in ("degbench", "rules", "scripts", "profiles", "envs"):
        shutil.copytree(ROOT / name, clone / name)
    shutil.copy(ROOT / "Snakefile", clone)

    def list_rerun_rules(settings):
        environment = os.environ | {"PYTHONPATH": str(clone)}
        run = run_workflow(
            tmp_path, settings, program=(sys.executable, "-m", "degbench"), env=environment
        )
        assert run.returncode == 0, run.stderr
        return list_finished_rules(run)

    assert "fetch" in list_rerun_rules(build_config())
    requests = len(mirror.requests)
    directory = tmp_path / "results/datasets/gland/tumor"
    (directory / "my notes.txt").write_text("keep me")
    for path in clone.rglob("*.py"):
        path.touch()
    assert list_rerun_rules(build_config()) == []

    with (clone / "degbench/report/html/templates/page.html").open("a") as template:
        template.write("<!-- edited -->")
    assert list_rerun_rules(build_config()) == ["manifest", "report"]
    with (clone / "degbench/methods/statistics/rvm.py").open("a") as module:
        module.write("# edited\n")
    assert {"test_genes", "report"} <= (again := set(list_rerun_rules(build_config())))
    assert not {"fetch", "prepare"} & again

    (directory / "genes.tsv").unlink()
    assert "write_genes" in list_rerun_rules(build_config()) and (directory / "genes.tsv").exists()
    assert "prepare" not in list_rerun_rules(build_config(method="golub"))
    assert pd.read_csv(directory / "genes.tsv", sep="\t")["p_value"].isna().all()
    assert (directory / "my notes.txt").read_text() == "keep me"
    assert len(mirror.requests) == requests


def test_an_unknown_key_stops_the_run_before_it_starts(tmp_path):
    run = run_workflow(tmp_path, build_config(adjust="age"))
    assert run.returncode == 1 and "Traceback" not in run.stderr
    assert "unknown key 'adjust' (did you mean 'adjust_for'?)" in run.stderr
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_users_text_stays_text(tmp_path):
    labels = ['=SUM(A1) <b>"x"</b> $a_$', "../up/</script>'$(id)'"]
    values = np.random.default_rng(0).normal(0, 0.3, (250, 8)) + np.linspace(5, 12, 250)[:, None]
    values[0, 4:] += 4
    write_study(tmp_path, values, np.repeat(labels, 4), batch=["=1", "@2"] * 4)
    symbol = '=HYPERLINK("x") <img src=x> $\\frac$'
    pd.DataFrame({"probe": ["g0"], "symbol": [symbol]}).to_csv(
        tmp_path / "symbols.csv", index=False
    )
    contrast = {"by": "group", "reference": labels[0], "test": labels[1], "adjust_for": "batch"}
    files = {"source": "matrix.tsv", "samples": "sheet.tsv", "annotation": "symbols.csv"}
    run = run_workflow(tmp_path, {"datasets": {"d": files | {"contrasts": {"c": contrast}}}})
    assert run.returncode == 0, run.stderr

    results = tmp_path / "results"
    assert all(re.fullmatch(r"[\w., -]+", path.name) for path in results.rglob("*"))
    page = (results / "report.html").read_text()
    assert not any(raw in page for raw in ('<b>"x"', "<img src=x>", "up/</script>"))
    assert "&lt;img src=x&gt;" in page and "Welch (unadjusted)" in page
    volcano = "".join(
        ElementTree.parse(results / "datasets/d/c/figures/volcano.svg").getroot().itertext()
    )
    assert "$a_$" in volcano and "=HYPERLINK" in volcano
    for path in (results / "datasets").rglob("*.tsv*"):
        cells = pd.read_csv(path, sep="\t", header=None, dtype=str).stack().dropna()
        assert not cells.str.match("[=@]").any(), path
    assert read_table(results / "datasets/d/c/gene_level.tsv")["symbol"].tolist() == [symbol]
