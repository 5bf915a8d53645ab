"""degbench outside its clone: installed, as a module, under conda, and as Snakemake's report."""

import os
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
import yaml

from tests.support import CLEAN, ROOT, TUMOR, run_workflow

pytestmark = pytest.mark.slow

CONFIG = {"datasets": {"gland": {"source": str(CLEAN), "contrasts": {"tumor": TUMOR}}}}
# Root may write anywhere, unless it gives up this capability.
AS_USER = ["setpriv", "--inh-caps=-dac_override", "--bounding-set=-dac_override"] * (
    os.geteuid() == 0
)


def assert_genes_found(results):
    genes = pd.read_csv(results / "datasets/gland/tumor/genes.tsv", sep="\t")
    assert 20 <= (genes["fdr"] < 0.05).sum() <= 30
    assert genes["probe"][0] in (results / "report.html").read_text()


@pytest.mark.parametrize("form", ["wheel", pytest.param("git", marks=pytest.mark.exhaustive)])
def test_a_read_only_installation(tmp_path, form):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    pip, source = [tmp_path / "env/bin/pip", "--quiet"], f"git+{ROOT.as_uri()}"
    if form == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        (source,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", "-c", ROOT / "envs/requirements.txt", source], check=True)
    (package,) = tmp_path.glob("env/lib/*/site-packages/degbench")
    assert (package / "py.typed").exists()
    subprocess.run(["chmod", "-R", "a-w", package], check=True)
    assert subprocess.run([*AS_USER, "touch", package / "probe"], capture_output=True).returncode

    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    options = {
        "program": [*AS_USER, tmp_path / "env/bin/degbench"],
        "env": env | {"PATH": os.defpath},
    }
    example = run_workflow(tmp_path, None, "--directory", "example", **options)
    assert example.returncode == 0, example.stderr
    assert "3,144 of 12,558 probes" in example.stderr

    shutil.copy(CLEAN, tmp_path / "series.txt.gz")
    own = {"datasets": {"gland": {"source": "series.txt.gz", "contrasts": {"tumor": TUMOR}}}}
    run = run_workflow(tmp_path, own, "--directory", "own", **options)
    assert run.returncode == 0, run.stderr
    assert_genes_found(tmp_path / "own/results")
    assert not (tmp_path / "own/results/datasets/leukaemia").exists()


def run_snakemake(directory, *arguments):
    command = [sys.executable, "-m", "snakemake", "--cores", "2", *map(str, arguments)]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


USER_RULE = """
rule top_gene:
    input:
        "expression/results/datasets/gland/tumor/genes.tsv",
    output:
        "top.tsv",
    shell:
        "head -2 {input} > {output}"
"""
RELEASED_HANDLER = "\n\nonsuccess:\n    expression.onsuccess()\n"


@pytest.mark.parametrize("handlers", ["", RELEASED_HANDLER], ids=["none", "released"])
def test_as_a_module(tmp_path, handlers):
    manual = (ROOT / "docs/cluster.md").read_text().split("## Inside another workflow")[1]
    snakefile = manual.split("```python\n")[1].split("```")[0] + handlers + USER_RULE
    (tmp_path / "Snakefile").write_text(snakefile.replace("path/to/degbench", str(ROOT)))

    def write_config(contrast, **datasets):
        datasets["gland"] = {"source": str(CLEAN), "contrasts": {"tumor": contrast}}
        settings = {"datasets": datasets, "calibration": {"enabled": False}}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump({"other": 1, "degbench": settings}))

    def get_top_change():
        run = run_snakemake(tmp_path, "top.tsv")
        assert run.returncode == 0, run.stderr
        return pd.read_csv(tmp_path / "top.tsv", sep="\t")["log2_fold_change"][0]

    results = tmp_path / "expression/results"
    write_config(TUMOR, late={"source": "late.txt.gz", "contrasts": {"tumor": TUMOR}})
    run = run_snakemake(tmp_path, "expression_all")
    assert run.returncode == 1 and run.stderr.count("FAILED late") == 1, run.stderr
    assert_genes_found(results)
    shutil.copy(CLEAN, tmp_path / "late.txt.gz")
    assert run_snakemake(tmp_path, "expression_all").returncode == 0

    change = get_top_change()
    write_config(TUMOR | {"reference": "tumor", "test": "normal"})
    assert get_top_change() == pytest.approx(-change) and abs(change) > 1
    assert not (results / "report.html").exists()


def test_two_modules_each_remove_their_stale_results(tmp_path):
    template = """
module {0}:
    snakefile: "{1}/Snakefile"
    config: config["{0}"]
    prefix: "{0}"

use rule * from {0} as {0}_*
"""
    modules = "".join(template.format(name, ROOT) for name in ("one", "two"))
    (tmp_path / "Snakefile").write_text(f'configfile: "config.yaml"\n{modules}')
    for value, status in (("tumor", 0), ("typo", 1)):
        dataset = {"source": str(CLEAN), "contrasts": {"c": TUMOR | {"test": value}}}
        settings = {"datasets": {"d": dataset}, "calibration": {"enabled": False}}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump({"one": settings, "two": settings}))
        run = run_snakemake(tmp_path, "one_all", "two_all")
        assert (run.returncode, run.stderr.count("FAILED d/c")) == (status, 2 * status), run.stderr
        assert len(list(tmp_path.glob("*/results/datasets/d/c/genes.tsv"))) == 2 - 2 * status


def test_under_conda(tmp_path):
    run = run_workflow(tmp_path, CONFIG, "--sdm", "conda")
    assert run.returncode == 0, run.stderr
    assert_genes_found(tmp_path / "results")
    # Snakemake lends the jobs its own packages, which would hide one that the environment lacks.
    (python,) = tmp_path.glob(".snakemake/conda/*/bin/python")
    imports = (
        "import degbench.api.output, degbench.api.calibration, GEOparse, python_calamine, rdata"
    )
    subprocess.run([python, "-E", "-c", imports], cwd=ROOT, check=True)


@pytest.mark.parametrize("snakefile", ["Snakefile", "workflow/Snakefile"])
def test_plain_snakemake_and_its_report(tmp_path, snakefile):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(CONFIG | {"calibration": {"enabled": False}}))
    common = ["--configfile", "c.yaml", "--snakefile", ROOT / snakefile]
    for more in ([], ["--report", "report.zip"]):
        run = run_snakemake(tmp_path, *common, *more)
        assert run.returncode == 0, run.stderr
    with zipfile.ZipFile(tmp_path / "report.zip") as archive:
        page = archive.read("report/report.html").decode()
        assert any(name.endswith("volcano.svg") for name in archive.namelist())
    assert '"Datasets": {"gland, tumor"' in page and "Each bar counts the genes" in page
