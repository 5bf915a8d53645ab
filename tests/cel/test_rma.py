"""RMA against R's affy, and the quality of arrays."""

import subprocess
import sys
import tarfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import degbench
from benchmarks.measuring import run_command
from degbench.sources.cel.definitions import read_definition
from degbench.sources.cel.files import list_cel_files, read_scans
from tests.cel.support import CHANGES, CHIP, GROUPS, HGFOCUS, NAMES, REFERENCE
from tests.cel_builders import FORMATS, encode_cel
from tests.support import ROOT, SHARED, needs_shared

SHEET = pd.DataFrame({"sample": NAMES, "group": list("aaabbb")})


@needs_shared
@pytest.mark.parametrize("name", ["hgfocus", "GSE9601"])
@pytest.mark.slow
def test_real_studies_equal_affy(start_mirror, name):
    start_mirror(directory=SHARED / "mirror")
    data = degbench.load_dataset(HGFOCUS if name == "hgfocus" else name, use_raw_data=True)
    expected = pd.read_csv(REFERENCE / name / "expected.tsv.gz", sep="\t", index_col=0)
    assert list(data.probes.index[::5]) == list(expected.index)
    assert_allclose(data.values[::5], expected, 0, 1e-9)
    sums = pd.read_csv(REFERENCE / name / "background.tsv", sep="\t").iloc[:, -1]
    assert_allclose(data.values.sum(axis=0), sums, 1e-9)


@needs_shared
@pytest.mark.slow
def test_a_genuine_definition_from_2006():
    (path,) = SHARED.glob("mirror/bioconductor/**/tinesath1cdf_*")
    definition = read_definition("tinesath1cdf", path, "0")
    assert (definition.sizes.size, definition.sizes.min(), definition.sizes.max()) == (20777, 1, 84)
    assert (definition.cells.size, np.sum(definition.cells + 1)) == (221_802, 56_262_482_128)


@pytest.mark.slow
@pytest.mark.parametrize("array_count", [1, 2, 3, 7, 24])
@pytest.mark.parametrize("file_format", FORMATS[:2])
def test_generated_arrays_equal_affy(tmp_path, mirror, array_count, file_format):
    chip = replace(CHIP, shape=(64, 64))
    with tarfile.open(chip.write_definition(tmp_path / "mirror")) as tar:
        tar.extractall(tmp_path)
    (directory := tmp_path / "arrays").mkdir()
    for index in range(array_count):
        cells = np.minimum(chip.simulate_cells(index) * (1 + index % 3), 3000)  # saturated cells
        (directory / f"{index:02}.CEL").write_bytes(encode_cel(chip.name, cells, file_format))
    (definition,) = tmp_path.glob("*/data/*.rda")
    command = ["Rscript", ROOT / "benchmarks/rma.R", definition, directory, tmp_path / "r.bin"]
    subprocess.run(command, check=True)
    actual = degbench.load_dataset(directory).values
    assert_allclose(actual.T.ravel(), np.fromfile(tmp_path / "r.bin")[1:], 0, 1e-9)


def test_planted_changes_are_found_and_the_values_left_alone(directory):
    dataset = degbench.load_dataset(directory, samples=SHEET)
    result = degbench.analyze_contrast(dataset, **GROUPS)
    changes = result.genes.set_index("probe")["log2_fold_change"]
    assert set(changes.index[:10]) == set(CHANGES)
    assert_allclose(changes[list(CHANGES)], list(CHANGES.values()), atol=0.5)
    expected = dataset.values[:, 3:].mean(axis=1) - dataset.values[:, :3].mean(axis=1)
    assert_allclose(changes[dataset.probes.index], expected, atol=1e-12)
    assert any("RMA includes normalisation" in note.text for note in result.notes)
    with pytest.raises(degbench.InputError, match="RMA's values are log2"):
        degbench.analyze_contrast(dataset, scale="linear", **GROUPS)


def test_only_the_arrays_that_remain_matter_in_any_order(directory):
    excluded = degbench.load_dataset(directory, exclude="GSM1")
    assert [array.file for array in excluded.description.arrays] == sorted(NAMES[1:])
    files = [directory / name for name in excluded.samples.index[::-1]]
    assert_allclose(degbench.load_dataset(files).values[:, ::-1], excluded.values, 0, 1e-12)
    whole = degbench.load_dataset(directory)
    assert abs(whole.values[:, whole.samples.index != NAMES[0]] - excluded.values).max() > 0.01


def test_a_blank_scan_is_named(directory):
    (directory / "blank.CEL").write_bytes(encode_cel(CHIP.name, np.full(CHIP.shape, 20.0)))
    with pytest.raises(degbench.InputError, match=r"background of blank\.CEL cannot be estimated"):
        degbench.load_dataset(directory)


def list_poor_arrays(result):
    return [note.samples[0] for note in result.notes if note.topic == "Array quality"]


def test_a_noisy_array_is_flagged(directory):
    assert not list_poor_arrays(degbench.analyze_contrast(directory, samples=SHEET, **GROUPS))
    cells = CHIP.simulate_cells(9) * np.random.default_rng(0).lognormal(0, 0.3, CHIP.shape)
    (directory / NAMES[1]).write_bytes(encode_cel(CHIP.name, cells))
    result = degbench.analyze_contrast(directory, samples=SHEET, **GROUPS)
    assert list_poor_arrays(result) == [NAMES[1]]
    sheet = SHEET.assign(mouse=["m1", "m1", "m2", "m3", "m4", "m5"])
    result = degbench.analyze_contrast(
        directory, samples=sheet, technical_replicates="mouse", **GROUPS
    )
    assert any(f"{NAMES[1]} may be a poor array" in note.text for note in result.notes)


@needs_shared
@pytest.mark.slow
def test_defects_added_to_real_arrays_are_flagged(tmp_path, start_mirror):
    start_mirror(directory=SHARED / "mirror")
    (directory := HGFOCUS.copy(tmp_path / "arrays")).chmod(0o755)
    target = directory / "sample02.CEL.gz"
    ((_, scan),) = read_scans({"": list_cel_files(target)[0]})
    y, x = np.indices(scan.shape) / scan.shape[0]
    factors = {
        "none": 1,
        "brighter": 3,
        "noise": np.random.default_rng(0).lognormal(0, 0.17, scan.shape),
        "stain": np.where(np.hypot(x - 0.5, y - 0.5) < 0.22, 4, 1),
        "gradient": 2**x,
    }
    contrast = {"by": "group", "reference": "Sensitive", "test": "Insensitive"}
    for name, factor in factors.items():
        target.unlink()
        target.write_bytes(encode_cel(scan.chip, scan.intensities.reshape(scan.shape) * factor))
        result = degbench.analyze_contrast(directory, samples=HGFOCUS / "samples.tsv", **contrast)
        assert list_poor_arrays(result) == [target.name] * (name not in ("none", "brighter")), name


@needs_shared
@pytest.mark.slow
def test_500_arrays_take_the_documented_memory(tmp_path, start_mirror):
    start_mirror(directory=SHARED / "mirror")
    files, megabytes = sorted(HGFOCUS.glob("*.gz")), []
    degbench.load_dataset(HGFOCUS)
    for count in (6, 504):
        (directory := tmp_path / str(count)).mkdir()
        for index in range(count):
            (directory / f"{index:03}.CEL.gz").symlink_to(files[index % 6])
        code = f"import degbench as d; d.load_dataset('{count}').values.T.tofile('{count}.bin')"
        usage = run_command([sys.executable, "-c", code], tmp_path, PYTHONPATH=str(ROOT))
        megabytes.append(usage.megabytes)
    assert np.diff(megabytes) * 2**20 / 498 < 1.15 * (4 * 98_149 + 16 * 8_793)
    few, many = (np.fromfile(tmp_path / f"{n}.bin").reshape(-1, 6, 8_793) for n in (6, 504))
    assert_array_equal(many, np.broadcast_to(many[0], many.shape))
    assert_allclose(many[0], few[0], 0, 1e-9)
