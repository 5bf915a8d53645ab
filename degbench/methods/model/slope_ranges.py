"""The variance groups of a slope: ranges of the amounts."""

from itertools import combinations

import numpy as np

from degbench.common.arrays import Floats, Ints

_MIN_SIZE, _MIN_SAMPLES_FOR_THREE = 2, 8


def split_amounts(amounts: Floats) -> Ints:
    """Split four or more ascending values into three ranges, or else two.

    The ranges balance samples and leverage, so that a high dose, on which the slope mostly rests,
    gets its own variance. Equal values stay together if that leaves two samples in each range.
    """
    count, squares = len(amounts), np.square(amounts - amounts.mean())
    fractions = np.cumsum([0, *(1 / count + squares / squares.sum()) / 2])  # before each sample
    steps = np.flatnonzero(np.diff(amounts)) + 1
    steps = steps[(steps >= _MIN_SIZE) & (steps <= count - _MIN_SIZE)]
    for range_count in (3, 2) if count >= _MIN_SAMPLES_FOR_THREE else (2,):
        targets = np.arange(1, range_count) / range_count
        distances = abs(fractions[steps] - targets[:, None])
        nearest = steps[np.unique(distances.argsort(axis=1, kind="stable")[:, :3])]
        candidates = [
            cuts
            for cuts in map(np.array, combinations(nearest, range_count - 1))
            if (np.diff(cuts) >= _MIN_SIZE).all()
        ]
        if candidates:
            best = min(candidates, key=lambda cuts: np.square(fractions[cuts] - targets).sum())
            return np.searchsorted(best, np.arange(count), "right")
    return 2 * np.arange(count) // count
