"""Convert values to log2, with a floor if any is non-positive or the log of zero."""

import math

import numpy as np

from degbench.common.arrays import Bools, Floats
from degbench.common.errors import InputError
from degbench.common.notes import Note
from degbench.settings.contrast import Scale, Transform
from degbench.sources.dataset import LOG_SCALES, ValueType
from degbench.sources.value_type.assays import FRACTION_TOLERANCE

_MAX_SAMPLED_CELLS = 500_000
_MIN_FRACTION = 0.001
_MAX_UNLOGGED = 1e30  # the tests take fourth powers
_OVERRIDE_HINT = "If you know the scale, set `scale` (--scale), such as to linear, log2 or log10."
_ACTIONS = {
    "log2": "Log2 values, not logged again",
    "log10": "Log10 values, multiplied by log2(10)",
    "ln": "Natural logarithms, multiplied by log2(e)",
    "ct": "PCR threshold cycles (Ct or ΔCt), negated, as one cycle more is half as much",
    "beta": "Methylation fractions, converted to M-values, log2(beta / (1 − beta))",
    "counts": "Sequencing counts, shown as log2 counts per million",
    "signed_fold_change": "Signed fold changes, converted to log2 ratios",
}
_LINEAR_ACTIONS = {
    "log2": "Linear values, converted to log2",
    "log2p1": "Linear values, converted to log2(x + 1) under `transform: log2p1`",
    "log2_positive": "Linear values, converted to log2, or to missing if they are not positive",
    "none": "Linear values, left unlogged under `transform: none`",
}
_FACTORS = {"log10": math.log2(10), "ln": math.log2(math.e), "ct": -1}


def resolve_scale(
    value_type: ValueType, setting: Scale, transform: Transform
) -> tuple[Scale, list[Note]]:
    """Return `setting`, or for `auto` the inferred scale. Raise if the evidence conflicts."""
    scale: Scale
    if setting == "counts" and value_type.rules_out_counts:
        reason = value_type.conflict or value_type.evidence
        raise InputError(f"`scale` is counts, but these values are not. {reason}")
    if setting in LOG_SCALES and value_type.scale == "counts" and not value_type.conflict:
        raise InputError(
            f"`scale` is {setting}, but these values are counts. {value_type.evidence} Remove "
            "`scale` to analyse them as counts, or set `scale: linear` if they are intensities."
        )
    if setting != "auto":
        scale, origin, warning = setting, ", as `scale` says", ""
        if setting != value_type.scale:
            reason = value_type.conflict or f"the values look {value_type.scale}"
            warning = f"`scale: {setting}` is obeyed. Check it, because {reason}."
    elif value_type.scale and not value_type.conflict:
        scale, origin, warning = value_type.scale, "", value_type.warning
    else:
        raise InputError(f"The scale cannot be decided: {value_type.conflict}. {_OVERRIDE_HINT}")
    action = _LINEAR_ACTIONS[transform] if scale == "linear" else _ACTIONS[scale]
    note = Note("Scale", f"{action}{origin}. {value_type.evidence}")
    if scale != "linear" and transform != "log2":
        warning += f" `transform: {transform}` has no effect, as the values are not linear."
    warning = warning.strip()
    return scale, [note, Note("Scale", warning, warning=True)] if warning else [note]


def describe_scale(value_type: ValueType) -> str:
    """Format the evidence and the inferred scale."""
    verdict = f"{value_type.scale}.\n{value_type.warning}"
    if value_type.conflict:
        verdict = f"undecided, because {value_type.conflict}.\n{_OVERRIDE_HINT}"
    return f"{value_type.evidence}\nVerdict: {verdict}".strip()


def _convert_fractions(values: Floats) -> None:
    low, high = np.nanmin(values), np.nanmax(values)
    if low < -FRACTION_TOLERANCE or high > 100:
        raise InputError(f"`scale: beta` needs fractions or percentages, not {low:g} to {high:g}.")
    for sample in values.T:
        beta = np.clip(
            sample / (100 if high > 1 + FRACTION_TOLERANCE else 1), _MIN_FRACTION, 1 - _MIN_FRACTION
        )
        sample[:] = np.log2(beta / (1 - beta))


def _take_shifted_logs(values: Floats) -> tuple[Bools | None, list[Note]]:
    floored = np.asfortranarray(values < 0)
    values[floored] = 0
    np.log2(np.add(values, 1, out=values), out=values)
    if not floored.any():
        return None, []
    return floored, [Note("Floor", f"{floored.sum():,} negative cells were raised to 0.")]


def transform_values(
    values: Floats, scale: Scale, transform: Transform
) -> tuple[Bools | None, list[Note]]:
    """Convert probes × samples in place. Return the mask of floored cells, if any."""
    if scale == "linear" and transform == "log2p1":
        return _take_shifted_logs(values)
    if scale == "linear" and transform == "none":
        if max(np.nanmax(values), -np.nanmin(values)) > _MAX_UNLOGGED:
            raise InputError(f"`transform: none` needs values within ±{_MAX_UNLOGGED:g}.")
        return None, []
    if scale == "linear" and transform == "log2_positive" and np.nanmax(values) > 0:
        values[values <= 0] = np.nan
    elif scale == "beta":
        _convert_fractions(values)
    elif scale == "signed_fold_change":
        for sample in values.T:  # 0 is no fold change, so it is missing
            sample[:] = np.sign(sample) * np.log2(np.where(sample == 0, np.nan, abs(sample)))
    elif scale in _FACTORS:
        values *= _FACTORS[scale]
        for sample in values.T:
            sample[sample == np.inf] = -np.inf  # a code for undetected, negated
    floored, notes = _apply_floor(values, is_linear=scale == "linear")
    if scale == "linear":
        np.log2(values, out=values)
    elif max(np.nanmax(values), -np.nanmin(values)) > 1e9:
        raise InputError(f"Values above 1e9 cannot be on the scale {scale}. Check `scale`.")
    return floored, notes


def _apply_floor(values: Floats, is_linear: bool) -> tuple[Bools | None, list[Note]]:
    zero = 0 if is_linear else -np.inf
    zero_count = sum(int(np.count_nonzero(sample <= zero)) for sample in values.T)
    if not zero_count:
        return None, []
    floor = _estimate_noise_level(values, zero_count, is_linear)
    threshold = floor if is_linear else np.log2(floor)
    floored = np.asfortranarray(values < threshold)
    floored_count = np.count_nonzero(floored)
    action = f"({floored_count / values.size:.1%} of all) were raised to a floor of"
    if is_linear:
        probe_count = np.count_nonzero(np.fmin.reduce(values, axis=1) <= 0)
        text = (
            f"{zero_count:,} cells in {probe_count:,} probes are zero or negative. They and "
            f"{floored_count - zero_count:,} small positive cells {action} {floor:.6g}, the noise "
            "level, before the logarithm. No offset was added."
        )
    else:
        text = (
            f"{zero_count:,} cells are -Inf, the log of zero. They and "
            f"{floored_count - zero_count:,} low cells {action} log2({floor:.6g}), the noise level."
        )
    np.maximum(values, threshold, out=values)
    return floored, [Note("Floor", f"{text} A change to or from the floor is a lower bound.")]


def _estimate_noise_level(values: Floats, zero_count: int, is_linear: bool) -> float:
    """Return the median of the `zero_count` smallest positive cells, on the linear scale.

    Noise is symmetric, so it produces about as many small positive cells as non-positive ones.
    """
    step = math.ceil(values.size / _MAX_SAMPLED_CELLS)
    subsamples, positive_count = [], 0
    for sample in values.T:
        positive = sample[sample > 0] if is_linear else np.exp2(sample[sample > -np.inf])
        positive_count += positive.size
        subsamples.append(positive[::step].copy())
    if not positive_count:
        raise InputError("No value is above zero, so the scale cannot be linear. Check `scale`.")
    quantile = np.clip(zero_count / 2 / positive_count, 0.01, 0.25)
    # Round to three digits, so that the printed floor reproduces the result.
    return float(f"{np.quantile(np.concatenate(subsamples), quantile):.3g}")
