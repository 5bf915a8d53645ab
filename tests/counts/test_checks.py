"""The published-table and sensitivity checks on counts."""

import pytest

import degbench
from tests.counts.test_analysis import GROUPS, simulate_counts

TABLE, SAMPLES = simulate_counts(4, depths=0.2)


def analyze_counts(**options):
    return degbench.analyze_contrast(TABLE, samples=SAMPLES, **GROUPS, **options)


def build_published_table(**options):
    return analyze_counts(**options).genes[["probe", "log2_fold_change"]].head(100).round(4)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"min_expression": -100}, "TMM normalisation, the test voom, no filter"),
        ({"exclude": ["s2"]}, "the test voom, s2 left out"),
        ({"normalize": "none", "method": "quasi_likelihood"}, "without TMM, the test quasi_like"),
    ],
)
def test_changes_identify_the_filter_samples_and_test(options, expected):
    published = build_published_table(**{"method": "voom"} | options)
    check = analyze_counts(published_table=published).reproduction.check
    assert expected in check.summary.outline.conclusion
    assert options.items() <= check.settings.items()


def test_an_unexplained_table_gets_its_distance_and_the_limits_of_the_search():
    published = build_published_table()
    published["log2_fold_change"] = -0.25 - published["log2_fold_change"]
    outline = analyze_counts(published_table=published).reproduction.check.summary.outline
    assert outline.verdict == "not reproduced"
    assert "0.25 on the log2 scale, in 100 rows, with the direction rev" in outline.conclusion
    assert "does not try R's DESeq2" in outline.conclusion


def test_poor_libraries_are_left_out_together():
    table, samples = simulate_counts(5, depths=[0.1, 0.1, *[1] * 8])
    options = {"samples": samples, "method": "voom", **GROUPS}
    check = degbench.analyze_contrast(table, sensitivity=True, **options).sensitivity.check
    calls = check.summary.tables["sensitivity_variants"].set_index("variant")["called"]
    genes = degbench.analyze_contrast(table, exclude=["s0", "s1"], **options).genes
    assert calls["without the 2 poor libraries"] == (genes["fdr"] <= 0.05).sum()


def test_unique_symbols_leave_no_rule_for_collapsing_undecided():
    annotation = TABLE.index.to_series().str.replace("g", "SYM").to_frame("symbol")
    genes = analyze_counts(annotation=annotation, method="voom").genes
    published = genes[["symbol", "log2_fold_change"]].head(100).round(4)
    check = analyze_counts(annotation=annotation, published_table=published).reproduction
    assert set(check.table["collapse"]) == {"as in gene_level.tsv", "any gene id"}
    assert check.table["match_fraction"].iloc[0] == 1
