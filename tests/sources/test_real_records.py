import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from degbench.common.errors import InputError
from degbench.sources.annotation.symbols import read_geo_annotation
from degbench.sources.latin_square import build_concentrations
from tests.sources.support import load_dataset
from tests.support import SHARED, needs_shared

pytestmark = needs_shared
PUBLIC = SHARED / "inputs/public"


@pytest.mark.parametrize(
    ("accession", "platform", "part"), [("GDS507", None, "GDS507"), ("GSE781", "GPL96", "GPL96")]
)
def test_values_match_geoquery(start_mirror, accession, platform, part):
    start_mirror(directory=SHARED / "mirror")
    table = pd.read_csv(PUBLIC / "expected.tsv", sep="\t").query("kind == 'values'")
    expected = table.set_index("part").loc[part]
    data = load_dataset(accession, platform=platform)
    assert data.values.shape == (expected["rows"], expected["columns"])
    assert data.values.sum() == pytest.approx(expected["sum_finite"], rel=1e-12)
    assert (data.probes["symbol"] != "").mean() > 0.5


def test_one_of_two_platforms_is_selected(start_mirror):
    start_mirror(directory=SHARED / "mirror")
    with pytest.raises(InputError, match="GPL571, GPL3921"):
        load_dataset("GSE14520")
    assert load_dataset("GSE14520", platform="GPL571").values.shape == (22_268, 43)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("GPL20814_family.soft", "truncated"),
        ("GPL4133.txt", "annotation"),
        ("GSE105845_family.soft", "sequencing"),
        ("GSM2795971.txt", "sequencing"),
        ("GSM32878.txt", "declares 9,182 rows and holds 2"),
    ],
)
def test_records_without_usable_values(name, message):
    with pytest.raises(InputError, match=message):
        load_dataset(PUBLIC / "GEOparse" / name)


@pytest.mark.parametrize("name", ["GPL4133.txt", "GPL4134.txt"])
def test_platform_tables(name):
    assert len(read_geo_annotation(PUBLIC / "GEOparse" / name, "").annotation) == 13


def test_submission_style_family():
    data = load_dataset(PUBLIC / "GEOparse/soft_ex_family.txt")
    assert (data.values.shape, data.description.channels) == ((20, 3), 2)
    assert data.values.sum() == pytest.approx(-18.4813, abs=1e-4)


def test_rounded_array_intensities_are_not_counts(tmp_path):
    table = pd.read_csv(SHARED / "data/GSE9750/expr.tsv.gz", sep="\t", index_col=0, nrows=3000)
    rounded = table.round().reset_index(drop=True).rename(index="probe{}".format)
    rounded.to_csv(tmp_path / "rounded.csv")
    assert_array_equal(load_dataset(tmp_path / "rounded.csv").values, rounded)


@pytest.mark.parametrize(
    ("accession", "name"), [("spkTools", "500x42"), ("SpikeInSubset", "22300x6")]
)
def test_latin_square(start_mirror, accession, name):
    start_mirror(directory=SHARED / "mirror")
    directory = SHARED / "data/latin-square"
    values = pd.read_csv(directory / f"{name}_log2.tsv.gz", sep="\t", index_col=0)
    data = load_dataset(accession)
    assert_allclose(
        data.values, values.loc[data.probes.index, data.samples.index], atol=1e-6, equal_nan=False
    )
    assert list(data.samples.loc["Expt7_R2", ["experiment", "replicate"]]) == ["7", "2"]
    expected = pd.read_csv(directory / "concentration_pM_42x42.tsv", sep="\t", index_col=0)
    concentrations = build_concentrations(data.samples["experiment"])
    assert concentrations.shape == (42, len(data.samples))
    assert_array_equal(
        concentrations, expected.loc[concentrations.index, data.samples.index].astype(np.float64)
    )
