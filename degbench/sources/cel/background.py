"""RMA's background correction: normal noise added to an exponential signal (Irizarry 2003)."""

import numpy as np

from degbench.common.arrays import Floats, Ints
from degbench.common.distributions import interpolate_quantiles

_GRID_SIZE = 16_384


def _estimate_mode(values: Floats, counts: Ints) -> float:
    """The peak of an Epanechnikov density of ascending `values`, each repeated `counts` times.

    The grid is part of RMA's definition: a finer one gives another mode.
    """
    if (ordered := np.repeat(values, counts)).size < 2:
        raise ValueError("too few distinct intensities")
    sd = ordered.std(ddof=1)
    lower, upper = interpolate_quantiles(ordered, [0.25, 0.75])
    spread = min(sd, (upper - lower) / 1.34) or sd or abs(values[0]) or 1
    bandwidth = 0.9 * spread * ordered.size**-0.2
    start, stop = values[0] - 7 * bandwidth, values[-1] + 7 * bandwidth
    grid, step = np.linspace(start, stop, _GRID_SIZE, retstep=True)
    fractions, floors = np.modf((values - start) / step)
    indices = floors.astype(np.intp)
    weights = np.bincount(indices, counts * (1 - fractions), _GRID_SIZE)
    weights += np.bincount(indices + 1, counts * fractions, _GRID_SIZE)[:_GRID_SIZE]
    lag = 2 * (stop - start) / (2 * _GRID_SIZE - 1) / (np.sqrt(5) * bandwidth)
    radius = int(1 / lag)
    kernel = 1 - (np.arange(-radius, radius + 1) * lag) ** 2
    # The grid's margins exceed the kernel's radius, so the convolution does not wrap around.
    spectrum = np.fft.rfft(weights) * np.fft.rfft(kernel, _GRID_SIZE)
    density = np.roll(np.fft.irfft(spectrum), -radius)
    points = np.linspace(start + 4 * bandwidth, stop - 4 * bandwidth, _GRID_SIZE)
    return float(points[np.argmax(np.interp(points, grid, density))])


def fit_background(values: Floats, counts: Ints) -> tuple[float, float, float]:
    """Return the noise's mean and SD, and the signal's rate. Raise `ValueError` if there are none.

    `values` are an array's distinct perfect-match intensities, ascending.
    """
    is_low = values < _estimate_mode(values, counts)
    mean = _estimate_mode(values[is_low], counts[is_low])
    is_below, is_above = values < mean, values > mean
    signal = _estimate_mode(values[is_above] - mean, counts[is_above])
    if (below_count := counts[is_below].sum()) < 2 or signal <= 0:
        raise ValueError("too few distinct intensities")
    variance = 2 * np.sum(counts[is_below] * (values[is_below] - mean) ** 2) / (below_count - 1)
    return mean, float(np.sqrt(variance)), 1 / signal


def correct_background(values: Floats, counts: Ints) -> Floats:
    """Return the expected signal at each of `values`. It is positive, and keeps their order."""
    from scipy.special import erfcx

    mean, sd, rate = fit_background(values, counts)
    shifted = values - mean - rate * sd**2
    return shifted + sd * np.sqrt(2 / np.pi) / erfcx(-shifted / (sd * np.sqrt(2)))
