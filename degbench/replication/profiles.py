"""Find the samples that two contrasts share, by their ids or by their values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from degbench.analysis.model import ContrastModel
from degbench.common.arrays import Floats, Ints
from degbench.common.distributions import fill_missing
from degbench.sources.dataset import list_arrays

_MAX_CELLS = 20_000_000
_MIN_GENES, _MIN_CORRELATED_GENES, _MIN_RANKED_GENES = 5, 100, 1000
_MAX_DISTANCE_RATIO = 0.15
"""Of a distance between the studies, over the typical one to a study's own nearest sample."""
_CORRELATION_LIMITS = {1: 0.95, 3: 0.7, 6: 0.5, 12: 0.4}
"""By the number of matching pairs. Two poor libraries can reach 0.87 by a shared artefact."""


def _normalize_rows(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)


def _find_nearest(first: Floats, second: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest other row. The distance is a median, as a few probes may differ."""
    similarities = first @ second.T
    if first is second:
        np.fill_diagonal(similarities, -np.inf)
    nearest = similarities.argmax(axis=1)
    return nearest, np.median(abs(first - second[nearest]), axis=1)


def _find_copies(*values: pd.DataFrame) -> Iterable[tuple[int, int]]:
    """Normalisation barely alters a sample's ranks. Those of a small panel are too coarse."""
    frames = (item.rank(axis=1) if item.shape[1] >= _MIN_RANKED_GENES else item for item in values)
    first, second = (_normalize_rows(frame.to_numpy()) for frame in frames)
    scale = min(np.median(_find_nearest(ranks, ranks)[1]) for ranks in (first, second))
    nearest, distances = _find_nearest(first, second)
    return (
        (i, nearest[i]) for i in np.flatnonzero(distances <= _MAX_DISTANCE_RATIO * scale).tolist()
    )


def _find_correlated(correlations: Floats) -> Iterable[tuple[int, int]]:
    """An array that was processed anew keeps much of its own noise."""
    rows, nearest = np.arange(len(correlations)), correlations.argmax(axis=1)
    best = correlations[rows, nearest] * (correlations.argmax(axis=0)[nearest] == rows)
    limits = [limit for count, limit in _CORRELATION_LIMITS.items() if sum(best > limit) >= count]
    return ((i, nearest[i]) for i in rows[best > min(limits, default=np.inf)])


def _sphere_residuals(values: Floats, groups: Ints) -> Floats:
    """Give each direction of variation one weight, so that shared biology counts for little."""
    residuals = values - pd.DataFrame(values).groupby(groups).transform("mean").to_numpy()
    residuals = _normalize_rows(residuals / np.maximum(residuals.std(axis=0), 1e-9))
    eigenvalues, axes = np.linalg.eigh(residuals @ residuals.T)
    axes = axes[:, (is_kept := eigenvalues > 1e-3)]
    return _normalize_rows(axes / np.sqrt(eigenvalues[is_kept]) @ (axes.T @ residuals))


@dataclass(frozen=True)
class SampleProfiles:
    ids: pd.Index
    keys: dict[str, str]
    """The samples' ids, by a key that is the same in any contrast that holds the sample."""
    values: pd.DataFrame
    """Samples × genes. A missing value is its gene's mean."""
    groups: Ints

    @classmethod
    def from_model(cls, model: ContrastModel, rows: Ints, genes: pd.Index) -> Self:
        """`rows` are the indices of `genes` among the tested probes."""
        ids, files = model.samples.index, model.dataset.description.files
        keys = {}
        for sample in ids:
            for array in list_arrays(model.dataset.samples, sample):
                if accession := re.match(r"(?i)GSM\d+", array):
                    keys[accession[0].upper()] = sample
                elif files and files[0].sha256:
                    keys[f"{files[0].sha256} {array}"] = sample
        # A choice by name keeps the same genes in every study.
        fraction = _MAX_CELLS / max(len(ids) * len(rows), 1)
        is_kept = pd.util.hash_array(genes.to_numpy(object)) / 2**64 <= fraction
        values = fill_missing(model.selection.values[:, rows[is_kept]])
        return cls(ids, keys, pd.DataFrame(values, columns=genes[is_kept]), model.design.group)

    def find_shared(self, other: SampleProfiles) -> list[tuple[str, str]]:
        if keys := [key for key in self.keys if key in other.keys]:
            return list(dict.fromkeys((self.keys[key], other.keys[key]) for key in keys))
        if len(genes := self.values.columns.intersection(other.values.columns)) < _MIN_GENES:
            return []
        first, second = self.values[genes], other.values[genes]
        pairs = list(_find_copies(first, second))
        if not pairs and len(genes) >= _MIN_CORRELATED_GENES:
            own = _sphere_residuals(first.to_numpy(), self.groups)
            pairs += _find_correlated(own @ _sphere_residuals(second.to_numpy(), other.groups).T)
        return [(self.ids[i], other.ids[j]) for i, j in pairs]
