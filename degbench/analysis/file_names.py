"""A contrast's result files. Planning a run imports this, so it imports no numerical library."""

import re
from itertools import combinations

TABLE_FILES = {
    "genes": "genes.tsv",
    "gene_level": "gene_level.tsv",
    "methods": "methods.tsv.gz",
    "pairwise": "pairwise.tsv.gz",
    "samples": "samples.tsv",
    "normalization": "normalization.tsv",
    "top_values": "top_values.tsv",
    "permutation_fdr": "permutation_fdr.tsv",
    "sam_delta": "sam_delta.tsv",
    "overlap": "overlap.tsv",
    "overlap_pca": "overlap_pca.tsv",
    "intersections": "intersections.tsv",
    "variance_trend": "variance_trend.tsv",
}
FINAL_TABLES = ("genes", "gene_level")
"""The tables that `finalize_tables` completes after calibration."""
METHOD_TABLES = tuple(name for name in TABLE_FILES if name not in FINAL_TABLES)
EXPORT_FILES = ("prepared.tsv.gz", "design.tsv", "reproduce.R")
_PLOT_SUFFIXES = ("_plot.tsv", "_plot.svg")
GENE_SET_CHECKS = ("gene_sets", "gene_set_calibration")
CHECK_FILES = {
    check: tuple(check + suffix for suffix in (".tsv", *suffixes, ".json"))
    for check, suffixes in (
        ("gene_sets", _PLOT_SUFFIXES),
        ("gene_set_calibration", ()),
        ("reproduction", ("_rows.tsv", ".yaml", *_PLOT_SUFFIXES)),
        ("sensitivity", ("_variants.tsv", *_PLOT_SUFFIXES)),
    )
}
REPLICATION_FIGURES = ("forest", "concordance")
REPLICATION_FILES = (
    *("genes.tsv", "studies.tsv", "concordance.tsv"),
    *(f"{name}.svg" for name in REPLICATION_FIGURES),
    "replication.json",
)
PAIR_DIRECTORY = "pairwise"
_MAX_NAME_LENGTH = 25  # two of them, at up to four bytes a letter, fit a file name


def get_change_column(is_logged: bool) -> str:
    return "log2_fold_change" if is_logged else "difference"


def list_pair_files(groups: list[list[str]]) -> list[str]:
    """Name each pair of the setting `groups` TEST_minus_REFERENCE.tsv, with numbers if needed."""
    words = (re.sub(r"[^\w+.-]+", "_", " or ".join(patterns)) for patterns in groups)
    names = [text.lstrip("_.-")[:_MAX_NAME_LENGTH].rstrip("_") for text in words]
    if len({name.casefold() for name in names if name}) < len(names):
        names = [f"{number}_{name}" for number, name in enumerate(names, 1)]
    return [f"{test}_minus_{reference}.tsv" for reference, test in combinations(names, 2)]
