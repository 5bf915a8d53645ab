"""Run the sample checks of a contrast. They warn, and never exclude a sample."""

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.distributions import subsample_probes
from degbench.common.notes import Note
from degbench.design.builder import Design
from degbench.quality.confounding import flag_confounded_fields
from degbench.quality.contradictions import flag_contradictions
from degbench.quality.distances import MAX_SAMPLES, flag_duplicates_and_outliers
from degbench.quality.labels import flag_mislabeled_samples, flag_swapped_pairs

_MIN_PROBES, _MAX_PROBES = 50, 4000


def flag_samples(values: Floats, samples: pd.DataFrame, design: Design) -> tuple[Note, ...]:
    """`values` is the design's samples × probes; `samples` is the whole data set's table."""
    notes: list[Note] = []
    part_count = -(-len(values) // MAX_SAMPLES)
    units = np.arange(len(values))
    if design.strata is not None and design.strata.max() >= 10 * part_count:
        units = design.strata  # keeps pairs together
    for part in range(part_count):
        rows = np.flatnonzero(units % part_count == part)
        if np.bincount(design.group[rows], minlength=len(design.labels)).min() < 2:
            continue
        subset = subsample_probes(values if part_count == 1 else values[rows], _MAX_PROBES)
        if subset.shape[1] >= _MIN_PROBES:
            ids = samples.index[design.sample_indices[rows]]
            notes += _flag_values(subset, ids, design.select_samples(rows))
    notes += flag_confounded_fields(samples, design)
    return (*notes, *(flag_contradictions(samples, design) if design.kind == "groups" else ()))


def _flag_values(values: Floats, ids: pd.Index, design: Design) -> list[Note]:
    notes, duplicated = flag_duplicates_and_outliers(values, ids, design.group)
    if design.kind == "slope":  # its ranges are no labels
        return notes
    mislabeled = flag_mislabeled_samples(values, duplicated, ids, design)
    swapped = flag_swapped_pairs(values, ids, design)
    notes += mislabeled.values()
    return notes + [note for note in swapped if mislabeled.keys().isdisjoint(note.samples)]
