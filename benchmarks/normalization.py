"""The realised FDR of `normalize: auto` on real arrays with planted changes and distortions."""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import GROUPS, BenchmarkInputs, Row
from degbench import load_dataset
from degbench.analysis.main_fit import MainFit
from degbench.analysis.method_result import run_method
from degbench.analysis.model import ContrastModel
from degbench.common.arrays import Floats
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.methods.statistics.limma import limma
from degbench.preprocessing.dataset import PreprocessedDataset
from degbench.settings.contrast import (
    AnalysisSettings,
    ContrastSettings,
    Normalization,
    PreprocessingSettings,
)
from degbench.sources.dataset import Dataset

CHANGED_FRACTIONS = (0, 0.1, 0.3)
# Each is added to the test group, given its values less their median.
DISTORTIONS: dict[str, Callable[[Floats], Floats | float]] = {
    "none": lambda x: 0,
    "shift 0.05": lambda x: 0.05,
    "shift 0.15": lambda x: 0.15,
    "shift -0.5": lambda x: -0.5,
    "spread 1.05": lambda x: 0.05 * x,
    "spread 0.8": lambda x: -0.2 * x,
    "curvature": lambda x: 0.4 * np.sin(x / 2 + 1),
    "all three": lambda x: 0.3 + 0.1 * x - 0.02 * x**2,
}


def compute_error_rates(
    values: Floats,
    group_size: int,
    changed_fraction: float,
    draws: int,
    normalize: Normalization = "auto",
) -> pd.DataFrame:
    """Split genes × like samples at random, raise some genes by 0.5 to 2, and distort.

    Returns the mean false discovery proportion and power by method and distortion.
    A distorted spread makes the groups' variances differ, which can change the default method.
    """
    rows, is_test = [], np.arange(2 * group_size) >= group_size
    samples = pd.DataFrame({"group": np.where(is_test, "b", "a")}, np.arange(is_test.size))
    probes = pd.DataFrame({"symbol": ""}, np.arange(len(values)))
    settings = PreprocessingSettings(normalize=normalize, technical_replicates="none")
    contrast, analysis = ContrastSettings.parse(GROUPS), AnalysisSettings()
    for draw in range(draws):
        rng = np.random.default_rng(draw)
        planted = values[:, rng.choice(values.shape[1], is_test.size, replace=False)]
        is_changed = rng.random(len(values)) < changed_fraction
        planted += np.outer(is_changed * rng.uniform(0.5, 2, len(values)), is_test)
        for name, distort in DISTORTIONS.items():
            distorted = planted + distort(planted - np.median(planted)) * is_test
            dataset = Dataset(distorted, probes, samples, preprocessing=settings)
            preprocessed = PreprocessedDataset(dataset, floored=None, centred=False)
            model = ContrastModel.from_dataset(preprocessed, contrast, analysis)
            default = MainFit(model, BUILT_IN_METHODS).result
            for method, result in (("default", default), ("limma", run_method(limma, model.spec))):
                hits = is_changed[model.selection.tested][result.fdr <= analysis.fdr]
                power = hits.sum() / max(int(is_changed.sum()), 1)
                rows.append((method, name, (~hits).sum() / max(hits.size, 1), power))
    table = pd.DataFrame(rows, columns=["method", "name", "fdr", "power"])
    return table.groupby(["method", "name"], sort=False).mean()


def measure_normalization(_inputs: BenchmarkInputs | None = None) -> Iterator[Row]:
    """On the example's 42 B-cell leukaemias without a fusion gene, and a quarter of its probes."""
    example = Path(__file__).parents[1] / "example"
    dataset = load_dataset(example / "expression.tsv.gz", samples=example / "samples.tsv")
    is_alike = (dataset.samples["subtype"] == "NEG") & (dataset.samples["lineage"] == "B")
    values = dataset.values[::4, is_alike.to_numpy()]
    for size, fraction in product((3, 9), CHANGED_FRACTIONS):
        # Without changes, a draw's false discovery proportion is 0 or 1.
        rates = compute_error_rates(values, size, fraction, draws=20 if fraction else 200)
        for method in rates.index.unique("method"):
            cell = {"Method": method, "Per group": size, "Changed": fraction}
            yield cell | (100 * rates["fdr"][method]).to_dict()
