"""Infer the `ValueType` of deposited values, from every sample and the metadata."""

from dataclasses import replace

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.distributions import compute_sample_quantiles, subsample_rows
from degbench.common.errors import format_list
from degbench.sources.dataset import Dataset, ValueType, update_dataset
from degbench.sources.value_type import assays, pcr
from degbench.sources.value_type.counts import detect_counts
from degbench.sources.value_type.declared import (
    DeclaredScale,
    flag_batch_removal,
    parse_declared_scale,
)
from degbench.sources.value_type.log1p import detect_log1p, infer_unstated_base, is_logged_abundance
from degbench.sources.value_type.noise import compute_noise_by_level

_MAX_LOG2 = 40  # 2**40 exceeds the range of any instrument
_MAX_LOG10 = 5.5  # scanners saturate near 10**5
_LINEAR_THRESHOLD = 100
_MAX_PANEL_SIZE = 3000
_QUANTILES = {"min": 0, "q01": 0.01, "median": 0.5, "q90": 0.9, "q99": 0.99, "max": 1}
_DETECTORS = (
    assays.detect_signed_fold_changes,
    pcr.detect_threshold_cycles,
    assays.detect_fractions,
    assays.detect_z_scores,
)


def attach_value_type(dataset: Dataset, detected: ValueType | None = None) -> Dataset:
    """Unusable values get a `conflict`. `detected` is an earlier result of `detect_counts`."""
    if dataset.description.chip:
        value_type = ValueType("log2", evidence="They come from RMA.", rules_out_counts=True)
        return replace(dataset, value_type=value_type)
    quantiles, counts = compute_sample_quantiles(dataset.values.T, list(_QUANTILES.values()))
    summary = pd.DataFrame(quantiles.T, dataset.samples.index, list(_QUANTILES))
    if (empty := summary.index[counts == 0]).size:
        conflict = f"samples {format_list(empty)} have no values. Add them to `exclude`"
        return replace(dataset, value_type=ValueType(conflict=conflict))
    declared = parse_declared_scale(dataset.description)
    evidence = (
        f"Values run from {summary['min'].min():,.6g} to {summary['max'].max():,.6g}; "
        f"the samples' medians are {_format_range(summary['median'])} and their 99th percentiles "
        f"{_format_range(summary['q99'])}; {declared}."
    )
    value_type = detected or detect_counts(dataset) or ValueType()
    if not value_type.scale:
        rows = subsample_rows(dataset.values)
        inferred = next(filter(None, (detect(dataset, rows) for detect in _DETECTORS)), None)
        inferred = inferred or _infer_scale(dataset, rows, summary.assign(count=counts), declared)
        value_type = replace(inferred, warning=inferred.warning or value_type.warning)
        # Counts are not negative, and only the smallest tables lack a large one.
        is_logged = summary["max"].max() < _MAX_LOG2 and bool(np.any(np.floor(rows) < rows))
        value_type = replace(
            value_type, rules_out_counts=bool(is_logged or summary["min"].min() < 0)
        )
    evidence = f"{evidence} {value_type.evidence}".strip()
    notes = flag_batch_removal(dataset.description)
    return update_dataset(dataset, notes, value_type=replace(value_type, evidence=evidence))


def _infer_scale(
    dataset: Dataset, rows: Floats, summary: pd.DataFrame, declared: DeclaredScale
) -> ValueType:
    # With few probes the 99th percentile is nearly the maximum, which one outlier determines.
    upper = summary["q99"].where(summary["count"] > 100, summary["q90"])
    is_small, is_large = upper <= _MAX_LOG2, upper > _LINEAR_THRESHOLD
    if is_small.any() and is_large.any():
        linear, logged = summary["q99"][~is_small], summary["q99"][is_small]
        conflict = (
            f"the samples are on different scales: {format_list(linear.index)} look linear (99th "
            f"percentiles {_format_range(linear)}), but {format_list(logged.index)} look logged "
            f"({_format_range(logged)}). Correct the file, or leave one kind out with `exclude`"
        )
        return ValueType(conflict=conflict)
    typical = summary.median()
    if value_type := detect_log1p(dataset, declared):
        return value_type
    is_proportional = _has_proportional_noise(rows, len(dataset.probes) <= _MAX_PANEL_SIZE)
    if upper.median() > _MAX_LOG2 or is_large.any():
        return _check_linear(typical, declared, bool(is_large.any()) or is_proportional)
    rejection = _check_logged(typical, declared, is_proportional)
    rejection = rejection or _check_extreme_cells(dataset, summary)
    if not is_logged_abundance(dataset):
        return rejection or _infer_log_base(typical, declared)
    inferred = (
        _infer_log_base(typical, declared) if declared.bases else infer_unstated_base(dataset)
    )
    return replace(rejection or inferred, is_normalized_abundance=True)


def _has_proportional_noise(rows: Floats, is_panel: bool) -> bool:
    """Whether the SD is a fixed fraction of the mean, over a range that logarithms lack."""
    means, sds = compute_noise_by_level(rows)
    if not (means[0] > 0 and sds[0] > 0 and means[-1] > 2 * means[0]):
        return False
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = np.diff(np.log(sds)) / np.diff(np.log(means))
    # RMA's noise rises with the level too, so a whole array must fit closely.
    fits = slopes.min() > 0.6 - 3 / len(rows) if is_panel else abs(slopes - 1).max() < 0.15
    return bool(fits and (means[-1] > 3.5 * means[0] or means[-1] > 14))


def _format_range(values: pd.Series) -> str:
    return f"{values.min():,.2f} to {values.max():,.2f}"


def _has_linear_tail(typical: pd.Series) -> bool:
    """Logged intensities can be right-skewed too, but their top decile is shorter."""
    upper_range = typical["q99"] - typical["median"]
    is_skewed = upper_range > 4 * (typical["median"] - typical["q01"])
    return bool(is_skewed and upper_range > 3 * (typical["q90"] - typical["median"]))


def _check_linear(typical: pd.Series, declared: DeclaredScale, is_large: bool) -> ValueType:
    size = f"a typical sample's 99th percentile is {typical['q99']:,.1f}, too large for a logarithm"
    if declared.is_logged:
        return ValueType(conflict=f"{declared}, but {size}")
    if is_large or declared.is_linear or _has_linear_tail(typical):
        return ValueType("linear")
    return ValueType(conflict=f"{size}, yet it lacks the long tail of intensities")


def _check_logged(
    typical: pd.Series, declared: DeclaredScale, is_proportional: bool
) -> ValueType | None:
    if declared.is_logged:
        return None
    reasons = []
    if is_skewed := _has_linear_tail(typical):
        reasons.append("they are strongly skewed, as linear values are")
    if is_proportional:
        reasons.append("their SD grows in proportion to their mean, as that of linear values does")
    if is_ratio := typical["min"] >= 0 and 0.8 < typical["median"] < 1.25:
        reasons.append("they are positive and centred on 1, as plain ratios are")
    if declared.is_linear:
        reasons.append(f"{declared}, which means linear")
    # log2(x + 1) can be centred on 1 too, but unlike ratios it has a point mass at zero.
    is_linear = is_skewed or is_proportional or (is_ratio and typical["q01"] > 0)
    size = f"the values are small enough to be logged (99th percentile {typical['q99']:.3g})"
    conflict = f"{size}, but {', and '.join(reasons)}"
    return ValueType("linear" if is_linear else None, conflict) if reasons else None


def _check_extreme_cells(dataset: Dataset, summary: pd.DataFrame) -> ValueType | None:
    cells = []
    for column in np.flatnonzero(np.maximum(summary["max"], -summary["min"]) > 1.5 * _MAX_LOG2):
        row = np.nanargmax(np.abs(np.nan_to_num(dataset.values[:, column], neginf=0)))
        value = dataset.values[row, column]
        cells.append(f"{value:g} ({dataset.probes.index[row]} in {summary.index[column]})")
    text = f"the values look logged, apart from {format_list(cells, 5)}, which no logarithm can be"
    return ValueType(conflict=text) if cells else None


def _infer_log_base(typical: pd.Series, declared: DeclaredScale) -> ValueType:
    fits_log10 = typical["q99"] < _MAX_LOG10
    size = f"a 99th percentile of {typical['q99']:.3g}"
    # A base that the values rule out belongs to another step of the processing.
    match sorted(declared.bases if fits_log10 else declared.bases - {"log10"} or declared.bases):
        case ["log10"] if fits_log10:
            return ValueType("log10")
        case ["ln"] if typical["q99"] < _MAX_LOG10 * np.log(10):
            return ValueType("ln")
        case ["log10" | "ln"]:
            return ValueType(conflict=f"{declared}, but {size} suggests log2")
        case [_, _, *_]:
            return ValueType(conflict=f"{declared}, and the values fit either base")
        case [] if fits_log10 and typical["q01"] > 0:
            return ValueType("log10", conflict=f"{size} fits log10 better than log2")
        case [] if fits_log10 and declared.fold_change_quote:
            quote = declared.fold_change_quote
            return ValueType(conflict=f"the metadata say '{quote}', which these values may be")
        case [] if fits_log10:
            warning = (
                "Neither the values nor the metadata show the base of the logarithm, so 2 is "
                "assumed. With another base, the fold changes are in other units."
            )
            return ValueType("log2", warning=warning)
    return ValueType("log2")
