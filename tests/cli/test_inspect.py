import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from degbench.cli.commands import main
from degbench.cli.config_template import HEADING
from degbench.design.builder import build_design
from degbench.pipeline.config import load_settings
from degbench.settings.config_files import read_config
from degbench.sources.download import transfer
from degbench.sources.load import load_source
from tests import servers
from tests.sources.support import ACCESSION, CASES, CLEAN, FAMILY, MATRIX, SERIES_PATH, load_dataset
from tests.support import write_study

PLATFORM_FILES = sorted((CASES / "multi-platform").iterdir())
LABELS = [
    ('say "no": it\'s #1', "<b>$5 & {x}</b>"),
    ("KRAS*", "KRAS wt"),
    ("*", "=SUM(A1)"),
    ("no", "007"),
    ("-/-", "naïve [1]?"),
]


def run_inspect(*arguments):
    return CliRunner().invoke(main, ["inspect", *map(str, arguments)], catch_exceptions=False)


def build_suggested_designs(result, directory):
    """Build the design of each data set in the printed configuration."""
    assert result.exit_code == 0, result.output
    path = directory / "config.yaml"
    path.write_text(result.stdout[result.stdout.index(HEADING) :], "utf-8")
    datasets = load_settings([path], {}).datasets.values()
    return [build_design(load_source(d).samples, d.contrasts["main"]) for d in datasets]


def write_inputs(directory, groups):
    values = np.random.default_rng(0).normal(8, 1, (30, len(groups)))
    return write_study(directory, values, groups)[:3]


@pytest.fixture
def matrix_directory(tmp_path, monkeypatch):
    """The matrix directory of a loopback mirror whose first response is an HTML page."""
    directory = tmp_path / "mirror" / SERIES_PATH.lstrip("/") / "matrix"
    directory.mkdir(parents=True)
    monkeypatch.setattr(transfer, "BACKOFF_FACTOR", 0.001)
    with servers.serve_directory(
        tmp_path / "mirror", servers.inject_fault(servers.respond_with_web_page, times=1)
    ) as url:
        monkeypatch.setenv("DEGBENCH_GEO_URL", f"{url}/geo")
        monkeypatch.setenv("DEGBENCH_CACHE", str(tmp_path / "cache"))
        yield directory


@pytest.mark.parametrize("source", [CLEAN, FAMILY])
def test_series_summary_has_a_valid_config(source, tmp_path):
    result = run_inspect(source)
    expected = ["GPL900001", "240 probes × 10 samples", "5  tumor", "tissue: gland (all samples)"]
    expected += ["Verdict: log2", "which is the reference"]
    assert [text for text in expected if text not in result.stdout] == []
    assert [design.labels for design in build_suggested_designs(result, tmp_path)] == [
        ("normal", "tumor")
    ]


@pytest.mark.parametrize("labels", LABELS)
def test_special_characters_round_trip_through_config_and_table(labels, tmp_path):
    source = write_inputs(tmp_path, [label for label in labels for _ in range(2)])
    (design,) = build_suggested_designs(run_inspect(*source), tmp_path)
    assert set(design.labels) == set(labels) and len(design.sample_indices) == 4
    (tmp_path / "table.tsv").write_bytes(run_inspect(*source, "--table").stdout_bytes)
    reloaded = load_dataset(source[0], samples=tmp_path / "table.tsv").samples
    assert list(reloaded["group"][::2]) == list(labels)


def test_groups_in_titles_get_wildcards(tmp_path):
    result = run_inspect(CASES / "no-characteristics" / MATRIX)
    (design,) = build_suggested_designs(result, tmp_path)
    assert "wildcards" in result.stdout
    assert (design.field, design.labels) == ("title", ("normal", "tumor"))


def test_each_platform_is_shown(tmp_path):
    result = run_inspect(*PLATFORM_FILES, "--no-values")
    assert "Platform: GPL900001" in result.stdout and "Platform: GPL900002" in result.stdout
    assert len(build_suggested_designs(result, tmp_path)) == 2


def test_unavailable_platform_does_not_hide_the_other(matrix_directory, tmp_path):
    shutil.copy(PLATFORM_FILES[0], matrix_directory)
    result = run_inspect(ACCESSION)
    assert "GPL900002 cannot be read" in result.stdout
    assert len(build_suggested_designs(result, tmp_path)) == 1


def test_matrix_without_a_sample_sheet_prints_instructions(tmp_path):
    text = run_inspect(write_inputs(tmp_path, "ab" * 10)[0]).stdout
    assert "--samples" in text and "s0,control" in text and "and 14 more" in text


def test_sequencing_series_prints_its_fields_before_the_error():
    result = run_inspect(CASES / "empty-table" / MATRIX)
    assert result.exit_code == 1 and HEADING not in result.stdout
    assert result.stdout.index("5  tumor") < result.stdout.index("sequencing study")


def test_no_values_reads_only_the_header_and_caches_nothing(matrix_directory, tmp_path):
    rows = np.random.default_rng(0).bytes(3_000_000).hex("\n", 40).encode()
    header = gzip.decompress(CLEAN.read_bytes()).partition(b"!series_matrix_table_end")[0]
    (matrix_directory / MATRIX).write_bytes(gzip.compress(header + rows, 1)[:-100])
    for source in (ACCESSION, matrix_directory / MATRIX):
        result = run_inspect(source, "--no-values")
        assert result.exit_code == 0 and "5  tumor" in result.stdout
    assert not list(tmp_path.glob("cache/**/*.gz"))
    assert "truncated" in run_inspect(matrix_directory / MATRIX).stdout


def test_table_round_trips_as_a_sample_sheet(tmp_path):
    source = CASES / "repeated-keys" / MATRIX
    (tmp_path / "sheet.tsv").write_bytes(run_inspect(source, "--table").stdout_bytes)
    joined = load_dataset(source, samples=tmp_path / "sheet.tsv")
    pd.testing.assert_frame_equal(joined.samples, load_dataset(source).samples)


def test_config_with_code_fence_and_no_break_space_is_parsed(tmp_path):
    (tmp_path / "config.yaml").write_text("```yaml\nseed:\xa01\n```\n", "utf-8")
    assert read_config(tmp_path / "config.yaml") == {"seed": "1"}
