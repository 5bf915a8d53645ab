"""Real counts from `../shared`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.sources.support import load_dataset
from tests.support import SHARED, needs_shared

pytestmark = [needs_shared, pytest.mark.slow]
COUNTS, MIRROR = SHARED / "data/counts", SHARED / "mirror"


def assert_counts(dataset, shape):
    assert (dataset.value_type.scale, dataset.value_type.conflict) == ("counts", "")
    assert dataset.values.shape == shape and np.isfinite(dataset.values).all()


@pytest.mark.parametrize(
    ("name", "options", "rows", "columns"),
    [
        ("featurecounts.txt.gz", {"skiprows": 1}, slice(None), slice(5, None)),
        ("htseq.txt.gz", {"header": None}, slice(-5), [0]),
        ("htseq_extra_columns.tsv.gz", {"header": None}, slice(-5), [2]),
        ("htseq_old_summary_rows.txt.gz", {"header": None}, slice(-5), [0]),
        ("htseq_with_header.tsv.gz", {}, slice(-5), [0]),
        ("ERR458837_subsamp_1ReadsPerGene.out.tab.gz", {"header": None}, slice(4, None), [1]),
        ("salmon.merged.gene_counts.tsv.gz", {}, slice(None), slice(1, None)),
        ("salmon.merged.gene_counts.first5000.tsv.gz", {}, slice(None), slice(1, None)),
    ],
)
def test_formats(name, options, rows, columns):
    table = pd.read_table(
        path := COUNTS / "formats" / name, index_col=0, low_memory=False, **options
    )
    expected = table.iloc[rows, columns]
    expected = expected.loc[:, ["Unassigned" not in str(column) for column in expected]]
    assert_counts(dataset := load_dataset(path), expected.shape)
    assert list(dataset.probes.index) == list(expected.index)
    np.testing.assert_allclose(dataset.values, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "shape"), [("yeast", (7126, 96)), ("bottomly", (10228, 21)), ("pickrell", (52580, 69))]
)
def test_studies(name, shape):
    path = COUNTS / name / "counts.tsv.gz"
    assert_counts(load_dataset(path), shape)
    assert_counts(load_dataset(path, samples=path.with_name("samples.tsv")), shape)


def test_ncbi_and_submitter_counts_agree(start_mirror):
    start_mirror(directory=MIRROR)
    assert_counts(ncbi := load_dataset("GSE164073"), (39376, 18))
    submitted = load_dataset("GSE164073", supplementary_file="*Eye*")
    ours, theirs = (
        d.values[(d.probes["symbol"] == "SOD2").to_numpy()][0] for d in (ncbi, submitted)
    )
    assert np.corrcoef(ours, theirs)[0, 1] > 0.99


def test_ncbi_tpm_is_not_counts(start_mirror):
    start_mirror(directory=MIRROR)
    assert_counts(load_dataset("GSE201926"), (39376, 12))
    value_type = load_dataset("GSE201926", supplementary_file="*TPM*").value_type
    assert value_type.rules_out_counts and value_type.is_normalized_abundance


def test_a_table_in_another_order_than_its_samples(start_mirror):
    start_mirror(directory=MIRROR)
    assert_counts(dataset := load_dataset("GSE60450"), (27179, 12))
    assert_array_equal(dataset.values[0], [0] * 6 + [438, 300, 65, 237, 354, 287])


def test_an_archive_with_its_sheet():
    path = MIRROR / "geo/series/GSE63nnn/GSE63310/suppl/GSE63310_RAW.tar"
    assert_counts(
        dataset := load_dataset(path, samples=COUNTS / "GSE63310_samples.tsv"), (27179, 11)
    )
    assert dataset.samples.loc["GSM1545535", "cell_type"] == "LP" and dataset.values[0, 0] == 1
