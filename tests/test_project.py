"""Rules about the project itself."""

import ast
import re
import subprocess
import sys
import tomllib
from itertools import chain

import yaml

from degbench.methods.registry import BUILT_IN_METHODS
from tests.support import ROOT


def iterate_nodes(package, kind):
    for path in (ROOT / "degbench" / package).rglob("*.py"):
        yield from (
            (path, node) for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, kind)
        )


def test_studies_name_methods_only_in_the_papers_claims():
    naming = {
        path.name
        for path, node in chain(
            *(iterate_nodes(name, ast.Constant) for name in ("studies", "calibration"))
        )
        if node.value in BUILT_IN_METHODS.keys() - {"fold_change"}
    }
    assert naming == {"claims.py", "checks.py", "published.py"}


def test_the_conda_environment_has_the_projects_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    environment = yaml.safe_load((ROOT / "envs/degbench.yaml").read_text())
    python, _, packages = environment["dependencies"]
    assert environment["channels"] == ["conda-forge"]
    assert python == f"python {project['requires-python']}"
    assert packages["pip"] == [name for name in project["dependencies"] if "snakemake" not in name]


def test_planning_imports_no_numerical_library():
    modules = re.findall(
        r"^from (degbench\S+) import", (ROOT / "rules/common.smk").read_text(), re.M
    )
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert "degbench.pipeline.handlers" in imported and "numpy" not in imported


def test_the_cluster_profile_keeps_the_default_behaviour():
    default, slurm = (
        yaml.safe_load((ROOT / "profiles" / name / "config.yaml").read_text())
        for name in ("default", "slurm")
    )
    assert slurm | default == slurm


def test_links_in_the_manual_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[ce]*/README.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    ]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
