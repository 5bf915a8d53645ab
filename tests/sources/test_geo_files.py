import gzip
import hashlib

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from degbench.common.errors import InputError
from degbench.settings.accessions import is_accession
from degbench.sources.dataset import REPEAT_SEPARATOR
from tests.sources.support import (
    ANNOT,
    CASES,
    CLEAN,
    FAMILY,
    MATRIX,
    get_warning_text,
    load_dataset,
)

DATASET = """^DATASET = GDS1
!dataset_platform = GPL1
!dataset_value_type = count
!dataset_sample_count = 2
^SUBSET = GDS1_1
!subset_description = treated
!subset_sample_id = GSM2
!subset_type = agent
^DATASET = GDS1
#GSM1 = Value for GSM1: first; src: liver
!dataset_table_begin
ID_REF\tIDENTIFIER\tGSM1\tGSM2
NA\tA///B\t1.5\tnull
007\t"C\t2.5\t3.5
!dataset_table_end
"""


def test_clean_series_has_the_simulated_differences(clean_dataset):
    tumor = (clean_dataset.samples["disease state"] == "tumor").to_numpy()
    expected = np.loadtxt(CASES / "clean" / "truth.tsv", str, skiprows=1)
    difference = clean_dataset.values[:, tumor].mean(1) - clean_dataset.values[:, ~tumor].mean(1)
    assert_allclose(difference, expected[:, -1].astype(float), atol=1e-5, equal_nan=False)
    assert (
        clean_dataset.values.flags.f_contiguous and load_dataset(FAMILY).values.flags.f_contiguous
    )
    assert clean_dataset.description.platform == "GPL900001"
    assert clean_dataset.description.processing == ("Summarised intensities, log2 scale",)
    assert "Left blank" in clean_dataset.notes[0].text


def test_missing_cells(clean_dataset):
    values = load_dataset(CASES / "missing-cells" / MATRIX).values
    present = ~np.isnan(values)
    assert ((~present).sum(), present[:, 0].sum()) == (169, 89)
    assert_array_equal(values[present], clean_dataset.values[present])


def test_repeated_keys_keep_both_values():
    sample = load_dataset(CASES / "repeated-keys" / MATRIX).samples.iloc[0]
    assert sample["drug"] == f"alphazol{REPEAT_SEPARATOR}betamide"
    assert (sample["taken at"], sample["characteristics"]) == ("08:30", "archived material")


def test_messy_annotation():
    data = load_dataset(CLEAN, annotation=ANNOT)
    symbols = list(data.probes["symbol"])
    assert " /// " in symbols[3]
    assert [symbols[i] for i in (5, 6, 239, 7, 8, 12)] == ["", "", "", "QZG9", "QZG9", "QZG13"]
    assert "1-Mar" in get_warning_text(data)


def test_user_annotation_overrides_the_platform_table(write_file):
    table = write_file("Gene Symbol,probe\nX,qz0001_at\nY,qz0001_at\n")
    symbols = load_dataset(FAMILY, annotation=table).probes["symbol"]
    assert (symbols["qz0001_at"], symbols["qz0002_at"]) == ("X /// Y", "")


def test_symbols_from_gene_assignment(write_file):
    table = write_file(
        "ID\tgene_assignment\nqz0001_at\tNM_1 // A // a /// NM_2 // A /// NM_3 // B\n"
    )
    assert load_dataset(CLEAN, annotation=table).probes["symbol"].iloc[0] == "A /// B"


def test_annotation_of_another_platform_is_refused(write_file):
    with pytest.raises(InputError, match="another platform"):
        load_dataset(CLEAN, annotation=write_file("probe,symbol\nx,A\ny,B\n"))


def test_dataset(write_file):
    data = load_dataset(write_file(DATASET))
    assert_array_equal(data.values, [[1.5, np.nan], [2.5, 3.5]])
    assert data.probes["symbol"].to_dict() == {"NA": "A /// B", "007": ""}
    assert list(data.samples["agent"]) == ["", "treated"]
    assert list(data.samples.loc["GSM1", ["title", "source"]]) == ["first", "liver"]
    assert data.description.value_type == "count"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([CLEAN, FAMILY]), st.floats(0.001, 0.999))
@example(FAMILY, 0.914)  # among the last sample's attributes
def test_a_file_truncated_at_any_offset_is_refused(write_file, file, fraction):
    text = gzip.decompress(file.read_bytes())
    with pytest.raises(InputError):
        load_dataset(write_file(text[: int(fraction * len(text))]))


@pytest.mark.parametrize("file", [CLEAN, FAMILY])
def test_bad_gzip_checksum_is_refused(write_file, file):
    content = bytearray(file.read_bytes())
    content[-6] ^= 1
    with pytest.raises(InputError, match="damaged"):
        load_dataset(write_file(content))


def test_checksum_pin():
    checksum = hashlib.sha256(CLEAN.read_bytes()).hexdigest()
    assert load_dataset(CLEAN, sha256=checksum.upper()).description.files[0].sha256 == checksum
    with pytest.raises(InputError, match=checksum):
        load_dataset(CLEAN, sha256="0" * 64)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([CLEAN], {"platform": "GPL5"}, "It has: GPL900001"),
        ([CLEAN, FAMILY], {}, "several files"),
        ([CLEAN, ANNOT], {}, "under 'annotation'"),
        ([CLEAN, "GSE1"], {}, "one accession"),
        (["GSM1"], {}, "are accessions"),
        ([CASES], {}, "holds no CEL files"),
    ],
)
def test_unusable_sources(source, options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(*source, **options)


def test_accessions():
    assert all(map(is_accession, ["GSE1", "gds507", "spkTools", "SpikeInSubset"]))
    assert not any(map(is_accession, ["GSE1.txt", "./GSE1", "GPL96", "GSE", ""]))
