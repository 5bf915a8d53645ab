"""Error rates, power and sample sizes from calibration's records."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from degbench.calibration.loops import SPLIT
from degbench.calibration.noise import NoiseShape
from degbench.common.arrays import Floats
from degbench.studies.records import Cell, Estimate, Records

RATE, FDR = "false_positive_rate", "realized_fdr"
CURVE_KEYS = ["method", "genes", "fold_change"]


def _estimate_false_positive_rate(records: Records, cell: Cell, method: str) -> Estimate:
    """Correlated genes add variance between draws; a control variate removes most of it."""
    rate, excess = (records.get_values(cell, method, metric) for metric in (RATE, "excess"))
    measured = ~np.isnan(rate + excess)
    if measured.sum() > 2 and np.ptp(excess[measured]):
        rate = rate - np.polyfit(excess[measured], rate[measured], 1)[0] * excess
    return Estimate.from_units(rate)


def tabulate_error_rates(records: Records, shape: NoiseShape) -> pd.DataFrame:
    rows = []
    for cell in records.cells:
        sizes = shape.split_sizes if cell["null"] == SPLIT else shape.draw_sizes
        for method in records.methods:
            rates = _estimate_false_positive_rate(records, cell, method).to_columns(RATE)
            rates |= records.estimate_mean(cell, method, FDR).to_columns(FDR)
            rows.append(
                {"method": method, **cell, "samples": " v ".join(map(str, sizes))}
                | {column: np.clip(rate, 0, 1) for column, rate in rates.items()}
                | {"top_share": records.estimate_mean(cell, method, "top_share").value}
            )
    return pd.DataFrame(rows)


def tabulate_power(records: Records, shape: NoiseShape, fold_changes: list[float]) -> pd.DataFrame:
    """Intervals combine the Monte Carlo error with the sampling error of the contrast's variances.

    A variance that is k times too small acts like k times the samples, so the slope of power on
    log size turns the bootstrap margin of the variance into one of power.
    """
    rows = []
    for cell, method in records.list_measured("power"):
        sizes, estimates = tuple(cell["sizes"]), records.estimate_mean(cell, method, "power")
        design = shape.describe_sizes(sizes)
        for fold_change, *power in zip(sorted(fold_changes), *estimates, strict=True):
            keys = {"method": method, "genes": cell["genes"], "fold_change": fold_change}
            rows.append(keys | design | Estimate(*power).to_columns("power"))
    table = pd.DataFrame(rows)
    log_size = np.log(2 / (1 / table["n_reference"] + 1 / table["n_test"]))
    slopes = pd.Series(0.0, table.index)
    for _, curve in table.groupby(CURVE_KEYS):
        balanced = curve[curve["n_reference"] == curve["n_test"]]
        if len(balanced) > 1:
            knots = log_size[balanced.index]
            gradient = np.gradient(balanced["power"], knots)
            slopes[curve.index] = np.interp(log_size[curve.index], knots, gradient)
    mean = table["power"]
    margin = np.hypot(table["power_high"] - mean, slopes * records.metadata["variance_margin"])
    return table.assign(power_low=(mean - margin).clip(0, 1), power_high=(mean + margin).clip(0, 1))


def list_depth_rows(
    records: Records, fold_changes: list[float], median_size: float
) -> list[dict[str, Any]]:
    """The rows of depth.tsv. The intervals show the Monte Carlo error only."""
    return [
        {"method": method, **cell, "reads": round(cell["depth"] * median_size)}
        | {"fold_change": fold_change}
        | Estimate(*np.clip(power, 0, 1)).to_columns("power")
        for cell, method in records.list_measured("power")
        for fold_change, *power in zip(
            sorted(fold_changes), *records.estimate_mean(cell, method, "power"), strict=True
        )
    ]


def _interpolate_size(sizes: Floats, power: Floats, target: float) -> Estimate:
    """Return the size at which `power` first reaches `target`, with its bounds."""
    if not len(reached := np.flatnonzero(power >= target)):
        return Estimate(np.nan, np.nan, np.nan)
    pair = slice(max(reached[0] - 1, 0), reached[0] + 1)
    # Probit power is nearly linear in the square root of the size, over a short step.
    root = np.interp(ndtri(target), ndtri(power[pair].clip(0.001, 0.999)), np.sqrt(sizes[pair]))
    size, below, above = ceil(root**2 - 1e-9), sizes[pair][0], sizes[pair][-1]
    return Estimate(size, size, size) if above <= 2 * below else Estimate(size, below + 1, above)


def estimate_sample_size(curve: pd.DataFrame, target_power: float) -> Estimate:
    """Return the samples per group that give `target_power`; NaN if no simulated size does."""
    curve = curve[curve["n_reference"] == curve["n_test"]]
    central, optimistic, pessimistic = (
        _interpolate_size(curve["n_per_group"].to_numpy(), curve[column].to_numpy(), target_power)
        for column in ("power", "power_high", "power_low")
    )
    return Estimate(central.value, optimistic.low, pessimistic.high)
