"""Every row of data/cases/expected.tsv, from the command line to the gene table."""

import csv

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from degbench.cli.commands import main
from degbench.common.tables import read_table
from tests.support import CLEAN, DATA, write_study

CASES = DATA / "cases"
ROWS = list(
    csv.DictReader((CASES / "expected.tsv").read_text("utf-8").splitlines(), delimiter="\t")
)
GROUPS = {"by": "disease state", "reference": "normal", "test": "tumor"}
IN_WORDS = {
    "group=first word of the sample title": {
        "by": "title",
        "reference": "normal*",
        "test": "tumor*",
    }
}
CHANGE = "log2_fold_change"
TESTED = [CHANGE, "statistic", "p_value", "fdr"]


def run_compare(directory, *arguments, **options):
    """The command's result, and its genes if it wrote any."""
    output = directory / "genes.tsv"
    command = [*arguments, *(f"--{key}={value}" for key, value in options.items()), "-o", output]
    result = CliRunner().invoke(main, ["compare", *map(str, command)], catch_exceptions=False)
    return result, read_table(output).set_index("probe") if output.exists() else None


def run_case(directory, row):
    files = [CASES / row["case"] / name for name in row["file"].split(",")]
    stated = (setting.split("=") for setting in row["settings"].split(";") if setting)
    options = GROUPS | (IN_WORDS.get(row["settings"]) or dict(stated))
    if "annot" in files[-1].name:
        options["annotation"] = files.pop()
    return run_compare(directory, *files, **options)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return run_compare(tmp_path_factory.mktemp("clean"), CLEAN, **GROUPS)[1].sort_index()


def assert_as_clean(genes, clean, shift=0):
    assert sorted(genes.index) == list(clean.index)
    # The linear files are rounded, which moves their logs in the fifth digit.
    assert_allclose(genes.loc[clean.index, TESTED], clean[TESTED], rtol=1e-4, atol=1e-4)
    if shift is not None:
        level = genes["mean_expression"][clean.index]
        assert_allclose(level, clean["mean_expression"] + shift, atol=1e-4)


def check_missing_cells(genes, clean):
    assert set(genes.index[genes["p_value"].isna()]) == {"qz0211_at", "qz0212_at"}
    assert genes["p_value"].count() == 238
    assert np.isclose(genes[CHANGE][clean.index], clean[CHANGE], rtol=0, atol=1e-9).sum() == 84


def check_awkward_ids(genes, clean):
    ids = ["NA", "null", "007", "7", "1e5", "10025930335", *map(str, range(5000, 5234))]
    assert_as_clean(genes.rename(dict(zip(ids, clean.index, strict=True))), clean)


def check_linear_negatives(genes, clean):
    assert len(genes) == 240
    assert not np.isinf(genes[TESTED]).any(axis=None)
    bright = clean.index[clean["mean_expression"] > 11]  # where 40 is next to nothing
    assert len(bright)
    assert_allclose(genes[CHANGE][bright], clean[CHANGE][bright], atol=0.1)


DIFFERENT = {
    "missing-cells": check_missing_cells,
    "awkward-ids": check_awkward_ids,
    "linear-negatives": check_linear_negatives,
    "linear-low-range": lambda genes, clean: assert_as_clean(genes, clean, shift=-10),
    "log-centred": lambda genes, clean: assert_as_clean(genes, clean, shift=None),
}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['case']}-{row['outcome']}")
def test_case(row, clean, tmp_path):
    result, genes = run_case(tmp_path, row)
    for part in filter(None, row["must_name"].lower().split(";")):
        assert any(word in result.stderr.lower() for word in part.split("|")), result.stderr
    if row["outcome"] == "refuse":
        assert result.exit_code == 1 and genes is None and not result.stdout
    else:
        assert result.exit_code == 0, result.stderr
        (assert_as_clean if row["outcome"] == "same" else DIFFERENT[row["case"]])(genes, clean)


def test_a_gene_that_is_off_in_one_group_is_called(tmp_path):
    rng = np.random.default_rng(0)
    values = 2 ** (rng.normal(8, 2, (2000, 1)) + rng.normal(0, 0.2, (2000, 6)))
    values[0] = [0, 0, 0, 900, 1000, 1100]
    values[1] = [2100, 1900, 2000, -12, -3, -25]
    _, genes = run_compare(tmp_path, *write_study(tmp_path, values, "aaabbb"))
    assert (genes.loc[["g0", "g1"], "fdr"] < 0.001).all()
    assert genes.loc["g0", CHANGE] > 4 and genes.loc["g1", CHANGE] < -4


@pytest.mark.parametrize(
    ("field", "value"), [("DFS EVENT (0=censored; 1 = event)", "1"), ("p53", "a=b"), ("x=y", "=")]
)
def test_where_allows_equals_signs_on_both_sides(tmp_path, field, value):
    values = np.random.default_rng(1).normal(8, 1, (50, 6))
    study = write_study(tmp_path, values, "aaabbb", **{field: [value, value, "0"] * 2})
    result, _ = run_compare(tmp_path, *study, where=f"{field}={value}")
    assert "'b' (n = 2) minus 'a' (n = 2)" in result.stderr
