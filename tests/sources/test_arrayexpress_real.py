"""The real ArrayExpress files of ../shared. No record there has both its SDRF and its data."""

import shutil

import pandas as pd
import pytest

from degbench.common.errors import DownloadError, InputError
from degbench.settings.contrast import SourceSettings
from degbench.sources.arrayexpress.adf import read_adf
from degbench.sources.load import load_metadata
from tests.magetab import format_matrix, generate_values, get_record_directory, write_record
from tests.sources.support import load_dataset
from tests.support import SHARED, needs_shared

pytestmark = needs_shared
RECORDS = SHARED / "mirror/arrayexpress/fire"


@pytest.fixture
def server(start_mirror):
    return start_mirror(directory=SHARED / "mirror")


def copy_record(mirror, accession):
    directory = get_record_directory(mirror, accession)
    for path in RECORDS.glob(f"*/*/{accession}/Files/*"):
        shutil.copyfile(path, directory / path.name)
    return directory


@pytest.mark.parametrize(
    ("accession", "platform", "author", "sample_count", "field", "value", "count"),
    [
        ("E-MTAB-3050", None, "Habener", 5, "age", "54 year", 3),
        ("E-MTAB-454", "A-AFFY-34", "Krokan", 36, "time", "30 hour", 3),
        ("E-MEXP-31", "A-AFFY-18", "Schlecht", 10, "Age", "9 days", 2),
        ("E-AFMX-1", "A-AFFY-6", "Paabo", 10, "Organism", "Mus spretus", 3),
        ("E-AFMX-1", "A-AFFY-1", "Pääbo", 11, "Organism", "Homo sapiens", 6),
        ("E-GEOD-59671", None, "Grosser", 52, "nsaid treatment", "rofecoxib", 16),
        ("E-MEXP-986", None, "Yang", 4, "Ecotype", "Columbia", 4),
        ("E-MTAB-1443", None, "Dawson", 6, "COMPOUND", "DMSO", 3),
    ],
)
def test_sample_fields(server, accession, platform, author, sample_count, field, value, count):
    settings = SourceSettings(source=accession, platform=platform, expected_author=author)
    samples = load_metadata(settings).samples
    assert len(samples) == sample_count and (samples[field] == value).sum() == count


@pytest.mark.parametrize(
    ("accession", "platform", "message"),
    [
        ("E-MTAB-454", None, "several platforms: A-AFFY-33, A-AFFY-34"),
        ("E-MTAB-454", "A-AFFY-34", "lists FinalMatrixB.txt, but the server lacks it"),
        ("E-MEXP-31", "A-AFFY-1", "It has: A-AFFY-18, A-AFFY-19"),
        ("E-AFMX-1", "A-AFFY-1", "no processed data. Set `use_raw_data: true`"),
        ("E-MEXP-986", None, r"two-colour arrays \(Cy3, Cy5\)"),
        ("E-MTAB-3050", None, "C30057.txt, but .* or in E-MTAB-3050.processed.1.zip"),
        ("E-MTAB-1443", None, "OCI_normalised_data.txt, but .* no CEL files"),
        ("E-TABM-631", None, "No such accession"),
    ],
)
def test_refusals(server, accession, platform, message):
    with pytest.raises((InputError, DownloadError), match=message):
        load_dataset(accession, platform=platform)


@pytest.mark.slow
def test_a_copy_of_a_series_with_generated_values(tmp_path, start_mirror):
    directory = copy_record(tmp_path / "mirror", "E-GEOD-59671")
    start_mirror()
    arrays = list(load_metadata(SourceSettings(source="E-GEOD-59671")).samples.index)
    values = generate_values(arrays, 50)
    for array in arrays[:4]:
        table = pd.DataFrame({"RAW": 2 ** values[array], "VALUE": values[array]})
        table.to_csv(directory / f"{array}_sample_table.txt", sep="\t")
    dataset = load_dataset("E-GEOD-59671", exclude=arrays[4:])
    assert (dataset.values == values[arrays[:4]].to_numpy()).all()
    assert dataset.samples.loc["GSM1442227", "title"] == "hasmc_rofecoxib_tp24hr_biological rep4"
    assert "`source: GSE59671`" in dataset.notes[0].text and "Log2" in dataset.value_type.evidence


@pytest.mark.slow
def test_arrays_beside_sequencing_with_generated_values(tmp_path, start_mirror, cache_directory):
    directory = copy_record(tmp_path / "mirror", "E-MTAB-1443")
    start_mirror()
    arrays = list(load_metadata(SourceSettings(source="E-MTAB-1443")).samples.index)
    matrix = format_matrix({"normalised": generate_values(arrays)})
    (directory / "OCI_normalised_data.txt").write_text(matrix)
    dataset = load_dataset("E-MTAB-1443")
    assert "3 sequencing assays are left out" in dataset.notes[0].text
    assert "lumi" in str(dataset.description.processing)
    assert "Fold change" not in str(dataset.description.processing)  # of its other file
    shutil.rmtree(cache_directory)
    (directory / "E-MTAB-1443.seq.sdrf.txt").copy(directory / "E-MTAB-1443.hyb.sdrf.txt")
    with pytest.raises(InputError, match="E-MTAB-1443 is a sequencing study"):
        load_dataset("E-MTAB-1443")


def test_a_real_matrix_with_an_invented_sdrf(tmp_path, start_mirror):
    (path,) = copy_record(tmp_path / "mirror", "E-TABM-631").iterdir()
    table = pd.read_csv(path, sep="\t", header=[0, 1], index_col=0)
    expected = table.xs("BeadStudio:AVG_Signal", axis=1, level=1).sort_index(axis=1)
    columns = [
        ("Hybridization Name", [f"array {index}" for index in range(27)]),
        ("Scan Name", list(expected)),
        ("Derived Array Data Matrix File", path.name),
    ]
    write_record(tmp_path / "mirror", columns, "E-TABM-631", protocol="")
    start_mirror()
    dataset = load_dataset("E-TABM-631")
    assert dataset.values == pytest.approx(expected.to_numpy())
    assert dataset.probes.index[0] == "50014" and dataset.value_type.scale == "linear"


@pytest.mark.slow
def test_a_real_adf_has_gene_ids_but_no_symbols():
    (table,) = read_adf(next(RECORDS.glob("*/*/A-AFFY-33/Files/*")))
    assert len(table) == 22_283 and table.loc["201913_s_at", "gene_id"] == "80347"
    assert (table["symbol"] == "").all()
