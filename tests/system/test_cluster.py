"""The example, with its reduced simulations, gives the same bytes however it is run."""

import html
import subprocess

import pytest

import degbench
from tests.support import CLEAN, ON_SLURM, TUMOR, list_differences, read_result_tables, run_workflow

pytestmark = [pytest.mark.slow, pytest.mark.slurm]


def run_example(directory, *arguments):
    run = run_workflow(directory, None, *arguments)
    assert run.returncode == 0, run.stderr
    return read_result_tables(directory)


@pytest.fixture(scope="module")
def on_two_cores(tmp_path_factory):
    tables = run_example(tmp_path_factory.mktemp("two"), "--cores=2")
    assert {"datasets/leukaemia/lineage/calibration.tsv", "studies/fdr_simulation/bias.tsv"} < set(
        tables
    )
    return tables


@pytest.mark.exhaustive
def test_through_slurm(tmp_path, on_two_cores):
    assert list_differences(run_example(tmp_path, *ON_SLURM), on_two_cores) == []
    jobs = subprocess.check_output(
        ["squeue", "--noheader", "--states=all", "--format=%T"], text=True
    )
    assert set(jobs.split()) == {"COMPLETED"}


def test_a_small_run_through_slurm_equals_a_local_one_and_verifies(tmp_path):
    config = {
        "datasets": {
            "d": {"source": str(CLEAN), "contrasts": {"c": TUMOR | {"sensitivity": True}}}
        },
        "calibration": {"draws": 200, "power_draws": 2, "sizes": [2, 3], "genes": 100},
        "studies": {"gene_lists": {"data": "d/c", "methods": ["welch", "limma"]}},
    }
    tables = []
    for name, arguments in (("local", []), ("cluster", ON_SLURM)):
        (directory := tmp_path / name).mkdir()
        run = run_workflow(directory, config, *arguments)
        assert run.returncode == 0, run.stderr
        tables.append(read_result_tables(directory))
    assert list_differences(*tables) == [] and degbench.verify_run(directory)
    assert "Nothing to be done" in run_workflow(directory, config).stderr


def test_a_failed_contrast_leaves_the_other_and_names_its_cause(tmp_path):
    contrasts = {"good": TUMOR, "typo": TUMOR | {"test": "tumour"}}
    config = {"datasets": {"d": {"source": str(CLEAN), "contrasts": contrasts}}}
    run = run_workflow(tmp_path, config, *ON_SLURM)
    cause = "no sample has 'tumour'"
    assert run.returncode == 1 and f"FAILED d/typo: `test`: {cause}" in run.stderr, run.stderr
    assert {name.split("/")[2] for name in read_result_tables(tmp_path)} == {"good"}
    page = html.unescape((tmp_path / "results/report.html").read_text())
    assert cause in page and "qz0012_at" in page


@pytest.mark.exhaustive
def test_on_one_core(tmp_path, on_two_cores):
    assert list_differences(run_example(tmp_path, "--cores=1"), on_two_cores) == []
