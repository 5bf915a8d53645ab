import pandas as pd
import pytest

from degbench.analysis.final_tables import build_gene_level_table

GENES = pd.DataFrame(
    [
        ("dim", "TP53", 5, 0.001),
        ("two", "A /// B", 9, 0.002),
        ("none", "", 9, 0.003),
        ("march1", "1-Mar", 8, 0.01),
        ("marc1", "1-Mar", 7, 0.02),
        ("tied_b", "EGFR", 6, 0.03),
        ("tied_a", "EGFR", 6, 0.4),
        ("bright", "TP53", 10, 0.5),
        ("untested", "TP53", 12, None),
    ],
    columns=["probe", "symbol", "mean_expression", "p_value"],
).assign(fdr=lambda table: table["p_value"], control=False)


def test_the_brightest_probe_stands_for_a_gene_whatever_its_p_value():
    table = build_gene_level_table(GENES)
    assert table["probe"].tolist() == ["march1", "marc1", "tied_a", "bright"]
    assert table["probes"].tolist() == [1, 1, 2, 2]
    assert table["fdr"].tolist() == pytest.approx([0.04, 0.04, 0.5, 0.5])


def test_without_symbols_the_table_has_no_rows():
    assert build_gene_level_table(GENES.assign(symbol="")).empty
