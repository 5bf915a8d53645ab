"""Counts from local files and in-memory objects, and their value type."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import degbench
from degbench.common.errors import InputError
from degbench.sources.cel.detection import expand_directories
from tests.sources.count_builders import (
    format_htseq,
    format_star,
    format_table,
    simulate_counts,
    write_files,
    write_tar,
)
from tests.sources.support import get_warning_text, load_dataset

COUNTS = simulate_counts()
HTSEQ_FILES = {f"{name}.htseq.txt.gz": format_htseq(COUNTS[name]) for name in COUNTS}


def assert_counts(dataset, expected=COUNTS):
    assert (dataset.value_type.scale, dataset.value_type.conflict) == ("counts", "")
    assert list(dataset.probes.index) == list(expected.index)
    assert list(dataset.samples.index) == list(expected)
    assert_array_equal(dataset.values, expected)
    assert dataset.values.flags.f_contiguous


@pytest.mark.parametrize("container", ["list", "directory", "tar", "zip"])
def test_per_sample_files_are_joined_on_id(tmp_path, container):
    texts = HTSEQ_FILES | {"b.htseq.txt.gz": format_htseq(COUNTS["b"][::-1])}
    source = paths = write_files(tmp_path / "counts", texts)
    if container == "directory":
        write_files(tmp_path / "counts", {"README.txt": "Made in\nJune 2020\n"})
        assert expand_directories(source := [tmp_path / "counts"]) == paths
    elif container == "tar":
        source = [write_tar(tmp_path / "counts.tar", texts)]
    elif container == "zip":
        with zipfile.ZipFile((source := [tmp_path / "counts.zip"])[0], "w") as archive:
            for path in paths:
                archive.write(path, f"counts/{path.name}")
    assert_counts(load_dataset(*source))


@pytest.mark.parametrize("template", ["{}", "{}.htseq.txt.gz"])
def test_a_sheet_selects_files_and_excluded_ones_are_not_read(tmp_path, template):
    rows = "".join(f"{template.format(name)},{i}\n" for i, name in enumerate("bad"))
    texts = HTSEQ_FILES | {"d.htseq.txt.gz": "", "groups.csv": f"sample,dose\n{rows}"}
    sheet = write_files(tmp_path, texts)[-1]
    dataset = load_dataset(tmp_path, samples=sheet, exclude=template.format("d"))
    assert_counts(dataset, COUNTS[["a", "b"]].rename(columns=template.format))
    assert list(dataset.samples["dose"]) == ["1", "0"]
    assert "left out: c.htseq.txt.gz" in get_warning_text(dataset)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"b\.htseq\.txt\.gz is empty"),
        (format_htseq(COUNTS["b"][:150]), "b and a list different genes: 50 ids"),
        (format_table(COUNTS), "not one sample's counts"),
        (format_table(COUNTS["b"].rename("TPM")), "different quantities"),
    ],
    ids=["empty", "truncated", "matrix", "tpm"],
)
def test_a_file_unlike_the_others_is_refused(tmp_path, text, message):
    write_files(tmp_path, HTSEQ_FILES | {"b.htseq.txt.gz": text})
    with pytest.raises(InputError, match=message):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("percentages", "column"), [([95] * 4, 1), ([4] * 4, 2), ([50] * 4, 0), ([4, 4, 4, 50], 0)]
)
def test_one_strand_column_serves_the_study(tmp_path, percentages, column):
    forward = COUNTS * percentages // 100
    columns = COUNTS, forward, COUNTS - forward
    texts = {f"{n}_ReadsPerGene.out.tab": format_star(*(c[n] for c in columns)) for n in COUNTS}
    write_files(tmp_path, texts | {"a_SJ.out.tab": "1\t5\t9\n1\t7\t9\n2\t3\t8\n"})
    assert_counts(dataset := load_dataset(tmp_path), columns[column])
    assert ("libraries differ" in get_warning_text(dataset)) == (len(set(percentages)) > 1)


def test_salmon_directories_name_their_samples(tmp_path):
    columns = {"Length": 900, "EffectiveLength": 750.5, "TPM": 1.5}
    tables = {n: pd.DataFrame(columns | {"NumReads": COUNTS[n] + 0.25}) for n in COUNTS}
    texts = {f"{n}/quant.genes.sf": format_table(t.rename_axis("Name")) for n, t in tables.items()}
    paths = write_files(tmp_path, texts)
    assert expand_directories([tmp_path]) == paths
    assert_counts(load_dataset(tmp_path), COUNTS + 0.25)


def test_featurecounts_columns_match_a_sheet_without_their_paths(tmp_path):
    annotation = pd.DataFrame(
        {"Chr": "1", "Start": 5, "End": 9, "Strand": "+", "Length": 4}, COUNTS.index
    )
    table = annotation.join(COUNTS.rename(columns="bam/{}.sorted.bam".format)).rename_axis("Geneid")
    texts = {"table.txt": f"# Program:featureCounts v2\n{format_table(table)}"}
    path, sheet = write_files(tmp_path, texts | {"sheet.csv": "sample,group\nd,w\nc,x\nb,y\na,z\n"})
    dataset = load_dataset(path, samples=sheet)
    assert_array_equal(dataset.values, COUNTS)
    assert list(dataset.samples["group"]) == list("zyxw")


def test_an_estimated_sample_without_fractions_is_a_sample(tmp_path):
    estimates = simulate_counts("abcdefg").astype(float)
    estimates.iloc[::9, 1:] += 0.5
    (path := tmp_path / "table.tsv").write_text(estimates.to_csv(sep="\t", float_format="%.10g"))
    assert_counts(load_dataset(path), estimates)


def test_normalized_columns_beside_counts_are_not_samples(tmp_path):
    counts = COUNTS.add_suffix("_count")
    text = format_table(counts.join((COUNTS / 7).add_suffix("_FPKM")))
    assert_counts(load_dataset(*write_files(tmp_path, {"table.tsv": text})), counts)


@pytest.mark.parametrize("template", ["d8_Tpm_{}", "norm_{}_count"])
def test_a_sample_name_is_not_a_unit(template):
    counts = COUNTS.rename(columns=template.format)
    assert_counts(degbench.load_dataset(counts), counts)


def test_a_library_of_intermediate_depth_is_not_a_summary():
    counts = simulate_counts("abcdefghijkl", gene_count=600) * 3
    assert_counts(degbench.load_dataset(counts), counts)


def test_a_matrix_without_a_header_is_refused(tmp_path):
    with pytest.raises(InputError, match="no header row"):
        load_dataset(*write_files(tmp_path, {"table.tsv": format_table(COUNTS, header=False)}))


@pytest.mark.parametrize(
    ("name", "table", "is_linear"),
    [
        ("table.tsv", 1e6 * COUNTS / COUNTS.sum(), True),
        ("counts.tsv", (1e6 * COUNTS / COUNTS.sum()).round(), True),
        ("gene_FPKM.tsv", COUNTS / 7, True),
        ("normalized_counts.tsv", COUNTS / 1.37, True),
        ("log2_tpm.tsv", np.log2(COUNTS + 1), False),
    ],
)
def test_normalized_and_logged_values_are_not_counts(tmp_path, name, table, is_linear):
    dataset = load_dataset(*write_files(tmp_path, {name: format_table(table)}))
    value_type = dataset.value_type
    assert value_type.rules_out_counts and value_type.is_normalized_abundance
    assert ((value_type.scale, value_type.conflict) == ("linear", "")) == is_linear
    assert_array_equal(dataset.values, table)


def test_fractional_values_need_a_scale_only_if_named_as_counts(tmp_path):
    assert "scale: counts" in degbench.load_dataset(COUNTS * np.pi).value_type.warning
    (COUNTS * np.pi).to_csv(path := tmp_path / "raw_counts.csv")
    value_type = degbench.load_dataset(path).value_type
    assert "scale: counts" in value_type.conflict and "scale: linear" in value_type.conflict
    assert not value_type.rules_out_counts


def test_zeros_are_never_a_code_for_missing():
    counts = (COUNTS + 5).mask(np.random.default_rng(0).random(COUNTS.shape) < 0.1, 0)
    assert_counts(degbench.load_dataset(counts), counts)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: f"Counts of a sample\n\n{text}",
        lambda text: text.replace("\n", "\t\n"),
        lambda text: text.replace("\n", "E+00\n"),
        lambda text: f"{text}Total\t123456\n",
    ],
)
def test_a_file_without_a_header_keeps_exactly_its_genes(tmp_path, rewrite):
    texts = {f"{name}.txt": rewrite(format_htseq(COUNTS[name])) for name in COUNTS}
    assert_counts(load_dataset(*write_files(tmp_path, texts)))


def test_annotation_may_follow_a_samples_counts(tmp_path):
    tables = {name: pd.DataFrame({"count": COUNTS[name], "biotype": "lncRNA"}) for name in COUNTS}
    write_files(tmp_path, {f"{name}.txt": format_table(table) for name, table in tables.items()})
    assert_counts(load_dataset(tmp_path))


def test_an_invalid_first_count_is_not_a_header(tmp_path):
    texts = {f"{name}.txt": "ENSMUSG9\tabout 5\n" + format_htseq(COUNTS[name]) for name in COUNTS}
    with pytest.raises(InputError, match="'about 5'"):
        load_dataset(*write_files(tmp_path, texts))


def test_thousands_separators_are_not_estimated_counts(write_file):
    table = COUNTS.clip(upper=99_999).map(lambda count: f"{count:,}".replace(",", "."))
    dataset = load_dataset(write_file(format_table(table)))
    assert "thousands separator" in dataset.value_type.conflict


def test_gene_ids_may_follow_the_samples(write_file):
    assert_counts(load_dataset(write_file(COUNTS.assign(gene_id=COUNTS.index).to_csv(index=False))))


def test_ids_that_are_symbols():
    counts = COUNTS.rename(dict(zip(COUNTS.index, ["Actb", "Gapdh", "Tbp"], strict=False)))
    assert list(degbench.load_dataset(counts).probes["symbol"][:2]) == ["Actb", "Gapdh"]


@pytest.mark.parametrize("prefix", ["pre-", "pre", "un", "un-", "non_", "not_", "Non - "])
def test_counts_named_as_not_normalized_are_counts(tmp_path, prefix):
    texts = {f"{prefix}normalized_counts.tsv": format_table(COUNTS)}
    value_type = load_dataset(*write_files(tmp_path, texts)).value_type
    assert (value_type.scale, value_type.conflict) == ("counts", "")


@pytest.mark.parametrize("is_repeated", [False, True])
def test_gene_ids_replace_a_first_column_of_repeated_symbols(tmp_path, is_repeated):
    symbols = [f"Sym{i // 2 if is_repeated and i > 150 else i}" for i in range(len(COUNTS))]
    table = COUNTS.reset_index(names="gene_id").set_axis(symbols).rename_axis("gene_name")
    dataset = load_dataset(*write_files(tmp_path, {"table.tsv": format_table(table)}))
    assert list(dataset.probes.index) == (list(COUNTS.index) if is_repeated else symbols)
    assert list(dataset.probes["symbol"]) == symbols
    assert_array_equal(dataset.values, COUNTS)
