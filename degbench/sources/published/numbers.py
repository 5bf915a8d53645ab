"""Read printed numbers as the intervals that they were rounded from."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats, Ints

_NUMBER = re.compile(
    r"(?:p|q|fdr)?=?(?P<bound>[<>≤≥]?)=?(?P<mantissa>[-+]?(?=[.,]?\d)\d*(?:[.,](?P<decimals>\d*))?)"
    r"(?:(?:e|[x×*·]10\^?)\(?(?P<exponent>[-+]?\d{1,4})\)?)?[*†‡§#]*"
)
_DASHES = str.maketrans("−–—‐‑", "-----", " \xa0")
_BLANK = re.compile(r"|[-.*]+|#?n[./]?[ads]n?\.?|null|none|[-+]?inf(inity)?|#[a-z/0]+[!?]")
_RELATIVE_TOLERANCE = 1e-6  # of a table at full precision: programs differ in their last digits


class Intervals(NamedTuple):
    """Per row. A blank cell is NaN in all three."""

    value: Floats
    low: Floats
    high: Floats

    def select_rows(self, rows: Ints | Bools) -> Intervals:
        return Intervals(*(x[rows] for x in self))

    def measure_distance(self, computed: Floats) -> Floats:
        """How far `computed` lies outside, relative to the sizes: 0 inside, and at most 1."""
        nearest = np.clip(computed, self.low, self.high)
        distance = abs(computed - nearest) / (abs(computed) + abs(nearest) + 1e-300)
        return np.where(np.isnan(self.value), 0, np.fmin(distance, 1))


def _restore_zeros(values: Floats, units: Floats) -> Floats:
    """R and spreadsheets print 1.20 as 1.2, so a cell takes the usual unit of its magnitude."""
    magnitudes = np.floor(np.log10(abs(values)))
    groups = pd.Series(units).groupby(magnitudes)
    usual = groups.transform("quantile", 0.5, "lower").to_numpy(copy=True)
    if (is_nonzero := abs(values) > 0).any():
        usual[values == 0] = usual[is_nonzero][abs(values[is_nonzero]).argmin()]
    return np.fmin(units, usual)


def _widen_integers(values: Floats, units: Floats, digit_count: int) -> Floats:
    """In a column of four significant digits, the last zero of 10090 is padding."""
    padded = 10 ** (np.floor(np.log10(abs(values))) + 1 - digit_count)
    return np.where(units == 1, np.fmax(padded, 1), units)


@np.errstate(all="ignore")
def parse_numbers(cells: pd.Series, absolute_tolerance: float = 1e-300) -> tuple[Intervals, Bools]:
    """Return the intervals, and which cells hold text that is neither a number nor a blank."""
    values, units = np.full((2, len(cells)), np.nan)
    is_below, is_above, is_text = np.zeros((3, len(cells)), bool)
    digit_count, prints_zeros = 1, False
    for row, cell in enumerate(cells.tolist()):
        text = unicodedata.normalize("NFKC", cell).translate(_DASHES).lower()
        if match := _NUMBER.fullmatch(text):
            bound, mantissa, decimals, exponent = match.groups("")
            values[row] = float(f"{mantissa.replace(',', '.')}e{exponent or 0}")
            units[row] = float(f"1e{int(exponent or 0) - len(decimals)}")
            digit_count = max(digit_count, len(re.sub(r"\D", "", mantissa).strip("0")))
            prints_zeros |= len(decimals) > 1 and decimals.endswith("0") and not bound
            is_below[row], is_above[row] = bound in ("<", "≤"), bound in (">", "≥")
        else:
            is_text[row] = not _BLANK.fullmatch(text)
    values[np.isinf(values)] = np.nan
    is_bound = is_below | is_above
    if not prints_zeros:
        units = _restore_zeros(np.where(is_bound, np.nan, values), units)
    margins = np.where(is_bound, 0, _widen_integers(values, units, digit_count) / 2)
    margins += _RELATIVE_TOLERANCE * abs(values) + absolute_tolerance
    low, high = np.where(is_below, -np.inf, values - margins), values + margins
    return Intervals(values, low, np.where(is_above, np.inf, high)), is_text
