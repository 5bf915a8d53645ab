"""Each test through `score_genes`, beside its peers, on one thread and with p-values."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy import stats

import degbench
from benchmarks.measuring import BenchmarkInputs, Row, run_command, time_call
from degbench.common.arrays import Floats
from degbench.methods.model.linear_model import get_plain_model
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.model.structure import fit_structure
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.preprocessing.quantile import quantile_normalize
from degbench.settings.studies import ResamplingSettings
from degbench.studies.jeanmougin2010.resampling import ResamplingStudy
from degbench.studies.loop import Draw

# The method, its peer, the result that they must share, and the ratio aimed for at each size.
COMPARISONS = [
    ("welch", "SciPy ttest_ind, unequal", "p_value", (2, 2)),
    ("welch", "R rowttests", None, (1, 1)),
    ("anova", "SciPy ttest_ind", "p_value", (2, 2)),
    ("anova", "R rowttests", "p_value", (1, 1)),
    ("wilcoxon", "SciPy mannwhitneyu", "statistic", (4, 4)),
    ("limma", "R limma", "p_value", (3, 3)),
    ("limma", "pylimma", "p_value", (3, 3)),
    ("joint_t", "R limma", None, (1 / 5, 1 / 5)),
    ("sam", "R samr", "statistic", (30, 30)),
    ("rvm", "R limma", None, (2, 2)),
    ("smvar", "R limma", None, (2, 2)),
    ("varmixt", "R limma", None, (1 / 2, 1 / 8)),
]


class Peer(NamedTuple):
    seconds: float
    result: Floats


def _time_r_peers(directory: Path, reference: Floats, test: Floats) -> dict[str, Peer]:
    np.hstack([reference, test]).T.tofile(directory / "values.f64")
    run_command(
        ["Rscript", Path(__file__).with_name("peers.R"), reference.shape[1], test.shape[1]],
        directory,
    )
    return {
        f"R {path.stem}": Peer(float(path.read_text()), np.fromfile(path.with_suffix(".f64")))
        for path in directory.glob("*.seconds")
    }


def _time_python_peers(reference: Floats, test: Floats) -> dict[str, Peer]:
    import pylimma

    warnings.filterwarnings("ignore", "Precision loss")  # SciPy, on constant rows
    values = np.hstack([reference, test])
    design = np.column_stack(
        [np.ones(values.shape[1]), np.arange(values.shape[1]) >= reference.shape[1]]
    )
    peers: dict[str, Callable[[], Any]] = {
        "SciPy ttest_ind": lambda: stats.ttest_ind(test, reference, axis=1).pvalue,
        "SciPy ttest_ind, unequal": lambda: (
            stats.ttest_ind(test, reference, axis=1, equal_var=False).pvalue
        ),
        "SciPy mannwhitneyu": lambda: stats.mannwhitneyu(test, reference, axis=1).statistic,
        "pylimma": lambda: pylimma.e_bayes(pylimma.lm_fit(values, design))["p_value"][:, 1],
    }
    return {name: Peer(time_call(work), np.asarray(work())) for name, work in peers.items()}


def _time_resampling(inputs: BenchmarkInputs) -> float:
    """All eight tests at 5 v 5, as the study runs them."""
    reference, test = inputs.split_groups(20, 40)
    data = ModelSpec.from_groups(reference.T.copy(), test.T.copy())
    settings = ResamplingSettings(data=["real"], sizes=[5])
    study = ResamplingStudy(
        settings, BUILT_IN_METHODS, MethodOptions(), "real", {"real": Draw(data)}
    )
    return time_call(partial(study.run_replicates, 10)) / 10


def _time_random_blocks(values: Floats, directory: Path) -> tuple[float, float]:
    """Return our time and R's, with neighbouring samples as blocks within the two groups."""
    values.T.tofile(directory / "values.f64")
    run_command(
        ["Rscript", Path(__file__).with_name("random_blocks.R"), values.shape[1]], directory
    )
    rows, size = values.T.copy(), values.shape[1] // 2
    model = replace(get_plain_model(size, size), blocks=np.arange(2 * size) // 2)

    def compute_t() -> Floats:
        spec = ModelSpec.from_matrix(rows, fit_structure(rows, model, True), MethodOptions())
        scores = BUILT_IN_METHODS["limma"](spec)
        assert scores.p_value is not None
        return scores.statistic[0]

    assert_allclose(compute_t(), np.fromfile(directory / "blocks.f64"), atol=0.03)
    return time_call(compute_t), float((directory / "blocks.time").read_text())


def _build_row(work: str, size: str, own: float, peer: str, other: float, target: float) -> Row:
    times = {"degbench (ms)": 1000 * own, "Peer": peer, "Peer (ms)": round(1000 * other, 1)}
    met = "yes" if other / own >= target else "NO"
    return {
        "Work": work,
        "Size": size,
        **times,
        "Ratio": other / own,
        "Target": target,
        "Met": met,
    }


def measure_statistics(inputs: BenchmarkInputs) -> Iterator[Row]:
    for index, sizes in enumerate([(5, 5), (20, 40)]):
        groups, size = inputs.split_groups(*sizes), f"{sizes[0]} v {sizes[1]}"
        peers = _time_r_peers(inputs.scratch, *groups) | _time_python_peers(*groups)
        for method, peer, shared, targets in COMPARISONS:
            work: Callable[[], pd.DataFrame] = partial(
                degbench.score_genes, *groups, method, permutations=100
            )
            if shared:
                actual = work()[shared].dropna()
                assert_allclose(actual, peers[peer].result[actual.index], 1e-8, 1e-12, err_msg=peer)
            yield _build_row(
                method, size, time_call(work), peer, peers[peer].seconds, targets[index]
            )

        values = np.asfortranarray(np.hstack(groups))

        def normalize(values: Floats = values) -> Floats:
            return quantile_normalize(values.copy(order="F"))

        assert_allclose(normalize().ravel("F"), peers["R quantile"].result, 1e-9)
        yield _build_row(
            "quantile normalisation",
            size,
            time_call(normalize),
            "R limma",
            peers["R quantile"].seconds,
            5,
        )
        if sizes == (5, 5):
            own, other = _time_random_blocks(np.hstack(inputs.split_groups(10, 10)), inputs.scratch)
            yield _build_row("random blocks", "10 v 10", own, "R duplicateCorrelation", other, 50)
            yield _build_row(
                "resampling, 8 tests",
                size,
                _time_resampling(inputs),
                "R samr",
                peers["R samr"].seconds,
                15,
            )
