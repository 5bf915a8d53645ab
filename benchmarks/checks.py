"""The search for a published table's analysis, against `degbench compare` without it."""

from collections.abc import Iterator
from statistics import median

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.measuring import DEGBENCH, GROUPS, BenchmarkInputs, Row, run_command, save_study


def _build_tables(logs: pd.DataFrame, symbols: pd.Series) -> Iterator[tuple[str, pd.DataFrame]]:
    """Welch's test without the first sample. The last two tables have added noise."""
    rng = np.random.default_rng(0)
    for label, values in (
        ("by probe", logs),
        ("by symbol", logs.groupby(symbols).mean()),
        ("no variant fits", logs + rng.normal(0, 0.1, logs.shape)),
    ):
        reference, test = values.iloc[:, 1:10], values.iloc[:, 10:]
        p_values = stats.ttest_ind(test, reference, axis=1, equal_var=False).pvalue
        table = pd.DataFrame({"logFC": test.mean(axis=1) - reference.mean(axis=1), "p": p_values})
        yield label, table.nsmallest(1500, "p")
        yield f"{label}, p-values only", table.nsmallest(1500, "p")[["p"]]


def measure_search(inputs: BenchmarkInputs) -> Iterator[Row]:
    """On 22,000 probes × 20 unlogged samples, as whole processes."""
    directory, logs = inputs.scratch, inputs.values[:22_000, :20]
    save_study(directory, 2**logs, 10)
    probes = pd.Index([f"g{index}" for index in range(len(logs))], name="probe")
    symbols = pd.Series([f"S{2 * index // 3}" for index in range(len(logs))], probes, name="symbol")
    symbols.to_csv(directory / "symbols.csv")
    command = [*DEGBENCH, "compare", "matrix.tsv.gz", "--samples=sheet.tsv", "-o", "genes.tsv"]
    command += ["--annotation=symbols.csv", *(f"--{key}={value}" for key, value in GROUPS.items())]

    def measure_seconds(*options: str) -> float:
        return median(run_command([*command, *options], directory).seconds for _ in range(3))

    baseline = measure_seconds()
    for label, table in _build_tables(pd.DataFrame(logs, probes), symbols):
        table.to_csv(directory / "table.csv", float_format="%.3g")
        seconds = measure_seconds("--published-table=table.csv")
        best = pd.read_csv(directory / "reproduction.tsv", sep="\t")["match_fraction"][0]
        yield {
            "Table": label,
            "Matched": best,
            "Seconds": seconds,
            "Times compare": seconds / baseline,
        }
    seconds = measure_seconds("--sensitivity")
    yield {"Table": "sensitivity", "Seconds": seconds, "Times compare": seconds / baseline}
