"""CEL files from ArrayExpress. Every SDRF here is invented."""

import gzip
import shutil

import numpy as np
import pytest

from degbench.common.errors import DownloadError, InputError
from degbench.settings.contrast import SourceSettings
from degbench.sources.load import fetch_source
from tests.cel_builders import Chip
from tests.magetab import (
    ACCESSION,
    ARRAYS,
    build_columns,
    move_into_bundle,
    write_raw_record,
    write_record,
)
from tests.sources.support import load_dataset
from tests.support import SHARED, needs_shared

CHIP = Chip()
NAMES = [f"scan ({6 - index}).CEL.gz" for index in range(6)]


@pytest.fixture(scope="module")
def contents():
    return {name: CHIP.encode_scan(seed) for seed, name in enumerate(NAMES)}


@pytest.fixture
def mirror(tmp_path, start_mirror):
    start_mirror()
    CHIP.write_definition(tmp_path / "mirror")
    return tmp_path / "mirror"


def test_files_by_name_and_from_a_bundle_equal_local_ones(mirror, contents, monkeypatch):
    directory = write_raw_record(mirror, contents)
    expected = load_dataset(*(directory / name for name in NAMES[:5]))
    (directory / NAMES[5]).unlink()  # excluded, so it is not requested
    move_into_bundle(directory, f"{ACCESSION}.raw.1.zip", NAMES[2:5])
    options = {"use_raw_data": True, "exclude": ["array 6"]}
    fetch_source(SourceSettings(source=ACCESSION, **options))
    monkeypatch.setenv("DEGBENCH_OFFLINE", "1")
    dataset = load_dataset(ACCESSION, **options)
    assert list(dataset.samples.index) == ARRAYS[:5] and dataset.description.chip == CHIP.name
    assert [array.file for array in dataset.description.arrays] == NAMES[:5]
    order = [[array.file for array in expected.description.arrays].index(n) for n in NAMES[:5]]
    np.testing.assert_allclose(dataset.values, expected.values[:, order], rtol=0, atol=1e-9)


def test_the_header_shows_a_wrong_design(mirror, contents, write_file):
    other = Chip("Test-Chip_2", "testchip2cdf")
    write_raw_record(mirror, contents | {NAMES[1]: other.encode_scan(1)})
    with pytest.raises(InputError, match=r"2 chips.*Test-Chip_2 [^;]*: array 2 \(scan \(5\)"):
        load_dataset(ACCESSION, use_raw_data=True)
    sheet = write_file("sample,array design\narray 1,A-AFFY-33\narray 2,A-AFFY-34\n")
    dataset = load_dataset(ACCESSION, use_raw_data=True, samples=sheet, platform="A-AFFY-33")
    assert list(dataset.samples.index) == [ARRAYS[0], *ARRAYS[2:]]


def test_a_truncated_file_is_not_cached(mirror, contents, cache_directory):
    write_raw_record(mirror, {"cut.CEL": gzip.decompress(contents[NAMES[0]])[:4096]}, "normal")
    with pytest.raises(DownloadError, match=r"cut\.CEL.*truncated"):
        load_dataset(ACCESSION, use_raw_data=True)
    assert not list(cache_directory.glob("*CEL*"))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("raw.txt", "lists no CEL files; its raw data are raw.txt"),
        (["", *NAMES[1:]], "lists no CEL file for array 1"),
        ([NAMES[1], *NAMES[1:]], "the same CEL file for array 1, array 2"),
        (NAMES, "the server lacks it. To go on without it, add array 1 to `exclude`"),
    ],
)
def test_refusals(mirror, names, message):
    write_record(mirror, build_columns(("Array Data File", names)))
    with pytest.raises(InputError, match=message):
        load_dataset(ACCESSION, use_raw_data=True)


@needs_shared
@pytest.mark.slow
def test_real_files_equal_local_ones(mirror):
    shutil.copytree(SHARED / "mirror/bioconductor", mirror / "bioconductor", dirs_exist_ok=True)
    paths = sorted((SHARED / "data/cel/hgfocus-study").glob("*.CEL.gz"))
    contents = {path.stem: gzip.decompress(path.read_bytes()) for path in paths}
    directory = write_raw_record(mirror, contents)
    move_into_bundle(directory, f"{ACCESSION}.raw.1.zip", list(contents)[3:])
    dataset = load_dataset(ACCESSION, use_raw_data=True)
    assert dataset.description.chip == "HG-Focus" and dataset.values.shape == (8793, 6)
    np.testing.assert_array_equal(dataset.values, load_dataset(paths[0].parent).values)
