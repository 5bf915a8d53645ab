"""Real sequencing studies, from the configuration that `inspect` suggests to a report."""

import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

from degbench.cli.commands import main
from tests.servers import serve_directory
from tests.support import SHARED, needs_shared, run_workflow


@needs_shared
@pytest.mark.slow
def test_suggested_configurations_run_to_a_report(tmp_path, monkeypatch):
    archive = SHARED / "mirror/geo/series/GSE63nnn/GSE63310/suppl/GSE63310_RAW.tar"
    sources = {name: [name] for name in ("GSE164073", "GSE201926", "GSE60450")}
    sources["GSE63310"] = [str(archive), f"--samples={SHARED}/data/counts/GSE63310_samples.tsv"]
    datasets = {}
    with serve_directory(SHARED / "mirror") as server:
        monkeypatch.setenv("DEGBENCH_GEO_URL", f"{server}/geo")
        monkeypatch.setenv("DEGBENCH_CACHE", str(tmp_path / "cache"))
        for name, arguments in sources.items():
            output = CliRunner().invoke(main, ["inspect", *arguments]).stdout
            config = yaml.safe_load(output[output.index("# Save from here on") :])
            (datasets[name],) = config["datasets"].values()
        run = run_workflow(tmp_path, {"datasets": datasets, "permutations": 20})
    assert run.returncode == 0, run.stderr
    page = (tmp_path / "results/report.html").read_text()
    assert page.count("Read counts for") == 4 and "The mean-variance trend" in page
    assert "poor libraries: GSM6081175" in page
    for name in sources:
        methods = pd.read_csv(tmp_path / f"results/datasets/{name}/main/methods.tsv.gz", sep="\t")
        assert {"voom", "quasi_likelihood", "joint_t"} <= set(methods["method"])
