"""Detect samples whose expression contradicts their group label."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats, Ints
from degbench.common.notes import Note
from degbench.design.builder import Design
from degbench.quality.distances import compute_squared_distances

_MIN_SEPARATION = 1.5  # squared centroid distance, relative to its expectation under the null
_MIN_MARGIN = 0.3  # a sample lies (1 + margin) / 2 of the way from its centroid to the other
_MAX_FLAGGED_FRACTION = 0.15


def flag_mislabeled_samples(
    values: Floats, duplicated: Bools, ids: pd.Index, design: Design
) -> dict[str, Note]:
    distances = compute_squared_distances(_select_top_probes(values, values.var(axis=0)))
    # Duplicates would resemble a low-variance group, so use only the first of each set.
    is_first = ~np.tril(duplicated, -1).any(axis=1)
    notes = {}
    pairs = list(combinations(range(len(design.labels)), 2))
    for pair in [(0, 1), (2, 3)] if design.kind == "interaction" else pairs:
        members = np.flatnonzero(np.isin(design.group, pair) & is_first)
        groups = (design.group[members] == pair[1]).astype(np.intp)
        for index in _find_misclassified(distances[np.ix_(members, members)], groups):
            sample = ids[members[index]]
            own, other = (design.labels[pair[g]] for g in (groups[index], 1 - groups[index]))
            text = f"{sample} is labelled '{own}' but looks like '{other}'. Check its label."
            notes[sample] = Note("Label", text, True, (sample,))
    return notes


def _select_top_probes(values: Floats, scores: Floats) -> Floats:
    return values[:, np.argsort(scores)[-max(scores.size // 8, 100) :]]


def _find_misclassified(distances: Floats, groups: Ints) -> list[int]:
    """Return the few samples nearer to the other centroid, if the rest form distinct groups."""
    if np.bincount(groups, minlength=2).min() < 2:
        return []
    suspect = _compute_centroid_margins(distances, groups, np.ones(groups.size, dtype=bool))[0] > 0
    sizes = np.bincount(groups[~suspect], minlength=2)
    if sizes.min() < 2 or suspect.sum() > max(2, _MAX_FLAGGED_FRACTION * groups.size):
        return []
    margins, separation, variance = _compute_centroid_margins(distances, groups, ~suspect)
    is_distinct = separation > _MIN_SEPARATION * variance * (1 / sizes).sum()
    return np.flatnonzero(is_distinct & suspect & (margins > _MIN_MARGIN * separation)).tolist()


def _compute_centroid_margins(
    distances: Floats, groups: Ints, inliers: Bools
) -> tuple[Floats, float, float]:
    """Return how much nearer each sample is to the other centroid, their separation, and variance.

    All are squared distances, estimated from `inliers`. Each group's variance is subtracted:
    otherwise all samples of a high-variance group would seem nearer to a low-variance one.
    """
    members = ((groups[:, None] == [0, 1]) & inliers[:, None]).astype(float)
    sizes = members.sum(axis=0)
    to_group = distances @ members / (sizes - members)
    between = members.T @ to_group / sizes[:, None]
    variances = between.diagonal() / 2
    to_centroid = to_group - variances
    margins = (to_centroid[:, 0] - to_centroid[:, 1]) * (1 - 2 * groups)
    return margins, between[0, 1] - variances.sum(), float(variances.mean())


def flag_swapped_pairs(values: Floats, ids: pd.Index, design: Design) -> Iterator[Note]:
    """Between-patient variance can mask a swap that the within-patient changes reveal."""
    if design.strata is None:
        return
    blocks = [np.flatnonzero(design.strata == stratum) for stratum in np.unique(design.strata)]
    for groups in combinations(range(len(design.labels)), 2):
        members = (block[np.isin(design.group[block], groups)] for block in blocks)
        pairs = np.array([pair for pair in members if tuple(design.group[pair]) == groups])
        if len(pairs) < 3:
            continue
        for first, second in pairs[_find_reversed_pairs(values[pairs[:, 1]] - values[pairs[:, 0]])]:
            text = (
                f"The change from {ids[first]} to {ids[second]} runs opposite to that in the "
                "other pairs. Check whether their labels are exchanged."
            )
            yield Note("Label", text, True, (ids[first], ids[second]))


def _find_reversed_pairs(changes: Floats) -> Bools:
    """Mark the few rows of pairs × probes that oppose the change common to the others."""
    changes = changes - np.median(changes, axis=1, keepdims=True)
    changes = _select_top_probes(changes, (changes**2).mean(axis=0))
    gram = changes @ changes.T / changes.shape[1]
    off_diagonal = gram - np.diag(gram.diagonal())
    is_positive = np.linalg.eigh(off_diagonal)[1][:, -1] > 0
    inliers = is_positive if is_positive.mean() > 0.5 else ~is_positive
    if (~inliers).sum() > max(1, _MAX_FLAGGED_FRACTION * inliers.size):
        return np.zeros_like(inliers)
    projections = off_diagonal[:, inliers].sum(axis=1) / (inliers.sum() - inliers)
    separation = projections[inliers].mean()
    variance = gram.diagonal()[inliers].mean() - separation
    is_distinct = separation > _MIN_SEPARATION * variance / inliers.sum()
    return is_distinct & ~inliers & (projections < -_MIN_MARGIN * separation)
