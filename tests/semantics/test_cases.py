"""Every row of data/semantics/expected.tsv, from the command line to the gene table."""

import csv
import re
import shlex

import pytest

from degbench.common.tables import read_table
from tests.cli.test_cases import run_compare
from tests.semantics.builders import score_calls
from tests.support import DATA

CASES = DATA / "semantics"
ROWS = list(
    csv.DictReader((CASES / "expected.tsv").read_text("utf-8").splitlines(), delimiter="\t")
)
# Wherever else a refusal is allowed, the file settles the result, and a result is required.
REFUSED = {
    *("contradicting-fields", "count-panel", "duplicate-symbols"),
    *("linear-panel", "one-group-centred", "wildcard-inside-number", "wildcard-inside-word"),
    "z-scored",
}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["case"])
def test_case(row, tmp_path):
    directory = CASES / row["case"]
    sheet = ["--samples", directory / row["samples"]] if row["samples"] else []
    options = shlex.split(row["options"])
    result, genes = run_compare(tmp_path, directory / row["file"], *sheet, *options)
    assert (genes is None) == (row["case"] in REFUSED), result.stderr
    if genes is None or "flag" in row["outcome"]:
        assert ("refuse" if genes is None else "flag") in row["outcome"]
        message = result.stderr.replace(row["file"], "")
        for part in row["must_name"].split(";"):
            alternatives = "|".join(map(re.escape, part.split("|")))
            assert re.search(rf"(?<!\w)({alternatives})", message, re.IGNORECASE), message
        return
    truth = read_table(directory / "truth.tsv").set_index("probe").iloc[:, -1]
    found, false, error = score_calls(genes, truth)
    assert found >= int(row["min_found"]), result.stderr
    assert false <= int(row["max_false"]), result.stderr
    assert error <= float(row["max_fold_error"]), result.stderr
    assert genes.index.str.fullmatch(r"\D+\d+(_at)?").all()
