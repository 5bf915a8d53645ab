"""The consensus correlation within random blocks (Smyth, Michaud and Scott 2005)."""

import numpy as np

from degbench.common.arrays import Floats, Ints
from degbench.common.errors import MethodError

_GRID_SIZE, _TRIMMED_FRACTION, _MAX_CORRELATION = 300, 0.15, 0.99
_MAX_PATTERNS, _MAX_PATTERN_WORK = 3000, 3e8  # each pattern of missing values costs samples³


def _estimate_genes(values: Floats, design_matrix: Floats, blocks: Ints, grid: Floats) -> Floats:
    """Maximise the restricted likelihood of each gene in samples × genes over `grid`."""
    axes, singular_values, _ = np.linalg.svd(design_matrix)
    residual_axes = axes[:, np.count_nonzero(singular_values > 1e-10 * singular_values[0]) :]
    block_sums = (blocks == np.unique(blocks)[:, None]) @ residual_axes
    eigenvalues, eigenvectors = np.linalg.eigh(block_sums.T @ block_sums)
    if eigenvalues.size < 3 or np.ptp(eigenvalues) < 1e-8:
        return np.empty(0)
    # Directions with one eigenvalue share a variance, so their squares are summed.
    levels, starts, counts = np.unique(eigenvalues.round(8), return_index=True, return_counts=True)
    squares = np.add.reduceat(((residual_axes @ eigenvectors).T @ values) ** 2, starts)
    squares = squares[:, squares.sum(axis=0) > 1e-20]
    variances = 1 + grid[:, None] * (levels - 1)
    # The deviance is df × log of this.
    factors = np.exp(np.log(variances) @ counts / counts.sum())[:, None] / variances
    chunks = np.array_split(squares, 1 + squares.shape[1] // 2000, axis=1)
    return np.concatenate([grid[np.argmin(chunk.T @ factors.T, axis=1)] for chunk in chunks])


def estimate_correlation(values: Floats, design_matrix: Floats, blocks: Ints) -> float:
    """Return the trimmed mean of the genes' correlations, on Fisher's scale.

    `values` is samples × genes. The most frequent patterns of missing values are used.
    """
    lowest = 1 / (1 - max(int(np.bincount(blocks).max()), 2)) + 0.01
    grid = np.tanh(np.linspace(np.arctanh(lowest), np.arctanh(_MAX_CORRELATION), _GRID_SIZE))
    observed = ~np.isnan(values)
    packed = np.ascontiguousarray(np.packbits(observed, axis=0).T)
    patterns = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    genes = np.split(np.argsort(patterns, kind="stable"), np.cumsum(np.bincount(patterns))[:-1])
    limit = int(np.clip(_MAX_PATTERN_WORK / len(values) ** 3, 20, _MAX_PATTERNS))
    estimates = [np.empty(0)]
    for indices in sorted(genes, key=len, reverse=True)[:limit]:
        if (rows := np.flatnonzero(observed[:, indices[0]])).size:
            subset = values[np.ix_(rows, indices)]
            estimates.append(_estimate_genes(subset, design_matrix[rows], blocks[rows], grid))
    if not (scores := np.sort(np.arctanh(np.concatenate(estimates)))).size:
        raise MethodError("no gene has enough values to estimate the correlation within blocks")
    trimmed_count = int(_TRIMMED_FRACTION * scores.size)
    return float(np.tanh(scores[trimmed_count : scores.size - trimmed_count].mean()))
