"""Sensitivity, against planted changes and against separate runs of its variants."""

import numpy as np
import pandas as pd
import pytest
import yaml

import degbench

SAMPLES = pd.DataFrame({"sample": [f"s{i}" for i in range(12)], "group": list("a" * 6 + "b" * 6)})
OPTIONS = {"samples": SAMPLES, "by": "group", "reference": "a", "test": "b"}


def simulate_values():
    """Thirty bright genes rise, and s3 is a poor array."""
    rng = np.random.default_rng(3)
    logs = rng.normal(8, 1.6, (600, 1)) + rng.normal(0, 0.3, (600, 12)) + rng.normal(0, 0.3, 12)
    logs[:30] += 10 - logs[:30].mean(axis=1, keepdims=True) + 3 * (np.arange(12) >= 6)
    logs[:, 3] += rng.normal(0, 0.9, 600)
    return pd.DataFrame(logs, [f"g{i}" for i in range(600)], SAMPLES["sample"].array)


def test_the_ranges_are_those_of_separate_runs():
    values = simulate_values()
    result = degbench.analyze_contrast(values, sensitivity=True, **OPTIONS)
    genes = result.sensitivity.table.set_index("probe")
    variants = result.sensitivity.tables["sensitivity_variants"]["variant"]
    assert {"normalize: none", "without s3"} < set(variants)
    assert genes["called_fraction"][values.index[:30]].min() == 1
    assert genes["called_fraction"][values.index[30:]].median() == 0

    runs = []
    for variant in variants:
        text = variant.replace("without", "exclude:").replace("as configured", "")
        options = OPTIONS | {"method": result.method} | yaml.safe_load(f"{{{text}}}")
        runs.append(degbench.analyze_contrast(values, **options).genes.set_index("probe"))
    for name in ("log2_fold_change", "fdr"):
        columns = pd.concat([run[name] for run in runs], axis=1).loc[genes.index]
        np.testing.assert_allclose(genes[f"{name}_min"], columns.min(axis=1))
        np.testing.assert_allclose(genes[f"{name}_max"], columns.max(axis=1))
    np.testing.assert_allclose(genes["called_fraction"], (columns <= 0.05).mean(axis=1))


@pytest.mark.slow
def test_a_later_result_removes_the_files(tmp_path):
    values = simulate_values()
    degbench.analyze_contrast(values, sensitivity=True, **OPTIONS).write(tmp_path)
    assert "Which choice matters most" in (tmp_path / "report.html").read_text()
    degbench.analyze_contrast(values, **OPTIONS).write(tmp_path)
    assert not list(tmp_path.glob("sensitivity*"))
