"""Find the headings of a published table, below its title and above its first numbers."""

from itertools import accumulate, zip_longest
from statistics import median_high

import numpy as np
import pandas as pd

from degbench.common.errors import InputError
from degbench.sources.ids import create_index, number_repeats
from degbench.sources.published.numbers import parse_numbers

_MAX_HEADING_LENGTH = 40


def _count_filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_data(row: list[str], usual_count: int) -> bool:
    numbers, _ = parse_numbers(pd.Series(row))
    return 2 * _count_filled(row) > usual_count and not np.isnan(numbers.value).all()


def _stack_headings(upper: list[str], lower: list[str]) -> list[str]:
    """Join two rows if the upper tells headings apart, or supplies one. A merged cell spans."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    is_title = "".join(upper).lower().startswith(("table", "suppl", "additional"))
    if is_title or max(map(len, upper)) > _MAX_HEADING_LENGTH:
        return lower
    has_repeats = len(set(filter(None, lower))) < _count_filled(lower)
    if _count_filled(upper) < 2 or not (has_repeats or any(a and not b for a, b in pairs)):
        return lower
    # A cell with nothing below it spans rows, not columns.
    spans = accumulate(
        pairs, lambda last, pair: pair if pair[0] else (last[0] * bool(last[1]), pair[1])
    )
    return [
        f"{above} {below}".strip() if own or below else ""
        for (above, below), (own, _) in zip(spans, pairs, strict=True)
    ]


def find_header(rows: list[list[str]], name: str) -> tuple[list[str], int]:
    """Return the headings, and the index of the row below them."""
    usual_count = median_high(filter(None, map(_count_filled, rows)))
    first = next((i for i, row in enumerate(rows) if _is_data(row, usual_count)), 0)
    above = [i for i in range(first) if _count_filled(rows[i]) > 1 or any(rows[i][1:])]
    if not (above := above or list(range(first))):
        raise InputError(f"{name} needs a row of headings, and below it rows with numbers.")
    header = rows[index := above[-1]]
    if len(rows[first]) == len(header) + 1 and rows[first][-1]:  # R names no row names
        header = ["", *header]
    elif index and any(rows[index - 1]):
        header = _stack_headings(rows[index - 1], header)
    numbered = number_repeats(create_index(header), " ({})")
    return [
        text if heading else "" for heading, text in zip(header, numbered, strict=True)
    ], index + 1
