"""Find constant probes. In large numbers they bias limma's prior variance towards zero."""

from collections.abc import Iterable

import numpy as np

from degbench.common.arrays import Bools, Floats

MAX_CONSTANT_FRACTION = 0.01


def find_constant_rows(values: Floats, columns: Iterable[int], mask: Bools | bool = True) -> Bools:
    """Mark the rows of `mask` that are constant in `columns`, if above `MAX_CONSTANT_FRACTION`."""
    minima, maxima = np.full((2, len(values)), np.nan)
    observed_counts = np.zeros(len(values), dtype=np.intp)
    for column in columns:
        sample = values[:, column]
        np.fmin(minima, sample, out=minima)
        np.fmax(maxima, sample, out=maxima)
        observed_counts += ~np.isnan(sample)
    constant = mask & (minima == maxima) & (observed_counts > 1)
    return constant & (constant.sum() > MAX_CONSTANT_FRACTION * len(values))
