"""Simulated counts, written as the counting tools and GEO write them."""

import gzip
import io
import tarfile

import numpy as np
import pandas as pd

HTSEQ_SUMMARY = "__no_feature\t900\n__ambiguous\t80\n__too_low_aQual\t0\n"
STAR_SUMMARY = "N_unmapped\t9\t9\t9\nN_multimapping\t5\t5\t5\nN_noFeature\t7\t7\t99999999\n"


def simulate_counts(names="abcd", gene_count=200):
    rng = np.random.default_rng(0)
    means = rng.lognormal(3, 2.5, (gene_count, 1)) * np.arange(2, len(names) + 2) / 2
    ids = [f"ENSMUSG{index:011d}" for index in range(gene_count)]
    return pd.DataFrame(rng.poisson(means), pd.Index(ids, name="gene"), list(names))


def format_table(table, header=True):
    return table.to_csv(sep="\t", header=header)


def format_htseq(counts):
    return format_table(counts, header=False) + HTSEQ_SUMMARY


def format_star(unstranded, forward, reverse):
    return STAR_SUMMARY + format_table(pd.concat([unstranded, forward, reverse], axis=1), False)


def write_files(directory, texts):
    for name, text in texts.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode(), 1) if name.endswith(".gz") else text.encode())
    return [directory / name for name in texts]


def write_tar(path, texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w") as tar:
        for name, text in texts.items():
            data = gzip.compress(text.encode(), 1) if name.endswith(".gz") else text.encode()
            (member := tarfile.TarInfo(name)).size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path


def format_series(ids, supplements=(), **attributes):
    """The series matrix of a sequencing study. An attribute is a list, or one text for all."""
    lines = [
        "!Series_geo_accession\tGSE7",
        *(f"!Series_supplementary_file\t{n}" for n in supplements),
    ]
    defaults = {"geo_accession": ids, "type": "SRA", "platform_id": "GPL1"}
    for key, cells in (defaults | {"organism_ch1": "Mus musculus"} | attributes).items():
        cells = [cells] * len(ids) if isinstance(cells, str) else cells
        lines.append("\t".join([f"!Sample_{key}", *cells]))
    table = ["!series_matrix_table_begin", "\t".join(["ID_REF", *ids]), "!series_matrix_table_end"]
    return "\n".join([*lines, *table, ""])
