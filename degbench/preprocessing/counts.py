"""Validate sequencing counts, and filter and normalise those of a contrast."""

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats, keep_columns
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.design.builder import Design
from degbench.methods.model.counts import Counts
from degbench.settings.contrast import Normalization
from degbench.sources.dataset import Dataset, update_dataset

_MIN_COUNT, _MIN_TOTAL_COUNT = 10, 15
_LARGE_GROUP_SIZE, _LARGE_GROUP_FRACTION = 10, 0.7


def validate_counts(dataset: Dataset, normalize: Normalization) -> Dataset:
    """Drop the samples that have no reads. This overwrites `dataset.values`."""
    if normalize not in ("auto", "none"):
        raise InputError(
            f"`normalize: {normalize}` does not apply to counts. Use auto for TMM, or none for "
            "library sizes alone."
        )
    values, ids = dataset.values, dataset.samples.index
    for sample, column in zip(ids, values.T, strict=True):
        if (rows := np.flatnonzero(~(column >= 0))).size:
            raise InputError(
                f"Counts cannot be negative or missing, but {dataset.probes.index[rows[0]]} is "
                f"{column[rows[0]]:g} in {sample}. Correct the table, or `scale`."
            )
    if (has_reads := values.any(axis=0)).all():
        return dataset
    if not has_reads.any():
        raise InputError("Every count is zero.")
    empty = tuple(ids[~has_reads])
    note = Note("Library", f"Left out, as they have no reads: {format_list(empty)}.", True, empty)
    values = keep_columns(values, np.flatnonzero(has_reads))
    return update_dataset(dataset, [note], values=values, samples=dataset.samples[has_reads])


def filter_by_reads(counts: Floats, basis: Floats) -> tuple[Bools, str]:
    """The filter of Chen et al. 2016, for samples × genes. `basis` spans the design."""
    sizes, min_samples = counts.sum(axis=1), 1 / np.square(basis).sum(axis=1).max()
    if min_samples > _LARGE_GROUP_SIZE:
        min_samples = _LARGE_GROUP_SIZE + _LARGE_GROUP_FRACTION * (min_samples - _LARGE_GROUP_SIZE)
    sample_counts = (counts * np.median(sizes) >= _MIN_COUNT * sizes[:, None]).sum(axis=0)
    kept = (sample_counts >= min_samples - 1e-9) & (counts.sum(axis=0) >= _MIN_TOTAL_COUNT)
    return kept, (
        f"{1e6 * _MIN_COUNT / np.median(sizes):.2g} counts per million in at least "
        f"{np.ceil(min_samples - 1e-9):.0f} samples, and {_MIN_TOTAL_COUNT} reads in all "
        "(Chen et al., 2016)"
    )


def normalize_counts(values: Floats, ids: pd.Index, use_tmm: bool) -> tuple[Counts, Floats, Note]:
    """Return the counts with their effective library sizes, and the factors."""
    if not (totals := values.sum(axis=1)).all():
        raise InputError(
            f"{format_list(ids[totals == 0])} have no reads in the tested genes. "
            "Add them to `exclude`."
        )
    counts = Counts.from_values(values, use_tmm)
    factors = counts.library_sizes / totals
    text = "The counts were scaled by library size alone, as `normalize: none` says."
    if use_tmm:
        text = (
            "The library sizes were corrected by TMM (Robinson and Oshlack, 2010). "
            f"Its factors run from {factors.min():.2f} to {factors.max():.2f}."
        )
    return counts, factors, Note("Normalisation", text)


def tabulate_factors(factors: Floats, ids: pd.Index, design: Design, use_tmm: bool) -> pd.DataFrame:
    """The rows of normalization.tsv. A factor holds at every level of expression."""
    columns = {"sample": ids, "group": np.array(design.labels)[design.group], "mean_expression": 0}
    table = pd.DataFrame(columns | {"offset": np.log2(factors), "removed": True})
    return table if use_tmm else pd.DataFrame()
