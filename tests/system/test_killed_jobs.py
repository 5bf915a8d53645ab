"""Each kind of job is killed after each kind of change, and no earlier result may remain."""

import gzip
import re
import shutil

import pytest
from pandas.testing import assert_frame_equal

import degbench
from degbench.common.tables import read_table
from tests.support import (
    CLEAN,
    ON_SLURM,
    ROOT,
    build_kill_environment,
    copy_workflow,
    mark_exhaustive,
    run_workflow,
    serve_clean_series,
    snapshot_files,
)

pytestmark = pytest.mark.slow

# Each data set or contrast is named after the job that is killed in it.
FIRST_KILLS = "|".join(
    [
        "fetch/fetch|prepare/prepare|calibrate/d/calibrate/errors|test_genes/d/test_genes",
        "write_genes/d/write_genes|draw_contrast/d/draw_contrast",
        "run_study/gene_lists|summarize_study/resampling|draw_study/cutoff_table",
    ]
)
CHANGES = ["values", "sheet", "contrast", "normalize", "seed", "plugin", "library", "lost records"]
GROUPS = {"by": "group", "reference": "a", "test": "b"}


class Project:
    def __init__(self, directory):
        self.directory, self.library = directory, copy_workflow(directory / "clone")
        self.reset_settings([])
        shutil.copy(CLEAN, directory / "series.txt.gz")
        shutil.copy(ROOT / "example/my_test.py", directory)
        self.write_sheet("aaaaabbbbb")

    def reset_settings(self, arguments):
        self.contrast, self.options, self.seed, self.arguments = dict(GROUPS), {}, 1, arguments

    def write_sheet(self, groups):
        rows = [
            f"GSM900000{index + 1:02},{group},{'yes' * (index % 5 < 2)},{index * 7.3 % 5}\n"
            for index, group in enumerate(groups)
        ]
        (self.directory / "sheet.csv").write_text("sample,group,subset,dose\n" + "".join(rows))

    def build_config(self):
        # Adjusted contrasts and 2 v 2 are calibrated fastest.
        adjusted = self.contrast | {"adjust_for": "dose:numeric"}
        uncalibrated = adjusted | {"min_expression": 9}  # it leaves under 100 genes
        local = {"source": "series.txt.gz", "samples": "sheet.csv", **self.options}
        contrasts = dict.fromkeys(["test_genes", "draw_contrast"], adjusted)
        contrasts["write_genes"] = uncalibrated
        contrasts["calibrate"] = self.contrast | {"where": {"subset": "yes"}}
        study = {"data": "d/calibrate", "methods": ["welch", "limma"]}
        return {
            "seed": self.seed,
            "plugins": "my_test.py",
            "datasets": {
                "fetch": local | {"source": "GSE9000001", "contrasts": {"c": uncalibrated}},
                "prepare": local | {"contrasts": {"c": uncalibrated}},
                "d": local | {"contrasts": contrasts},
            },
            "calibration": {"draws": 200, "power_draws": 2, "sizes": [2, 3], "genes": 100},
            "studies": {
                "gene_lists": study,
                "cutoff_table": study,
                "resampling": study
                | {"sizes": 2, "replicates": 2, "jobs": 1, "truth_p_value": 0.05},
            },
        }

    def run(self, log_pattern="", *targets):
        environment = build_kill_environment(log_pattern, self.library)
        arguments = [*self.arguments, *targets]
        return run_workflow(self.directory, self.build_config(), *arguments, env=environment)

    def snapshot_results(self):
        files = snapshot_files(self.directory / "results")
        return {name: time for name, time in files.items() if "intermediate" not in name}

    def apply_change(self, change):
        match change:
            case "values":
                text = gzip.decompress(CLEAN.read_bytes()).replace(b"\t7.", b"\t6.")
                for path in [
                    *self.directory.glob("mirror/**/*.gz"),
                    self.directory / "series.txt.gz",
                ]:
                    path.write_bytes(gzip.compress(text))
                shutil.rmtree(self.directory / "cache")
                degbench.check_downloads(self.directory, accept=True)
                assert self.run("", "download").returncode == 0
            case "sheet":
                self.write_sheet("abaaaabbbb")
            case "contrast":
                self.contrast |= {"reference": "b", "test": "a"}
            case "normalize":
                self.options["normalize"] = "quantile"
            case "seed":
                self.seed += 1
            case "plugin" | "library":
                name = "my_test.py" if change == "plugin" else "clone/degbench/common/arrays.py"
                with (self.directory / name).open("a") as file:
                    file.write("# edited\n")
            case "lost records":
                shutil.rmtree(self.directory / ".snakemake")
                self.options["normalize"] = "none"

    def assert_current_genes(self, contrast):
        settings = self.build_config()["datasets"]["d"]["contrasts"][contrast]
        source, sheet = self.directory / "series.txt.gz", self.directory / "sheet.csv"
        expected = degbench.analyze_contrast(
            source, samples=sheet, **self.options, **settings
        ).genes
        actual = read_table(self.directory / "results/datasets/d" / contrast / "genes.tsv")
        assert expected["fdr"].notna().all()
        assert_frame_equal(actual[expected.columns], expected, check_dtype=False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project after one complete run."""
    project = Project(tmp_path)
    with serve_clean_series(tmp_path / "mirror") as server:
        monkeypatch.setenv("DEGBENCH_GEO_URL", f"{server}/geo")
        monkeypatch.setenv("DEGBENCH_CACHE", str(tmp_path / "cache"))
        run = project.run()
        assert run.returncode == 0, run.stderr
        yield project


def check_run(project, before, log_pattern, kill_count):
    run, report = project.run(log_pattern), project.directory / "results/report.html"
    assert run.returncode == bool(kill_count), run.stderr
    assert len(re.findall("FAILED .* was killed", run.stderr)) == kill_count, run.stderr
    assert project.snapshot_results().items() & before.items() == set()
    project.assert_current_genes("calibrate")
    project.assert_current_genes("draw_contrast")
    if log_pattern == "report.log":
        assert not report.exists()
    else:
        assert ("was killed" in report.read_text()) == bool(kill_count)
    if not kill_count:
        assert project.snapshot_results().keys() == before.keys()
        project.assert_current_genes("test_genes")


def change_and_kill(project, change):
    before = project.snapshot_results()
    project.apply_change(change)
    rereads_data = change not in ("contrast", "seed", "plugin")
    check_run(project, before, FIRST_KILLS, 7 + 2 * rereads_data)
    return before


def check_recovery(project, before):
    for log_pattern in ("judge_claims", "report.log", ""):
        check_run(project, before, log_pattern, int(bool(log_pattern)))


@pytest.mark.parametrize("changes", mark_exhaustive([CHANGES[:1], CHANGES], [CHANGES[:1]]))
def test_on_a_workstation(project, subtests, changes):
    for change in changes:
        with subtests.test(change):
            check_recovery(project, change_and_kill(project, change))


@pytest.mark.exhaustive
@pytest.mark.slurm
def test_through_slurm(project, subtests, tmp_path_factory):
    """Cluster jobs start slowly, so each change starts from a copy of the finished project."""
    backup = shutil.copytree(project.directory, tmp_path_factory.mktemp("backup") / "copy", True)
    for change in CHANGES:
        shutil.rmtree(project.directory)
        shutil.copytree(backup, project.directory, symlinks=True)
        project.reset_settings([*ON_SLURM, "--retries=0"])
        with subtests.test(change):
            before = change_and_kill(project, change)
    check_recovery(project, before)
