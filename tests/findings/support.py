"""Reference cases and simulated studies for gene sets and replication."""

import numpy as np
import pandas as pd

import degbench
from tests.support import DATA

GROUPS = {"by": "group", "reference": "A", "test": "B"}
SETS = {
    name: [f"G{index}" for index in range(start, start + 30)]
    for name, start in {"raised": 0, "lowered": 30, "null": 60, "other null": 90}.items()
}


def read_reference(case, name, **options):
    return pd.read_csv(DATA / "gene_sets" / case / name, sep="\t", **{"index_col": 0} | options)


def simulate_study(seed, groups="AAAAABBBBB", gene_count=600, change=1.5):
    """Log2 values and a sheet. In group B, genes 0 to 29 rise and genes 30 to 59 fall."""
    rng, groups = np.random.default_rng(seed), np.array(list(groups))
    means = np.random.default_rng(0).uniform(6, 12, (gene_count, 1))
    deviations = 0.4 * np.sqrt(8 / rng.chisquare(8, (gene_count, 1)))
    values = means + deviations * rng.normal(size=(gene_count, len(groups)))
    values[:60] += np.outer(np.repeat([change, -change], 30), groups == "B")
    table = pd.DataFrame(values).rename(index="G{}".format, columns="s{:02}".format)
    return table, pd.DataFrame({"group": groups}, table.columns)


def analyze_study(table, samples, **options):
    return degbench.analyze_contrast(table, samples=samples, **GROUPS | options)


def format_gmt(sets, delimiter="\t"):
    return "".join(delimiter.join([name, "na", *genes]) + "\n" for name, genes in sets.items())
