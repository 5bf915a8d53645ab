"""Recognise values that are neither intensities nor their logarithms."""

import numpy as np

from degbench.common.arrays import Floats
from degbench.sources.dataset import Dataset, ValueType
from degbench.sources.value_type.declared import find_quote

FRACTION_TOLERANCE = 0.02
"""Normalisation leaves some fractions slightly beyond 0 and 1."""
_Z_SCORE = (
    r"\bz[ -]?(?:scor|transform|normali|standardi|value)\w*\b(?! ?[<>≥≤]| (?:above|below|of \d))"
    r"|unit variance|autoscal\w+"
    r"|standardi[sz]\w+ [^.;]{0,40}(?:SD|deviation|variance)[ =of]*(?:1|one)\b"
)


def detect_signed_fold_changes(dataset: Dataset, rows: Floats) -> ValueType | None:
    """They have both signs, no magnitude below 1, and many magnitudes just above it."""
    cells = rows[np.isfinite(rows) & (rows != 0)]
    if cells.size < 30 or np.mean(abs(cells) < 1) > 0.003 or not np.any(cells % 1):
        return None
    is_near_one = [np.mean((sign * cells >= 1) & (sign * cells < 1.5)) > 0.02 for sign in (1, -1)]
    return ValueType("signed_fold_change") if all(is_near_one) else None


def detect_fractions(dataset: Dataset, rows: Floats) -> ValueType | None:
    low, high = np.nanmin(rows), np.nanmax(rows)
    has_cpg_ids = dataset.probes.index[:2000].str.fullmatch(r"cg\d{6,}.*").mean() > 0.5
    is_methylation = has_cpg_ids or "methylation" in dataset.description.study_type.lower()
    is_fraction = high <= 1 + FRACTION_TOLERANCE
    if low < -FRACTION_TOLERANCE or not (is_fraction or (is_methylation and 50 < high <= 100)):
        return None
    if is_methylation or find_quote(dataset.description, r"\bmethylat|\bbeta\b|β"):
        return ValueType("beta")
    return ValueType(
        conflict="all values lie between 0 and 1. For methylation fractions set `scale: beta`, "
        "and for relative amounts `scale: linear`"
    )


def _is_standardized(rows: Floats, tolerance: float) -> bool:
    """Whether nearly all rows have mean 0 and SD 1, with either divisor of the variance."""
    observed = np.ma.masked_invalid(rows)
    errors = np.minimum(*(abs(observed.std(axis=1, ddof=ddof) - 1) for ddof in (0, 1)))
    matches = (errors < tolerance) & (abs(observed.mean(axis=1)) < tolerance)
    return bool(matches.filled(False).mean() > 0.8)


def detect_z_scores(dataset: Dataset, rows: Floats) -> ValueType | None:
    if np.nanmin(rows) >= 0 or abs(np.nanmedian(rows)) > 1 or rows.shape[1] < 2:
        return None
    observed = np.ma.masked_invalid(rows)
    sds = [np.ma.median(observed.std(axis=axis)) for axis in (0, 1)]
    if any(0.6 < sd < 1.4 for sd in sds) and (quote := find_quote(dataset.description, _Z_SCORE)):
        evidence = f"the metadata say '{quote}'"
    elif _is_standardized(rows, 0.04):
        evidence = "each probe has mean 0 and SD 1"
    elif _is_standardized(dataset.values[:, :8].T, 0.003):
        evidence = "each sample has mean 0 and SD 1"
    else:
        return None
    return ValueType(
        conflict=f"the values are z-scores ({evidence}), so their differences are not log2 fold "
        "changes. Use unstandardised values, or set `scale: log2` to test changes in units of SD"
    )
