"""Resolve rows that share an id, as in a matrix keyed by gene symbol."""

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.settings.contrast import DuplicateProbes
from degbench.sources.dataset import Dataset, update_dataset
from degbench.sources.ids import number_repeats

_ACTIONS = {
    "mean": "The transformed values of each id's rows were averaged",
    "highest_mean": "Each id keeps its row with the highest mean",
    "keep": "Later rows were numbered, as in 'ID (2)'",
}


def resolve_duplicate_probes(
    dataset: Dataset, floored: Bools | None, setting: DuplicateProbes, is_counts: bool = False
) -> tuple[Dataset, Bools | None]:
    ids, values = dataset.probes.index, dataset.values
    if ids.is_unique:
        return dataset, floored
    duplicates = format_list(ids[ids.duplicated()].unique())
    if setting == "refuse":
        raise InputError(
            f"The data have duplicate {dataset.row_name} ids: {duplicates}. Set "
            "`duplicate_probes` (--duplicate-probes) to mean or highest_mean for one row per id, "
            "or to keep."
        )
    is_summed = is_counts and setting == "mean"  # a mean of counts is no count
    action = "The counts of each id's rows were summed" if is_summed else _ACTIONS[setting]
    notes = [Note("Duplicate ids", f"{action}, as asked. They are: {duplicates}.")]
    if setting == "keep":
        while not ids.is_unique:
            ids = number_repeats(ids, " ({})")
        return update_dataset(dataset, notes, probes=dataset.probes.set_axis(ids)), floored
    rows = np.flatnonzero(ids.duplicated(keep=False))
    repeated = pd.DataFrame(values[rows], rows)
    kept = repeated.mean(axis=1).fillna(-np.inf).groupby(ids[rows]).idxmax().to_numpy()
    if setting == "mean":
        values[kept] = repeated.groupby(ids[rows]).agg("sum" if is_summed else "mean")
        if floored is not None:
            floored[kept] = pd.DataFrame(floored[rows]).groupby(ids[rows]).all()
    kept = np.setdiff1d(np.arange(len(ids)), np.setdiff1d(rows, kept))
    values, probes = values.T.take(kept, axis=1).T, dataset.probes.iloc[kept]
    floored = None if floored is None else floored.T.take(kept, axis=1).T
    return update_dataset(dataset, notes, values=values, probes=probes), floored
