"""Judge a comparison: whether enough rows match, and more than other data would give."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import bdtrc, ndtr, ndtri

from degbench.checks.published.matching import Comparison
from degbench.common.arrays import Floats

REPRODUCED, PARTLY_REPRODUCED = "reproduced", "partly reproduced"
NOT_REPRODUCED, UNDETERMINED = "not reproduced", "undetermined"
MIN_FRACTION, MIN_PARTIAL_FRACTION = 0.99, 0.5
_MAX_CHANCE = 1e-6  # low, as the best of many variants is judged
_SHIFTS = 0.5 * ndtri((np.arange(40) + 0.5) / 40)
"""In standard errors: about what exchanging a few samples does."""


def _iterate_shifted(comparison: Comparison) -> Iterator[dict[str, Floats]]:
    for shift in _SHIFTS:
        yield {
            name: 2 * ndtr(ndtri(values / 2) - shift)
            if name in ("p_value", "fdr")
            else values * (1 + shift * comparison.noise)
            for name, values in comparison.computed.items()
        }


def _iterate_rotated(comparison: Comparison) -> Iterator[dict[str, Floats]]:
    """Discrete p-values can be equal in any data, and then are equal between rows too."""
    for offset in np.linspace(1, max(1, len(comparison.noise) - 1), _SHIFTS.size).astype(int):
        yield {name: np.roll(values, offset) for name, values in comparison.computed.items()}


def _count_matches(comparison: Comparison, computed: Mapping[str, Floats]) -> int:
    readings = comparison.readings.items()
    distances = [reading.intervals.measure_distance(computed[name]) for name, reading in readings]
    return int(np.count_nonzero(np.sum(distances, axis=0) == 0))


@np.errstate(all="ignore")
def judge_comparison(comparison: Comparison) -> str:
    matches = comparison.matches
    if matches.mean() < MIN_PARTIAL_FRACTION:
        return NOT_REPRODUCED
    count = max(
        sum(_count_matches(comparison, values) for values in iterate(comparison))
        for iterate in (_iterate_shifted, _iterate_rotated)
    )
    row_chance = (count + 1) / (_SHIFTS.size * matches.size + 1)
    if bdtrc(matches.sum() - 1, matches.size, row_chance) > _MAX_CHANCE:
        return UNDETERMINED
    return REPRODUCED if matches.mean() >= MIN_FRACTION else PARTLY_REPRODUCED
