"""Recognise log(x + 1) of sequencing data, and infer its base from what undoing it restores."""

import re
from dataclasses import replace

import numpy as np

from degbench.common.arrays import Floats
from degbench.common.distributions import subsample_rows
from degbench.common.notes import Note
from degbench.settings.contrast import Scale
from degbench.sources.dataset import Dataset, Description, ValueType, update_dataset
from degbench.sources.value_type.counts import (
    detect_counts,
    find_abundance_unit,
    has_count_distribution,
    is_from_arrays,
)
from degbench.sources.value_type.declared import DeclaredScale, parse_declared_scale

LOG1P_QUANTITY = "log(x + 1)"
"""The `Description.quantity` of logged values that their source takes for sequencing data."""
_BASES: dict[Scale, float] = {"log2": 2, "ln": np.e, "log10": 10}
_MAX_LOG2 = 40
_MAX_SAMPLE_COUNT = 20
_MAX_ABUNDANCE_SUM, _MAX_LIBRARY_SIZE = 1e8, 1e9  # the FPKM of microRNAs sum to about 5e7


def is_like_log1p(values: Floats) -> bool:
    return bool(np.nanmin(values) == 0 and np.nanmax(values) < _MAX_LOG2)


def has_sequencing_zeros(logs: Floats) -> bool:
    """Whether zeros are common, and so are the lowest positive values.

    Above a floor, intensities are evenly frequent, so their log2 is four times as frequent two
    units higher.
    """
    if np.mean(logs == 0) < 0.01 or not (positive := logs[logs > 0]).size:
        return False
    (lowest, higher), _ = np.histogram(positive, positive.min() + np.array([0, 2, 4]))
    return bool(lowest > max(0.5 * higher, 0.03 * positive.size))


def _is_labelled_sequencing(dataset: Dataset) -> bool:
    description = dataset.description
    is_labelled = description.is_sequencing or description.quantity or find_abundance_unit(dataset)
    return bool(is_labelled) and not is_from_arrays(dataset)


def _is_logged_whole_numbers(logs: Floats, base: float) -> bool:
    """Two decimals suffice if many numbers are small. Any large value is near a whole number."""
    numbers = np.rint(base**logs - 1)
    has_small_numbers = np.count_nonzero((numbers > 0) & (numbers < 10)) >= 30
    errors = abs(np.log1p(numbers) / np.log(base) - logs)
    return not np.any(errors > (0.0051 if has_small_numbers else 1e-5))


def restore_counts(dataset: Dataset) -> Dataset:
    """Undo log(count + 1), in which sequencing depth would pass for expression."""
    rows = subsample_rows(dataset.values)
    if is_from_arrays(dataset) or np.any(rows < 0) or not np.any(rows % 1 > 0):
        return dataset
    if np.any(dataset.values >= _MAX_LOG2):
        return dataset
    for scale, base in _BASES.items():
        if not _is_logged_whole_numbers(rows, base):
            continue
        counts = replace(dataset, values=np.rint(base**dataset.values - 1))
        value_type = detect_counts(counts) or ValueType()
        is_counts = value_type.scale == "counts" and not value_type.conflict
        if is_counts and (_is_labelled_sequencing(dataset) or has_count_distribution(counts)):
            note = Note("Values", f"The counts are restored from their {scale}(x + 1).")
            return update_dataset(counts, [note])
    return dataset


def _is_scaled_counts(sample: Floats) -> bool:
    """Whether the lowest distinct values are whole multiples of the first."""
    levels = np.unique(sample[sample > 0])[:30]
    ratios = levels / levels[:1]
    is_dense = len(levels) == 30 and 29 < ratios[-1] < 300
    return bool(is_dense and abs(ratios - np.rint(ratios)).max() < 0.05)


def _list_fitting_scales(values: Floats) -> list[Scale]:
    spreads = {}
    for scale, base in _BASES.items():
        linear = base**values - 1
        if np.mean(list(map(_is_scaled_counts, linear.T))) > 0.5:
            return [scale]
        sums = np.nansum(linear, axis=0)
        spreads[scale] = np.ptp(sums) / max(sums.mean(), 1)
    # Quantile normalisation gives equal sums in every base, and so decides nothing.
    if values.shape[1] < 4 or (lowest := min(spreads.values())) > 0.001:
        return []
    return [scale for scale, spread in spreads.items() if spread < 20 * lowest + 1e-5]


def _list_named_scales(dataset: Dataset) -> set[str]:
    names = (re.sub(r"[_.]", " ", file.name) for file in dataset.description.files[:1])
    return parse_declared_scale(Description(processing=tuple(names))).bases


def _exceeds_ln_range(dataset: Dataset) -> bool:
    """Whether, as natural logarithms, the values would give a sum that no library has."""
    sums = np.nansum(np.expm1(dataset.values[:, :_MAX_SAMPLE_COUNT]), axis=0)
    limit = _MAX_ABUNDANCE_SUM if find_abundance_unit(dataset) else _MAX_LIBRARY_SIZE
    return bool(np.median(sums) > limit)


def is_logged_abundance(dataset: Dataset) -> bool:
    """Whether a label says sequencing, and the values fit log(x + 1)."""
    return _is_labelled_sequencing(dataset) and is_like_log1p(dataset.values)


def detect_log1p(dataset: Dataset, declared: DeclaredScale) -> ValueType | None:
    """The base that the values show or, for sequencing data, that their file's name states."""
    is_labelled = is_logged_abundance(dataset)
    if not (is_labelled or (not declared.bases and is_like_log1p(dataset.values))):
        return None
    scales = _list_fitting_scales(dataset.values[:, :_MAX_SAMPLE_COUNT])
    if len(scales) == 1:
        evidence = f"Undoing {scales[0]}(x + 1) gives scaled counts, or samples with equal sums."
        is_abundance = is_labelled or (
            not is_from_arrays(dataset) and has_sequencing_zeros(subsample_rows(dataset.values))
        )
        return ValueType(scales[0], evidence=evidence, is_normalized_abundance=is_abundance)
    named = [scale for scale in _BASES if is_labelled and scale in _list_named_scales(dataset)]
    if len(named) == 1 and declared.bases <= set(named):
        evidence = f"The file's name says {named[0]}."
        return ValueType(named[0], evidence=evidence, is_normalized_abundance=True)
    return None


def infer_unstated_base(dataset: Dataset) -> ValueType:
    """For sequencing data, base e is as usual as base 2."""
    if _exceeds_ln_range(dataset):
        return ValueType("log2", evidence="They are too large for natural logarithms.")
    return ValueType(
        conflict="the values look like log(x + 1) of sequencing data, but neither they nor the "
        "metadata show the base. Give the raw counts, or set `scale: ln` (as for log1p), "
        "`scale: log2` or `scale: log10`"
    )
