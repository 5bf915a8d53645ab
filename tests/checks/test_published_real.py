"""The search on tables that R makes from real series, under variants that it is not told."""

import subprocess
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import degbench
from tests.support import SHARED, needs_shared

pytestmark = [needs_shared, pytest.mark.slow]

GEO = SHARED / "mirror/geo"
SERIES = {
    "GDS507": (
        GEO / "datasets/GDSnnn/GDS507/soft/GDS507.soft.gz",
        {"annotation": GEO / "platforms/GPLnnn/GPL97/annot/GPL97.annot.gz"},
        {"by": "disease state", "reference": "normal", "test": "RCC"},
    ),
    "GDS858": (
        GEO / "datasets/GDSnnn/GDS858/soft/GDS858.soft.gz",
        {"annotation": SHARED / "data/GPL96.txt.gz"},
        {"by": "infection", "reference": "uninfected", "test": "FRD440"},
    ),
    "GSE14520": (
        GEO / "series/GSE14nnn/GSE14520/matrix/GSE14520-GPL571_series_matrix.txt.gz",
        {},
        {"by": "Tissue", "reference": "Liver Non-Tumor Tissue", "test": "Liver Tumor Tissue"},
    ),
    "GSE42872": (
        GEO / "series/GSE42nnn/GSE42872/matrix/GSE42872_series_matrix.txt.gz",
        {},
        {"by": "title", "reference": "*Control*", "test": "*Vemurafenib*"},
    ),
}
CASE_COUNT = 40
METHODS = ["limma", "welch", "limma", "limma_trend", "anova", "limma_robust", "treat"]
COLLAPSES = [
    "mean before the test",
    "lowest p-value",
    "highest mean before the test",
    "highest mean",
]


def draw_case(rng, name, groups, method):
    is_linear = name.startswith("GDS")
    transform = rng.choice(["log2", "log2", "log2p1", "none"]) if is_linear else ""
    choices = ["none", "quantile", "median", *["quantile_before_log"] * is_linear]
    normalize = rng.choice(choices[:2] if transform == "none" else choices)
    edit, sample = rng.integers(3), rng.choice(groups.index[groups != ""])
    is_subset = name == "GDS858" and "quantile" in normalize and rng.random() < 0.5
    has_symbols = is_linear and rng.random() < 0.4
    return {
        "series": name,
        "transform": transform,
        "normalize": normalize,
        "method": "wilcoxon" if name == "GDS507" and method == "anova" else method,
        "excluded_sample": sample if edit == 1 else "",
        "relabelled_sample": sample if edit == 2 else "",
        "normalized_samples": "compared" if is_subset else "all",
        "direction": rng.choice(["as configured", "reversed"]),
        "collapse": rng.choice(COLLAPSES) if has_symbols else "",
        "style": rng.choice(["limma", "p_only", *["ratio", "signed"] * 2 * (transform != "none")]),
    }


def make_tables(directory, seed, count):
    """Return the data sets by name, and the hidden variant of each table."""
    datasets, groups = {}, {}
    for name, (path, options, contrast) in SERIES.items():
        datasets[name] = dataset = degbench.load_dataset(path, **options)
        model = degbench.analyze_contrast(dataset, **contrast, method="limma").fit.model
        labels = pd.Series(np.array(["reference", "test"])[model.design.group], model.samples.index)
        groups[name] = labels.reindex(dataset.samples.index, fill_value="").rename("group")
        groups[name].rename_axis("sample").to_csv(directory / f"{name}.samples.tsv", sep="\t")
        values = pd.DataFrame(dataset.values, dataset.probes.index, dataset.samples.index)
        values.join(dataset.probes["symbol"]).to_csv(directory / f"{name}.tsv", sep="\t")
    rng, pairs = np.random.default_rng(seed), zip(range(count), cycle(SERIES), cycle(METHODS))
    cases = [draw_case(rng, name, groups[name], method) for _, name, method in pairs]
    pd.DataFrame(cases).to_csv(directory / "cases.tsv", sep="\t", index=False)
    subprocess.run(["Rscript", Path(__file__).with_name("make_table.R"), directory], check=True)
    return datasets, cases


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    directory = tmp_path_factory.mktemp("published")
    return directory, *make_tables(directory, 1, CASE_COUNT)


def check_table(directory, datasets, cases, index):
    case, path = cases[index], directory / f"table{index + 1}.csv"
    dataset, contrast = datasets[case["series"]], SERIES[case["series"]][2]
    result = degbench.analyze_contrast(dataset, **contrast, published_table=path).reproduction
    variants = result.table
    assert variants["match_fraction"][0] >= 0.99, (case, result.conclusion)
    tied = variants[variants["match_fraction"] == variants["match_fraction"][0]]
    hidden = {key: value for key, value in case.items() if key in variants}
    if not case["transform"]:
        del hidden["transform"]
    if case["style"] == "p_only":
        del hidden["direction"]
    assert (tied[list(hidden)] == pd.Series(hidden)).all(axis=1).any(), (case, result.conclusion)
    return result


@pytest.mark.parametrize("index", range(CASE_COUNT))
def test_the_hidden_variant_is_found(tables, index):
    check_table(*tables, index)


def test_tables_of_other_data_are_not_reproduced(tables):
    """GDS858 and GSE14520 share their probes."""
    directory, datasets, cases = tables
    others = {"GDS858": "GSE14520", "GSE14520": "GDS858"}
    indices = [
        i for i, case in enumerate(cases) if case["series"] in others and not case["collapse"]
    ]
    assert len(indices) >= 8
    for index in indices[:8]:
        name, path = others[cases[index]["series"]], directory / f"table{index + 1}.csv"
        result = degbench.analyze_contrast(datasets[name], **SERIES[name][2], published_table=path)
        assert result.reproduction.verdict == "not reproduced"
        assert result.reproduction.table["match_fraction"][0] < 0.05
        assert not result.reproduction.settings
