"""Array type aliases, and in-place selection."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


def keep_columns[T: np.generic](values: NDArray[T], columns: Ints) -> NDArray[T]:
    """Move the ascending `columns` to the front, in place to avoid a copy, and return a view."""
    for target, origin in enumerate(columns):
        if target != origin:
            values[:, target] = values[:, origin]
    return values[:, : len(columns)]
