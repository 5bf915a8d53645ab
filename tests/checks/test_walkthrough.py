"""The referee's walk-through, run as the manual prints it."""

import os
import re
import subprocess
import sys
from textwrap import dedent

import pytest

from tests.servers import serve_directory
from tests.support import ROOT, SHARED, needs_shared

pytestmark = [needs_shared, pytest.mark.slow]


def test_from_an_accession_to_a_verdict(tmp_path):
    chapter = (
        (ROOT / "docs/walkthroughs.md").read_text().split("## I am a referee")[1].split("\n## ")[0]
    )
    blocks = re.findall(r"```(\w+)\n(.*?)```", chapter, re.DOTALL)
    assert [kind for kind, _ in blocks] == ["sh", "yaml", "sh", "text", "sh", "text"]
    (tmp_path / "example").symlink_to(ROOT / "example")
    function = f'degbench() {{ "{sys.executable}" -m degbench "$@"; }}\n'
    with serve_directory(SHARED / "mirror") as server:
        variables = {"DEGBENCH_GEO_URL": f"{server}/geo", "DEGBENCH_CACHE": f"{tmp_path}/cache"}
        for kind, text in blocks:
            if kind == "yaml":
                (tmp_path / "referee.yaml").write_text(dedent(text))
            elif kind == "sh":
                command = ["bash", "-ec", function + text]
                run = subprocess.run(
                    command,
                    cwd=tmp_path,
                    env=os.environ | variables,
                    capture_output=True,
                    text=True,
                )
                assert run.returncode == 0, run.stderr
            else:
                assert [x for x in map(str.strip, text.splitlines()) if x not in run.stderr] == []
    assert "GSM11815 left out" in (tmp_path / "referee/results/report.html").read_text()
