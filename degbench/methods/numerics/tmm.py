"""The trimmed mean of M-values (Robinson and Oshlack 2010)."""

import numpy as np

from degbench.common.arrays import Bools, Floats

_RATIO_TRIM, _ABUNDANCE_TRIM = 0.3, 0.05


def _is_central(values: Floats, fraction: float) -> Bools:
    """Whether each mid-rank is outside the lowest and the highest `fraction` of the ranks."""
    ordered, trimmed_count = np.sort(values), int(fraction * values.size)
    low, high = edges = ordered[[trimmed_count, -1 - trimmed_count]]
    ranks = (ordered.searchsorted(edges) + ordered.searchsorted(edges, "right") + 1) / 2
    keeps_low, keeps_high = (ranks >= trimmed_count + 1) & (ranks <= values.size - trimmed_count)
    return (values >= low if keeps_low else values > low) & (
        values <= high if keeps_high else values < high
    )


def _compute_log_factor(sample: Floats, reference: Floats) -> float:
    is_shared = (sample > 0) & (reference > 0)
    counts, reference_counts = sample[is_shared], reference[is_shared]
    a, b = counts / sample.sum(), reference_counts / reference.sum()
    # Small counts tie, and rounding decides which ties survive, so keep these exact forms.
    ratios, abundances = np.log2(a / b), (np.log2(a) + np.log2(b)) / 2
    if abs(ratios).max(initial=0) < 1e-6:
        return 0
    kept = _is_central(ratios, _RATIO_TRIM) & _is_central(abundances, _ABUNDANCE_TRIM)
    variances = ((1 - a) / counts + (1 - b) / reference_counts)[kept]
    return float(np.average(ratios[kept], weights=1 / variances)) if kept.any() else 0


def compute_tmm_factors(counts: Floats) -> Floats:
    """For samples × genes. The factors multiply the library sizes, and their product is 1."""
    counts = counts.compress(counts.any(axis=0), axis=1)
    quartiles = np.quantile(counts, 0.75, axis=1) / counts.sum(axis=1)
    scores = -abs(quartiles - quartiles.mean())
    reference = counts[np.argmax(scores if np.median(quartiles) else np.sqrt(counts).sum(axis=1))]
    logs = np.array([_compute_log_factor(sample, reference) for sample in counts])
    return 2 ** (logs - logs.mean())
