"""ArrayExpress's formats and downloads, on invented records."""

import gzip
import shutil

import numpy as np
import pandas as pd
import pytest

import degbench
from degbench.common.errors import DownloadError, InputError, LockError
from degbench.settings.contrast import SourceSettings
from degbench.sources.arrayexpress.quantities import select_quantity
from degbench.sources.load import fetch_source, load_metadata
from tests import servers
from tests.magetab import (
    ACCESSION,
    ARRAYS,
    GROUPS,
    OLD_TREE,
    build_columns,
    format_matrix,
    format_rows,
    generate_values,
    get_record_directory,
    move_into_bundle,
    write_matrix_record,
    write_record,
)
from tests.sources.support import ANNOT, CLEAN, get_warning_text, load_dataset

VALUES = generate_values()
MATRIX_COLUMN = ("Derived Array Data Matrix File", "matrix.txt")
FILE_NAMES = [f"{name} [HG]#1%.txt" for name in ARRAYS]
BUNDLE = f"{ACCESSION}.processed.1.zip"


@pytest.fixture
def mirror(tmp_path):
    return tmp_path / "mirror"


@pytest.fixture
def server(start_mirror):
    return start_mirror()


def assert_values(dataset, expected=VALUES):
    actual = pd.DataFrame(dataset.values, list(dataset.probes.index), list(dataset.samples.index))
    pd.testing.assert_frame_equal(actual, expected)


def write_per_array_record(mirror, accession=ACCESSION):
    columns = build_columns(
        ("Derived Array Data File", FILE_NAMES),
        ("Comment [Derived ArrayExpress FTP file]", f"{OLD_TREE}/{accession}/{BUNDLE}"),
    )
    directory = write_record(mirror, columns, accession)
    for index, (array, name) in enumerate(zip(ARRAYS, FILE_NAMES, strict=True)):
        table = pd.DataFrame({"ABS_CALL": "P", "VALUE": VALUES[array], "DETECTION P-VALUE": 0.01})
        table = table.iloc[::-1] if index == 2 else table
        table.to_csv(directory / name, sep="\t", index_label="Reporter Identifier")
    return directory


def test_a_matrix_is_matched_to_the_sdrf_by_name(mirror, server):
    scans = [f"scan {7 - number}" for number in range(6)]
    directory = write_record(mirror, build_columns(("Scan Name", scans), MATRIX_COLUMN))
    signal = VALUES.set_axis(scans, axis=1)
    signal.iloc[3, 1] = np.nan
    quantities = {
        "Affymetrix:CHPDetection": signal.map(lambda _: "Present"),
        "Affymetrix:CHPDetectionPvalue": signal / 100,
        "Affymetrix:CHPPairsUsed": signal * 0 + 11,
        "Affymetrix:CHPSignal": signal,
    }
    text = format_matrix(quantities, "Scan REF", "Affymetrix:CompositeSequence:HG-U133A:")
    (directory / "matrix.txt").write_text(text + "\t1" * 24 + "\n")
    dataset = load_dataset(ACCESSION.lower())
    assert_values(dataset, signal.set_axis(ARRAYS, axis=1))
    assert list(dataset.samples["disease"]) == GROUPS
    assert dataset.description.species == ("Homo sapiens",)
    assert "the metadata say 'log2'" in dataset.value_type.evidence
    assert "1 rows without a probe id" in " ".join(map(str, dataset.notes))


@pytest.mark.parametrize(
    "options", [{"sep": "\t"}, {"sep": ","}, {"sep": "\t", "index_label": False}]
)
def test_a_matrix_with_one_header_row(mirror, server, options):
    directory = write_record(mirror, build_columns(("Derived Array Data File", "all.txt")))
    VALUES.assign(stray=1.5).iloc[:, ::-1].to_csv(directory / "all.txt", **options)
    assert_values(dataset := load_dataset(ACCESSION))
    assert "as the SDRF lacks them: stray" in get_warning_text(dataset)


def test_headings_that_r_rewrote_and_ids_in_the_last_column(mirror, server):
    directory = write_matrix_record(mirror)
    table = VALUES.rename(columns=lambda name: name.replace(" ", ".")).assign(ID_REF=VALUES.index)
    table.to_csv(directory / "matrix.txt", sep="\t", index=False)
    assert_values(dataset := load_dataset(ACCESSION))
    assert not get_warning_text(dataset)


def test_several_quantities_need_a_choice(mirror, server):
    directory = write_matrix_record(mirror)
    (directory / "matrix.txt").write_text(format_matrix({"X:RMA": VALUES, "X:GCRMA": VALUES + 1}))
    with pytest.raises(InputError, match=r"several quantities.*`quantity`.*X:RMA, X:GCRMA"):
        load_dataset(ACCESSION)
    assert_values(load_dataset(ACCESSION, quantity="gcrma"), VALUES + 1)
    with pytest.raises(InputError, match="no single numeric quantity 'MAS5'"):
        load_dataset(ACCESSION, quantity="MAS5")
    with pytest.raises(ValueError, match="ArrayExpress only"):
        load_dataset(CLEAN, quantity="VALUE")


@pytest.mark.parametrize(
    "quantities",
    [
        ["logFC", "adj.P.Val"],
        ["padj"],
        ["log2 ratio", "A"],
        ["Rank invariant normalized signal", "Raw signal"],
        ["Signal, min-max normalised", "Raw signal"],
        ["Signal, min-max normalised", "Background"],
    ],
)
def test_a_doubtful_quantity_is_not_chosen(quantities):
    with pytest.raises(InputError, match="Set `quantity`"):
        select_quantity("matrix.txt", quantities, None, False)


@pytest.mark.parametrize("is_reversed", [False, True])
def test_per_array_files_headed_by_array_names(mirror, server, is_reversed):
    values, names = VALUES.set_axis(arrays := [f"P{n}" for n in range(6)], axis=1), list("abcdef")
    column = "Derived Array Data File", names[::-1] if is_reversed else names
    directory = write_record(mirror, build_columns(column, arrays=arrays))
    for name, array in zip(names, arrays, strict=True):
        values[[array]].to_csv(directory / name, sep="\t", index_label="ID_REF")
    if is_reversed:
        with pytest.raises(InputError, match="no column for the SDRF's arrays P0"):
            load_dataset(ACCESSION)
    else:
        assert_values(load_dataset(ACCESSION), values)


def test_no_row_is_lost_to_a_stray_quote_or_a_blank_name(mirror, server):
    texts = ['"open', '"two\nlines"', '"a\tb ""c"""', '"half" quoted', 'inch"', '"']
    files = "Array Data File", [f"{number}.CEL" for number in range(6)]
    write_record(mirror, build_columns(("Description", texts), files, arrays=["", *ARRAYS[1:]]))
    samples = load_metadata(SourceSettings(source=ACCESSION)).samples
    assert list(samples.index) == ["0.CEL", *ARRAYS[1:]] and list(samples["disease"]) == GROUPS
    assert list(samples["description"][:3]) == ["open", "two lines", 'a b "c"']


def test_several_processed_files_need_a_choice(mirror, server):
    columns = build_columns(MATRIX_COLUMN, ("Derived Array Data Matrix File", "other[1].txt"))
    directory = write_record(mirror, columns)
    (directory / "other[1].txt").write_text(format_matrix({"RMA": VALUES}))
    with pytest.raises(InputError, match=r"matrix.txt, other\[1\].txt. Choose with `supplem"):
        load_dataset(ACCESSION)
    assert_values(load_dataset(ACCESSION, supplementary_file="other[1]*"))
    with pytest.raises(InputError, match=r"'x' matches none of matrix\.txt"):
        load_dataset(ACCESSION, supplementary_file="x")


def test_an_array_without_a_column_must_be_excluded(mirror, server):
    directory = write_matrix_record(mirror)
    (directory / "matrix.txt").write_text(format_matrix({"RMA": VALUES.iloc[:, 1:]}))
    with pytest.raises(InputError, match=r"no column for the SDRF's arrays array 1\..*`exclude`"):
        load_dataset(ACCESSION)
    assert_values(load_dataset(ACCESSION, exclude=["array 1"]), VALUES.iloc[:, 1:])


def test_an_array_does_not_take_the_column_of_a_similar_name(mirror, server):
    directory = write_matrix_record(mirror, arrays=["ARRAY 2", *ARRAYS[1:]])
    (directory / "matrix.txt").write_text(format_matrix({"RMA": VALUES.iloc[:, 1:]}))
    with pytest.raises(InputError, match="no column for the SDRF's arrays ARRAY 2"):
        load_dataset(ACCESSION, exclude=["array 2"])


def test_one_column_is_not_given_to_two_arrays(mirror, server):
    columns = build_columns(("Scan Name", [ARRAYS[1], *ARRAYS[1:]]), MATRIX_COLUMN)
    directory = write_record(mirror, columns)
    (directory / "matrix.txt").write_text(format_matrix({"RMA": VALUES}, "Scan REF"))
    with pytest.raises(InputError, match="one to one to the arrays array 1, array 2"):
        load_dataset(ACCESSION)


@pytest.mark.parametrize(
    "bundled_count", [4, *(pytest.param(n, marks=pytest.mark.slow) for n in (0, 6))]
)
def test_per_array_files_by_name_or_from_a_bundle(
    mirror, server, cache_directory, monkeypatch, bundled_count
):
    move_into_bundle(write_per_array_record(mirror), BUNDLE, FILE_NAMES[6 - bundled_count :])
    fetch_source(SourceSettings(source=ACCESSION))
    assert sum(BUNDLE in path for path in server.requests) == bool(bundled_count)
    monkeypatch.setenv("DEGBENCH_OFFLINE", "1")
    assert_values(dataset := load_dataset(ACCESSION))
    assert not get_warning_text(dataset)
    cached = {path.name for path in cache_directory.glob("E-*") if path.suffix != ".json"}
    assert cached == {file.name for file in dataset.description.files}
    assert len(cached) == 2 + 6 - bundled_count + bool(bundled_count)


@pytest.mark.slow
def test_per_array_files_that_disagree(mirror, server, cache_directory):
    directory = write_per_array_record(mirror)

    def load_with_first_file(table):
        shutil.rmtree(cache_directory, ignore_errors=True)
        table.to_csv(directory / FILE_NAMES[0], sep="\t", index_label="ID_REF")
        return load_dataset(ACCESSION)

    table = VALUES[["array 1"]].set_axis(["VALUE"], axis=1)
    dataset = load_with_first_file(table[:290])
    assert np.isnan(dataset.values).sum() == 10 == np.isnan(dataset.values[290:, 0]).sum()
    assert "probes are missing from array 1" in get_warning_text(dataset)
    with pytest.raises(InputError, match="different quantities: 'Signal' in array 1"):
        load_with_first_file(table.set_axis(["Signal"], axis=1))
    with pytest.raises(InputError, match=r"array 1 of .* have other probes"):
        load_with_first_file(table.rename(index="b{}".format))
    with pytest.raises(InputError, match="'sha256' pins one file"):
        load_dataset(ACCESSION, sha256="0" * 64)


def test_one_matrix_of_two_designs_with_a_swap(mirror, server, write_file):
    b_values = VALUES.rename(index="b{}".format, columns="{} B".format)
    designs = ["A-AFFY-34", *["A-AFFY-33"] * 6, *["A-AFFY-34"] * 5]
    arrays = [*ARRAYS, *b_values]
    columns = build_columns(MATRIX_COLUMN, design=designs, arrays=arrays, groups=GROUPS * 2)
    matrix = format_matrix({"RMA": pd.concat([VALUES, b_values])})
    (write_record(mirror, columns) / "matrix.txt").write_text(matrix)
    with pytest.raises(InputError, match="several platforms: A-AFFY-33, A-AFFY-34"):
        load_dataset(ACCESSION)
    with pytest.raises(InputError, match=r"array 1 B of .* wrong design"):
        load_dataset(ACCESSION, platform="A-AFFY-33")
    sheet = write_file("sample,array design\narray 1,A-AFFY-33\narray 1 B,A-AFFY-34\n")
    assert_values(load_dataset(ACCESSION, platform="gpl96", samples=sheet))


def test_fields_from_repeated_and_conflicting_columns(mirror, server):
    columns = [
        ("Source Name", ["a", "b", "c"]),
        ("Characteristics [Dose]", ["1", "1", "2"]),
        ("Characteristics [sample]", ["x", "x", "y"]),
        ("Extract Name", "e"),
        ("Hybridization Name", ["pool", "pool", "single"]),
        ("FactorValue [dose]", ["5", "5", ""]),
        ("Term Source REF", "EFO"),
        ("Unit [MassUnit]", "mg"),
    ]
    write_record(mirror, columns)
    metadata = load_metadata(SourceSettings(source=ACCESSION))
    assert metadata.samples.to_dict("list") == {
        "sample": ["pool", "single"],
        "source": ["a || b", "c"],
        "extract name": ["e", "e"],
        "dose": ["5 mg", ""],
        "Dose (characteristic)": ["1", "2"],
        "sample (characteristic)": ["x", "y"],
        "array design": ["", ""],
    }
    assert "`technical_replicates: extract name`" in get_warning_text(metadata)


def test_the_expected_author_is_checked_before_any_data_are_fetched(mirror, server, write_file):
    write_record(mirror, build_columns(MATRIX_COLUMN), author="Müller-Example")
    assert (
        len(load_metadata(SourceSettings(source=ACCESSION, expected_author="muller")).samples) == 6
    )
    with pytest.raises(InputError, match=r"is Mull, but .*An invented study.*Müller-Example"):
        fetch_source(SourceSettings(source=ACCESSION, expected_author="Mull"))
    series = write_file(
        b'!Series_contributor\t"A,,Example"\n' + gzip.decompress(CLEAN.read_bytes())
    )
    assert "A Example" in load_dataset(series, expected_author="Example").description.authors
    with pytest.raises(InputError, match=r"is Other, but GSE9000001.*A Example"):
        load_dataset(series, expected_author="Other")


@pytest.mark.parametrize("name", [f"{ACCESSION}.idf.txt", f"{ACCESSION}.sdrf.txt", "matrix.txt"])
@pytest.mark.parametrize(
    "damage", ["web page", pytest.param("half", marks=pytest.mark.slow), "last cell"]
)
def test_a_damaged_response_is_retried(mirror, start_mirror, name, damage):
    content = (write_matrix_record(mirror) / name).read_bytes()
    bodies = {"half": content[: len(content) // 2], "last cell": content[:-3]}
    respond = servers.respond_with_body(bodies.get(damage, b"<html><h1>Index of</h1></html>"))
    server = start_mirror(servers.inject_fault(respond, on=name, times=1))
    assert_values(dataset := load_dataset(ACCESSION))
    assert list(dataset.samples["disease"]) == GROUPS
    assert sum(name in path for path in server.requests) == 2


def test_a_file_that_is_always_truncated_is_not_cached(mirror, server, cache_directory):
    path = write_matrix_record(mirror) / "matrix.txt"
    content = path.read_bytes()
    path.write_bytes(content[:4096])
    with pytest.raises(DownloadError, match="truncated at 4,096 bytes"):
        load_dataset(ACCESSION)
    assert not list(cache_directory.glob("*matrix*"))
    path.write_bytes(content.rstrip())  # complete, without a final line break
    assert_values(load_dataset(ACCESSION))


def test_a_truncated_bundle_is_not_cached(mirror, server, cache_directory):
    move_into_bundle(directory := write_per_array_record(mirror), BUNDLE, FILE_NAMES)
    (directory / BUNDLE).write_bytes((directory / BUNDLE).read_bytes()[:4096])
    with pytest.raises(DownloadError, match="truncated or damaged zip"):
        load_dataset(ACCESSION)
    assert not list(cache_directory.glob("*zip*"))


def test_a_file_name_is_not_a_path(mirror, server):
    write_record(mirror, build_columns(("Derived Array Data Matrix File", "../matrix.txt")))
    with pytest.raises(InputError, match="outside the record"):
        load_dataset(ACCESSION)
    assert not any("matrix" in path for path in server.requests)


def test_records_do_not_share_cache_entries(mirror, server):
    write_matrix_record(mirror)
    other = write_matrix_record(mirror, "E-MTAB-1")
    (other / "matrix.txt").write_text(format_matrix({"RMA": VALUES + 1}))
    assert_values(load_dataset(ACCESSION))
    assert_values(load_dataset("E-MTAB-1"), VALUES + 1)


def test_a_record_in_other_storage_is_locked(mirror, server, tmp_path, cache_directory):
    with pytest.raises(DownloadError, match=f"No such accession: {ACCESSION}"):
        load_dataset(ACCESSION)
    (mirror / "arrayexpress/files").mkdir(parents=True)
    directory = write_matrix_record(mirror).move(mirror / "arrayexpress/files" / ACCESSION)
    assert_values(degbench.load_dataset(ACCESSION, lock_file=tmp_path / "lock.json"))
    assert set(degbench.check_downloads(tmp_path / "lock.json").values()) == {"unchanged"}
    shutil.rmtree(cache_directory)
    (directory / "matrix.txt").write_text(format_matrix({"RMA": VALUES + 1}))
    with pytest.raises(LockError, match=r"matrix\.txt is locked.*revised"):
        degbench.load_dataset(ACCESSION, lock_file=tmp_path / "lock.json")


def test_symbols_from_the_corresponding_geo_platform(mirror, server, publish_file, clean_dataset):
    directory = write_matrix_record(mirror, design="A-GEOD-900001")
    values = VALUES[:50].set_axis(list(clean_dataset.probes.index[:50]))
    (directory / "matrix.txt").write_text(format_matrix({"RMA": values}))
    publish_file(ANNOT, "/geo/platforms/GPL900nnn/GPL900001/annot/GPL900001.annot.gz")
    expected = list(load_dataset(CLEAN, annotation=ANNOT).probes["symbol"][:50])
    assert any(expected)
    assert list(load_dataset(ACCESSION).probes["symbol"]) == expected
    assert list(load_dataset(ACCESSION, annotation=ANNOT).probes["symbol"]) == expected


def test_symbols_from_the_adf_once_it_is_reachable(mirror, start_mirror):
    write_matrix_record(mirror)
    rows = [
        ("Array Design Name", "An invented design"),
        ("[main]",),
        ("Reporter Name", "Reporter Database Entry[hugo]", "Composite Element Name"),
        ("1000_at", "TP53", "x"),
        ("1002_at", "ESR1;ESR2", "y"),
    ]
    directory = get_record_directory(mirror, "A-MEXP-9000")
    (directory / "A-MEXP-9000.adf.txt").write_text(format_rows(rows))
    start_mirror(servers.inject_fault(servers.respond_with_status(503), on="adf"))
    assert_values(dataset := load_dataset(ACCESSION))
    assert "the annotation of A-MEXP-9000 failed" in get_warning_text(dataset)
    start_mirror()
    assert list(load_dataset(ACCESSION).probes["symbol"][:3]) == ["TP53", "", "ESR1 /// ESR2"]
