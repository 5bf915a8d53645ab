"""Metrics of scores and p-values against the mask of changed genes."""

from typing import Any

import numpy as np

from degbench.common.arrays import Bools, Floats


def count_changed_in_top(scores: Floats, changed: Bools, list_sizes: Floats) -> Floats:
    """Count changed genes among the largest |scores|. Ties count by expectation, not row order."""
    sort_keys = np.fmin(-abs(scores), 1)  # NaN ranks last
    all_keys, changed_keys = np.sort(sort_keys), np.sort(sort_keys[changed])
    last_keys = all_keys[list_sizes.astype(np.intp) - 1]
    start, end, changed_start, changed_end = (
        keys.searchsorted(last_keys, side)
        for keys in (all_keys, changed_keys)
        for side in ("left", "right")
    )
    return changed_start + (changed_end - changed_start) * (list_sizes - start) / (end - start)


def measure_detection(p_values: Floats, changed: Bools, alpha: float) -> dict[str, Any]:
    """Return the false-positive rate, and each changed gene's probability of being called.

    `adjusted_power` uses the null genes' `alpha` quantile as the threshold. With discrete p-values
    that is conservative, so `randomised_power` calls genes at the threshold with a probability.
    """
    null, alternative = np.sort(p_values[~changed & ~np.isnan(p_values)]), p_values[changed]
    metrics: dict[str, Any] = {"tested": np.mean(~np.isnan(p_values))}
    if not len(null):
        missing = np.full(len(alternative), np.nan)
        return metrics | dict.fromkeys(("power", "adjusted_power", "randomised_power"), missing)
    threshold = null[int(alpha * len(null))]
    start, end = null.searchsorted(threshold, "left"), null.searchsorted(threshold, "right")
    probability = (alpha * len(null) - start) / (end - start)
    return metrics | {
        "false_positive_rate": np.mean(null < alpha),
        "power": alternative < alpha,
        "adjusted_power": alternative < threshold,
        "randomised_power": (alternative < threshold) + probability * (alternative == threshold),
    }
