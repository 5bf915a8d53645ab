"""The probe-level fit of RMA, for many probe sets of one size at once."""

import numpy as np

from degbench.common.arrays import Floats
from degbench.common.distributions import SD_PER_MAD

_MAX_ITERATIONS, _TOLERANCE = 10, 0.01
_HUBER_THRESHOLD = 1.345


def compute_medians(values: Floats) -> Floats:
    """Along the last axis. On short rows, NumPy sorts several times as fast as it partitions."""
    ordered, size = values.copy("C"), values.shape[-1]
    ordered.sort()
    return (ordered[..., size // 2] + ordered[..., (size - 1) // 2]) / 2


def polish_medians(values: Floats) -> Floats:
    """Return each array's expression, as probe sets × arrays.

    `values` is probe sets × arrays × probes, and is overwritten by the residuals.
    """
    set_count, array_count, probe_count = values.shape
    array_effects = np.zeros((set_count, array_count))
    probe_effects = np.zeros((set_count, probe_count))
    active, residuals, previous = np.arange(set_count), values, np.zeros(set_count)
    for iteration in range(1, _MAX_ITERATIONS + 1):
        medians = compute_medians(residuals.mT)
        residuals -= medians[:, None, :]
        probe_effects[active] += medians
        medians = compute_medians(residuals)
        residuals -= medians[:, :, None]
        array_effects[active] += medians
        sums = np.abs(residuals).sum(axis=(1, 2))
        is_active = (sums > 0) & (abs(sums - previous) >= _TOLERANCE * sums)
        is_active &= iteration < _MAX_ITERATIONS
        if not is_active.all():
            values[active[~is_active]] = residuals[~is_active]
            active, residuals = active[is_active], residuals[is_active]
        if not (previous := sums[is_active]).size:
            break
    return array_effects + compute_medians(probe_effects)[:, None]


def compute_standard_errors(residuals: Floats) -> Floats:
    """Return NUSE as probe sets × arrays: NaN where most of a probe set's residuals are zero."""
    sizes = np.abs(residuals)
    scales = SD_PER_MAD * compute_medians(sizes.reshape(len(sizes), -1))
    thresholds = np.where(scales > 1e-9, _HUBER_THRESHOLD * scales, np.nan)[:, None, None]
    errors = (thresholds / np.maximum(sizes, thresholds)).sum(axis=2) ** -0.5
    return errors / compute_medians(errors)[:, None]
