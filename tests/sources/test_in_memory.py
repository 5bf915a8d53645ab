import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse

from degbench.common.errors import InputError
from degbench.settings.contrast import SourceSettings
from degbench.sources.load import load_source
from tests.sources.support import ACCESSION, CLEAN, MATRIX_PATH, load_dataset

VALUES = np.array([[1.5, 2.25, 3], [4.5, np.nan, -6.5], [7.5, 8.5, 9.5], [0.5, 1.5, 2.5]])
FRAME = pd.DataFrame(VALUES, ["g1", "g2", "g3", "g4"], ["a", "b", "c"])
SHEET = pd.DataFrame({"sample": ["c", "a", "b"], "group": ["y", "x", "x"]})
ANNOTATED = FRAME.assign(Symbol=["A///B", None, "C", "1-Mar"], entrez=[1, 2, None, 4], note="x y")
FRAMES = {
    "unnamed index": FRAME,
    "named index": FRAME.rename_axis("gene"),
    "id column": FRAME.reset_index(names="gene"),
    "id column last": FRAME.assign(probe=FRAME.index).reset_index(drop=True),
    "filtered rows": FRAME.reset_index(names="gene").iloc[[3, 0, 1]],
    "integer labels": pd.DataFrame(VALUES, [780, 5982, 3310, 7], [10, 20, 30]),
    "named range index": FRAME.reset_index(drop=True).rename_axis("probe"),
    "annotation columns": ANNOTATED,
    "nullable": ANNOTATED.convert_dtypes(),
    "arrow": ANNOTATED.convert_dtypes(dtype_backend="pyarrow"),
    "float32": FRAME.astype("float32"),
    "object": FRAME.astype(object),
    "text": FRAME.astype("str").fillna("NA"),
    "infinity": FRAME.fillna(np.inf),
}


def load_object(data, sheet=None, annotation=None, **options):
    return load_source(SourceSettings(source="table.txt", **options), data, sheet, annotation)


def assert_datasets_equal(actual, expected):
    assert np.isfinite(expected.values).any()
    assert_array_equal(actual.values, expected.values, strict=True)
    assert actual.values.flags.f_contiguous
    assert_frame_equal(actual.probes, expected.probes)
    assert_frame_equal(actual.samples, expected.samples)


@pytest.fixture
def create_anndata():
    anndata = pytest.importorskip("anndata")

    def create_object(matrix):
        obs = pd.DataFrame({"group": pd.Categorical(["x", "x", "y"])}, FRAME.columns)
        var = pd.DataFrame({"gene_symbols": ["A", "B", "C", "D"]}, FRAME.index)
        return anndata.AnnData(matrix, obs, var)

    return create_object


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_equals_its_file(write_file, name):
    frame = FRAMES[name]
    expected = load_dataset(write_file(frame.to_csv(index=not name.startswith("id column"))))
    actual = load_object(frame)
    assert_datasets_equal(actual, expected)
    assert actual.notes == expected.notes
    assert actual.values.shape == (len(frame), 3)


def test_read_csv_artifacts_are_ignored(write_file):
    text = ",gene,a,b,\n0,g1,1.5,2.5,\n,,,,\n1,g2,3.5,4.5,\n"
    expected = load_dataset(write_file(text))
    assert_datasets_equal(load_object(pd.read_csv(io.StringIO(text))), expected)


def test_an_index_that_repeats_a_column_is_ignored():
    frame = FRAME.reset_index(names="gene").set_index("gene", drop=False)
    actual = load_object(frame, SHEET.set_index("sample", drop=False))
    assert_datasets_equal(actual, load_object(FRAME, SHEET))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            FRAME.astype(object).replace(8.5, "low"),
            "'low' in column 'b' of the row that starts 'g3'",
        ),
        (FRAME.rename(columns={"b": "a"}), "duplicate sample ids: a"),
        (FRAME.rename({"g2": None}), "blank probe id"),
        (FRAME.set_index("a", append=True), "MultiIndex"),
        (FRAME.set_index("a", append=True).T, "MultiIndex"),
        (FRAME.reset_index(drop=True), "no probe ids"),
        (FRAME.iloc[:0], "empty"),
        (FRAME[[]], "no columns of numbers"),
        (pd.DataFrame(), "empty"),
        (VALUES, "got ndarray"),
    ],
)
def test_invalid_data(data, message):
    with pytest.raises(InputError, match=message):
        load_object(data)


def test_sha256_is_refused():
    with pytest.raises(InputError, match="'sha256' pins a file"):
        load_object(FRAME, sha256="0" * 64)


@pytest.mark.parametrize("sheet", [SHEET, SHEET.set_index("sample").rename_axis(None)])
def test_a_sheet_frame_joins_any_source(write_file, sheet):
    path = write_file(FRAME.to_csv())
    expected = load_dataset(path, samples=write_file(SHEET.to_csv(index=False), "sheet.csv"))
    assert list(expected.samples["group"]) == ["x", "x", "y"]
    assert_datasets_equal(load_object(FRAME, sheet), expected)
    assert_datasets_equal(load_source(SourceSettings(source=str(path)), sheet=sheet), expected)


def test_frames_apply_to_an_accession_without_an_annotation_request(start_mirror):
    server = start_mirror()
    sheet = pd.DataFrame({"pair": [7]}, ["GSM90000002"])
    annotation = pd.DataFrame({"symbol": ["X"]}, ["qz0001_at"])
    dataset = load_source(SourceSettings(source=ACCESSION), sheet=sheet, annotation=annotation)
    assert list(dataset.samples["pair"][:2]) == ["", "7"]
    assert list(dataset.probes["symbol"][:2]) == ["X", ""]
    assert server.requests == [MATRIX_PATH]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, None, 3], ["1", "", "3"]),
        ([1, 0.5, None], ["1.0", "0.5", ""]),
        (np.float32([0.1, 0.2, 0.3]), ["0.1", "0.2", "0.3"]),
        (pd.array([1, None, 3]), ["1", "", "3"]),
        ([True, None, False], ["True", "", "False"]),
        (pd.Categorical([1, None, 3]), ["1", "", "3"]),
        (["1.0", None, ' say "x"\ny '], ["1.0", "", 'say "x" y']),
        (pd.to_datetime(["2020-01-02", None, "2020-01-03"]), ["2020-01-02", "", "2020-01-03"]),
    ],
)
def test_sheet_cells_become_text(cells, expected):
    sheet = pd.DataFrame({"field": cells}, FRAME.columns)
    assert list(load_object(FRAME, sheet).samples["field"]) == expected


def test_arguments_are_not_mutated_or_aliased():
    frame, sheet = FRAME.fillna(np.inf), SHEET.copy()
    load_object(frame, sheet, exclude="a").values[:] = 0
    assert_frame_equal(frame, FRAME.fillna(np.inf))
    assert_frame_equal(sheet, SHEET)

    original = load_dataset(CLEAN)
    copy = load_object(original)
    assert_datasets_equal(copy, original)
    assert (copy.description, copy.notes) == (original.description, original.notes)
    copy.samples.iloc[0, 1] = copy.probes.iloc[0, 0] = "changed"
    load_object(original, exclude="GSM90000001").values[:] = 0
    assert_datasets_equal(original, load_dataset(CLEAN))


@pytest.mark.parametrize("is_backed", [False, True])
@pytest.mark.parametrize("convert", [np.array, np.float32, sparse.csr_matrix, sparse.csc_array])
def test_anndata_equals_a_frame(create_anndata, tmp_path, convert, is_backed):
    data = create_anndata(convert(VALUES.T.copy()))
    if is_backed:
        data.write_h5ad(tmp_path / "data.h5ad")
        data = pytest.importorskip("anndata").read_h5ad(tmp_path / "data.h5ad", backed="r")
    frame = FRAME.assign(symbol=list("ABCD"))
    assert_datasets_equal(load_object(data[1:, [0, 2]]), load_object(frame.iloc[[0, 2], 1:], SHEET))
    load_object(data, exclude="a").values[:] = 0
    assert_datasets_equal(load_object(data), load_object(frame, SHEET))


def test_an_obs_column_named_sample_is_kept(create_anndata):
    data = create_anndata(VALUES.T)
    data.obs["sample"] = [1, 1, 2]
    assert list(load_object(data).samples["sample (obs)"]) == ["1", "1", "2"]


def test_anndata_without_x_is_refused(create_anndata, tmp_path):
    data = create_anndata(None)
    data.write_h5ad(tmp_path / "data.h5ad")
    backed = pytest.importorskip("anndata").read_h5ad(tmp_path / "data.h5ad", backed="r")
    for candidate in (data, backed):
        with pytest.raises(InputError, match="no values in X"):
            load_object(candidate)


def test_a_transposed_anndata_is_refused(create_anndata):
    with pytest.raises(InputError, match="is transposed"):
        load_object(create_anndata(VALUES.T).T, SHEET)


@pytest.mark.parametrize("gene_count", [60, 20_200])
def test_a_transposed_file_is_refused(write_file, gene_count):
    # The ages match the numeric gene ids by accident.
    sheet = write_file(SHEET.assign(age=[31, 45, 52]).to_csv(index=False), "sheet.csv")
    frame = pd.DataFrame(np.full((3, gene_count), 1.5), FRAME.columns)
    with pytest.raises(InputError, match=r"is transposed.*Transpose it"):
        load_dataset(write_file(frame.to_csv()), samples=sheet)


def test_a_transposed_frame_or_dataset_is_refused():
    for data in (FRAME.T, FRAME.T.reset_index(), load_object(FRAME.T)):
        with pytest.raises(InputError, match="is transposed"):
            load_object(data, SHEET)


def test_numeric_probe_ids_that_match_a_field_are_not_a_transposition():
    frame = pd.DataFrame(np.full((3, 9), 1.5), [1, 2, 3], list("abcdefghi"))
    assert load_object(frame, SHEET.assign(order=[1, 2, 3])).values.shape == (3, 3)


def test_representations(clean_dataset):
    assert repr(clean_dataset) == f"<Dataset {ACCESSION}: 240 probes × 10 samples>"
    assert "tumor (5)" in clean_dataset._repr_html_()
    html = load_object(FRAME, SHEET.assign(**{"<i>": "<script>"}))._repr_html_()
    assert "&lt;script&gt; (3)" in html and "<script>" not in html and "<i>" not in html


def test_equality_is_identity(clean_dataset):
    assert len({clean_dataset, clean_dataset, load_object(clean_dataset)}) == 2
