"""Two-sided tail of Student's t, for whole arrays at once.

SciPy's `stdtr` works gene by gene and would take most of the time of every t-based test. With
a = df/2 the tail is the incomplete beta function I(a, 1/2), evaluated here at a fixed depth so that
each step is one array operation. The relative error is below 1e-11.
"""

import numpy as np

from degbench.common.arrays import Floats
from degbench.methods.numerics.across_genes import CACHE_CELLS, split_range

_SERIES_TERMS = 34
_FRACTION_DEPTH = 30
_NORMAL_DF = 1e18
_SERIES_WEIGHTS = np.cumprod([1.0, *(1 / (np.arange(_SERIES_TERMS) + 1.5))])


def _compute_gamma_ratio(a: Floats) -> Floats:
    """Γ(a + 1/2) / Γ(a), by Stirling's series at a + 10; `gammaln` cancels for large a."""
    steps = a / (a + 0.5)
    for step in range(1, 10):
        steps *= a + step
        steps /= a + (step + 0.5)
    inverse = 1 / (a + 10)
    x = inverse * inverse
    series = -1 / 8 + x * (1 / 192 + x * (-1 / 640 + x * (17 / 14336 + x * (-31 / 18432))))
    return steps * np.exp(inverse * (series + 691 / 180224 * x**2 * x**2 * x)) / np.sqrt(inverse)


def _evaluate_series(a: Floats, x: Floats) -> Floats:
    """₂F₁(a + 1/2, 1; 3/2; share) by Horner's rule."""
    factor = (a + 0.5 + _SERIES_TERMS) * x
    total = np.full_like(x, _SERIES_WEIGHTS[-1])
    for weight in _SERIES_WEIGHTS[-2::-1]:
        factor -= x
        total *= factor
        total += weight
    return total


def _evaluate_fraction(a: Floats, odds: Floats) -> Floats:
    """a / ₂F₁(1/2, 1; a + 1; −1/odds) by Gauss's continued fraction."""
    total = np.zeros_like(odds)
    for depth in range(_FRACTION_DEPTH, 0, -1):
        total += a + depth
        total *= odds
        np.divide((a + (depth - 1) / 2) * (depth / 2), total, out=total)
    return total + a


def _compute_tail(t: Floats, df: Floats) -> Floats:
    a = np.where(df > 0, np.minimum(df, _NORMAL_DF), np.nan) / 2
    odds = t * t / (2 * a)
    x = 1 / (1 + 1 / odds)
    scale = np.exp(-a * np.log1p(odds)) * np.sqrt(x / np.pi) * _compute_gamma_ratio(a)
    is_central = odds * (a / 4.5 + 2) < 1
    central, outer = np.flatnonzero(is_central), np.flatnonzero(~is_central)
    a_central, a_outer = (a[0], a[0]) if len(a) == 1 else (a[central], a[outer])
    p = np.empty_like(t)
    p[central] = 1 - 2 * scale[central] * _evaluate_series(a_central, x[central])
    p[outer] = scale[outer] / (x[outer] * _evaluate_fraction(a_outer, odds[outer]))
    p[odds == np.inf] = 0
    return p


@np.errstate(all="ignore")
def compute_t_p_values(t: Floats, df: Floats) -> Floats:
    """2·P(T > |t|). It is NaN where `df` is not positive."""
    flat_t = t.ravel()
    flat_df = df.ravel() if df.size == 1 else np.broadcast_to(df, t.shape).ravel()
    p = np.empty_like(flat_t)
    for block in split_range(t.size, CACHE_CELLS // 2):
        p[block] = _compute_tail(flat_t[block], flat_df if df.size == 1 else flat_df[block])
    return p.reshape(t.shape)
