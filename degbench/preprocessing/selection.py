"""Select a design's samples and the testable probes, and normalise them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats, Ints
from degbench.common.errors import InputError
from degbench.common.notes import Note
from degbench.design.builder import Design
from degbench.methods.model.counts import Counts
from degbench.preprocessing.comparability import check_comparable
from degbench.preprocessing.constant import MAX_CONSTANT_FRACTION, find_constant_rows
from degbench.preprocessing.counts import filter_by_reads, normalize_counts, tabulate_factors
from degbench.preprocessing.dataset import PreprocessedDataset
from degbench.preprocessing.normalization.decision import normalize_contrast
from degbench.preprocessing.ratios import compute_channel_factor
from degbench.sources.dataset import Dataset

_MIN_LOG_ABUNDANCE = 1  # log2(x + 1) at 1 TPM or FPKM
_MIN_BACKGROUND_FRACTION = 0.02
_BACKGROUND_MARGIN = 2  # log2; the floor is 0.67 standard deviations of the noise, so this is 2.7


@dataclass(frozen=True)
class ContrastValues:
    values: Floats
    """The samples of `design.sample_indices` × the tested probes: a new array in C order."""
    tested: Bools
    """For each probe of the data set, whether it is in `values`."""
    floored: Ints
    """For each probe of the data set, its count of floored cells in these samples."""
    offsets: pd.DataFrame
    """The rows of normalization.tsv."""
    notes: tuple[Note, ...]
    is_logged: bool
    counts: Counts | None = None
    """If the data are counts, of which `values` are then the log2 counts per million."""
    libraries: pd.DataFrame = field(default_factory=pd.DataFrame)
    """For counts, by sample id: `library_size`, `genes_detected` and `normalization_factor`."""


def _select_counts(
    dataset: Dataset, design: Design, min_expression: float | None
) -> ContrastValues:
    values, ids = (
        dataset.values.T[design.sample_indices],
        dataset.samples.index[design.sample_indices],
    )
    sizes = {"library_size": values.sum(axis=1), "genes_detected": (values > 0).sum(axis=1)}
    if min_expression is None:
        tested, rule = filter_by_reads(values, design.model.basis)
    else:
        logs = Counts.from_values(values, normalize=False).compute_log_cpm()
        tested, rule = _filter_by_expression(logs, design, min_expression, " log2 CPM")
        tested &= values.any(axis=0)
    if not tested.any():
        raise InputError(f"No gene reaches {rule}. `min_expression` sets another filter.")
    use_tmm = dataset.preprocessing.normalize == "auto"
    counts, factors, note = normalize_counts(values.compress(tested, axis=1), ids, use_tmm)
    text = f"{tested.sum():,} of {tested.size:,} genes reach {rule}, and are tested."
    return ContrastValues(
        counts.compute_log_cpm(),
        tested,
        np.zeros(tested.size, np.intp),
        tabulate_factors(factors, ids, design, use_tmm),
        (Note("Filter", text), note),
        is_logged=True,
        counts=counts,
        libraries=pd.DataFrame(sizes | {"normalization_factor": factors}, ids),
    )


def select_values(
    preprocessed: PreprocessedDataset,
    design: Design,
    min_expression: float | None,
    is_reported: bool = True,
) -> ContrastValues:
    """Exclude probes that are floored in every sample, constant, or too low."""
    if preprocessed.scale == "counts":
        return _select_counts(preprocessed.dataset, design, min_expression)
    is_abundance = preprocessed.dataset.value_type.is_normalized_abundance
    if min_expression is None and is_abundance and preprocessed.is_logged:
        min_expression = _MIN_LOG_ABUNDANCE
    matrix, columns = preprocessed.dataset.values, design.sample_indices
    floored_counts = np.zeros(len(matrix), dtype=np.intp)
    tested = np.ones(len(matrix), dtype=bool)
    notes, row_name = [], preprocessed.dataset.row_name
    rows_title = f"{row_name.title()}s"
    if preprocessed.floored is not None:
        observed_counts = np.zeros_like(floored_counts)
        for column in columns:
            floored_counts += preprocessed.floored[:, column]
            observed_counts += ~np.isnan(matrix[:, column])
        tested = (floored_counts < observed_counts) | (floored_counts == 0)
        if not tested.any():
            raise InputError(
                f"Every {row_name} is at the floor in all the samples of this contrast."
            )
        if not tested.all():
            text = f"{rows_title} at the floor in all these samples are not tested"
            notes.append(Note("Floor", f"{text}: {(~tested).sum():,}."))
    if (constant := find_constant_rows(matrix, columns, tested)).any():
        tested &= ~constant
        if not tested.any():
            raise InputError(f"Every {row_name} has one value in all the samples of this contrast.")
        text = (
            f"{rows_title} with one value in all these samples are not tested: {constant.sum():,}. "
            f"At over {MAX_CONSTANT_FRACTION:.0%} of the {row_name}s they would distort the prior "
            "variance. GEO2R keeps them."
        )
        notes.append(Note(f"Constant {row_name}s", text))

    rows = np.flatnonzero(tested)
    values = np.empty((len(columns), rows.size))
    for sample, column in zip(values, columns, strict=True):
        sample[:] = matrix[:, column][rows]
    factor, ratio_notes = compute_channel_factor(preprocessed.dataset.samples, design)
    if factor != 1:
        values *= factor
    if (dataset := preprocessed.dataset).description.channels == 1 and preprocessed.is_logged:
        is_scale_stated = dataset.preprocessing.scale != "auto"
        notes += check_comparable(values, dataset.samples.index[columns], is_scale_stated)
    offsets, note = normalize_contrast(values, preprocessed, design, is_reported)
    notes += [*ratio_notes, note]
    if min_expression is not None:
        if preprocessed.centred:
            raise InputError(
                "`min_expression` needs expression levels, not ratios or centred values."
            )
        tested[rows], rule = _filter_by_expression(values, design, min_expression)
        if not tested.any():
            raise InputError(
                f"`min_expression`: no {row_name} reaches {rule}. Choose a lower value."
            )
        text = f"{tested.sum():,} of {rows.size:,} {row_name}s reach {rule}, and are tested."
        notes.append(Note("Filter", text))
    elif preprocessed.floored is not None and not preprocessed.centred:
        tested[rows], background_notes = _filter_background(
            values, design, floored_counts[rows], rows_title
        )
        notes += background_notes
    if not tested[rows].all():
        values = values.compress(tested[rows], axis=1)
    return ContrastValues(
        values, tested, floored_counts, offsets, tuple(notes), preprocessed.is_logged
    )


def _filter_by_expression(
    values: Floats, design: Design, threshold: float, unit: str = ""
) -> tuple[Bools, str]:
    """The filter is independent of group membership, so it cannot favour a difference."""
    min_samples = min(design.model.group_sizes)
    counts = sum((sample >= threshold for sample in values), np.zeros(values.shape[1]))
    return (
        counts >= min_samples,
        f"a value of {threshold:g}{unit} in at least {min_samples} samples",
    )


def _filter_background(
    values: Floats, design: Design, floored: Ints, rows_title: str
) -> tuple[Bools, list[Note]]:
    """Exclude the probes that measure only noise around zero, if there are many."""
    is_floored = floored > 0
    if is_floored.mean() >= _MIN_BACKGROUND_FRACTION:
        floor = np.median(np.fmin.reduce(values, axis=0)[is_floored])
        kept, rule = _filter_by_expression(values, design, round(floor + _BACKGROUND_MARGIN, 2))
        if kept.any() and np.mean(is_floored & ~kept) >= _MIN_BACKGROUND_FRACTION:
            text = (
                f"{rows_title} of background noise are not tested: {(~kept).sum():,}. They do not "
                f"reach {rule}, and would distort the prior variance. `min_expression` overrides "
                "this."
            )
            return kept, [Note("Filter", text)]
    return np.ones_like(is_floored), []
