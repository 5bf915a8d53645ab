"""Remove what counting tools write beside genes and samples."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from degbench.common.arrays import keep_columns
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.sources.counts.names import find_normalized_unit, is_count_name
from degbench.sources.dataset import Dataset, update_dataset
from degbench.sources.value_type.counts import is_mostly_whole

SUMMARY_ROW = (
    r"(__|X__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)
_UNASSIGNED_READS = re.compile(r"(?i)(?<![a-z])(unassigned|undetermined)(?![a-z]).*\.[bs]am$")


def drop_summary_rows(dataset: Dataset) -> Dataset:
    """HTSeq and STAR list the reads that belong to no gene as if they were genes."""
    ids = dataset.probes.index
    if not (is_summary := ids.str.fullmatch(SUMMARY_ROW)).any():
        return dataset
    if is_summary.all():
        raise InputError(f"The table has no genes, only the summary rows {format_list(ids)}.")
    tool = "STAR" if ids[is_summary][0].startswith("N_") else "HTSeq"
    text = f"{tool}'s summary rows are not genes, and are left out: {format_list(ids[is_summary])}."
    return update_dataset(
        dataset,
        [Note("Rows", text)],
        values=np.asfortranarray(dataset.values[~is_summary]),
        probes=dataset.probes[~is_summary],
        description=replace(dataset.description, quantity=dataset.description.quantity or tool),
    )


def drop_other_columns(dataset: Dataset, excluded: Sequence[str] = ()) -> Dataset:
    """Drop the reads that have no sample's barcode, and normalised copies of count columns."""
    names = dataset.samples.index
    is_other = np.array([bool(_UNASSIGNED_READS.search(name)) for name in names])
    columns = list(zip(names, dataset.values.T, strict=True))
    if any(is_mostly_whole(cells) and not find_normalized_unit(name) for name, cells in columns):
        is_other |= [bool(find_normalized_unit(n)) and not is_mostly_whole(c) for n, c in columns]
    # Beside columns named as counts, a series' fractional ones need no name of their own.
    if dataset.description.is_sequencing:
        is_whole = np.array([is_mostly_whole(cells) for _, cells in columns])
        if is_whole.sum() > 1 and all(map(is_count_name, names[is_whole])):
            is_other |= ~is_whole & [not is_count_name(name) for name in names]
    is_other &= ~names.isin(excluded)  # `exclude` must still find them
    if is_other.all() or not is_other.any():
        return dataset
    text = (
        "Columns not taken as samples (unassigned reads, or normalised values beside counts): "
        f"{format_list(names[is_other])}. A sample sheet that lists them keeps them."
    )
    values, samples = keep_columns(dataset.values, np.flatnonzero(~is_other)), dataset.samples
    return update_dataset(
        dataset, [Note("Columns", text)], values=values, samples=samples[~is_other]
    )
