"""RMA (Irizarry et al. 2003): background correction, quantile normalisation and median polish."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats, Ints
from degbench.common.distributions import compute_sample_quantiles
from degbench.sources.cel.background import correct_background
from degbench.sources.cel.definitions import ChipDefinition
from degbench.sources.cel.median_polish import (
    compute_medians,
    compute_standard_errors,
    polish_medians,
)
from degbench.sources.cel.scans import Scan

_BLOCK_SIZE = 2**16  # values per block of probe sets, which then stays in the processor's cache
_QUARTILES = (0.25, 0.5, 0.75)


class Rma:
    """Takes one array at a time, and stores only its ranks, which determine normalised values."""

    def __init__(self, definition: ChipDefinition, array_count: int) -> None:
        self._sizes = definition.sizes
        order = np.argsort(np.repeat(self._sizes, self._sizes), kind="stable")
        self._cells = definition.cells[order]  # probe sets of one size are adjacent
        self._doubled_ranks = np.empty((array_count, order.size), np.uint32)
        self._sorted_sum = np.zeros(order.size)

    def add_scan(self, index: int, scan: Scan) -> None:
        """Raise `ValueError` if its background cannot be estimated."""
        # Intensities have few distinct values, so hashing them is faster than sorting them.
        codes, values = pd.factorize(scan.intensities.take(self._cells), sort=True)
        counts = np.bincount(codes)
        self._sorted_sum += np.repeat(correct_background(values.astype(float), counts), counts)
        self._doubled_ranks[index] = (2 * counts.cumsum() - counts - 1).take(codes)

    def _iterate_blocks(self) -> Iterator[tuple[Ints, Floats]]:
        """Yield the indices of some probe sets, and their sets × arrays × probes log2 values."""
        array_count, start = len(self._doubled_ranks), 0
        target = np.repeat(self._sorted_sum / array_count, 2)
        logs = np.log2((target[:-1] + target[1:]) / 2)  # at each whole and half rank
        for size in np.unique(self._sizes):
            indices = np.flatnonzero(self._sizes == size)
            step = max(1, _BLOCK_SIZE // (size * array_count))
            for rows in np.split(indices, range(step, indices.size, step)):
                ranks = self._doubled_ranks[:, start : (start := start + rows.size * size)]
                yield rows, logs.take(ranks.reshape(array_count, -1, size).swapaxes(0, 1))

    def summarize(self) -> tuple[Floats, Floats]:
        """Return the probe sets × arrays values, and each array's quartiles of RLE and of NUSE."""
        shape = self._sizes.size, len(self._doubled_ranks)
        values, errors, centres = np.empty(shape, order="F"), np.empty(shape), np.empty(shape[0])
        for rows, block in self._iterate_blocks():
            values[rows] = expression = polish_medians(block)
            centres[rows] = compute_medians(expression)
            errors[rows] = compute_standard_errors(block)
        del self._doubled_ranks
        rle, _ = compute_sample_quantiles(values.T - centres, _QUARTILES)
        nuse, _ = compute_sample_quantiles(errors.T, _QUARTILES)
        return values, np.vstack([rle, nuse]).T
