"""Replace a number that stands for a missing value, such as -9999 or 0."""

import re

import numpy as np

from degbench.common.arrays import Floats
from degbench.common.distributions import subsample_rows
from degbench.common.errors import InputError
from degbench.common.notes import Note
from degbench.sources.dataset import Dataset, update_dataset
from degbench.sources.value_type.declared import find_quote

_MAX_MAGNITUDE = 1e15
_SENTINEL = re.compile(r"-?9{2,}(\.9+)?|-10{2,}|-(7{3,}|8{3,})")
_MISSING = (
    r"(missing|flagged|failed|masked|unreliable|\bbad\b|\bNAs?\b|no (measurement|data|value)"
    r"|not (measured|available))"
)
_ZERO = r"(?<![\d.])(0(\.0+)?(?![\d.]\d|\d)|zero(e?s)?\b)"
_DECLARED_ZERO = (
    rf"{_MISSING}[^.;]{{0,60}}\b(as|to|by|with|are|is|=) (a )?{_ZERO}"
    rf"|{_ZERO} ?(=|(values? )?(mean|indicate|denote|mark|represent|stand)s?)"
    rf"[^.;]{{0,25}}{_MISSING}"
)
_MIN_LOG2_GAP, _MAX_LOG2 = 2, 40


def _is_sentinel(dataset: Dataset, rows: Floats, extreme: float) -> bool:
    """Whether `extreme` lies far from all other values, and has a code's digits or is scattered."""
    others = rows[np.isfinite(rows) & (rows != extreme)]
    if not (others.size and np.isfinite(extreme)):
        return False
    nearest = others.min() if extreme < others.min() else others.max()
    if abs(extreme - nearest) <= abs(nearest - np.median(others)):
        return False
    is_repeated = sum(np.count_nonzero(sample == extreme) for sample in dataset.values.T) > 1
    has_digits = _SENTINEL.fullmatch(f"{extreme:.12g}") and (extreme < 0 or is_repeated)
    return bool(has_digits) or _is_scattered(rows, extreme)


def _is_scattered(rows: Floats, code: float) -> bool:
    """Whether `code` is as frequent in strong rows as in weak ones, unlike an undetected signal.

    Genes that are off in one group are strong too, but they repeat a few patterns of samples.
    """
    is_code = rows == code
    is_measured = np.isfinite(rows) & ~is_code
    levels = rows.sum(axis=1, where=is_measured) / np.maximum(is_measured.sum(axis=1), 1)
    strong, weak = np.array_split(is_code[np.argsort(-levels)], 2)
    patterns = np.unique(np.packbits(strong[strong.any(axis=1)], axis=1), axis=0)
    return len(patterns) >= 5 and is_code.mean() < 0.4 and strong.sum() > 0.5 * weak.sum()


def _has_spike_at_zero(rows: Floats) -> bool:
    """Among log ratios. Centring on a median or a sample makes zeros too, but alike in all rows."""
    magnitudes = abs(rows[np.isfinite(rows) & (rows != 0)])
    counts = (rows == 0).sum(axis=1)
    if counts.sum() < 0.02 * rows.size or np.mean(rows < 0) < 0.2 or magnitudes.min() > 0.011:
        return False
    is_irregular = np.bincount(counts).max() < 0.85 * counts.size and counts.max() < rows.shape[1]
    return bool(is_irregular and counts.sum() > 3 * np.count_nonzero(magnitudes < 0.0101))


def _infer_code(dataset: Dataset) -> tuple[float, float, str] | None:
    """Return the code, its replacement and the evidence."""
    rows = subsample_rows(dataset.values)
    cells = rows[np.isfinite(rows)]
    low, high = (float(reduce(dataset.values, axis=None)) for reduce in (np.nanmin, np.nanmax))
    for extreme in (low, high):
        if _is_sentinel(dataset, rows, extreme):
            return extreme, np.nan, "missing, as it lies far from all other values"
    if (quote := find_quote(dataset.description, _DECLARED_ZERO)) and (cells == 0).any():
        return 0, np.nan, f"missing, as the metadata say '{quote}'"
    if low < 0 < high and _has_spike_at_zero(rows):
        return 0, np.nan, "missing, as it is far more frequent than the values beside it"
    if low > 1 or not low.is_integer() or not (others := cells[cells > low]).size:
        return None
    gap = others.min() - low
    if (others.min() > 0 or gap > 1) and _is_scattered(rows, low):
        return low, np.nan, "missing, as it is as frequent in strong probes as in weak ones"
    is_logged_zero = low <= 0 and high < _MAX_LOG2 and gap > _MIN_LOG2_GAP
    if is_logged_zero and np.mean(cells == low) > 0.005:
        return low, -np.inf, "undetected, as it lies far below all other values"
    return None


def _check_magnitudes(dataset: Dataset) -> None:
    for sample_id, sample in zip(dataset.samples.index, dataset.values.T, strict=True):
        if len(rows := np.flatnonzero((abs(sample) > _MAX_MAGNITUDE) & np.isfinite(sample))):
            raise InputError(
                f"The value {sample[rows[0]]:g} ({dataset.probes.index[rows[0]]} in {sample_id}) "
                f"exceeds the limit of {_MAX_MAGNITUDE:g} on any scale. Correct it or, if it "
                "stands for a missing value, give it as `missing_value` (--missing-value)."
            )


def mask_missing_code(dataset: Dataset, setting: str) -> Dataset:
    """Overwrites `dataset.values`. `setting` is a number, `auto` or `none`."""
    found, notes = None, []
    if setting == "auto":
        found = _infer_code(dataset)
    elif setting != "none":
        found = float(setting), np.nan, "missing, as `missing_value` says"
    if found:
        code, replacement, evidence = found
        count = 0
        for sample in dataset.values.T:
            count += int(np.count_nonzero(mask := sample == code))
            sample[mask] = replacement
        hint = " `missing_value: none` keeps them." if setting == "auto" else ""
        notes.append(Note("Values", f"In {count:,} cells, {code:g} is taken as {evidence}.{hint}"))
    _check_magnitudes(dataset)
    return update_dataset(dataset, notes)
