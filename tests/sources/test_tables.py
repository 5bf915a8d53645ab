import gzip

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from degbench.common.errors import InputError
from degbench.sources.files import LIMITS
from degbench.sources.tables import values
from degbench.sources.tables.sheets import read_sheet
from tests.sources.support import CLEAN, get_warning_text, load_dataset
from tests.support import ROOT, SHARED, needs_shared

PLAIN = "probe\t01005\tNA\tsé\n007\t1.5\t2.25\t3\nNA\t4.5\tNA\t-6.5\n1e5\t7.5\t8.5\t9.5\n"
VALUES = [[1.5, 2.25, 3], [4.5, np.nan, -6.5], [7.5, 8.5, 9.5]]
LINES = PLAIN.splitlines()
allow_fixture_reuse = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def append_column(*cells):
    return "".join(f"{line}\t{cell}\n" for line, cell in zip(LINES, cells, strict=True))


def format_matrix(matrix, name="g{}"):
    header = "\t".join(["probe", *(f"s{j}" for j in range(matrix.shape[1]))])
    rows = ("\t".join([name.format(i), *map(str, row)]) for i, row in enumerate(matrix.tolist()))
    return "\n".join([header, *rows])


FORMS = {
    "tsv": PLAIN,
    "csv": PLAIN.replace("\t", ","),
    "spaces": PLAIN.replace("\t", " "),
    "decimal commas": PLAIN.replace("\t", ";").replace(".", ","),
    "quoted": "".join('"' + line.replace("\t", '","') + '"\n' for line in LINES),
    "gzip": gzip.compress(PLAIN.encode()),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "windows": PLAIN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": PLAIN.replace("\n", "\r"),
    "r header": PLAIN.removeprefix("probe\t"),
    "blank corner": PLAIN.removeprefix("probe"),
    "row numbers": "".join(f"{i or ''}\t{line}\n" for i, line in enumerate(LINES)),
    "titles": "My study, final\nExported\t2020\t\t\n\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n\t\t\t\n\n"),
    "empty columns": "".join(f"\t{line}\t\t\n" for line in LINES),
    "trailing delimiter": LINES[0] + "\n" + "".join(f"{line}\t\n" for line in LINES[1:]),
    "text annotation": append_column("Description", '"two\nlines"', "5' end", 'a "b"'),
    "numeric annotation": append_column("Entrez Gene ID", 780, 5982, 3310),
}


def assert_equals_plain(data):
    assert_array_equal(data.values, VALUES)
    assert list(data.probes.index) == ["007", "NA", "1e5"]
    assert data.samples.to_dict("list") == {"sample": ["01005", "NA", "sé"]}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_matrix(write_file, form):
    assert_equals_plain(load_dataset(write_file(FORMS[form])))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in [["Title"], [], LINES[0].split("\t")]:
        sheet.append(row)
    for probe, row in zip(["007", "NA", "1e5"], VALUES, strict=True):
        sheet.append([probe, *(None if np.isnan(cell) else cell for cell in row)])
    book.save(tmp_path / "book.xlsx")
    assert_equals_plain(load_dataset(tmp_path / "book.xlsx"))
    book.copy_worksheet(sheet)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="several worksheets"):
        load_dataset(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (LINES[0], "no table"),
        (PLAIN.replace("8.5", "8.5x"), r"'8\.5x' in column 'NA' of the row that starts '1e5'"),
        (PLAIN.replace("\t9.5", ""), "3 cells"),
        (PLAIN.replace("sé", "NA"), "duplicate sample ids: NA"),
        (PLAIN.replace("1e5", ""), "blank probe id"),
        (PLAIN.replace("007", '"007'), "unclosed quote"),
        (PLAIN + "Total\t1\t2\t3\n", "summary row"),
        ("a\t1.25\t2.25\nb\t3.25\t4.25\n", "no header row"),
        ("id\ta\tb\nx\t1,234\t56\ny\t789\t12,345\n", "thousands separator"),
        ("id,a\nx,y\nz,w\n", "no columns of numbers"),
        (b"PK\x03\x04 broken", "workbook"),
        (b"BZh91AY&SY", "bzip2"),
    ],
)
def test_bad_matrices(write_file, content, message):
    with pytest.raises(InputError, match=message):
        load_dataset(write_file(content))


def test_positive_infinity_becomes_missing(write_file):
    data = load_dataset(write_file(PLAIN.replace("\tNA\t-", "\tInf\t-")))
    assert_equals_plain(data)
    assert "1 cells of +Inf" in get_warning_text(data)


def test_the_log_of_zero_is_kept(write_file):
    assert load_dataset(write_file(PLAIN.replace("\tNA\t-", "\t-Inf\t-"))).values[1, 1] == -np.inf


def test_symbols_beside_the_values(write_file):
    data = load_dataset(write_file(append_column("Gene Symbol", "A///B", "---", "C")))
    assert list(data.probes["symbol"]) == ["A /// B", "", "C"]


def test_sheet_selects_the_samples_in_any_order(write_file):
    sheet = write_file("group;name\nb;SÉ\na;01005\nc;NA\nd;other\n", "sheet.csv")
    data = load_dataset(write_file(append_column("score", 0.5, 0.25, 0.75)), samples=sheet)
    assert_array_equal(data.values, VALUES)
    assert list(data.samples["group"]) == ["a", "c", "b"]
    assert "score" in get_warning_text(data)
    assert "other" in get_warning_text(data)


def test_sheet_corrects_and_adds_fields(write_file):
    sheet = write_file("id,Disease State,pair\ngsm90000002,normal,1\nGSM90000001,,2\n")
    samples = load_dataset(CLEAN, samples=sheet).samples
    assert list(samples["disease state"][:3]) == ["normal", "normal", "tumor"]
    assert list(samples["pair"][:3]) == ["2", "1", ""]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("sample,group\n1005,a\nx,b\n", "leading zeros"),
        ("sample,group\n007,a\n1e5,b\n", "Transpose"),
        ("sample,group\nsé,a\nSÉ,b\n", "duplicate ids"),
        ("sample,group,group\nsé,a,b\n", "duplicate column names"),
        ("01005,a\nNA,b\nsé,c\n", "no header row"),
        ("sample,group\nsé,a\nNA,b,c\n01005,d\n", "does not fit"),
    ],
)
def test_bad_sheets(write_file, sheet, message):
    with pytest.raises(InputError, match=message):
        load_dataset(write_file(PLAIN), samples=write_file(sheet, "sheet.csv"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("truth,probe\n1,007\n0,NA\n", {"007": {"truth": "1"}, "NA": {"truth": "0"}}),
        ("probe\n007\nNA\n", {"007": {}, "NA": {}}),
        ('"group"\n"a"\t"x"\n"b"\t"x"\n', {"a": {"group": "x"}, "b": {"group": "x"}}),
        ("id,drugs\na,x;y\nb,x;z\n", {"a": {"drugs": "x;y"}, "b": {"drugs": "x;z"}}),
    ],
)
def test_read_sheet(write_file, text, expected):
    assert read_sheet(write_file(text)).to_dict("index") == expected


def test_exclude(clean_dataset):
    data = load_dataset(CLEAN, exclude=["gsm90000001", "GSM90000004"])
    assert_array_equal(data.values, np.delete(clean_dataset.values, [0, 3], axis=1))
    assert data.samples.equals(clean_dataset.samples.drop(["GSM90000001", "GSM90000004"]))
    assert data.values.flags.f_contiguous
    with pytest.raises(InputError, match="lack: GSM1"):
        load_dataset(CLEAN, exclude="GSM1")


def test_example():
    data = load_dataset(ROOT / "example/expression.tsv.gz", samples=ROOT / "example/samples.tsv")
    assert data.values.shape == (12_625, 128)
    assert data.samples.loc["01005", "subtype"] == "BCR/ABL"


def test_counts_are_recognised_but_rounded_intensities_are_not(write_file):
    rng = np.random.default_rng(1)
    counts = rng.poisson(rng.lognormal(3, 2.5, (500, 1)), (500, 6))
    assert load_dataset(write_file(format_matrix(counts))).value_type.scale == "counts"
    floored = (rng.lognormal(rng.normal(6, 1.5, (500, 1)), 0.3, (500, 6)) - 60).clip(0).astype(int)
    assert_array_equal(load_dataset(write_file(format_matrix(floored))).values, floored)
    assert not load_dataset(write_file(format_matrix(floored, "{}_at"))).value_type.warning


@pytest.mark.parametrize(
    ("unit", "limit"), [("probes", 239), ("samples", 9), ("bytes after decompression", 10_000)]
)
def test_limits(monkeypatch, write_file, clean_dataset, unit, limit):
    monkeypatch.setitem(LIMITS, unit, limit)
    for file in (CLEAN, write_file(format_matrix(clean_dataset.values))):
        with pytest.raises(InputError, match=f"limit of {limit:,} {unit}"):
            load_dataset(file)


def test_an_oversized_line_is_refused(write_file):
    with pytest.raises(InputError, match="bytes in one line"):
        load_dataset(write_file(gzip.compress(b"x" * 20 * 2**20, 1)))


@allow_fixture_reuse
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=25), elements=st.floats(-1e9, -1)),
    st.integers(1, 300),
)
def test_values_are_independent_of_block_size(write_file, monkeypatch, matrix, block_size):
    monkeypatch.setattr(values, "_BLOCK_CHARACTERS", block_size)
    actual = load_dataset(write_file(format_matrix(matrix)), missing_value="none").values
    assert_array_equal(actual, matrix)
    assert actual.flags.f_contiguous


@settings(allow_fixture_reuse, max_examples=150)
@example(0, 0, "")
@given(st.integers(0, len(PLAIN)), st.integers(0, 20), st.text('\t\n\r",;#!^ a1.\0é', max_size=6))
def test_corrupt_text_gives_a_valid_dataset_or_an_input_error(write_file, start, length, insert):
    text = PLAIN[:start] + insert + PLAIN[start + length :]
    try:
        data = load_dataset(write_file(text))
    except InputError:
        assert text != PLAIN
    else:
        assert np.isfinite(data.values).any()
        assert data.values.shape == (len(data.probes), len(data.samples))


NUMBERED_SAMPLES = "probe,1,2,3,4\ng1,1.5,2.5,3.5,4.5\ng2,2.5,3.5,4.5,5.5\n"


@pytest.mark.parametrize(
    ("sheet", "column", "groups"),
    [
        (",mouse,group\n1,3,b\n2,4,b\n3,1,a\n4,2,a\n", "mouse", "aabb"),
        (",mouse,group\n0,3,b\n1,4,b\n2,1,a\n3,2,a\n", "mouse", "aabb"),
        ("X,mouse,group\n1,3,b\n2,44,b\n3,1,a\n4,2,a\n", "mouse", "aab"),
        ("order,sample,group\n1,3,b\n2,4,b\n3,1,a\n4,2,a\n", "sample", "aabb"),
        (",pair,group\n3,1,b\n4,2,b\n1,1,a\n2,2,a\n", "column 1", "aabb"),
    ],
)
def test_a_sheet_is_not_joined_on_row_numbers(write_file, sheet, column, groups):
    data = load_dataset(write_file(NUMBERED_SAMPLES), samples=write_file(sheet, "sheet.csv"))
    assert "".join(data.samples["group"]) == groups
    assert any(f"joined on its column '{column}'" in note.text for note in data.notes)


def test_columns_that_match_the_samples_in_different_rows_are_refused(write_file):
    sheet = write_file("order,mouse,group\n1,3,b\n2,4,b\n3,1,a\n4,2,a\n", "sheet.csv")
    with pytest.raises(InputError, match="order, mouse match the sample ids equally"):
        load_dataset(write_file(NUMBERED_SAMPLES), samples=sheet)


ROW_NUMBERS = [str(i) for i in range(160) if i % 16 != 2]
GENES = [f"g{i}" for i in range(150)]


@pytest.mark.parametrize(
    ("numbers", "name", "cells", "replaced"),
    [
        (ROW_NUMBERS, "gene", GENES, True),
        (ROW_NUMBERS[::-1], "symbol", GENES, True),
        (ROW_NUMBERS, "entrez", [str(1000 + i) for i in range(150)], True),
        (ROW_NUMBERS, "symbol", [*GENES[:-1], "g0"], False),
        (ROW_NUMBERS, "title", [f"protein {gene}" for gene in GENES], False),
        ([str(7892501 + i) for i in range(150)], "symbol", GENES, False),
    ],
)
def test_row_numbers_are_replaced_by_unique_ids(write_file, numbers, name, cells, replaced):
    rows = (f"{number},{cell},1.5,2.5\n" for number, cell in zip(numbers, cells, strict=True))
    data = load_dataset(write_file(f",{name},a,b\n" + "".join(rows)))
    assert list(data.probes.index) == (cells if replaced else numbers)
    assert list(data.samples.index) == ["a", "b"]
    assert (f"column '{name}'" if replaced else "unnamed first column") in data.notes[0].text


def test_numeric_row_names_before_values_are_ids(write_file):
    assert list(load_dataset(write_file(",a,b\n780,1.5,2.5\n5982,3.5,4.5\n")).probes.index) == [
        "780",
        "5982",
    ]


@pytest.mark.parametrize("samples", [6, 20])
@pytest.mark.parametrize("dispersion", [0.01, 0.05, 0.1])
def test_filtered_counts_are_recognised(write_file, dispersion, samples):
    rng = np.random.default_rng(1)
    means = rng.lognormal(4, 2, (8000, 1)) * rng.uniform(0.6, 1.6, samples)
    counts = rng.poisson(means * rng.gamma(1 / dispersion, dispersion, means.shape))
    value_type = load_dataset(
        write_file(format_matrix(counts[counts.mean(axis=1) >= 10]))
    ).value_type
    assert value_type.scale == "counts" and not value_type.conflict
    assert "variance follows their mean" in value_type.evidence


@needs_shared
@pytest.mark.parametrize("samples", [6, None])
@pytest.mark.parametrize(
    "file",
    [
        "data/GSE9750/expr.tsv.gz",
        "mirror/geo/datasets/GDSnnn/GDS507/soft/GDS507.soft.gz",
        "mirror/geo/datasets/GDSnnn/GDS858/soft/GDS858.soft.gz",
    ],
)
def test_rounded_arrays_are_not_classified_as_counts(write_file, file, samples):
    rounded = load_dataset(SHARED / file).values[:, :samples].round()
    value_type = load_dataset(write_file(format_matrix(rounded))).value_type
    assert (value_type.scale, value_type.conflict) == ("linear", "")
    assert "rounded intensities" in value_type.warning


def test_a_matrix_without_ids_does_not_lose_its_first_sample(write_file):
    with pytest.raises(InputError, match="no probe ids"):
        load_dataset(write_file("a,b,c\n7.1,7.2,7.3\n8.1,8.2,8.3\n"))
