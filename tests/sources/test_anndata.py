"""Which matrix of an AnnData is read, and on which scale."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import degbench
from degbench.common.errors import InputError
from degbench.settings.contrast import SourceSettings
from degbench.sources.load import load_source
from tests.sources.count_builders import simulate_counts

anndata = pytest.importorskip("anndata")

COUNTS = simulate_counts("abcdef", 1000).T
CPM = COUNTS.div(COUNTS.sum(axis=1), axis=0) * 1e6
LOGGED = np.log1p(CPM)
SCALED = ((LOGGED - LOGGED.mean()) / LOGGED.std()).fillna(0)
# Unequal sums and no multiples of one count, so that the values do not show the base.
BLURRED = np.log1p(CPM * np.random.default_rng(0).lognormal(0, 0.3, CPM.shape))
LOG1P = {"log1p": {"base": None}}


def create_anndata(table, raw=None, uns=None, **layers):
    layers = {key: sparse.csr_matrix(layer) for key, layer in layers.items()}
    obs, var = pd.DataFrame(index=table.index), pd.DataFrame(index=table.columns)
    data = anndata.AnnData(sparse.csr_matrix(table, dtype="f4"), obs, var, uns, layers=layers)
    if raw is not None:
        data.raw = create_anndata(raw)
    return data


@pytest.fixture(params=["memory", "file", "backed"])
def load_anndata(request, tmp_path):
    def load(data):
        if request.param == "memory":
            return degbench.load_dataset(data)
        data.write_h5ad(path := tmp_path / "study.h5ad")
        is_file = request.param == "file"
        return degbench.load_dataset(path if is_file else anndata.read_h5ad(path, backed="r"))

    return load


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (LOGGED, {"counts": COUNTS}),
        (CPM, {"Raw": COUNTS, "norm_counts": CPM}),
        (SCALED.iloc[:, :50], {"raw": COUNTS, "uns": LOG1P}),
        (COUNTS, {"raw": LOGGED, "uns": LOG1P}),
        (np.log1p(COUNTS), {"uns": LOG1P}),
        (np.log2(COUNTS + 1), {}),
    ],
)
def test_counts_are_preferred(load_anndata, table, options):
    dataset = load_anndata(create_anndata(table, **options))
    assert (dataset.value_type.scale, dataset.value_type.conflict) == ("counts", "")
    assert list(dataset.probes.index) == list(COUNTS)
    assert_array_equal(dataset.values, COUNTS.T)
    assert dataset.values.flags.f_contiguous


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        (BLURRED, {"uns": LOG1P}, BLURRED),
        (BLURRED, {"uns": {"log1p": {}}, "counts": BLURRED}, BLURRED),
        (BLURRED / np.log(2), {"uns": {"log1p": {"base": 2}}}, BLURRED),
        (BLURRED / np.log(5), {"uns": {"log1p": {"base": 5}}}, BLURRED),
        (SCALED, {"uns": LOG1P, "raw": BLURRED}, BLURRED),
        (LOGGED, {}, LOGGED),
        (LOGGED.iloc[:, :500] / np.log(2), {}, LOGGED.iloc[:, :500]),
    ],
)
def test_logarithms_get_their_base(load_anndata, table, options, expected):
    dataset = load_anndata(create_anndata(table, **options))
    assert not dataset.value_type.conflict
    factor = {"ln": 1, "log2": np.log(2)}[dataset.value_type.scale]
    assert_allclose(dataset.values * factor, expected.T, rtol=1e-6)


def test_a_table_shows_its_base_too():
    assert degbench.load_dataset(LOGGED.T).value_type.scale == "ln"


def test_an_unknown_base_and_scaled_values_are_refused():
    assert "`scale: ln`" in degbench.load_dataset(create_anndata(BLURRED)).value_type.conflict
    for table in (SCALED, (LOGGED / LOGGED.std()).fillna(0)):
        with pytest.raises(InputError, match=r"scaled.*layers\['counts'\]"):
            degbench.load_dataset(create_anndata(table, uns=LOG1P))


def test_equal_sums_are_normalized_values():
    table = (CPM * 3).set_axis([f"g{i}" for i in range(1000)], axis=1)
    value_type = degbench.load_dataset(create_anndata(table)).value_type
    assert value_type.is_normalized_abundance and not value_type.conflict


def simulate_log_intensities():
    rng = np.random.default_rng(0)
    values = rng.normal(7, 1.5, 1000) + rng.normal(0, 0.4, COUNTS.shape)
    return pd.DataFrame(values.astype("f4"), COUNTS.index, COUNTS.columns)


INTENSITIES = simulate_log_intensities()


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (INTENSITIES, {"raw": np.rint(2**INTENSITIES)}),
        (INTENSITIES, {"Raw": np.rint(2**INTENSITIES)}),
        (INTENSITIES, {"peptide_counts": COUNTS}),
        (INTENSITIES, {"raw": COUNTS}),
        (np.log2((2**INTENSITIES - 30).clip(lower=1)), {}),
        (np.log2(np.rint(2**INTENSITIES - 30).clip(lower=1)), {}),
    ],
)
def test_log_intensities_in_x_are_kept(table, options):
    dataset = degbench.load_dataset(create_anndata(table, **options))
    value_type = dataset.value_type
    assert (value_type.scale, value_type.conflict, value_type.is_sequencing) == ("log2", "", False)
    assert_array_equal(dataset.values, table.T)


@pytest.mark.parametrize("is_file", [False, True])
@pytest.mark.parametrize(
    ("scale", "table"), [("ln", LOGGED), ("linear", CPM), ("log2", np.log2(COUNTS + 1))]
)
def test_a_stated_scale_selects_x(tmp_path, is_file, scale, table):
    (data := create_anndata(table, counts=COUNTS)).write_h5ad(path := tmp_path / "study.h5ad")
    dataset = load_source(SourceSettings(source=str(path)), None if is_file else data, scale=scale)
    assert dataset.value_type.scale == scale
    assert_array_equal(dataset.values, table.T.astype("f4"))


@pytest.mark.parametrize("column", ["feature_name", "gene_names", "gene_symbol"])
def test_symbols_come_from_var(column):
    data = create_anndata(COUNTS)
    data.var[column] = pd.Categorical(symbols := [f"Sym{i}" for i in range(1000)])
    assert list(degbench.load_dataset(data).probes["symbol"]) == symbols


def test_an_unreadable_file_is_refused(write_file):
    with pytest.raises(InputError, match="not a readable AnnData"):
        degbench.load_dataset(write_file("text", "study.h5ad"))
