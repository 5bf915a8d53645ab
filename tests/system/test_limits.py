"""Inputs at and beyond the limits, each in a process with capped memory and time."""

import gzip
import resource
import subprocess
import sys

import numpy as np
import pytest

from degbench.common.tables import read_table
from tests.support import CLEAN, TUMOR, write_study

pytestmark = pytest.mark.slow

BY_NAME = ["--by=sample", "--reference=a*", "--test=b*"]
SERIES_HEADER = b'!Series_title\t"t"\n!Sample_title\t"a"\t"b"\n'
TABLE_BEGIN = b'!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n'


def run_capped(directory, *arguments, gigabytes=3, seconds=30):
    def cap_resources():
        resource.setrlimit(resource.RLIMIT_AS, (gigabytes * 2**30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (seconds,) * 2)

    command = [sys.executable, "-m", "degbench", *map(str, arguments)]
    options = {"capture_output": True, "text": True, "timeout": 10 * seconds}
    return subprocess.run(command, cwd=directory, preexec_fn=cap_resources, **options)


def assert_refused(run, text="exceeds the limit"):
    assert run.returncode == 1 and text in run.stderr and "Traceback" not in run.stderr, run.stderr


@pytest.mark.parametrize("adjustment", [[], ["--adjust-for=patient:pairs"]])
def test_the_largest_sample_count_is_analysed(tmp_path, adjustment):
    rng = np.random.default_rng(0)
    values = rng.uniform(5, 12, (300, 1)) + rng.normal(0, 0.4, (300, 20_000))
    values[:10, 10_000:] += 0.1
    patients = [f"p{index % (1000 if adjustment else 10_000)}" for index in range(20_000)]
    study = write_study(tmp_path, values.round(3), "a" * 10_000 + "b" * 10_000, patient=patients)
    run = run_capped(
        tmp_path, "compare", *study, *adjustment, "--output=o.tsv", gigabytes=6, seconds=120
    )
    assert run.returncode == 0, run.stderr
    assert set(read_table(tmp_path / "o.tsv")["probe"].head(10)) == {f"g{i}" for i in range(10)}


def test_the_largest_sample_count_reaches_the_report(tmp_path):
    values = np.random.default_rng(0).normal(np.linspace(5, 12, 300)[:, None], 0.4, (300, 20_000))
    write_study(tmp_path, values.round(3), "ab" * 10_000)
    (tmp_path / "config.yaml").write_text(
        "datasets: {d: {source: matrix.tsv, samples: sheet.tsv, contrasts: {c: "
        "{by: group, reference: a, test: b}}}}"
    )
    run = run_capped(tmp_path, "run", "--configfile=config.yaml", gigabytes=6, seconds=400)
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "results/report.html").exists()


@pytest.mark.parametrize(
    ("head", "unit"),
    [
        (b"", b"\0"),
        (b"probe\ta1\ta2\n", b"\n"),
        (b"probe,a1,a2\ng1,1.5,2.5\n", b",,\r\n"),
        (b"probe\ta1\ta2\ng1\t1.5\t2.5\n", b"# a comment\n"),
        (b"probe\ta1\ta2\n", b"g1\t1.5\t2.5" + b"0" * 5000 + b"\n"),
        (SERIES_HEADER, b'!Series_summary\t"text"\n'),
        (SERIES_HEADER + TABLE_BEGIN, b" \n"),
        (b"^SERIES = GSE1\n", b"!Series_summary = text\n"),
    ],
    ids=["zeros", "blank", "commas", "comments", "long rows", "header", "series", "family"],
)
def test_a_gzip_that_expands_hugely_is_refused(tmp_path, head, unit):
    member = gzip.compress(unit * (2**24 // len(unit)))
    (tmp_path / "input.gz").write_bytes(gzip.compress(head) + member * 900)
    assert_refused(run_capped(tmp_path, "compare", "input.gz", *BY_NAME), "Error: ")


@pytest.mark.parametrize("is_sheet", [False, True])
def test_endless_blank_lines_are_refused(tmp_path, is_sheet):
    (tmp_path / "input.tsv").write_bytes(b"sample\ta1\ta2\ng1\t1.5\t2.5\n" + b"\n" * 2**27)
    files = [CLEAN, "--samples=input.tsv"] if is_sheet else ["input.tsv"]
    assert_refused(run_capped(tmp_path, "compare", *files, *BY_NAME), "blank lines")


def chain_aliases(template, count):
    lines = (f"k{i + 1}: &k{i + 1} {template.replace('X', f'*k{i}')}" for i in range(count))
    return "\n".join(["k0: &k0 {a: b}", *lines])


@pytest.mark.parametrize(
    "text",
    [
        "datasets: " + "[" * 50_000 + "]" * 50_000,
        "".join(f"{' ' * depth}k:\n" for depth in range(1500)),
        chain_aliases("[X, X, X, X, X, X, X, X, X]", 12),
        chain_aliases("{<<: [X, X, X, X, X, X, X, X, X]}", 12),
        chain_aliases("[X]", 3000),
        "datasets: &self {d: *self}",
    ],
    ids=["brackets", "indents", "aliases", "merges", "alias chain", "cycle"],
)
def test_a_configuration_that_expands_hugely_is_refused(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    assert_refused(run_capped(tmp_path, "run", "--configfile=config.yaml"))


def test_write_protected_outputs_are_refused(tmp_path):
    (directory := tmp_path / "protected").mkdir()
    (directory / "genes.tsv").write_text("keep")
    (directory / "genes.tsv").chmod(0o444)
    compare = ["compare", CLEAN, *(f"--{key}={value}" for key, value in TUMOR.items())]
    assert_refused(run_capped(directory, *compare, "-o", "genes.tsv"), "write-protected")
    directory.chmod(0o555)
    assert_refused(run_capped(directory, *compare, "-o", "other.tsv"), "write-protected")
    assert_refused(run_capped(directory, "run"), "write-protected")
    assert_refused(run_capped(tmp_path, "run", "--directory=protected/new"), "write-protected")
    assert [path.read_text() for path in directory.iterdir()] == ["keep"]
