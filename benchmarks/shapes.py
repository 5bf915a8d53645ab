"""Inputs of other shapes than those that the code was tuned on, through each interface."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import degbench
from benchmarks.measuring import (
    DEGBENCH,
    GROUPS,
    BenchmarkInputs,
    Row,
    run_command,
    run_workflow,
    save_study,
    simulate_values,
    time_call,
)
from degbench.common.arrays import Floats
from degbench.methods.registry import BUILT_IN_METHODS


def _build_shapes(inputs: BenchmarkInputs) -> dict[str, tuple[Floats, int]]:
    """Each shape's values, and the size of its reference group."""
    real = np.hstack(inputs.split_groups(20, 40))
    holes = np.random.default_rng(0).random(real.shape) < 0.05
    return {
        "2 v 2": (real[:, :4], 2),
        "3 v 57": (real, 3),
        "20 v 40": (real, 20),
        "ties": (real.round(1), 20),
        "5% missing": (np.where(holes, np.nan, real), 20),
        "100 genes": (real[:100, :10], 5),
        "500,000 probes": (simulate_values(500_000, 10), 5),
    }


def measure_python(inputs: BenchmarkInputs) -> Iterator[Row]:
    shapes = {
        name: np.split(values, [size], axis=1)
        for name, (values, size) in _build_shapes(inputs).items()
    }
    for name, method in BUILT_IN_METHODS.items():
        if method.runs_by_default:
            work = partial(degbench.score_genes, method=name)
            times = {
                shape: time_call(partial(work, *groups), 0) for shape, groups in shapes.items()
            }
            yield {"Method (ms)": name} | {shape: round(1000 * t) for shape, t in times.items()}


def measure_command_and_workflow(inputs: BenchmarkInputs) -> Iterator[Row]:
    shapes: dict[str, tuple[Floats, int, list[str]]] = {
        name: (*shape, []) for name, shape in _build_shapes(inputs).items()
    }
    shapes["covariates, 5% missing"] = (*shapes["5% missing"][:2], ["age", "batch"])
    for number, (name, (values, size, terms)) in enumerate(shapes.items()):
        directory = inputs.scratch / str(number)
        save_study(directory, values, size, adjust_for=terms)
        options = [f"--{key}={value}" for key, value in GROUPS.items()]
        options += [f"--adjust-for={term}" for term in terms]
        command = run_command(
            [*DEGBENCH, "compare", "matrix.tsv.gz", "--samples=sheet.tsv", *options], directory
        )
        whole = run_workflow(directory, "--config", "calibration={enabled: false}")
        yield {
            "Input": name,
            "compare (s)": command.seconds,
            "compare (MB)": round(command.megabytes),
            "workflow (s)": whole.seconds,
            "largest job (MB)": round(whole.megabytes),
        }
