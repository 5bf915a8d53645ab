"""Sequencing series: which file is read, and how its columns are matched to the samples."""

import hashlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import degbench
from degbench.cli.inspection import format_summary, inspect_source
from degbench.common.errors import InputError
from degbench.settings.contrast import SourceSettings
from degbench.sources.download.lock import ABSENT
from degbench.sources.load import fetch_source
from tests.servers import inject_fault, respond_with_status
from tests.sources.count_builders import (
    format_htseq,
    format_series,
    format_table,
    simulate_counts,
    write_files,
    write_tar,
)
from tests.sources.support import get_warning_text, load_dataset

IDS = ["GSM1", "GSM2", "GSM3", "GSM4"]
TITLES = ["WT 1", "WT 2", "KO 1", "KO 2"]
COUNTS = simulate_counts(IDS)
SERIES = "geo/series/GSEnnn/GSE7"
NCBI_NAME = "GSE7_raw_counts_GRCh38.p13_NCBI.tsv.gz"
TABLE = "GSE7_counts.tsv.gz"


def format_columns(names):
    """The columns are in reverse, so that a match by position fails."""
    return format_table(COUNTS.set_axis(names, axis=1).iloc[:, ::-1])


@pytest.fixture
def publish_series(tmp_path, start_mirror):
    def publish(tables, others=None, faults=(), **attributes):
        record = format_series(IDS, tables, **{"title": TITLES} | attributes)
        texts = {f"{SERIES}/suppl/{name}": text for name, text in tables.items()}
        texts[f"{SERIES}/matrix/GSE7_series_matrix.txt.gz"] = record
        write_files(tmp_path / "mirror", texts | (others or {}))
        return start_mirror(*faults)

    return publish


def test_ncbi_counts_come_first_and_missing_samples_are_named(publish_series, monkeypatch):
    counts = COUNTS.set_axis([str(5000 + i) for i in range(200)]).rename_axis("GeneID")
    header = "GeneID\tSymbol\tGeneType\tEnsemblGeneID\n"
    rows = "".join(f"{gene}\tS{gene}\tpseudo\t\n" for gene in counts.index)
    others = {
        f"geo/rnaseq_counts/GSEnnn/{NCBI_NAME}": format_table(counts[["GSM4", "GSM1", "GSM2"]]),
        "geo/rnaseq_counts/annot/Human.GRCh38.p13.annot.tsv.gz": header + rows,
    }
    publish_series({TABLE: format_columns(TITLES)}, others, organism_ch1="Homo sapiens")
    assert fetch_source(SourceSettings(source="GSE7"))[NCBI_NAME]
    assert_array_equal(load_dataset("GSE7", supplementary_file="*counts*").values, COUNTS)
    monkeypatch.setenv("DEGBENCH_OFFLINE", "1")
    dataset = load_dataset("GSE7")
    assert_array_equal(dataset.values, COUNTS[["GSM1", "GSM2", "GSM4"]])
    assert dataset.probes["symbol"].iloc[0] == "S5000"
    assert "left out: GSM3" in get_warning_text(dataset)
    assert not get_warning_text(load_dataset("GSE7", exclude="GSM3"))


@pytest.mark.slow
def test_absent_ncbi_counts_are_remembered_and_the_pin_is_the_tables(publish_series, tmp_path):
    server = publish_series({TABLE: format_columns(TITLES)}, organism_ch1="Homo sapiens")
    pin = hashlib.sha256((tmp_path / "mirror" / SERIES / "suppl" / TABLE).read_bytes()).hexdigest()
    assert fetch_source(SourceSettings(source="GSE7", sha256=pin))[NCBI_NAME] == ABSENT
    server.requests.clear()
    assert_array_equal(load_dataset("GSE7", sha256=pin).values, COUNTS)
    assert not server.requests
    with pytest.raises(InputError, match=f"{TABLE} has the SHA-256"):
        load_dataset("GSE7", sha256="0" * 64)


@pytest.mark.parametrize(
    ("names", "attributes"),
    [
        ([f"{sample}_x" for sample in IDS], {}),
        (["bam/wt-1.bam", "bam/wt-2.bam", "bam/ko-1.bam", "bam/ko-2.bam"], {}),
        ([f"X.bam.{t}_S{9 - i}_L001.trim.bam" for i, t in enumerate(TITLES)], {}),
        ([f"out/{title}/accepted_hits.bam" for title in TITLES], {}),
        ([f"{title} (raw counts)" for title in TITLES], {}),
        (["a_1", "a_2", "b_1", "b_2"], {"title": [f"Liver, {x} {i}" for x in "ab" for i in "12"]}),
        (["WT_1", "WT_2", "KO_1", "KO_2"], {"title": [t.replace(" ", "_rep") for t in TITLES]}),
        (TITLES, {"title": [t.replace(" ", ", biological rep ") for t in TITLES]}),
        (TITLES, {"title": ["Liver " + t.replace(" ", " replicate ") for t in TITLES]}),
        ([title.replace(" ", "_Rep") for title in TITLES], {}),
        (["d1.5", "d15", "d1_11", "d11_1"], {"title": ["D1.5", "D15", "D1 11", "D11 1"]}),
        (["x_1_S1", "x_1_d_S2", "x_2_S3", "x_2_d_S4"], {"title": ["x 1", "x 1 d", "x 2", "x 2 d"]}),
        (list("pqrs"), {"description": [f"Sample name: {name}" for name in "pqrs"]}),
        (
            list("pqrs"),
            {"supplementary_file_1": [f"{s}_{n}.txt.gz" for s, n in zip(IDS, "pqrs", strict=True)]},
        ),
    ],
)
def test_columns_are_matched_by_name(publish_series, names, attributes):
    publish_series({TABLE: format_columns(names)}, **attributes)
    dataset = load_dataset("GSE7")
    assert_array_equal(dataset.values, COUNTS)
    assert list(dataset.samples.index) == IDS and dataset.value_type.scale == "counts"


@pytest.mark.parametrize("names", [list("pqrs"), [*TITLES[:3], "s"], ["wt1", "wt_1", "ko1", "ko2"]])
@pytest.mark.slow
def test_an_uncertain_match_needs_a_sheet(publish_series, write_file, names):
    publish_series({TABLE: format_columns(names)})
    with pytest.raises(InputError, match="a column named 'column'"):
        load_dataset("GSE7")
    text = "sample,column\n" + "".join(f"{s},{n}\n" for s, n in zip(IDS, names, strict=True))
    assert_array_equal(load_dataset("GSE7", samples=write_file(text)).values, COUNTS)
    with pytest.raises(InputError, match="but it has typo"):
        load_dataset("GSE7", samples=write_file(text.replace(f",{names[3]}\n", ",typo\n")))


@pytest.mark.slow
def test_inspect_lists_several_tables_and_chooses_one(publish_series):
    names = TABLE, "GSE7_raw.tsv.gz", "GSE7_fpkm.tsv.gz"
    publish_series(
        dict.fromkeys(names, format_columns(TITLES)) | {TABLE: format_columns(list("pqrs"))}
    )
    with pytest.raises(InputError, match=f"{TABLE}, GSE7_raw.tsv.gz. Choose one"):
        load_dataset("GSE7")
    with pytest.raises(InputError, match="'x' matches none"):
        load_dataset("GSE7", supplementary_file="x")
    assert load_dataset("GSE7", supplementary_file="*fpkm*").value_type.is_normalized_abundance
    settings = SourceSettings(source="GSE7")
    assert ", ".join(names) in format_summary(inspect_source(settings, load_values=False))
    assert "supplementary_file: GSE7_raw.tsv.gz" in format_summary(inspect_source(settings, True))


@pytest.mark.parametrize("has_tracks", [False, True])
@pytest.mark.slow
def test_per_sample_files(publish_series, tmp_path, has_tracks):
    texts = {f"{sample}_counts.txt.gz": format_htseq(COUNTS[sample]) for sample in IDS}
    write_tar(tmp_path / "mirror" / SERIES / "suppl/GSE7_RAW.tar", texts)
    others = {f"geo/samples/GSMnnn/{name[:4]}/suppl/{name}": text for name, text in texts.items()}
    server = publish_series(
        {"GSE7_tpm.tsv.gz": ""},
        others,
        supplementary_file_1=list(texts),
        supplementary_file_2="coverage.bw" if has_tracks else "NONE",
    )
    assert_array_equal(load_dataset("GSE7").values, COUNTS)
    assert any("RAW.tar" in path for path in server.requests) != has_tracks


@pytest.mark.parametrize(
    ("names", "titles"),
    [
        ([f"x_S{i}" for i in "1234"], [f"S{i}" for i in "1234"]),
        (["WT_1_a", "WT_1_b", "KO_1_a", "KO_2_a"], TITLES),
        (["WT_1_KO_2", "WT_2_a", "KO_1_a", "other"], TITLES),
    ],
)
def test_a_partial_name_that_may_mislead_is_refused(publish_series, names, titles):
    publish_series({TABLE: format_columns(names)}, title=titles)
    with pytest.raises(InputError, match="cannot be matched one to one"):
        load_dataset("GSE7")


def test_a_table_per_group_is_joined_by_a_wildcard(publish_series):
    publish_series(
        {
            "GSE7_KO_counts.tsv.gz": format_table(COUNTS[IDS[2:]]),
            "GSE7_WT_counts.tsv.gz": format_table(COUNTS[IDS[:2]][::-1]),
        }
    )
    with pytest.raises(InputError, match=r"join them with .*'GSE7_\*_counts.tsv.gz'"):
        load_dataset("GSE7")
    (inspection,) = inspect_source(SourceSettings(source="GSE7"), True)
    assert inspection.settings.supplementary_file == "GSE7_*_counts.tsv.gz"
    assert_array_equal(inspection.dataset.values, COUNTS)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (COUNTS[IDS[1:]], "more than one has the columns GSM2"),
        (COUNTS[IDS[2:]][1:], "different genes"),
        (COUNTS[IDS[2:]] * 1.0371, "only some hold whole numbers"),
    ],
)
def test_unlike_tables_are_not_joined(publish_series, table, message):
    texts = {"GSE7_a.tsv.gz": format_table(COUNTS[IDS[:2]]), "GSE7_b.tsv.gz": format_table(table)}
    publish_series(texts)
    with pytest.raises(InputError, match=message):
        load_dataset("GSE7", supplementary_file="*.tsv.gz")


def test_only_the_genes_and_counts_of_a_table_are_read(publish_series):
    counts = COUNTS.set_axis([f"{title}_raw" for title in TITLES], axis=1)
    table = pd.concat([COUNTS.set_axis(TITLES, axis=1) * 0.0371, counts], axis=1)
    table = table.assign(gene_chr=1).rename(lambda gene: f"{gene}.2|S{gene[-3:]}")
    table.loc[""], table.loc["Total"] = table.iloc[0], table.sum()
    publish_series({"GSE7_all.tsv.gz": format_table(table), "GSE7_DESeq2_results.csv": ""})
    dataset = load_dataset("GSE7")
    assert_array_equal(dataset.values, COUNTS)
    assert dataset.probes["symbol"].iloc[7] == "S007"
    assert get_warning_text(dataset).count("or of totals, are left out: 2.") == 1


def test_the_worksheet_of_counts_is_read(publish_series, tmp_path):
    pytest.importorskip("openpyxl")
    publish_series({"GSE7_a.xlsx": "", "GSE7_b.xlsx": ""})
    for name, worksheet in (("GSE7_a.xlsx", "Raw counts"), ("GSE7_b.xlsx", "Other")):
        with pd.ExcelWriter(tmp_path / "mirror" / SERIES / "suppl" / name) as writer:
            (COUNTS / 7).to_excel(writer, sheet_name="FPKM")
            COUNTS.to_excel(writer, sheet_name=worksheet)
    assert_array_equal(load_dataset("GSE7", supplementary_file="*a.xlsx").values, COUNTS)
    with pytest.raises(InputError, match=r"several worksheets.*give the copy as `source`"):
        load_dataset("GSE7", supplementary_file="*b.xlsx")


@pytest.mark.parametrize("suffix", [".htseq-count.gz", ".readcounts.gz"])
@pytest.mark.parametrize("heading", ["{}", "{}_count", "Total gene reads"])
def test_a_sample_file_gives_counts_before_fpkm(publish_series, tmp_path, suffix, heading):
    texts = {
        sample + suffix: format_table(pd.DataFrame({"FPKM": n / 7, heading.format(sample): n}))
        for sample, n in COUNTS.items()
    }
    write_tar(tmp_path / "mirror" / SERIES / "suppl/GSE7_RAW.tar", texts)
    publish_series({}, supplementary_file_1=list(texts))
    dataset = load_dataset("GSE7")
    assert_array_equal(dataset.values, COUNTS)
    assert dataset.value_type.scale == "counts"


def test_a_transposed_table_is_refused(publish_series):
    publish_series({TABLE: format_table(COUNTS.set_axis(TITLES, axis=1).T)})
    with pytest.raises(InputError, match=f"{TABLE} is transposed"):
        load_dataset("GSE7")


def test_a_series_without_a_table(publish_series):
    publish_series({"GSE7_matrix.mtx.gz": "", "GSE7_barcodes.tsv.gz": ""})
    with pytest.raises(InputError, match=r"none of its supplementary files is a table.*mtx"):
        load_dataset("GSE7")


@pytest.mark.slow
def test_versioned_ids_get_symbols_and_an_unreachable_annotation_warns(publish_series):
    rows = "".join(f"{i}\tS{i}\tEnsembl:{gene}\n" for i, gene in enumerate(COUNTS.index))
    others = {
        "gene/DATA/GENE_INFO/Mammalia/Mus_musculus.gene_info.gz": f"GeneID\tSymbol\tdbXrefs\n{rows}"
    }
    faults = [inject_fault(respond_with_status(503), on="gene_info", times=5)]
    publish_series({TABLE: format_table(COUNTS.rename(index="{}.12".format))}, others, faults)
    assert "Left blank" in get_warning_text(load_dataset("GSE7"))
    assert load_dataset("GSE7").probes["symbol"].iloc[7] == "S7"


def test_a_wildcard_joins_tables_of_any_name_but_not_their_normalized_copies(publish_series):
    tables = {
        "GSE7_batch1_counts.txt.gz": COUNTS[IDS[:2]],
        "GSE7_batch1_fpkm.txt.gz": COUNTS[IDS[:2]] / 7,
        "GSE7_batch2.txt.gz": COUNTS[IDS[2:]],
    }
    publish_series({name: format_table(table) for name, table in tables.items()})
    assert_array_equal(load_dataset("GSE7", supplementary_file="*batch*").values, COUNTS)


@pytest.mark.parametrize("name", ["GSE7_ERCC_counts.txt.gz", "GSE7_panel_counts.txt.gz"])
def test_inspect_chooses_the_table_of_all_genes(publish_series, name):
    publish_series({name: format_table(COUNTS[:92]), TABLE: format_table(COUNTS)})
    (inspection,) = inspect_source(SourceSettings(source="GSE7"), True)
    assert_array_equal(inspection.dataset.values, COUNTS)


@pytest.mark.parametrize(("base", "decimals"), [(2, 4), (2, 2), (np.e, 3)])
def test_logged_counts_are_restored(publish_series, base, decimals):
    publish_series({TABLE: format_table((np.log1p(COUNTS) / np.log(base)).round(decimals))})
    dataset = load_dataset("GSE7")
    assert dataset.value_type.scale == "counts"
    assert_allclose(dataset.values, COUNTS, rtol=10**-decimals)


FPKM = simulate_counts(IDS, 600).mul(np.random.default_rng(1).lognormal(-2, 0.5, 600), axis=0)
FPKM *= np.random.default_rng(2).lognormal(0, 0.2, FPKM.shape) / np.arange(2, 6)


@pytest.mark.parametrize(
    ("name", "base", "text", "scale"),
    [
        ("log2FPKM", 2, "FPKM", "auto"),
        ("ln_FPKM", np.e, "FPKM", "auto"),
        ("values", 2, "log2(FPKM + 1)", "auto"),
        ("log_FPKM", np.e, "log-transformed FPKM", "ln"),
    ],
)
def test_logged_fpkm_gives_the_results_of_fpkm(publish_series, name, base, text, scale):
    tables = {"GSE7_linear_FPKM.txt": FPKM, f"GSE7_{name}.txt": np.log1p(FPKM) / np.log(base)}
    publish_series({key: format_table(t) for key, t in tables.items()}, data_processing=text)
    options = {"by": "title", "reference": "WT*", "test": "KO*"}
    expected = degbench.analyze_contrast("GSE7", supplementary_file="*linear*", **options)
    actual = degbench.analyze_contrast(
        "GSE7", supplementary_file=f"GSE7_{name}.txt", scale=scale, **options
    )
    assert actual.method == "limma_trend"
    assert_allclose(
        *(r.genes.set_index("probe")["p_value"].sort_index() for r in (actual, expected))
    )


def test_an_unstated_base_is_refused_unless_the_range_excludes_ln(publish_series):
    tables = {"GSE7_a.txt": np.log1p(FPKM), "GSE7_b.txt": np.log2(FPKM * 1000 + 1)}
    texts = {name: format_table(table) for name, table in tables.items()}
    publish_series(texts, data_processing="log-transformed FPKM")
    assert "`scale: ln`" in load_dataset("GSE7", supplementary_file="*a.txt").value_type.conflict
    value_type = load_dataset("GSE7", supplementary_file="*b.txt").value_type
    assert (value_type.scale, value_type.conflict) == ("log2", "")
