"""Symbols from generated platform tables and gene_info files; NCBI's own were not at hand."""

import gzip

import pytest

from degbench.common.errors import DownloadError, InputError
from degbench.settings.contrast import SourceSettings
from degbench.sources.annotation.symbols import read_geo_annotation
from degbench.sources.load import fetch_source
from tests import servers
from tests.sources.support import ACCESSION, ANNOT, CLEAN, get_warning_text, load_dataset

PLATFORM_PATH = "/geo/query/acc.cgi"
GENE_INFO_PATH = "/gene/DATA/GENE_INFO/Mammalia/Mus_musculus.gene_info.gz"
GENE_INFO = gzip.compress(
    b"#tax_id\tGeneID\tSymbol\tLocusTag\tSynonyms\tdbXrefs\n"
    b"10090\t22059\tTrp53\t-\tp53|Tp53\tMGI:MGI:98834|Ensembl:ENSMUSG00000059552\n"
    b"10090\t11461\tActb\t-\t-\tEnsembl:ENSMUSG00000029580|AllianceGenome:MGI:87904\n"
    b"10090\t99\tNa\t-\t-\t-\n"
)


def format_platform(columns, *rows, platform="GPL900001"):
    lines = [
        f"^PLATFORM = {platform}",
        "!Platform_organism = Mus musculus",
        "!platform_table_begin",
    ]
    lines.append("\t".join(["ID", *columns]))
    lines += ["\t".join([f"qz{index + 1:04}_at", *row]) for index, row in enumerate(rows)]
    return "\n".join([*lines, "!platform_table_end\n"])


ASSIGNMENT = (
    "NR_046018 // DDX11L1 // DEAD/H box 11 like 1 // 1p36.33 // 100287102 /// "
    "OTTHUMT00000002844 // OTTHUMG00000000961 // NULL // --- // --- /// "
    "BC070227 // BC070227 // similar to DEAD/H // --- // ---"
)
CLARIOM = (
    "NM_004170 // RefSeq // Homo sapiens solute carrier family 1 (glutamate), member 1 (SLC1A1), "
    "transcript variant 1, mRNA. // chr9 // 100 /// ENST00000262352 // ENSEMBL // solute carrier "
    "// chr9 /// BC033040 // GenBank // Homo sapiens cDNA (clone MGC:33786), complete cds. // chr9"
)


@pytest.mark.parametrize(
    ("columns", "rows", "expected"),
    [
        (["GB_ACC", "ORF"], [["NM_1", "TP53"], ["AK1", "NM_000546"]], ["TP53", ""]),
        (["SPOT_ID", "gene_assignment"], [["chr1:1-9", ASSIGNMENT], ["x", "---"]], ["DDX11L1", ""]),
        (["SPOT_ID", "SPOT_ID"], [["Coding", CLARIOM], ["control", "---"]], ["SLC1A1", ""]),
        (["gene_symbols", "category"], [[ASSIGNMENT, "main"]], ["DDX11L1"]),
        (
            ["GENE_NAME", "ORF"],
            [["tumor protein p53", "TP53"], ["catalase", "CAT"]],
            ["TP53", "CAT"],
        ),
        (["GENE_NAME"], [["tumor protein p53"], ["catalase"]], ["", ""]),
        (["Gene Symbol", "ILMN_Gene"], [["", "0610005C13Rik"]], ["0610005C13Rik"]),
        (["gene_name"], [["7SK"], ["AC000061.1"]], ["7SK", "AC000061.1"]),
        (["SPOT_ID"], [["c1 // circbase // circular RNA // chr1"]], [""]),
        (["Symbol"], [["AI597479"], ["ENSG00000141510"]], ["AI597479", ""]),
    ],
)
def test_symbols_are_found_and_other_text_is_not(write_file, columns, rows, expected):
    table = read_geo_annotation(write_file(format_platform(columns, *rows)), "")
    assert table.annotation["symbol"].tolist() == expected


def test_the_annotation_of_another_platform_is_refused(write_file):
    soft = write_file(format_platform(["Symbol"], ["TP53"], platform="GPL570"))
    plain = write_file("ID\tSymbol\nqz0001_at\tTP53\n", "GPL570-55999.txt")
    titled = write_file("# Platform: GPL570\nID\tSymbol\nqz0001_at\tTP53\n", "symbols.txt")
    for annotation in (soft, plain, titled):
        with pytest.raises(InputError, match=r"GPL570.*GPL900001"):
            load_dataset(CLEAN, annotation=annotation)
    assert load_dataset(CLEAN, annotation=ANNOT).probes["symbol"].any()


def test_a_platform_of_gene_ids_is_mapped(start_mirror, publish_file, write_file):
    table = format_platform(["ENTREZ_GENE_ID"], ["22059"], ["11461 /// 99"], [""])
    publish_file(write_file(table), PLATFORM_PATH)
    publish_file(write_file(GENE_INFO, "info"), GENE_INFO_PATH)
    server = start_mirror()
    assert fetch_source(SourceSettings(source=ACCESSION))["Mus_musculus.gene_info.gz"]
    server.requests.clear()
    assert load_dataset(ACCESSION).probes["symbol"].head(3).tolist() == ["Trp53", "Actb /// Na", ""]
    assert server.requests == []


@pytest.mark.parametrize(
    "ids", [("22059", "11461"), ("ENSMUSG00000059552.7", "ENSMUSG00000029580")]
)
def test_a_local_source_maps_ids_only_on_request(start_mirror, publish_file, write_file, ids):
    gene_info = write_file(GENE_INFO, "mouse.gz")
    publish_file(gene_info, GENE_INFO_PATH)
    server = start_mirror()
    matrix = write_file("gene\ta\tb\n{}\t7.1\t7.3\n{}\t9.2\t9.4\n".format(*ids))
    assert not load_dataset(matrix).probes["symbol"].any()
    assert load_dataset(matrix, annotation=gene_info).probes["symbol"].tolist() == ["Trp53", "Actb"]
    assert server.requests == []
    assert load_dataset(matrix, organism="Mouse").probes["symbol"].tolist() == ["Trp53", "Actb"]
    with pytest.raises(InputError, match="organism"):
        load_dataset(CLEAN, organism="mouse")


def test_a_busy_annot_file_falls_back_to_the_platform_table(start_mirror, publish_file, write_file):
    publish_file(write_file(format_platform(["Symbol"], ["TP53"])), PLATFORM_PATH)
    start_mirror(servers.inject_fault(servers.respond_with_status(503), on="annot.gz"))
    dataset = load_dataset(ACCESSION)
    assert dataset.probes["symbol"].iloc[0] == "TP53"
    assert not get_warning_text(dataset)


@pytest.mark.parametrize(
    "respond", [*map(servers.respond_with_status, (503, 403)), servers.respond_with_web_page]
)
def test_a_busy_listing_is_not_a_missing_series(start_mirror, respond):
    start_mirror(lambda handler: handler.path.endswith("/") and not respond(handler))
    with pytest.raises(DownloadError, match="try again later"):
        load_dataset("GSE9000005")
