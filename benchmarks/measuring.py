"""Timers, and the inputs that the parts share."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml

from degbench.common.arrays import Floats
from degbench.common.tables import write_table

Row = dict[str, Any]
DEGBENCH = [sys.executable, "-m", "degbench"]
GROUPS = {"by": "group", "reference": "a", "test": "b"}


@dataclass(frozen=True)
class BenchmarkInputs:
    values: Floats
    """Real log2 values, genes × samples, not normalised."""
    scratch: Path
    papers: Path

    def split_groups(self, reference: int, test: int) -> tuple[Floats, Floats]:
        """Two groups in the layout that NumPy users have: genes × samples, row by row."""
        values = self.values[:, -(reference + test) :]
        return np.array(values[:, :reference], order="C"), np.array(
            values[:, reference:], order="C"
        )


def time_call(work: Callable[[], object], budget: float = 1.0) -> float:
    """The median of at least three runs after a first one, which is not counted."""
    work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times)


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""


# A process inherits its parent's peak memory, so a small intermediate process measures it.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def run_command(command: Sequence[object], directory: Path, **environment: str) -> Usage:
    metered = [sys.executable, "-c", _METER, *map(str, command)]
    done = subprocess.run(
        metered, cwd=directory, capture_output=True, text=True, env=os.environ | environment
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-2000:]}")
    return Usage(*map(float, done.stdout.split()))


def simulate_values(genes: int, samples: int) -> Floats:
    """Genes × samples with realistic variances. A tenth of the genes rise in the second half."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((genes, samples))
    values *= np.sqrt(0.4 / rng.chisquare(5, (genes, 1)))
    values += rng.uniform(4, 13, (genes, 1))
    values[::10, samples // 2 :] += 1
    return values.round(4, out=values)


def save_study(directory: Path, values: Floats, reference: int, **contrast: Any) -> dict[str, Any]:
    """Write a matrix, a sheet and `config.yaml`, and return the data set's settings."""
    directory.mkdir(exist_ok=True)
    position = np.arange(values.shape[1])
    samples = [f"s{index}" for index in position]
    matrix = pd.DataFrame(values, columns=samples, copy=False)
    matrix.insert(0, "probe", [f"g{index}" for index in range(len(values))])
    write_table(matrix, directory / "matrix.tsv.gz")
    sheet = {"sample": samples, "group": np.where(position < reference, "a", "b")}
    sheet |= {"age": 30 + position * 7.3 % 40, "batch": [f"b{index % 4}" for index in position]}
    write_table(pd.DataFrame(sheet), directory / "sheet.tsv")
    files = {"source": str(directory / "matrix.tsv.gz"), "samples": str(directory / "sheet.tsv")}
    dataset = files | {"contrasts": {"c": GROUPS | contrast}}
    (directory / "config.yaml").write_text(yaml.safe_dump({"datasets": {"d": dataset}}))
    return dataset


def run_workflow(directory: Path, *arguments: object) -> Usage:
    return run_command([*DEGBENCH, "run", "--configfile", "config.yaml", *arguments], directory)
