"""CEL files as a source: containers, matching to samples, refusals and downloads."""

import gzip
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import degbench
from degbench import InputError, load_dataset
from degbench.common.files import hash_file
from degbench.sources.cel.definitions import get_package_name
from tests.cel.support import CHANGES, CHIP, NAMES
from tests.cel_builders import (
    build_latin_square,
    encode_cel,
    write_series,
    write_spike_in_package,
    write_tar,
)
from tests.sources.support import ACCESSION, CLEAN, MATRIX_PATH
from tests.sources.test_geo_files import DATASET
from tests.support import TUMOR


def test_every_container_gives_the_same_values(tmp_path, directory, scans):
    expected = load_dataset(directory)
    assert list(expected.samples.index) == sorted(NAMES)
    extras = {"README.txt": b"text", "__MACOSX/._GSM1_liver.CEL.gz": b"\0\5", "GSM1.CHP": b";\1"}
    members = {f"../raw/{name}": content for name, content in scans.items()} | extras
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    write_tar(tmp_path / "a.tar", members), write_tar(tmp_path / "b.tgz", members, "w:gz")
    (directory / "._GSM1_liver.CEL.gz").write_bytes(b"\0\5")
    (directory / "samples.tsv").write_text("sample\tgroup\n")
    for source in ("a.tar", "b.tgz", "c.zip", "arrays"):
        assert_allclose(load_dataset(tmp_path / source).values, expected.values, 0, 1e-12)
    assert not list(tmp_path.parent.glob("**/raw"))


def test_files_are_recognised_by_content(directory, scans):
    expected = load_dataset(directory).values
    for name, suffix in zip(NAMES, (".cel", ".dat", "", ".CEL", ".txt", ".cel.gz"), strict=True):
        (directory / name).unlink()
        content = scans[name] if suffix in (".cel", ".txt") else gzip.decompress(scans[name])
        (directory / name.replace(".CEL.gz", suffix)).write_bytes(content)
    assert_array_equal(load_dataset(directory).values, expected)


@pytest.mark.parametrize("template", ["{}_liver.CEL.gz", "{}_liver.cel", "{}_Liver", "{}"])
def test_a_sheet_matches_by_name_or_whole_accession(directory, template):
    accessions = [name.partition("_")[0] for name in NAMES]
    sheet = pd.DataFrame({"array": map(template.format, accessions), "number": accessions})
    samples = load_dataset(directory, samples=sheet.replace({"number": {"GSM": "n"}}, regex=True))
    assert list(samples.samples.loc[NAMES, "number"]) == ["n1", "n12", "n123", "n2", "n3", "n4"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("z.CEL", replace(CHIP, name="Other").encode_scan(0), r"2 chips.*Other \(.*: z\.CEL; Test"),
        ("A.CEL", replace(CHIP, name="Other").encode_scan(0), r"2 chips.*Other \(.*: A\.CEL; Test"),
        ("z.CEL", replace(CHIP, shape=(72, 64)).encode_scan(0), r"2 chips.*64 × 72 cells\): z"),
        ("z.CEL.gz", CHIP.encode_scan(0)[:5000], r"z\.CEL\.gz is truncated"),
        ("z.CEL", gzip.decompress(CHIP.encode_scan(0))[:5000], r"z\.CEL is truncated"),
        ("z.CEL", b"", r"z\.CEL is empty"),
        ("z.CEL", b"<html>", r"z\.CEL is not a CEL file"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named_and_can_be_excluded(directory, name, content, message):
    (directory / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_dataset(directory)
    assert len(load_dataset(directory, exclude=name).samples) == 6


@pytest.mark.parametrize("chip", ["HuGene-2_0-st-v1", "../../x"])
def test_a_chip_without_a_definition_is_named(tmp_path, mirror, chip):
    (tmp_path / "a.CEL").write_bytes(replace(CHIP, name=chip).encode_scan(0))
    with pytest.raises(InputError, match=f"a.CEL is from the chip '{chip}', which has no chip"):
        load_dataset(tmp_path / "a.CEL")
    assert len(mirror.requests) == ("/" not in chip)


def test_a_definition_of_another_size_is_refused(tmp_path, mirror):
    (tmp_path / "a.CEL").write_bytes(replace(CHIP, shape=(80, 80)).encode_scan(0))
    with pytest.raises(InputError, match="is for another size"):
        load_dataset(tmp_path / "a.CEL")


def test_package_names():
    chips = ["HG-U133A_tag", "HuGene-1_0-st-v1", "3101_a03", "EColiGenome", "hgu95av2cdf"]
    expected = ["hgu133atagcdf", "hugene10stv1cdf", "hu6800cdf", "ecolicdf", "hgu95av2cdf"]
    assert list(map(get_package_name, chips)) == expected


def test_a_truncated_tar_is_refused_even_between_members(tmp_path, scans):
    data = write_tar(path := tmp_path / "a.tar", scans).read_bytes()
    for size in (data.index(NAMES[4].encode()), data.index(NAMES[4].encode()) + 100, 9000):
        path.write_bytes(data[:size])
        with pytest.raises(InputError, match=r"a\.tar is truncated"):
            load_dataset(path)


def test_other_mistakes(tmp_path, directory, scans):
    with pytest.raises(InputError, match=r"holds no CEL files\. It has arrays"):
        load_dataset(tmp_path)
    with pytest.raises(InputError, match="duplicate file names"):
        load_dataset([directory, write_tar(tmp_path / "a.tar", scans)])
    with pytest.raises(InputError, match="'sha256' pins"):
        load_dataset(directory, sha256="0" * 64)
    with pytest.raises(InputError, match="not a DataFrame"):
        load_dataset(pd.DataFrame(np.eye(3), list("abc"), list("xyz")), use_raw_data=True)


def test_the_definition_is_cached_and_survives_damage(directory, mirror, cache_directory):
    expected = load_dataset(directory).values
    (parsed,) = cache_directory.glob("parsed/*/*.npz")
    parsed.write_bytes(parsed.read_bytes().replace(b"\x0b\0\0\0\0\0\0\0", b"\x0c" + bytes(7), 1))
    assert_array_equal(load_dataset(directory).values, expected)
    assert len(mirror.requests) == 1


@pytest.fixture
def series(tmp_path, mirror):
    """The clean series with an archive, which also has a sample of another series."""
    is_tumor = load_dataset(CLEAN).samples["disease state"] == "tumor"
    samples = {"GSM900000011": False, **is_tumor[::-1]}
    return write_series(tmp_path / "mirror", ACCESSION, samples, CHIP, CHANGES)


def test_a_series_gives_the_planted_changes_and_works_offline(series, monkeypatch):
    genes = degbench.analyze_contrast(ACCESSION, use_raw_data=True, **TUMOR).genes
    assert (
        dict(zip(genes["probe"][:10], genes["log2_fold_change"].round(), strict=False)) == CHANGES
    )
    monkeypatch.setenv("DEGBENCH_OFFLINE", "1")
    for source in (ACCESSION, CLEAN, [CLEAN, series]):
        actual = degbench.analyze_contrast(source, use_raw_data=True, **TUMOR).genes
        pd.testing.assert_frame_equal(actual, genes)


def test_a_dataset_takes_the_files_of_its_series(tmp_path, series):
    text = DATASET.replace("GSM", "GSM9000000")
    series_line = f"!dataset_reference_series = {ACCESSION}\n!dataset_platform"
    (path := tmp_path / "a.soft").write_text(text.replace("!dataset_platform", series_line))
    dataset = load_dataset(path, use_raw_data=True)
    assert dataset.values.shape == (300, 2) and dataset.value_type.scale == "log2"


def test_a_sample_without_one_file_is_named(series, scans):
    content = scans[NAMES[0]]
    files = {f"GSM900000{number:02}.CEL.gz": content for number in range(2, 11)}
    write_tar(series, files | {"GSM90000002_rescan.CEL.gz": content, "GSM90000001.CHP": b"x"})
    with pytest.raises(InputError, match=r"no CEL file for 1 of the 10 samples: GSM90000001\."):
        load_dataset(ACCESSION, use_raw_data=True)
    with pytest.raises(InputError, match="several CEL files for GSM90000002"):
        load_dataset(ACCESSION, use_raw_data=True, exclude="GSM90000001")


def list_supplementary_files(tmp_path, suffix, prefix="GSM900000"):
    cells = "".join(f"\tftp://old/{prefix}{number:02}_a%20b{suffix}" for number in range(1, 11))
    text = gzip.decompress(CLEAN.read_bytes()).decode()
    text = text.replace("!Sample_type", f"!Sample_supplementary_file{cells}\n!Sample_type")
    (tmp_path / f"mirror{MATRIX_PATH}").write_bytes(gzip.compress(text.encode()))


def test_without_an_archive_each_sample_is_fetched(tmp_path, mirror):
    list_supplementary_files(tmp_path, ".CEL.gz")
    for sample in load_dataset(CLEAN).samples.index[1:]:
        path = tmp_path / f"mirror/geo/samples/GSM90000nnn/{sample}/suppl/{sample}_a b.CEL.gz"
        path.parent.mkdir(parents=True)
        path.write_bytes(CHIP.encode_scan(int(sample[3:])))
    dataset = load_dataset(ACCESSION, use_raw_data=True, exclude="GSM90000001")
    assert dataset.values.shape == (300, 9)
    assert not any("GSM90000001" in path for path in mirror.requests)


def test_files_without_accessions_match_the_names_that_geo_lists(tmp_path, mirror):
    list_supplementary_files(tmp_path, ".CEL.gz", prefix="chip")
    files = {f"chip{number:02}_a b.cel": CHIP.encode_scan(number) for number in range(10, 0, -1)}
    dataset = load_dataset([tmp_path / f"mirror{MATRIX_PATH}", write_tar(tmp_path / "a", files)])
    assert all(array.sample[-2:] == array.file[4:6] for array in dataset.description.arrays)


def test_settings_may_name_the_files_of_a_series(series):
    options = {"use_raw_data": True, "exclude": "GSM90000001.CEL.gz"}
    assert len(load_dataset(ACCESSION, sha256=hash_file(series), **options).samples) == 9
    with pytest.raises(InputError, match=r"RAW\.tar has the SHA-256"):
        load_dataset(ACCESSION, sha256="0" * 64, **options)


def test_a_series_of_other_arrays_is_refused_before_the_download(tmp_path, mirror):
    list_supplementary_files(tmp_path, ".gpr.gz")
    with pytest.raises(InputError, match=r"have only GSM90000001_a b\.gpr\.gz"):
        load_dataset(ACCESSION, use_raw_data=True)
    assert not any("RAW" in path for path in mirror.requests)


def test_a_truncated_archive_is_not_cached(series, cache_directory):
    series.write_bytes(series.read_bytes()[:30_000])
    with pytest.raises(degbench.DownloadError, match=r"RAW\.tar is truncated"):
        load_dataset(ACCESSION, use_raw_data=True)
    assert not (cache_directory / series.name).exists()


def test_the_latin_square_is_the_same_from_its_package_and_its_files(tmp_path, mirror):
    write_spike_in_package(tmp_path / "mirror")
    chip, arrays = build_latin_square()
    files = {f"{name}.CEL": encode_cel(chip.name, cells) for name, cells in arrays.items()}
    tables = []
    for source in ("spikein", write_tar(tmp_path / "a.tar", files)):
        dataset = load_dataset(source)
        assert dataset.description.accession == "SpikeIn"
        columns = pd.MultiIndex.from_frame(dataset.samples[["experiment", "replicate"]])
        tables.append(pd.DataFrame(dataset.values, dataset.probes.index, columns))
    pd.testing.assert_frame_equal(*tables, check_like=True, atol=1e-12)
    assert tables[0].shape == (300, 42)
