"""ArrayExpress through the command and the workflow. All records here are invented."""

import html
import io
import re
import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

import degbench
from degbench.cli.commands import main
from degbench.pipeline.config import load_settings
from tests.cel_builders import Chip, write_series, write_spike_in_package
from tests.magetab import ACCESSION, CONTRAST, write_matrix_record, write_raw_record
from tests.servers import serve_directory
from tests.support import ROOT, mark_exhaustive, needs_shared, run_workflow
from tests.workflow.test_studies import SMALL, generate_series, read_result

COHORTS_PATH = ROOT / "config/papers_cohorts.yaml"
COHORTS = {
    "lymphoid": ("E-TABM-117", "Lamant"),
    "liver": ("E-TABM-36", "Boyault"),
    "head_and_neck": ("E-TABM-302", "Rickman"),
    "leukaemia": ("E-MEXP-313", "Soulier"),
    "breast": ("E-TABM-43", "Bertheau"),
}
CHOICE = "{by: disease, reference: normal, test: tumor}"
CHANGES = {f"{index}_at": 2 for index in range(30)}


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    (directory := tmp_path / "mirror").mkdir()
    monkeypatch.setenv("DEGBENCH_CACHE", str(tmp_path / "cache"))
    with serve_directory(directory) as server:
        for name in ("geo", "bioconductor", "arrayexpress"):
            monkeypatch.setenv(f"DEGBENCH_{name.upper()}_URL", f"{server}/{name}")
        yield directory


def generate_cohort(mirror, accession, group_size, **options):
    chip, groups = Chip(), ["tumor"] * group_size + ["normal"] * group_size
    changes = {"tumor": CHANGES, "normal": dict.fromkeys(CHANGES, 0)}
    contents = {f"{i}.CEL.gz": chip.encode_scan(i, changes[g]) for i, g in enumerate(groups)}
    chip.write_definition(mirror)
    write_raw_record(mirror, contents, groups, accession, **options)


def invoke_command(*arguments):
    return CliRunner().invoke(main, list(arguments), catch_exceptions=False)


def test_inspect_and_compare(mirror):
    write_matrix_record(mirror)
    result = invoke_command("inspect", ACCESSION)
    assert result.exit_code == 0 and "300 probes × 6 samples" in result.stdout
    assert f"source: {ACCESSION}" in result.stdout and CHOICE in result.stdout
    result = invoke_command("compare", ACCESSION, *(f"--{k}={v}" for k, v in CONTRAST.items()))
    top = pd.read_csv(io.StringIO(result.stdout), sep="\t")[:10]
    assert set(top["probe"]) == {f"{1000 + index}_at" for index in range(10)}
    assert top["log2_fold_change"].mean() == pytest.approx(3, abs=0.2)


def test_a_placeholder_shows_the_lines_of_inspect(mirror):
    generate_cohort(mirror, ACCESSION, 3)
    result = invoke_command("inspect", ACCESSION)
    assert result.exit_code == 1 and "Set `use_raw_data: true`" in result.stdout
    line = f"  {CHOICE}  # 'tumor' ×3, 'normal' ×3\n"
    assert line in result.stdout
    with pytest.raises(degbench.InputError) as caught:
        degbench.analyze_contrast(ACCESSION, use_raw_data=True, by="<x>", reference="a", test="b")
    assert "replace {by: <x>, reference: a, test: b} by" in str(caught.value)
    assert line in str(caught.value) and "organism ('Homo sapiens' ×6)" in str(caught.value)


def test_the_papers_configurations_differ_only_in_their_data():
    def dump_without_cohorts(path):
        settings = load_settings([path], {}).dump_resolved()
        for study in ("gene_lists", "spike_in"):
            for source in settings["studies"][study].pop("data"):
                del settings["datasets"][source.partition("/")[0]]
        del settings["studies"]["resampling"]["data"]
        return settings

    assert dump_without_cohorts(COHORTS_PATH) == dump_without_cohorts(ROOT / "config/papers.yaml")


@pytest.mark.slow
def test_a_run_is_archived_and_repeated_offline(mirror, tmp_path):
    write_matrix_record(mirror)
    generate_cohort(mirror, "E-MTAB-2", 3)
    datasets = {
        "matrix": {"source": ACCESSION, "quantity": "RMA", "contrasts": {"c": CONTRAST}},
        "raw": {"source": "E-MTAB-2", "use_raw_data": True, "contrasts": {"c": CONTRAST}},
    }
    (directory := tmp_path / "run").mkdir()
    run = run_workflow(directory, {"datasets": datasets})
    assert run.returncode == 0, run.stderr
    genes = read_result(directory, "datasets/raw/c/genes.tsv")
    assert set(genes.nlargest(len(CHANGES), "log2_fold_change")["probe"]) == set(CHANGES)
    report = html.unescape((directory / "results/report.html").read_text())
    assert f"ArrayExpress record {ACCESSION} (platform A-MEXP-9000)" in report
    assert "the quantity 'RMA' of matrix.txt" in report
    degbench.archive_run(directory, tmp_path / "run.zip")
    shutil.rmtree(mirror / "arrayexpress")
    shutil.rmtree(tmp_path / "cache")
    result = invoke_command("verify", str(tmp_path / "run.zip"))
    assert result.exit_code == 0, result.output


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("target", mark_exhaustive(["jeanmougin2010", "all"], ["jeanmougin2010"]))
def test_the_cohorts_before_and_after_completion(mirror, tmp_path, target):
    write_spike_in_package(mirror)
    samples = generate_series(mirror, "GSE2509")
    write_series(mirror, "GSE2509", samples["Title"].str.startswith("SW620"), Chip(), CHANGES)
    for accession, author in COHORTS.values():
        generate_cohort(mirror, accession, 12, author=author)
    path = COHORTS_PATH.copy_into(tmp_path)
    arguments = ({"studies": SMALL}, "--configfile", path, "--", target)
    run = run_workflow(tmp_path, *arguments)
    assert run.returncode == 1, run.stderr
    verdicts = read_result(tmp_path, "papers/claims.tsv").set_index("id")["verdict"]
    assert verdicts["J1"] == "not run" and verdicts["J2"] != "not run"
    pattern = r"FAILED .*?(\w+)/.*? replace (\{.*\}) by .*\n  (\{.*)"
    instructions, text = re.findall(pattern, run.stderr), path.read_text()
    assert sorted(name for name, *_ in instructions) == sorted(COHORTS), run.stderr
    for _, placeholder, line in instructions:
        assert text.count(placeholder) == 1
        text = text.replace(placeholder, line)
    path.write_text(text)

    run = run_workflow(tmp_path, *arguments)
    assert run.returncode == 0, run.stderr
    assert "(Rule: prepare)" not in run.stderr  # RMA is not repeated
    claims = read_result(tmp_path, "papers/claims.tsv").set_index("id")
    assert claims.loc["J1", "verdict"] != "not run"
    assert claims.loc[["J1", "J8"], "basis"].tolist() == ["assumed settings"] * 2
    if target == "all":
        assert "RMA" in set(
            read_result(tmp_path, "studies/cutoff_table/calls.tsv")["preprocessing"]
        )
    sizes = read_result(tmp_path, "studies/gene_lists/list_sizes.tsv")
    assert sizes[["reference", "test"]].to_numpy().tolist() == [[12, 12]] * 5
    assert (sizes["limma"] >= len(CHANGES)).all()
