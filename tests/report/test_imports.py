import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("modules", "forbidden"),
    [
        ("html.page html.sections", "matplotlib degbench.report.figures"),
        ("figures.contrast figures.study", "matplotlib.pyplot jinja2 degbench.report.html"),
        ("figures.chart", "matplotlib"),
        ("figure_index", "numpy pandas pydantic"),
    ],
)
def test_modules_do_not_import_forbidden_packages(modules, forbidden):
    names = [f"degbench.report.{module}" for module in modules.split()]
    code = f"import sys, {', '.join(names)}; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert imported >= set(names)
    assert not imported & set(forbidden.split())
