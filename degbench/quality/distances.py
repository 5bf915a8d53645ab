"""Detect duplicates and outliers from the distances between samples."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats, Ints
from degbench.common.distributions import SD_PER_MAD
from degbench.common.errors import format_list
from degbench.common.notes import Note

MAX_SAMPLES = 2000
"""More samples are checked in parts, as the distances need quadratic memory."""
_DUPLICATE_RATIO = 0.15
_OUTLIER_RATIO = 1.5
_OUTLIER_SDS = 4


def compute_squared_distances(values: Floats) -> Floats:
    """Return the mean squared difference between every two rows of samples × probes."""
    gram = values @ values.T / values.shape[1]
    return np.maximum(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram, 0)


def flag_duplicates_and_outliers(
    values: Floats, ids: pd.Index, groups: Ints
) -> tuple[list[Note], Bools]:
    """Also return the samples × samples mask of duplicates, whose diagonal is true."""
    distances = np.sqrt(compute_squared_distances(values))
    identical = distances <= 1e-6 * distances.max()
    typical = np.quantile(np.where(identical, distances.max(), distances).min(axis=1), 0.75)
    # Cap it: if most samples are duplicates, `typical` is the distance between the groups.
    duplicated = identical | (distances < _DUPLICATE_RATIO * np.minimum(typical, 1.0))
    notes = []
    for copies in dict.fromkeys(tuple(ids[row]) for row in duplicated if row.sum() > 1):
        text = f"{format_list(copies)} have nearly the same values. If they are one sample, "
        text += "keep one: copies make the variance look too small."
        notes.append(Note("Duplicates", text, True, copies))
    notes += _flag_outliers(np.where(duplicated, np.inf, distances), ids, groups)
    return notes, duplicated


def _flag_outliers(distances: Floats, ids: pd.Index, groups: Ints) -> Iterator[Note]:
    # In large groups use the second neighbour: the first may come from the same patient.
    rank = 1 if np.bincount(groups).min() >= 5 else 0
    nearest = np.partition(distances, rank, axis=1)[:, rank]
    if not np.isfinite(nearest).all():
        return
    for group in range(groups.max() + 1):
        members = np.flatnonzero(groups == group)
        # Tumours vary more than controls, so each group of three or more has its own threshold.
        baseline = nearest[members] if members.size > 2 else nearest
        typical = max(np.median(baseline), np.median(nearest))
        robust_sd = SD_PER_MAD * np.median(np.abs(baseline - np.median(baseline)))
        threshold = max(_OUTLIER_RATIO * typical, typical + _OUTLIER_SDS * robust_sd)
        for sample in members[nearest[members] > threshold]:
            text = (
                f"{ids[sample]} is {nearest[sample] / typical:.1f} times as far from its nearest "
                "samples as is usual here. Check the sample; `exclude` leaves it out."
            )
            yield Note("Outlier", text, True, (ids[sample],))
