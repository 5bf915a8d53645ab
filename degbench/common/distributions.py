"""Summaries and subsets of a matrix that may have missing values."""

from collections.abc import Sequence

import numpy as np

from degbench.common.arrays import Floats, Ints

SD_PER_MAD = 1.4826


def sort_observed(sample: Floats) -> Floats:
    ordered = np.sort(sample)
    return ordered[: np.searchsorted(ordered, np.nan)]


def compute_sample_quantiles(values: Floats, probabilities: Sequence[float]) -> tuple[Floats, Ints]:
    """Return quantiles (probabilities × samples) and finite-value counts of samples × probes."""
    quantiles = np.full((len(probabilities), len(values)), np.nan)
    counts = np.zeros(len(values), dtype=np.intp)
    for index, sample in enumerate(values):
        ordered = sort_observed(sample)
        ordered = ordered[np.searchsorted(ordered, -np.inf, side="right") :]
        counts[index] = ordered.size
        if ordered.size:
            quantiles[:, index] = interpolate_quantiles(ordered, probabilities)
    return quantiles, counts


def interpolate_quantiles(ordered: Floats, probabilities: Floats | Sequence[float]) -> Floats:
    ranks = np.multiply(probabilities, ordered.size - 1)
    indices = ranks.astype(np.intp)
    lower = ordered[indices]
    return lower + (ranks - indices) * (ordered.take(indices + 1, mode="clip") - lower)


def fill_missing(values: Floats) -> Floats:
    """In samples × genes, give a missing value its gene's mean, which favours no group."""
    missing = np.isnan(values)
    return np.where(missing, np.nanmean(values, axis=0), values) if missing.any() else values


def subsample_rows(values: Floats, max_cells: int = 200_000, min_rows: int = 200) -> Floats:
    """Return a view of evenly spaced rows of probes × samples."""
    return values[:: max(1, min(-(-values.size // max_cells), len(values) // min_rows))]


def subsample_probes(values: Floats, max_probes: int) -> Floats:
    """Copy evenly spaced probes of samples × probes, centred, with missing cells set to zero."""
    count = values.shape[1]
    subset = values[:, np.linspace(0, count - 1, min(max_probes, count)).astype(np.intp)]
    missing = np.isnan(subset)
    observed_counts = len(subset) - missing.sum(axis=0)
    subset[missing] = 0
    subset -= subset.sum(axis=0) / np.maximum(observed_counts, 1)
    subset[missing] = 0
    # Imputed cells bias a sample towards the mean, so keep the most complete tenth, with ties.
    min_observed = np.quantile(observed_counts, 0.9, method="lower") if count else 0
    return subset[:, observed_counts >= min_observed]
