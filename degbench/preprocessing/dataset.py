"""Preprocess a whole data set: the steps that do not depend on a contrast."""

from dataclasses import dataclass, replace

import numpy as np

from degbench.common.arrays import Bools, Floats
from degbench.common.distributions import compute_sample_quantiles, subsample_rows
from degbench.common.errors import InputError, format_list
from degbench.preprocessing.constant import find_constant_rows
from degbench.preprocessing.counts import validate_counts
from degbench.preprocessing.duplicate_probes import resolve_duplicate_probes
from degbench.preprocessing.quantile import quantile_normalize
from degbench.preprocessing.ratios import orient_ratios
from degbench.preprocessing.replicates import average_replicates
from degbench.preprocessing.transform import resolve_scale, transform_values
from degbench.settings.contrast import PreprocessingSettings, Scale
from degbench.sources.dataset import Dataset, update_dataset

_MAX_EXPONENT = 500


@dataclass(frozen=True)
class PreprocessedDataset:
    dataset: Dataset
    """Counts, or transformed values, in Fortran order. The notes record each decision."""
    floored: Bools | None
    """Probes × samples: the cells raised to the floor. None if no floor was needed."""
    centred: bool
    """Whether the values are ratios or centred, and so do not measure intensity."""
    scale: Scale = "log2"
    """The scale that the values were converted from."""

    @property
    def is_logged(self) -> bool:
        return self.scale != "linear" or self.dataset.preprocessing.transform != "none"


def preprocess_dataset(dataset: Dataset, settings: PreprocessingSettings) -> PreprocessedDataset:
    """Transform and normalise, with one row per id and one column per sample.

    To save memory, this overwrites `dataset.values`.
    """
    values = np.require(dataset.values, np.float64, ["F", "W"])
    if (empty := dataset.samples.index[[not np.isfinite(x).any() for x in values.T]]).size:
        raise InputError(f"Samples {format_list(empty)} have no values. Add them to `exclude`.")
    if dataset.description.chip and settings.scale not in ("auto", "log2"):
        raise InputError(f"RMA's values are log2, but `scale` is {settings.scale}. Remove it.")
    is_abundance = dataset.value_type.is_abundance_under(settings.scale)
    value_type = replace(dataset.value_type, is_normalized_abundance=is_abundance)
    dataset = replace(dataset, value_type=value_type)
    is_linear = "linear" in (settings.scale, value_type.scale)
    if is_abundance and is_linear and settings.transform == "log2":
        # Zeros are real here, and the logarithm of a value near zero is mostly noise.
        settings = settings.model_copy(update={"transform": "log2p1"})
    scale, scale_notes = resolve_scale(dataset.value_type, settings.scale, settings.transform)
    if scale == "counts":
        dataset = update_dataset(dataset, scale_notes, values=values, preprocessing=settings)
        return PreprocessedDataset(_preprocess_counts(dataset, settings), None, False, scale)
    if settings.normalize == "quantile_before_log" and scale == "linear":
        _normalize_quantiles(values)
    floored, floor_notes = transform_values(values, scale, settings.transform)
    notes = [*scale_notes, *floor_notes]
    dataset = update_dataset(dataset, notes, values=values, preprocessing=settings)
    centred = _is_centred(dataset, floored)
    dataset = orient_ratios(dataset, settings.ratio)
    dataset, floored = resolve_duplicate_probes(dataset, floored, settings.duplicate_probes)
    if settings.normalize == "quantile":
        _normalize_quantiles(dataset.values)
    elif settings.normalize == "median":
        _align_medians(dataset.values, scale != "linear" or settings.transform != "none")
    elif settings.normalize == "quantile_before_log" and scale != "linear":
        _normalize_antilogs(dataset.values)
    dataset, floored = average_replicates(dataset, floored, settings.technical_replicates)
    return PreprocessedDataset(dataset, floored, centred, scale)


def _preprocess_counts(dataset: Dataset, settings: PreprocessingSettings) -> Dataset:
    """They stay counts: their filter and normalisation depend on the contrast."""
    dataset = validate_counts(dataset, settings.normalize)
    dataset, _ = resolve_duplicate_probes(dataset, None, settings.duplicate_probes, is_counts=True)
    return average_replicates(dataset, None, settings.technical_replicates, is_counts=True)[0]


def _is_centred(dataset: Dataset, floored: Bools | None) -> bool:
    if "ratio" in dataset.description.value_type.lower():
        return True
    # Many zeros indicate intensities, even if the logs of the other cells span zero.
    if floored is not None and floored.mean() > 0.02:
        return False
    quantiles, _ = compute_sample_quantiles(subsample_rows(dataset.values).T, [0, 0.25, 0.75])
    minimum, lower, upper = np.nanmedian(quantiles, axis=1)
    # Two-colour ratios may be offset from zero by a dye bias; single channels lie far above it.
    margin = 2 if dataset.description.channels > 1 else 0
    return bool(minimum < 0 and lower < margin and upper >= -margin)


def _normalize_quantiles(values: Floats) -> None:
    """Keep constant rows constant: otherwise they would resemble precise measurements."""
    rows = np.flatnonzero(find_constant_rows(values, range(values.shape[1])))
    quantile_normalize(values)
    minima = np.full(rows.size, np.nan)
    for sample in values.T:
        np.fmin(minima, sample[rows], out=minima)
    for sample in values.T:
        sample[rows] = np.minimum(sample[rows], minima)  # missing cells stay missing


def _normalize_antilogs(values: Floats) -> None:
    if max(np.nanmax(values), -np.nanmin(values)) > _MAX_EXPONENT:
        raise InputError("`normalize: quantile_before_log` needs linear values or their logs.")
    _normalize_quantiles(np.exp2(values, out=values))
    np.log2(values, out=values)


def _align_medians(values: Floats, is_logged: bool) -> None:
    """Shift logs to their mean median. Unlogged values are scaled, which is the same."""
    (medians,), _ = compute_sample_quantiles(values.T, [0.5])
    if is_logged:
        values -= medians - medians.mean()
    elif medians.min() > 0:
        values *= np.exp(np.log(medians).mean()) / medians
    else:
        raise InputError("`normalize: median` with `transform: none` needs positive medians.")
