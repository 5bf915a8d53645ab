"""Per-sample quantiles and scores on the first two principal components."""

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.distributions import compute_sample_quantiles, subsample_probes
from degbench.quality.distances import MAX_SAMPLES

_QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
_MAX_CELLS = 10_000_000


def summarize_samples(values: Floats) -> tuple[pd.DataFrame, list[float]]:
    """Return a row per sample of samples × probes, and both components' variance fractions."""
    quantiles, _ = compute_sample_quantiles(values, list(_QUANTILES.values()))
    table = pd.DataFrame(quantiles.T, columns=list(_QUANTILES)).assign(pc1=0.0, pc2=0.0)
    centred = subsample_probes(values, _MAX_CELLS // len(values))
    if len(centred) > max(centred.shape[1], MAX_SAMPLES):  # the probes' Gram matrix is smaller
        variances, loadings = np.linalg.eigh(centred.T @ centred)
        axes = centred @ loadings[:, -2:] / np.sqrt(np.maximum(variances[-2:], 1e-300))
    else:
        variances, axes = np.linalg.eigh(centred @ centred.T)
    fractions = [0.0, 0.0]
    for index, (variance, axis) in enumerate(zip(variances[:-3:-1], axes.T[:-3:-1], strict=True)):
        if variance > 1e-12 * max(variances[-1], 1):
            # An eigenvector's sign is arbitrary: make the first non-zero score negative.
            sign = -np.sign(axis[np.argmax(np.abs(axis) > 1e-6)])
            table[f"pc{index + 1}"] = sign * np.sqrt(variance) * axis
            fractions[index] = float(variance / variances.sum())
    return table, fractions
