"""`transform`, and the normalisations of a whole data set."""

import re

import numpy as np
import pandas as pd
import pytest

import degbench

RNG = np.random.default_rng(5)
SAMPLES = pd.DataFrame({"sample": list("uvwxyz"), "group": list("aaabbb")})
LOGS = RNG.normal(7, 1.8, (301, 1)) + RNG.normal(0, 0.3, (301, 6)) + RNG.normal(0, 0.4, 6)
LINEAR = pd.DataFrame(2**LOGS, [f"g{i}" for i in range(301)], list("uvwxyz"))
OPTIONS = {"samples": SAMPLES, "by": "group", "reference": "a", "test": "b", "method": "limma"}


def normalize_quantiles(values):
    return np.sort(values, axis=0).mean(axis=1)[np.argsort(np.argsort(values, axis=0), axis=0)]


@pytest.mark.parametrize(
    ("values", "transform", "normalize", "expected"),
    [
        (LINEAR, "log2p1", "none", np.log2(2**LOGS + 1)),
        (LINEAR, "none", "auto", 2**LOGS),
        (LINEAR, "none", "quantile", normalize_quantiles(2**LOGS)),
        (LINEAR, "log2", "median", LOGS - np.median(LOGS, 0) + np.median(LOGS, 0).mean()),
        (LINEAR, "none", "median", 2 ** (LOGS - np.median(LOGS, 0) + np.median(LOGS, 0).mean())),
        (LINEAR, "log2", "quantile_before_log", np.log2(normalize_quantiles(2**LOGS))),
        (np.log2(LINEAR), "log2", "quantile_before_log", np.log2(normalize_quantiles(2**LOGS))),
        (np.log2(LINEAR), "log2p1", "none", LOGS),
    ],
)
def test_the_tested_values(values, transform, normalize, expected):
    result = degbench.analyze_contrast(values, transform=transform, normalize=normalize, **OPTIONS)
    np.testing.assert_allclose(result.fit.model.selection.values.T, expected, rtol=1e-10)


@pytest.mark.slow
def test_unlogged_values_are_never_called_log2(tmp_path):
    options = OPTIONS | {"transform": "none", "min_expression": 20, "sensitivity": True}
    result = degbench.analyze_contrast(LINEAR, **options)
    changes = LINEAR.iloc[:, 3:].mean(axis=1) - LINEAR.iloc[:, :3].mean(axis=1)
    genes = result.genes.dropna(subset="difference")
    np.testing.assert_allclose(genes["difference"], changes[genes["probe"]])
    calibration = degbench.calibrate_methods(result)
    assert "needs logarithms" in calibration.advice
    result.write(tmp_path, calibration)
    texts = {path.name: path.read_text() for path in tmp_path.rglob("*.*") if path.suffix != ".gz"}
    pattern = re.compile(r"(?<![A-Za-z0-9+/])log2|doubling|two-fold")
    assert [name for name, text in texts.items() if pattern.search(text)] == []
